"""OpenClaw: pi's entries, in a SQLite database for each agent or, in older releases and archives, in JSONL files."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache, partial
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from extractor.sources import openclaw_chat as chat
from extractor.sources import pi
from extractor.sources.appended import parse_cursor, read_appended, restore, save
from extractor.sources.databases import columns, connect, select, session_log
from extractor.sources.decoding import decode_or, seconds, string
from extractor.sources.files import lines, unpack
from extractor.sources.formats import DatabaseFormat, FileFormat, Sample
from extractor.sources.logs import BATCH_BYTES, BATCH_TURNS, MAX_RECORD_BYTES, Batch, Log, LogError
from extractor.sources.openclaw_settings import Install, agent_of, installs
from extractor.sources.reread import new_batches
from extractor.transcript.turns import Session, digest

_USUAL_FILE = r"/agents/[^/]+/sessions/(?:cold/)?[^/]+\.jsonl(?:\.(?:reset|deleted|zst)[^/]*)?$"
_OWN_FOLDER = r"/\.(?:openclaw|clawdbot)[^/]*/"
_ARCHIVES = ("session_transcript_archives", "session_transcript_cold_archives")
_IN_SESSION = "WHERE session_id = ?"


class Window(Struct):
    """What OpenClaw notes about a session beside its transcript."""

    key: str = ""
    chat_type: Any = None
    spawned: bool = False


class OpenClaw(pi.Pi):
    agent = "openclaw"

    @cached_property
    def window(self) -> Window:
        path = Path(self.log.path)
        return _indexed(path.with_name("sessions.json")).get(path.name.partition(".")[0].split("-topic-")[0], Window())

    @cached_property
    def home(self) -> tuple[Install, str] | None:
        try:
            return agent_of(Path(self.log.path))
        except ValueError as error:
            # Guessing would write to the wrong workspace.
            raise LogError(
                self.log.path, str(error), "Mend that file; `openclaw doctor` can help.", permanent=False
            ) from error

    @cached_property
    def room(self) -> chat.Room:
        window = self.window
        room = chat.Room(window.spawned or chat.is_unattended(window.key), chat.is_group(window.key, window.chat_type))
        if self.home:
            room.owners, room.heartbeat_prompts = self.home[0].owners(), self.home[0].heartbeat_prompts()
        return room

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
    try:
        return _read_index(index, index.stat().st_mtime_ns)
    except OSError:
        return {}


@lru_cache(maxsize=1)
def _read_index(index: Path, _version: int) -> dict[str, Window]:
    entries = decode_or(Decoder(dict[str, _IndexEntry]), index.read_bytes(), {})
    return {string(each.sessionId): Window(key, each.chatType, bool(each.spawnedBy)) for key, each in entries.items()}


def _claims_file(sample: Sample) -> bool:
    if sample.fields >= {"kind", "sessionId"} and re.match(rb'\{\s*"kind":\s*"header"', sample.head):
        return True
    if not pi.claims(sample):
        return False
    said_so = re.search(rb'"__openclaw"|"cwd": ?"[^"]{0,300}/\.(?:openclaw|clawdbot)', sample.head)
    if said_so or re.search(f"{_USUAL_FILE}|{_OWN_FOLDER}", sample.path):
        return True
    return Path(sample.path).with_name("sessions.json").exists()


def _sessions(database: Connection, file: Log) -> Iterator[Log]:
    forgotten = {session for (session,) in select(database, "memory_session_tombstones", "session_id")}
    tallies = database.execute("SELECT session_id, count(*), max(seq) FROM transcript_events GROUP BY 1").fetchall()
    windows = select(database, "session_windows", "session_id updated_at transcript_updated_at")
    updated = {session: times for session, *times in windows}
    generations = dict(select(database, "transcript_rewrite_watermarks", "session_id generation"))
    last_row = "SELECT created_at, * FROM transcript_events WHERE session_id = ? AND seq = ?"
    for session, rows, last in tallies:
        if session not in forgotten:
            row = database.execute(last_row, (session, last)).fetchone() or [0]
            # A copied row keeps its old time, so the last row need not be the newest.
            times = [seconds(time) for time in updated.get(session, ())]
            newest = max(seconds(row[0]), *times) if any(times) else 0
            yield session_log(file, session, rows, newest, generations.get(session), row)
    for table in _ARCHIVES:
        for session, name in select(database, table, "session_id archive_name", "WHERE archive_blob IS NOT NULL"):
            if session not in forgotten:
                yield session_log(file, f"{session}#{name}", 1, 0)


def _read_database(log: Log, saved: str | None, trusted: Collection[str]) -> Iterator[Batch]:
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
            resumed = cursor is not None and restore(reader, cursor, _check(database, log.session, cursor.position))
            position, more = _feed_rows(database, reader, cursor.position if cursor and resumed else -1)
            saved = save(reader, position, _check(database, log.session, position))
        yield reader.batch(saved, restarted=not resumed)


def _window(database: Connection, session: str) -> Window:
    names = "session_key chat_type spawned_by"
    row = select(database, "session_windows", names, _IN_SESSION, session).fetchone()
    row = row or select(database, _ARCHIVES[0], names, _IN_SESSION, session).fetchone()
    return Window(string(row[0]), row[1], bool(row[2])) if row else Window()


def _check(database: Connection, session: str, position: int) -> str:
    """Stands for the rows up to `position`."""
    generation = select(database, "transcript_rewrite_watermarks", "generation", _IN_SESSION, session).fetchall()
    count = database.execute(f"SELECT count(*) FROM transcript_events {_IN_SESSION} AND seq <= ?", (session, position))
    last = select(
        database, "transcript_events", "event_json* event_zstd", f"{_IN_SESSION} AND seq = ?", session, position
    )
    return digest(generation, count.fetchall(), last.fetchall())


def _feed_rows(database: Connection, reader: OpenClaw, position: int) -> tuple[int, bool]:
    """Feed a batch of the rows after `position`. Returns the last one's position, and whether more may follow."""
    after = f"{_IN_SESSION} AND seq > ? ORDER BY seq"
    rows = select(
        database, "transcript_events", "seq created_at event_json* event_zstd", after, reader.log.session, position
    )
    size = 0
    for position, created, plain, packed in rows:
        reader.line += 1
        reader.at(created)
        event = plain or _unpacked(packed, reader)
        reader.feed(event)
        size += len(event)
        if size >= BATCH_BYTES or len(reader.turns) >= BATCH_TURNS:
            rows.close()
            return position, True
    return position, False


