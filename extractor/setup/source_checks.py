"""What `doctor` says of the latest sessions in which no human was heard."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from extractor.settings import Settings
from extractor.setup.checks import Check
from extractor.sources import LogError, read_log
from extractor.sources.chosen import chosen_sources, logs_of
from extractor.transcript.text import counted

LATEST_LOGS = 100


def check_hearing(settings: Settings) -> Iterator[Check]:
    left_out, unheard = defaultdict(list), defaultdict(list)
    for log in logs_of(chosen_sources(settings), [])[-LATEST_LOGS:]:
        with suppress(LogError):  # Another check reports it.
            batch = next(read_log(log, trusted=settings.config.trusted_senders), None)
            place = f"{log.path}#{log.session}".rstrip("#")
            if batch and batch.unheard:
                unheard[batch.session.agent].append(place)
            elif batch and batch.left_out and not any(turn.role == "user" for turn in batch.turns):
                left_out[batch.session.agent, batch.left_out[min(batch.left_out)]].append(place)
    for (agent, reason), places in left_out.items():
        sessions = counted(len(places), "recent session")
        yield Check("ok", f"{agent}: {sessions} left out, because {reason}. The latest is {places[-1]}.")
    for agent, places in unheard.items():
        message = f"{agent}: your own turns are not understood in {counted(len(places), 'recent session')}."
        yield Check("warning", f"{message} The latest is {places[-1]}.", "Upgrade lesson-extractor.")
