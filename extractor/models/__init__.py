"""Asking a model. Each back end turns a prompt and a schema into an answer; cache, cap and retries stand above them."""

from collections.abc import Callable

from extractor.errors import UsageError
from extractor.models.backend import BadAnswer, Unavailable
from extractor.models.backends import chosen_backend
from extractor.models.model import Cap, Ledger, Model
from extractor.settings import Settings

__all__ = ["BadAnswer", "Model", "Unavailable", "connect", "lack_of"]


def connect(settings: Settings, ledger: Ledger, notify: Callable[[str], None]) -> Model | None:
    """The model that the settings choose, or None for the offline judge. Nothing is sent or started yet."""
    if settings.judge == "offline":
        return None
    backend = chosen_backend(settings)
    return Model(backend, Cap.of(backend, settings), ledger, notify, lack_of(settings))


def lack_of(settings: Settings) -> Unavailable | None:
    """What keeps the chosen judge from being asked at all, such as a missing key."""
    try:
        settings.uses_model()
    except UsageError as error:
        return Unavailable(error.code, error.message, error.fix)
    return None
