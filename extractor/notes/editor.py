"""Changing files for real, or in a dry run only remembering what would change."""

from collections.abc import Callable
from pathlib import Path

from extractor.notes import files

Change = Callable[[bytes | None], bytes | None]


class Editor:
    def __init__(self, dry_run: bool = False) -> None:
        self._dry_run = dry_run
        self._drafts: dict[Path, bytes] = {}

    def read(self, path: Path) -> bytes | None:
        return self._drafts[path] if path in self._drafts else files.read_note(path)

    def update(self, path: Path, change: Change) -> None:
        if not self._dry_run:
            files.update(path, change)
        elif (draft := change(self.read(path))) is not None:
            self._drafts[path] = draft

    def diff(self) -> str:
        """What a dry run would have changed, as a unified diff."""
        return "\n".join(line for path, draft in self._drafts.items() for line in _diff(path, draft))


def _diff(path: Path, draft: bytes) -> list[str]:
    from difflib import unified_diff

    from extractor.transcript.redaction import redact

    before, after = (
        [line.decode(errors="replace") for line in note.splitlines()] for note in (files.read_note(path) or b"", draft)
    )
    # The lines around a change are the user's own, and this may end up in a chat.
    return [redact(line) for line in unified_diff(before, after, str(path), str(path), n=1, lineterm="")]
