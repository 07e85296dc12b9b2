"""Asking a model.

A back end (`backends/`) turns one prompt into one reply. `Model` adds the cache, the daily cap and retries.
"""

import time
from collections.abc import Callable

from extractor.errors import UsageError
from extractor.models.backends import chosen_backend
from extractor.models.cap import Cap
from extractor.models.faults import BadAnswer as BadAnswer
from extractor.models.faults import Unavailable as Unavailable
from extractor.models.model import Model as Model
from extractor.settings import Settings
from extractor.store.database import Db
from extractor.store.ledger import StoredLedger


def open_model(db: Db, settings: Settings, notify: Callable[[str], None] = lambda _: None) -> Model | None:
    """Return the model that the settings choose, or None for the offline judge. Nothing is sent or started yet.

    `notify` is told what is sent where, before the first call that is ever made to this model.
    """
    if settings.judge == "offline":
        return None
    backend = chosen_backend(settings)
    return Model(backend, Cap.of(backend, settings), todays_ledger(db, settings), notify, lack_of(settings))


def todays_ledger(db: Db, settings: Settings) -> StoredLedger:
    """Return the ledger that books calls under the user's present day."""
    return StoredLedger(db, settings.day(time.time()).isoformat())


def lack_of(settings: Settings) -> Unavailable | None:
    """Return what keeps the chosen judge from being asked at all, such as a missing key."""
    if settings.judge == "offline":
        return None
    return chosen_backend(settings).lack()


def require_judge(settings: Settings) -> None:
    """Raise UsageError if the chosen judge cannot be asked. This is for commands that a person has typed."""
    lack = lack_of(settings)
    if lack:
        raise UsageError.of(lack.problem)
