"""What the stages of one run share, and what the run gives back."""

import time
from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import asdict

from extractor.errors import ExtractorError
from extractor.notes.editor import Editor
from extractor.outcome import Event, Notice, Outcome, Problem, Request
from extractor.settings import Settings
from extractor.settings.job import Job
from extractor.sources.clock import local_time
from extractor.store import news
from extractor.store.database import Db
from extractor.store.news import News
from extractor.transcript.turns import Session

if TYPE_CHECKING:
    from extractor.judges.claude.client import Claude
    from extractor.judges.offline import OfflineJudge
    from extractor.notes.locate import Notebook


def offline_judge(settings: Settings) -> "OfflineJudge":
    from extractor.judges.offline import OfflineJudge

    offline = settings.config.offline
    return OfflineJudge(strict=offline.strict, phrases=offline.phrases, silenced=offline.silence)


def connect_claude(settings: Settings, job: Job, books: Db, notify: Callable[[str], None]) -> "Claude":
    """`books` is the real store, even in a dry run."""
    from extractor.judges.claude.client import Claude
    from extractor.judges.claude.models import model_named
    from extractor.store.ledger import StoredLedger

    ledger = StoredLedger(books, settings.day(time.time()).isoformat())
    cap = settings.config.claude.daily_cap_usd
    return Claude(settings.api_key, model_named(settings.model(job)), ledger, cap, notify)


class Run:
    def __init__(
        self, settings: Settings, db: Db, request: Request | None = None, tell: Callable[[Event], None] = lambda _: None
    ) -> None:
        self.settings = settings
        self.job = settings.job()
        self.db = db
        self.request = request or Request(started=time.monotonic())
        self.tell = tell
        self.editor = Editor(self.request.dry_run)
        self.outcome = Outcome()
        self.claude: Claude | None = None
        self.announces = False
        self.met: set[str] = set()  # Ids of the findings to report.
        self.added: set[str] = set()  # Those of them that this run wrote.
        self._notebooks: dict[str, Notebook] = {}

    @cached_property
    def offline(self) -> "OfflineJudge":
        return offline_judge(self.settings)

    def moment(self, share: float) -> float:
        """When this share of the timeout is used up. Each stage stops in time for the later ones to have theirs."""
        return self.request.started + share * self.settings.timeout(self.job)

    def is_past(self, share: float) -> bool:
        return time.monotonic() > self.moment(share)

    def warn(self, error: ExtractorError) -> None:
        if (problem := Problem.of(error)) not in self.outcome.warnings:
            self.outcome.warnings.append(problem)

    def add_news(self, item: News) -> None:
        """What a run wrote waits in the store to be announced. What the user did by hand is no news to them."""
        if self.announces:
            news.add(self.db, item)
        else:
            self.outcome.news.append(asdict(item))

    def notify(self, text: str) -> None:
        """Tell the user now, rather than when the run has ended."""
        self.outcome.notices.append(text)
        self.tell(Notice(text))

    def notebook_for(self, session: Session) -> "Notebook":
        from extractor.notes.locate import open_notebook

        workspace = "" if "notes" in self.settings.flags else session.workspace
        if workspace not in self._notebooks:
            folder = Path(workspace or self.settings.config.notes or self.settings.own_notes)
            self._notebooks[workspace] = open_notebook(folder, workspace=bool(workspace))
        return self._notebooks[workspace]

    def local(self, session: Session, moment: float) -> datetime:
        return local_time(self.settings, session.agent, moment)
