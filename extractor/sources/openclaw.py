"""OpenClaw: pi's entries, in a SQLite database for each agent or, in older releases and archives, in JSONL files."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from extractor.sources import openclaw_chat as chat
from extractor.sources import pi
from extractor.sources.appended import parse_cursor, read_appended, read_lines, restore, save
from extractor.sources.databases import Records, columns, connect, select, session_log
from extractor.sources.decoding import decode_or, seconds, string
from extractor.sources.files import unpack, unpack_row
from extractor.sources.formats import DatabaseFormat, FileFormat, Sample
from extractor.sources.logs import MAX_RECORD_BYTES, MB, Batch, Log, LogError, too_large
from extractor.sources.openclaw_settings import Install, agent_of, installs
from extractor.sources.templates import Template
from extractor.transcript.turns import Session, digest

_USUAL_FILE = r"/agents/[^/]+/sessions/(?:cold/)?[^/]+\.jsonl(?:\.(?:reset|deleted|zst)[^/]*)?$"
_OWN_FOLDER = r"/\.(?:openclaw|clawdbot)[^/]*/"
_ARCHIVES = ("session_transcript_archives", "session_transcript_cold_archives")
_IN_SESSION = "WHERE session_id = ?"
_AT_ROW = f"{_IN_SESSION} AND seq = ?"
_STORED = "typeof(archive_blob) != 'null'"  # Unlike IS NOT NULL, this does not load the blob.


class Window(Struct):
    """What OpenClaw notes about a session beside its transcript."""

    key: str = ""
    chat_type: Any = None
    left_out: bool = False  # A sub-agent's, or one that the user has had forgotten.


class OpenClaw(pi.Pi):
    agent = "openclaw"

    @cached_property
    def window(self) -> Window:
        """Look up what kind of session a file holds. For a database, the caller sets this."""
        path = Path(self.log.path)
        session = path.name.partition(".")[0].split("-topic-")[0]
        indexed = _indexed(path.with_name("sessions.json"))
        if session in indexed:
            return indexed[session]
        if self.home:
            # Since the move to SQLite, only the database knows what kind of session an archive holds.
            install, agent = self.home
            with suppress(LogError), connect(str(install.database(agent))) as database:
                return _window(database, session)
        return Window()

    @cached_property
    def home(self) -> tuple[Install, str] | None:
        """Find the install and the agent that this log belongs to."""
        try:
            return agent_of(Path(self.log.path))
        except ValueError as error:
            # Guessing would write to the wrong workspace.
            fix = "Mend that file; `openclaw doctor` can help."
            raise LogError(self.log.path, str(error), fix, permanent=False) from error

    @cached_property
    def room(self) -> chat.Room:
        window = self.window
        room = chat.Room(window.left_out or chat.is_unattended(window.key), chat.is_group(window.key, window.chat_type))
        if self.home:
            install, _ = self.home
            room.owners = install.owners()
            room.heartbeat_prompts = install.heartbeat_prompts()
        return room

    def templates(self) -> Iterator[Template]:
        return iter(())  # OpenClaw does not load pi's prompts.

    def session(self) -> Session:
        session = super().session()
        if not self.home:
            keyed = re.match(r"agent:([^:]+):", self.window.key)
            return replace(session, project=keyed[1]) if keyed else session
        install, agent = self.home
        workspace = install.workspace(agent)
        # A folder of copied logs has no workspace, and must not be given one.
        known = install.config or re.search(_OWN_FOLDER, self.log.path) or workspace.is_dir()
        return replace(session, project=agent, workspace=str(workspace) if known else "")


class _IndexEntry(Struct):
    sessionId: Any = None
    chatType: Any = None
    spawnedBy: Any = None


def _indexed(index: Path) -> dict[str, Window]:
    """Return the sessions in an older release's `sessions.json`, by id."""
    try:
        return _read_index(index, index.stat().st_mtime_ns)
    except OSError:
        return {}


@lru_cache(maxsize=1)
def _read_index(index: Path, _version: int) -> dict[str, Window]:
    entries = decode_or(Decoder(dict[str, _IndexEntry]), index.read_bytes(), {})
    return {
        string(entry.sessionId): Window(key, entry.chatType, bool(entry.spawnedBy)) for key, entry in entries.items()
    }


def _claims_file(sample: Sample) -> bool:
    """Tell OpenClaw's files from pi's, which hold the same entries, by its own fields or by where they lie."""
    if sample.fields >= {"kind", "sessionId"} and re.match(rb'\{\s*"kind":\s*"header"', sample.head):
        return True
    if not pi.claims(sample):
        return False
    said_so = re.search(rb'"__openclaw"|"cwd": ?"[^"]{0,300}/\.(?:openclaw|clawdbot)', sample.head)
    if said_so or re.search(f"{_USUAL_FILE}|{_OWN_FOLDER}", sample.path):
        return True
    return Path(sample.path).with_name("sessions.json").exists()


