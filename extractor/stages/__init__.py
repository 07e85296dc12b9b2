"""The stages of a run. Each is a function that takes its work from the store and commits its results there."""

from msgspec import Struct

from extractor.outcome import Budget, Reporter
from extractor.settings import Settings
from extractor.store.database import Db
from extractor.transcript.projects import Projects


class Run(Struct):
    """What the stages of one run share."""

    db: Db
    settings: Settings
    projects: Projects
    reporter: Reporter
    budget: Budget = Budget()
    since: float | None = None  # The start of the span that `--since` asks to read again.
    dry_run: bool = False
    to_report: set[str] = set()  # The ids of the findings that this run reports.
    added: set[str] = set()  # The ids of those whose entry this run wrote.
    postponed: set[str] = set()  # The keys of a backfill's exchanges, for which the offline judge is not to stand in.