def _unpacked(row: object, reader: OpenClaw) -> bytes:
    import zstandard

    try:
        packed = row if isinstance(row, bytes) else b""
        if zstandard.frame_content_size(packed) <= MAX_RECORD_BYTES:
            return _decompressor().decompress(packed, max_output_size=MAX_RECORD_BYTES)  # type: ignore[no-any-return]
        reader.oversized += 1
    except zstandard.ZstdError:
        reader.damaged += 1
    return b""


@lru_cache(maxsize=1)
def _decompressor() -> Any:
    import zstandard

    return zstandard.ZstdDecompressor()


def _read_archive(reader: OpenClaw, saved: str | None) -> Iterator[Batch]:
    """A session that was reset, deleted or left idle is kept as one blob of JSONL."""
    session, _, name = reader.log.session.partition("#")
    named = f"{_IN_SESSION} AND archive_name = ? AND archive_blob IS NOT NULL"
    with connect(reader.log.path) as database:
        reader.state.id, reader.window = session, _window(database, session)
        blobs = [
            row[0] for table in _ARCHIVES for row in select(database, table, "archive_blob*", named, session, name)
        ]
    for blob in blobs:
        for line, _size, _ended in lines(unpack(blob, reader.log.path)):
            reader.line += 1
            reader.feed(line)
    return new_batches(reader, saved)


FILES = FileFormat(
    OpenClaw.agent,
    lambda: [folder for each in installs() for agent in each.agents() for folder in each.session_folders(agent)],
    _claims_file,
    partial(read_appended, OpenClaw),
    usual_path=_USUAL_FILE,
)
DATABASE = DatabaseFormat(
    OpenClaw.agent,
    lambda: [install.database(agent) for install in installs() for agent in install.agents()],
    lambda database: {"session_id", "seq"} <= columns(database, "transcript_events"),
    _read_database,
    _sessions,
    usual_path=r"/openclaw-agent\.sqlite$",
)