def _sessions(database: Connection, file: Log) -> Iterator[Log]:
    """Yield the live and the archived sessions, but none that the user has had forgotten."""
    forgotten = {session for (session,) in select(database, "memory_session_tombstones", "session_id")}
    tallies = database.execute("SELECT session_id, count(*), max(seq) FROM transcript_events GROUP BY 1").fetchall()
    windows = select(database, "session_windows", "session_id updated_at transcript_updated_at")
    updated = {session: times for session, *times in windows}
    generations = dict(select(database, "transcript_rewrite_watermarks", "session_id generation"))
    events = _events(database)
    for session, rows, last in tallies:
        if session not in forgotten:
            created = select(database, "transcript_events", "created_at", _AT_ROW, session, last).fetchone() or [0]
            # A copied row keeps its old time, so the last row need not be the newest.
            times = [seconds(time) for time in updated.get(session, ())]
            newest = max(seconds(created[0]), *times) if any(times) else 0
            last_row = events.check(_AT_ROW, session, last)
            yield session_log(file, session, rows, newest, generations.get(session), last_row)
    for table in _archive_tables(database):
        for session, name in select(database, table, "session_id archive_name", f"WHERE {_STORED}"):
            if session not in forgotten:
                yield session_log(file, f"{session}#{name or ''}", 1, 0)


def _events(database: Connection) -> Records:
    return Records(database, "transcript_events", "created_at event_json* event_zstd")


def _archive_tables(database: Connection) -> list[str]:
    return [table for table in _ARCHIVES if {"archive_name", "archive_blob"} <= columns(database, table)]


def _read_database(log: Log, saved: str | None, trusted: Collection[str]) -> Iterator[Batch]:
    """Read a session on from the cursor. The database is closed before each batch is handed on."""
    if "#" in log.session:
        yield from _read_archive(OpenClaw(log, trusted), saved)
        return
    more = True
    while more:
        reader = OpenClaw(log, trusted)
        cursor = parse_cursor(saved)
        with connect(log.path) as database:
            database.execute("BEGIN")  # The rows and their check must come from one moment.
            reader.window = _window(database, log.session)
            resumed = restore(reader, cursor, _check(database, log.session, cursor.position))
            position, more = _feed_rows(database, reader, cursor.position if resumed else -1)
            saved = save(reader, position, _check(database, log.session, position))
        yield reader.batch(saved, restarted=not resumed)


def _window(database: Connection, session: str) -> Window:
    names = "session_key chat_type spawned_by"
    row = select(database, "session_windows", names, _IN_SESSION, session).fetchone()
    row = row or select(database, _ARCHIVES[0], names, _IN_SESSION, session).fetchone()
    forgotten = select(database, "memory_session_tombstones", "session_id", _IN_SESSION, session).fetchall()
    key, chat_type, spawned_by = row or ("", None, None)
    return Window(string(key), chat_type, bool(spawned_by or forgotten))


def _check(database: Connection, session: str, position: int) -> str:
    """Return a digest of the rows up to `position`."""
    generation = select(database, "transcript_rewrite_watermarks", "generation", _IN_SESSION, session).fetchall()
    count = database.execute(f"SELECT count(*) FROM transcript_events {_IN_SESSION} AND seq <= ?", (session, position))
    return digest(generation, count.fetchall(), _events(database).check(_AT_ROW, session, position))


def _feed_rows(database: Connection, reader: OpenClaw, position: int) -> tuple[int, bool]:
    """Feed a batch of the rows after `position`. Return the last one's position, and whether more may follow."""
    events = _events(database)
    rows = events.keys("seq", f"{_IN_SESSION} AND seq > ? ORDER BY seq", reader.log.session, position)
    for position, key in rows:
        created, plain, packed = events.fetch(key) or (None, None, None)
        reader.line += 1
        reader.at(created)
        reader.feed(unpack_row(packed) if packed and not plain else plain)
        if reader.is_full():
            return position, True
    return position, False


def _read_archive(reader: OpenClaw, saved: str | None) -> Iterator[Batch]:
    """Read a session that was reset, deleted or left idle, and is kept as one blob of JSONL."""
    path = reader.log.path
    session, _, name = reader.log.session.partition("#")
    named = f"{_IN_SESSION} AND ifnull(archive_name, '') = ? AND {_STORED}"
    with connect(path) as database:
        reader.state.id = session
        reader.window = _window(database, session)
        tables = [Records(database, table, "archive_blob") for table in _archive_tables(database)]
        row = next((table.fetch(key) for table in tables for _, key in table.keys("1", named, session, name)), [b""])
    if row is None:
        raise too_large(path, f"the archive of session {session} is past the limit of {MAX_RECORD_BYTES // MB} MB")
    archive = row[0].encode() if isinstance(row[0], str) else row[0]
    return read_lines(reader, unpack(archive, path), saved)


def _session_folders() -> Iterator[Path]:
    for install in installs():
        for agent in install.agents():
            yield from install.session_folders(agent)


_FILES = FileFormat(
    OpenClaw.agent,
    _session_folders,
    _claims_file,
    partial(read_appended, OpenClaw),
    usual_path=_USUAL_FILE,
)
_DATABASE = DatabaseFormat(
    OpenClaw.agent,
    lambda: [install.database(agent) for install in installs() for agent in install.agents()],
    lambda database: {"session_id", "seq"} <= columns(database, "transcript_events"),
    _read_database,
    _sessions,
    usual_path=r"/openclaw-agent\.sqlite$",
)
FORMATS = [_DATABASE, _FILES]
