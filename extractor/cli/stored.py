"""What the commands that settle findings and candidates share: opening the store, finding by id, showing evidence."""

from collections.abc import Iterator
from contextlib import contextmanager

from extractor.errors import ExtractorError, UsageError
from extractor.lessons.candidates import Support, support_for
from extractor.outcome import Request
from extractor.settings import Settings
from extractor.sources.clock import local_time
from extractor.stages.context import Run
from extractor.store import candidates, database, findings
from extractor.store.database import Db
from extractor.store.findings import Finding
from extractor.store.lock import locked
from extractor.transcript.incidents import Evidence
from extractor.transcript.redaction import redact

SHORTEST_ID = 4


@contextmanager
def editing(settings: Settings) -> Iterator[Run]:
    """The store and the notes, with no run in between. The first thing that could not be written is raised."""
    with locked(settings.state), database.opened(settings.state) as db:
        run = Run(settings, db)
        yield run
    if problems := run.outcome.warnings:
        raise ExtractorError(problems[0].code, problems[0].message, problems[0].fix)


@contextmanager
def rehearsing(settings: Settings) -> Iterator[Run]:
    """As `editing`, but every change is only remembered, for a diff."""
    with database.copied(settings.state) as db:
        yield Run(settings, db, Request(dry_run=True))


def look_up(db: Db, id: str) -> Finding | Support:
    """The finding or candidate with this id, which may be shortened or copied with its marker's prefix."""
    prefix = id.strip().lower().rpartition(":")[2]
    found: dict[str, Finding | Support] = {}
    if len(prefix) >= SHORTEST_ID:
        found |= {each.id: support_for(db, each) for each in candidates.starting_with(db, prefix)}
        found |= {each.id: each for each in findings.starting_with(db, prefix)}
    if prefix in found or len(found) == 1:
        return found.get(prefix) or found.popitem()[1]
    if found:
        raise UsageError("ambiguous_id", f"{id!r} fits {', '.join(sorted(found))}.", "Give the whole id.")
    fix = "Ids end each entry in the notes; `extractor review` and `extractor rules list` show the others."
    raise ExtractorError("not_found", f"Nothing has the id {id!r}.", fix)


def look_up_candidate(db: Db, id: str) -> Support:
    if isinstance(found := look_up(db, id), Finding):
        raise UsageError("not_a_rule", f"{found.id} is a mistake, not a rule.", "`extractor rules list` has their ids.")
    return found


def quoted(settings: Settings, agent: str, evidence: list[Evidence]) -> list[str]:
    return [
        line
        for one in evidence
        for line in (
            f"  {local_time(settings, agent, one.time):%Y-%m-%d %H:%M} {one.speaker}: {one.text}",
            f"    {redact(one.place)}",
        )
    ]
