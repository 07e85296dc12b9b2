"""Finding the logs under a source. This runs over thousands of unchanged files every time, so it opens few."""

import os
import re
import stat
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path

from extractor.sources.agents import FILE_FORMATS, FORMATS, database_format
from extractor.sources.databases import SQLITE_MAGIC, connect
from extractor.sources.files import ZSTD_MAGIC
from extractor.sources.logs import Log, LogError, Source, inaccessible, on_disk, storable

_SKIPPED_FOLDERS = {".git", "node_modules", "tool-results", "subagents", "codex-home", "session-sqlite-import-archive"}
# Opening and closing our own store would release the locks that this process holds on it.
_SKIPPED_NAMES = {"journal.jsonl", "learning.db"}
_COPY_NAME = (
    r"\.(?:trajectory\.jsonl|checkpoint\.[\w-]+\.jsonl|bak(?![a-z])|migrated|superseded-|orphaned-|imported-\d|tmp$)"
    r"|-(?:wal|shm|journal)$|^\._"
)
_SKIPPED_PATH = "|".join(format.skipped_path for format in FILE_FORMATS if format.skipped_path)
_OLDER_PATH = "|".join(format.older_path for format in FILE_FORMATS if format.older_path)
_PLAIN_STARTS = [start for format in FILE_FORMATS for start in format.plain_starts]
_DATABASE_SUFFIXES = (".db", ".sqlite", ".sqlite3")


def find_logs(source: Source) -> Iterator[Log | LogError]:
    """Yield each file or database session that may be a log, and an error for each place that cannot be read."""
    root = str(source.root)
    try:
        status = source.root.stat()
    except OSError as error:
        yield inaccessible(root, error)
        return
    if stat.S_ISDIR(status.st_mode):
        yield from _walk(root, by_name_only=bool(source.agent))
    elif stat.S_ISREG(status.st_mode):
        yield from _logs_in(_file_log(root, status), is_named=True)
    else:
        yield LogError(root, "it is not a file or a folder", "Save the log to a file first.", permanent=False)


def _walk(root: str, by_name_only: bool) -> Iterator[Log | LogError]:
    """Search a folder in depth. In an agent's own folder the names are known, so no other file is opened."""
    is_copy = re.compile(_COPY_NAME).search
    visited: set[tuple[int, int]] = set()
    folders = [root]
    while folders:
        folder = folders.pop()
        try:
            entries = _entries(folder, visited)
        except OSError as error:
            yield inaccessible(folder, error)
            continue
        subfolders = []
        for entry in entries:
            name = entry.name.lower()
            try:
                if entry.is_dir():
                    if name not in _SKIPPED_FOLDERS:
                        subfolders.append(entry.path)
                elif name not in _SKIPPED_NAMES and not is_copy(name) and stat.S_ISREG(entry.stat().st_mode):
                    yield from _candidates(entry, name, by_name_only)
            except OSError as error:
                if _is_worth_a_warning(entry, error, by_name_only):
                    yield inaccessible(entry.path, error)
        folders += reversed(subfolders)


def _entries(folder: str, visited: set[tuple[int, int]]) -> list[os.DirEntry[str]]:
    """List `folder`, unless a link has already led to it."""
    status = os.stat(folder)  # noqa: PTH116 (making a Path for each folder is slow)
    if (status.st_dev, status.st_ino) in visited:
        return []
    visited.add((status.st_dev, status.st_ino))
    is_skipped = re.compile(_SKIPPED_PATH).search
    with os.scandir(folder) as entries:
        return sorted((entry for entry in entries if not is_skipped(entry.path)), key=attrgetter("name"))


def _is_worth_a_warning(entry: os.DirEntry[str], error: OSError, by_name_only: bool) -> bool:
    """Tell whether logs may be hidden behind `error`. A file that only vanished while we looked hides none."""
    name = entry.name.lower()
    may_be_a_folder = by_name_only and "." not in name
    may_hold_logs = ".jsonl" in name or name.endswith(_DATABASE_SUFFIXES) or may_be_a_folder
    return may_hold_logs and (isinstance(error, PermissionError) or entry.is_symlink())


def _candidates(entry: os.DirEntry[str], name: str, by_name_only: bool) -> Iterator[Log | LogError]:
    """Yield the logs in a file that the walk came across."""
    if name.endswith(".jsonl.zst") and Path(entry.path.removesuffix(".zst")).exists():
        return
    if ".jsonl" in name:
        yield _file_log(entry.path, entry.stat())
    elif re.search(_OLDER_PATH, entry.path):
        if not _has_newer_form(Path(entry.path)):
            yield _file_log(entry.path, entry.stat())
    elif not by_name_only:
        yield from _logs_in(_file_log(entry.path, entry.stat()), is_named=False)


def _has_newer_form(older: Path) -> bool:
    """Tell whether the agent has carried a session over to JSONL, beside the old file or in a folder of its name."""
    newer = older.with_suffix(".jsonl")
    return newer.exists() or (older.with_suffix("") / newer.name).exists()


def _file_log(path: str, status: os.stat_result) -> Log:
    stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"
    return Log(storable(path), "", stamp, max(status.st_mtime, status.st_ctime), status.st_size)


def _logs_in(file: Log, is_named: bool) -> Iterator[Log | LogError]:
    """Yield the logs in a file of any kind. One that the user named is expected to hold some."""
    is_expected = is_named or _is_usual(file.path)
    try:
        with on_disk(file.path).open("rb", buffering=0) as stream:
            start = stream.read(len(SQLITE_MAGIC))
    except OSError as error:
        if is_expected:
            yield inaccessible(file.path, error)
        return
    if start == SQLITE_MAGIC or (start and is_expected and file.path.endswith(_DATABASE_SUFFIXES)):
        try:
            yield from _database_sessions(file)
        except LogError as error:
            yield error
    elif is_named or start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", ZSTD_MAGIC, *_PLAIN_STARTS)):
        yield file


def _database_sessions(file: Log) -> list[Log]:
    """List the sessions in a database. Raise LogError if it lies where an agent's should, with unknown tables."""
    with connect(file.path) as database:
        format = database_format(database)
        if format:
            wal = on_disk(f"{file.path}-wal")
            changed = max(file.changed, wal.stat().st_mtime if wal.exists() else 0)
            whole = Log(file.path, "", file.stamp, changed, file.size)
            return sorted(format.sessions(database, whole), key=attrgetter("session"))
        has_tables = database.execute("PRAGMA schema_version").fetchone()[0] > 0
        # OpenClaw's first schema held no transcripts.
        is_first_schema = database.execute("PRAGMA user_version").fetchone()[0] == 1
        if has_tables and not is_first_schema and _is_usual(file.path):
            raise LogError(file.path, "its tables are not ones we know", "Upgrade lesson-extractor.", permanent=True)
    return []


def _is_usual(path: str) -> bool:
    return any(format.usual_path and re.search(format.usual_path, path) for format in FORMATS)
