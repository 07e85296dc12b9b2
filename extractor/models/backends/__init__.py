"""The back ends. Adding one is a file here, a line in this list, and its name in the config's `JudgeName`."""

from extractor.models.backend import Backend
from extractor.models.backends.anthropic import Anthropic
from extractor.models.backends.claude_cli import ClaudeCli
from extractor.models.backends.codex_cli import CodexCli
from extractor.models.backends.command import Command
from extractor.models.backends.openai import OpenAI
from extractor.settings import Settings

_ALL: list[type[Backend]] = [Anthropic, ClaudeCli, CodexCli, OpenAI, Command]
BACKENDS = {backend.JUDGE: backend for backend in _ALL}
"""In the order in which `init` recommends them."""


def chosen_backend(settings: Settings) -> Backend:
    """Return the judge's back end. For the offline judge, return the one that `auto` would choose."""
    return BACKENDS.get(settings.judge, Anthropic)(settings)
