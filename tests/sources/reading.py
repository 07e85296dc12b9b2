"""Reading logs as the pipeline does, without the pipeline."""

from extractor.sources.agents import read_log
from extractor.sources.logs import LogError, Source
from extractor.sources.walk import find_logs


def logs_in(path):
    found = list(find_logs(Source("test", path)))
    for each in found:
        if isinstance(each, LogError):
            raise each
    return found


def batches_in(path, trusted=()):
    return [batch for log in logs_in(path) for batch in read_log(log, trusted=trusted)]


def turns_in(path, trusted=()):
    return [turn for batch in batches_in(path, trusted) for turn in batch.turns]


def humans_in(path, trusted=()):
    return [turn for turn in turns_in(path, trusted) if turn.role == "user"]


def typed_in(path, trusted=()):
    return [turn.text for turn in humans_in(path, trusted)]


def spoken(turns):
    """A conversation of the kind that `tests.logs` writes, without its tools."""
    return [(turn.role, turn.text) for turn in turns if turn.role != "tool"]


def outcomes_in(path):
    return [(turn.outcome, turn.tool, turn.text) for turn in turns_in(path) if turn.outcome]


def identities(turn):
    return {turn.key, turn.alias} - {""}


class Follower:
    """Reads one session again and again, each time from its cursor."""

    def __init__(self, path):
        self.path, self.cursor, self.stamp = path, None, None
        self.turns, self.restarts, self.damaged = [], 0, 0

    def catch_up(self):
        for log in logs_in(self.path):
            for batch in read_log(log, self.cursor) if log.stamp != self.stamp else ():
                if batch.restarted:
                    self.restarts += bool(self.turns)
                    self.turns, self.damaged = [], 0
                self.turns += batch.turns
                self.damaged += batch.damaged
                self.cursor = batch.cursor
            self.stamp = log.stamp
        return self.turns
