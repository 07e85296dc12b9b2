"""Claude Desktop, which runs Claude Code for each task in a sandbox with logs of its own."""

import re
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.json import Decoder

from extractor.sources.decoding import decode_or
from extractor.sources.formats import env_path

FOLDER = "local-agent-mode-sessions"
# Beside a task's logs lie a second copy of its conversation, and the user's own files.
NO_LOGS = rf"/{FOLDER}/(?:skills-plugin|.*/local_[^/]+/(?:audit\.jsonl|outputs|uploads))$"


class _Task(Struct):
    userSelectedFolders: list[str] = []


def places() -> list[Path]:
    bases = [Path.home() / "Library" / "Application Support", env_path("XDG_CONFIG_HOME", Path.home() / ".config")]
    return [base / "Claude" / FOLDER for base in bases]


def shared_folder(log: str) -> str:
    """The first folder that the user gave the task. Its working folder is only the sandbox."""
    if task := re.match(r".*/local_[^/]+(?=/)", log):
        with suppress(OSError):
            about = decode_or(Decoder(_Task), Path(f"{task[0]}.json").read_bytes(), _Task())
            return next(iter(about.userSelectedFolders), "")
    return ""
