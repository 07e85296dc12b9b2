"""The private file. A service manager starts the job without the shell's variables, so it gets them from here."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from extractor.models.backend import Backend
from extractor.models.backends import chosen_backend
from extractor.schedule.installers.plan import Write
from extractor.settings import URL_VARIABLES, Settings, auto_judge
from extractor.transcript.redaction import MASK

FILE_NAME = "lesson-extractor.env.json"

FOR_SOURCES = (
    *("OPENCLAW_HOME", "OPENCLAW_STATE_DIR", "OPENCLAW_PROFILE", "OPENCLAW_CONFIG_PATH", "OPENCLAW_WORKSPACE_DIR"),
    *("CLAWDBOT_STATE_DIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "HERMES_HOME", "OPENCODE_DB"),
    *("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR", "XDG_DATA_HOME"),
)
"""Each moves an agent's logs."""

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_NOT_SECRET = (
    *("HOME", "TZ", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *FOR_SOURCES,
)
FOR_EVERY_RUN = (*URL_VARIABLES.values(), *_PROXIES, *map(str.lower, _PROXIES), *_NOT_SECRET)


def read_variables(path: Path) -> dict[str, str] | None:
    """None if the file is missing or damaged."""
    try:
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=dict[str, str])
    except (FileNotFoundError, UnicodeError, msgspec.DecodeError):
        return None


def from_shell(names: tuple[str, ...], earlier: dict[str, str]) -> dict[str, str]:
    """The shell's values. One that it lacks stays as it was, and one that it sets to nothing is dropped."""
    values = {name: os.environ.get(name, earlier.get(name, "")).strip() for name in names}
    return {name: value for name, value in values.items() if value}


def judge_given(settings: Settings, variables: dict[str, str]) -> str:
    """The judge of a job that has these variables and no others."""
    if settings.config.judge == "auto":
        return auto_judge(variables)
    backend = chosen_backend(settings)
    return "offline" if backend.needs_key and not any(map(variables.get, backend.keys)) else settings.judge


@contextmanager
def as_the_job(backend: Backend, variables: dict[str, str]) -> Iterator[None]:
    """For a while, the variables that a back end reads are the job's, and not this shell's."""
    shell = dict(os.environ)
    os.environ.update({name: variables.get(name, "") for name in (*backend.keys, *backend.VARIABLES)})
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(shell)


def private_file(path: Path, variables: dict[str, str]) -> Write:
    def as_json(values: dict[str, str]) -> str:
        return json.dumps(values, indent=2, ensure_ascii=False) + "\n"

    shown = {name: value if name in (*_NOT_SECRET, "PATH") or not value else MASK for name, value in variables.items()}
    return Write(path, as_json(variables), private=True, masked=as_json(shown))
