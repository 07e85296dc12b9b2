"""The back ends. Adding one is a file here, a line in this list, and its name in the config's `Judge`."""

from extractor.models.backend import Backend
from extractor.models.backends.anthropic import Anthropic
from extractor.settings import Settings

_ALL: list[type[Backend]] = [Anthropic]
BACKENDS = {backend.JUDGE: backend for backend in _ALL}
"""In the order in which `init` recommends them."""


def chosen_backend(settings: Settings) -> Backend:
    """For settings whose judge is a model."""
    return BACKENDS[settings.judge](settings)
