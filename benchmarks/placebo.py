"""Count how often a rule that no agent ever saw is said to have worked.

    python -m benchmarks.placebo HISTORIES

HISTORIES holds sessions/NAME/, lessons.jsonl with the exchanges in which each lesson was told, and written.jsonl, which
says whether its owner ever wrote it down. Each repeated lesson that was never written down gets a pretend approval.
The verdict is then taken at the moment that suits it best: just before the lesson is told again, or at the end.
It fails if more than one placebo in twenty passes.
"""

import json
import sys
import time
from bisect import bisect_left
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory

from extractor.rules.effect import RuleExposure
from extractor.sources.agents import read_log
from extractor.sources.logs import Source
from extractor.sources.walk import find_logs
from extractor.store import database, usage
from extractor.store.rules import EVERYWHERE, Rule
from extractor.transcript.incidents import Reminder
from extractor.transcript.projects import Projects

MOST_PASSING = 0.05


def rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def human_turns(sessions, name):
    """Each human turn of one history as a possible telling, by its file and line. A copy stands for its original."""
    originals, by_place = {}, {}
    for log in find_logs(Source("local", sessions / name)):
        for batch in read_log(log):
            for turn in batch.turns:
                if turn.role == "user":
                    day = time.strftime("%Y-%m-%d", time.gmtime(turn.time))
                    telling = Reminder(id=turn.key, session=batch.session, time=turn.time, day=day, evidence=[])
                    by_place[str(Path(log.path).relative_to(sessions)), turn.line] = originals.setdefault(
                        turn.key, telling
                    )
    return by_place


def tellings_of(lesson, turns):
    found = {
        turn.id: turn
        for exchange in lesson["exchanges"]
        for (path, line), turn in turns.items()
        if path == exchange["path"] and exchange["start"] <= line <= exchange["end"]
    }
    return sorted(found.values(), key=lambda turn: turn.time)


def approval_times(tellings):
    """Just after each session in which the lesson was told, from the second on."""
    last_in_session = {telling.session.id: telling.time for telling in tellings}
    return [moment + 1 for moment in sorted(last_in_session.values())[1:]]


def verdict(history, tellings, approved, until):
    """What the report would say at the time `until`, of a rule that was approved at the time `approved`."""
    with TemporaryDirectory() as nowhere, database.copied(Path(nowhere)) as db:
        for turn in history[: bisect_left(history, until, key=lambda turn: turn.time)]:
            usage.count(db, turn.session, [usage.Counted(turn.id, "", turn.time, turn.day)])
        agents = {turn.session.agent: approved for turn in history}
        exposure = RuleExposure(db, Projects({}), Rule("placebo", "", EVERYWHERE, approved, agents))
        if until == inf:
            relapses = exposure.relapses(tellings)
            if relapses:
                return verdict(history, tellings, approved, relapses[0].time)
        return exposure.effect([telling for telling in tellings if telling.time < until]).verdict


def main(folder):
    never_written = {row["id"] for row in rows(folder / "written.jsonl") if not row["written"]}
    placebos = [lesson for lesson in rows(folder / "lessons.jsonl") if lesson["id"] in never_written]
    verdicts = {"after the second session": [], "after any later session": []}
    for name in sorted({lesson["history"] for lesson in placebos}):
        turns = human_turns(folder / "sessions", name)
        history = sorted({turn.id: turn for turn in turns.values()}.values(), key=lambda turn: turn.time)
        for lesson in placebos:
            tellings = tellings_of(lesson, turns)
            for number, approved in enumerate(approval_times(tellings)):
                when = "after any later session" if number else "after the second session"
                verdicts[when].append(verdict(history, tellings, approved, inf))

    for when, found in verdicts.items():
        print(f"Approved {when}: {found.count('stopped')} of {len(found)} placebo rules pass.")
    if any(found.count("stopped") > MOST_PASSING * len(found) for found in verdicts.values()):
        sys.exit("Too many pass.")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
