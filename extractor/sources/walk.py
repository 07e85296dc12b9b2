"""Finding the logs under a source. It runs over thousands of unchanged files every time, so it opens few."""

import os
import re
import stat
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path

from extractor.sources import claude_code
from extractor.sources.agents import FORMATS, database_format
from extractor.sources.databases import SQLITE_MAGIC, connect
from extractor.sources.files import ZSTD_MAGIC
from extractor.sources.logs import Log, LogError, Source, inaccessible, on_disk, storable

_SKIPPED_FOLDERS = {".git", "node_modules", "tool-results", "subagents", "codex-home", "session-sqlite-import-archive"}
# Opening and closing our own store would release the locks that this process holds on it.
_SKIPPED_NAMES = {"journal.jsonl", "learning.db"}
_COPIES = (
    r"\.(?:trajectory\.jsonl|checkpoint\.[\w-]+\.jsonl|bak(?![a-z])|migrated|superseded-|orphaned-|imported-\d|tmp$)"
    r"|-(?:wal|shm|journal)$|^\._"
)
_DATABASES = (".db", ".sqlite", ".sqlite3")


def find_logs(source: Source) -> Iterator[Log | LogError]:
    root = str(source.root)
    try:
        status = source.root.stat()
    except OSError as error:
        yield inaccessible(root, error)
        return
    if stat.S_ISDIR(status.st_mode):
        yield from _walk(root, by_name_only=bool(source.agent))
    elif stat.S_ISREG(status.st_mode):
        yield from _logs_in(_file(root, status), named=True)
    else:
        yield LogError(root, "it is not a file or a folder", "Save the log to a file first.", permanent=False)


def _walk(root: str, by_name_only: bool) -> Iterator[Log | LogError]:
    is_copy = re.compile(_COPIES).search
    visited: set[tuple[int, int]] = set()
    folders = [root]
    while folders:
        folder = folders.pop()
        try:
            entries = _entries(folder, visited)
        except OSError as error:
            yield inaccessible(folder, error)
            continue
        if claude_code.FOLDER in folder:
            entries = [entry for entry in entries if not re.search(claude_code.NO_LOGS, entry.path)]
        inner = []
        for entry in entries:
            name = entry.name.lower()
            try:
                if entry.is_dir():
                    inner += [] if name in _SKIPPED_FOLDERS else [entry.path]
                elif name in _SKIPPED_NAMES or is_copy(name):
                    continue
                elif stat.S_ISREG(entry.stat().st_mode):
                    yield from _candidates(entry, name, by_name_only)
            except OSError as error:
                # A file may vanish while we look. A link without a suffix may have led to a folder of logs.
                may_hold_logs = ".jsonl" in name or name.endswith(_DATABASES) or (by_name_only and "." not in name)
                if may_hold_logs and (isinstance(error, PermissionError) or entry.is_symlink()):
                    yield inaccessible(entry.path, error)
        folders += reversed(inner)


def _entries(folder: str, visited: set[tuple[int, int]]) -> list[os.DirEntry[str]]:
    """What is in `folder`, unless a link has already led to it."""
    status = os.stat(folder)  # noqa: PTH116
    if (status.st_dev, status.st_ino) in visited:
        return []
    visited.add((status.st_dev, status.st_ino))
    with os.scandir(folder) as entries:
        return sorted(entries, key=attrgetter("name"))


def _candidates(entry: os.DirEntry[str], name: str, by_name_only: bool) -> Iterator[Log | LogError]:
    if name.endswith(".jsonl.zst") and Path(entry.path[:-4]).exists():
        return
    if ".jsonl" in name or (name.startswith("session-") and name.endswith(".json")):
        yield _file(entry.path, entry.stat())
    elif not by_name_only:
        yield from _logs_in(_file(entry.path, entry.stat()), named=False)


def _file(path: str, status: os.stat_result) -> Log:
    stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"
    return Log(storable(path), "", stamp, max(status.st_mtime, status.st_ctime), status.st_size)


def _logs_in(file: Log, named: bool) -> Iterator[Log | LogError]:
    """The logs in a file of any kind. One that was `named`, not come across, is expected to hold some."""
    try:
        with on_disk(file.path).open("rb", buffering=0) as stream:
            start = stream.read(len(SQLITE_MAGIC))
    except OSError as error:
        if named or _is_usual(file.path):
            yield inaccessible(file.path, error)
        return
    if start == SQLITE_MAGIC or (start and file.path.endswith(_DATABASES) and (named or _is_usual(file.path))):
        try:
            yield from _sessions(file)
        except LogError as error:
            yield error
    elif named or start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", ZSTD_MAGIC)):
        yield file


def _sessions(file: Log) -> list[Log]:
    with connect(file.path) as database:
        if format := database_format(database):
            wal = on_disk(f"{file.path}-wal")
            changed = max(file.changed, wal.stat().st_mtime if wal.exists() else 0)
            whole = Log(file.path, "", file.stamp, changed, file.size)
            return sorted(format.sessions(database, whole), key=attrgetter("session"))
        # OpenClaw's first schema held no transcripts.
        in_use = database.execute("PRAGMA schema_version").fetchone()[0] > 0
        if in_use and _is_usual(file.path) and database.execute("PRAGMA user_version").fetchone()[0] != 1:
            raise LogError(file.path, "its tables are not ones we know", "Upgrade lesson-extractor.", permanent=True)
    return []


def _is_usual(path: str) -> bool:
    return any(format.usual_path and re.search(format.usual_path, path) for format in FORMATS)
