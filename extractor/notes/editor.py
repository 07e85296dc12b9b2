"""Changing files for real, or in a dry run only remembering what would change."""

from difflib import unified_diff
from pathlib import Path

from extractor.notes.insert import is_blank, remove, replace
from extractor.notes.safe import files
from extractor.notes.safe.files import Change
from extractor.transcript.redaction import redact, redact_known


class Editor:
    def __init__(self, dry_run: bool = False) -> None:
        self._dry_run = dry_run
        self._drafts: dict[Path, bytes | None] = {}

    def read(self, path: Path) -> bytes | None:
        return self._drafts[path] if path in self._drafts else files.read_note(path)

    def update(self, path: Path, change: Change, *, within: Path | None = None, drop_empty: bool = False) -> bool:
        """Whether `change` changed the file. Folders are made as needed, but never `within`: pass `Notebook.anchor`."""
        if not self._dry_run:
            return files.update(path, change, within=within, drop_empty=drop_empty)
        old = self.read(path)
        if (new := change(old)) in (None, old):
            return False
        self._drafts[path] = None if drop_empty and not new else new
        return True

    def remove_line(self, path: Path, line: str, *, made_file: bool = False, made_heading: bool = False) -> bool:
        """Take out our unedited line, and a heading or file of ours that it leaves empty. False if it is not there."""

        def change(note: bytes | None) -> bytes | None:
            rest = remove(note or b"", line, made_heading=made_heading or made_file)
            return b"" if made_file and rest and is_blank(rest) else rest

        return self.update(path, change, drop_empty=made_file)

    def replace_line(self, path: Path, old: str, new: str) -> bool:
        """Reword our unedited line where it stands. False if it is not there."""
        if old == new:
            return remove(self.read(path) or b"", old) is not None
        return self.update(path, lambda note: replace(note or b"", old, new))

    def diff(self) -> str:
        """What a dry run would have changed, as a unified diff."""
        return "\n".join(line for path, draft in self._drafts.items() for line in _diff(path, draft))


def _diff(path: Path, draft: bytes | None) -> list[str]:
    before, after = (
        [line.decode(errors="replace") for line in (note or b"").splitlines()]
        for note in (files.read_note(path), draft)
    )
    lines = unified_diff(before, after, str(path), "/dev/null" if draft is None else str(path), n=1, lineterm="")
    # The lines around a change are the user's own, and this may end up in a chat.
    return [redact_known(line) if line.startswith(("+", "--- ")) else redact(line) for line in lines]
