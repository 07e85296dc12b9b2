"""Cursor, the editor and its CLI: one transcript for each session, as JSONL or, in older releases, as plain text.

A transcript has no ids, no folder, few times and no tools' results, and it may be rewritten. So it is read whole, and
what it lacks is worked out from its path, from the files beside it and from a few rows of the editor's store.
"""

import os
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct, convert
from msgspec.json import Decoder
from msgspec.structs import replace

from extractor.homes import app_folders, home_of
from extractor.sources.authors import SUBAGENT
from extractor.sources.databases import connect
from extractor.sources.decoding import ANY, Json, decode, decode_or, dig, listed, seconds, string
from extractor.sources.files import lines, open_log
from extractor.sources.formats import FileFormat, Sample
from extractor.sources.json5 import read_settings
from extractor.sources.logs import MAX_ABRIDGED_BYTES, Batch, Log, LogError, on_disk
from extractor.sources.reader import Reader
from extractor.sources.reread import feed_file, new_batches, progress_of
from extractor.sources.tools import Arguments, ToolInput
from extractor.sources.typed import between_tags, command_words, typed_words
from extractor.transcript.projects import dashed, name_in_dashed
from extractor.transcript.turns import digest

_PLAIN_STARTS = (b"user:\n", b"user:\r\n", b"assistant:\n", b"assistant:\r\n")
_PLAIN_ROLES = {"user:": "user", "assistant:": "assistant", "A:": "assistant"}
_PLAIN_SECTION = r"(?m)^(\[(?:Thinking|Tool call|Tool result)\].*(?:\n(?:[ \t].*)?$)*)"
_TIMESTAMP = r"(\w{3})\w* (\d\d?), (\d{4}), (\d\d?):(\d\d)\s?([AP]M)? \(UTC(?:([+-]\d\d?):?(\d\d)?)?\)"
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
# What the Build button sends after the plan's title.
_BUILD_PROMPT = "Implement the plan as specified, it is attached for your reference."
# What Cursor and its own plugin send when background work or a turn ends.
_FOLLOW_UPS = ("Run the `continual-learning` skill now", "Briefly inform the user about the task result")
_LEAST_FOLLOW_UP_CHARS = 20
_SIBLING_SECONDS = 86_400


class Block(Struct, gc=False):
    type: str = ""
    text: str | None = None
    name: str | None = None
    input: ToolInput = None


class Message(Struct, gc=False):
    content: str | list[Block] | None = None


class Line(Struct, gc=False):
    role: str = ""
    type: str = ""
    status: Any = None
    message: Message | None = None


_LINE = Decoder(Line)


class Cursor(Reader):
    """Reads the turns with no time. `date_turns` and `place` then fill in what the transcript lacks."""

    agent = "cursor"

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.path = on_disk(log.path)
        self.times: dict[str, float] = {}  # What the transcript says of a prompt's time, by its key.
        self.queries: dict[str, str] = {}  # A digest of each prompt as it was typed, by its key.
        self._times_asked: Counter[str] = Counter()
        self._history = ""  # A digest of all the prompts so far.

    def read(self, data: Json) -> None:
        line = decode(_LINE, data)
        if line.type == "turn_ended":
            if line.status == "aborted":
                self.stopped("interrupted")
        elif line.role in ("user", "assistant") and line.message and line.message.content is not None:
            content = line.message.content
            self.message(line.role, [Block("text", content)] if isinstance(content, str) else content)
        elif line.role not in ("system", "tool"):
            self.unknown += 1

    def message(self, role: str, blocks: list[Block]) -> None:
        self.recognised += 1
        if role == "user":
            texts = [block.text for block in blocks if block.text is not None]
            if texts:
                self._prompt("\n".join(texts))
            elif not any(block.type in ("image", "tool_result") for block in blocks):
                self.missed()
            return
        for block in blocks:
            if block.type == "tool_use":
                self.call(block.name or "", block.input)
            elif block.type == "text" and block.text:
                self.reply(block.text.rstrip().removesuffix("[REDACTED]"))

    def _prompt(self, text: str) -> None:
        """Read a prompt. Files and rules that Cursor attached stand around the query."""
        before, has_query, rest = text.partition("<user_query>")
        if not has_query and not typed_words(text)[0]:
            return
        query = (rest.rpartition("</user_query>")[0] or rest if has_query else text).strip()
        if not self._history and digest(query) in self._delegated_prompts():
            self.leave_session_out(SUBAGENT)
        self._times_asked[digest(query)] += 1
        self._history = digest(self._history, query)
        if query.startswith(_FOLLOW_UPS) or (len(query) >= _LEAST_FOLLOW_UP_CHARS and query in self._hooks_text):
            self.follow_up(query)
            return
        # The key holds no time and no line, so that it outlasts a rewrite.
        key = digest(self._dashed_folder, self.session().id, self._times_asked[digest(query)], query)
        time = _time_of(between_tags("timestamp", before))
        words = "" if _BUILD_PROMPT in query else command_words(query)
        # A copy of the whole chat has another id, but the same prompts at the same times.
        alias = digest(self._dashed_folder, time, self._history)
        if self.human(query if words is None else words, acted=True, key=key, alias=alias if time else ""):
            self.times[key] = time
            self.queries[key] = digest(query)

    def _delegated_prompts(self) -> set[str]:
        """Return digests of the tasks that sessions beside this one gave to sub-agents, at about this time."""
        folder = self.path.parent
        if folder.name == self.path.stem:
            folder = folder.parent
        prompts: set[str] = set()
        for sibling in [*folder.glob("*.jsonl"), *folder.glob("*/*.jsonl")]:
            with suppress(OSError):
                changed = sibling.stat().st_mtime
                if sibling != self.path and changed > self._written - _SIBLING_SECONDS:
                    prompts |= _tasks_in(sibling, changed)
        return prompts

    @cached_property
    def _hooks_text(self) -> str:
        """Return the commands and scripts of the user's `stop` hooks. Only these tell their follow-ups from typing."""
        texts = []
        for root in [Path.home(), *map(Path, self._folders_on_disk)]:
            with suppress(ValueError):
                for hook in listed(dig(read_settings(root / ".cursor" / "hooks.json"), "hooks", "stop")):
                    command = string(dig(hook, "command"))
                    texts.append(command)
                    for word in command.split():
                        name = os.path.expanduser(word.strip("'\""))  # noqa: PTH111 (it never raises)
                        texts += [_script(root / name), _script(root / ".cursor" / name)]
        return "\n".join(texts)

    @cached_property
    def _written(self) -> float:
        with suppress(OSError):
            return self.path.stat().st_mtime
        return self.log.changed

    def date_turns(self, guessed_before: dict[str, float]) -> dict[str, float]:
        """Give each turn the time of its prompt. Return the times that were guessed, which later runs must keep."""
        if not all(self.times.values()):
            stored = _stored_times(self.session().id)
            for key, query in self.queries.items():
                stored_time = stored[query].pop(0) if stored.get(query) else 0.0
                self.times[key] = self.times[key] or stored_time or guessed_before.get(key, 0.0)
        guessed = {key: self.times[key] for key in guessed_before if key in self.times}
        # A prompt with no time is no later than the next one, and the last is as old as the file.
        time = self._written
        for key in reversed(self.times):
            if not self.times[key]:
                self.times[key] = guessed[key] = time
            time = self.times[key]
        for index, turn in enumerate(self.turns):
            time = self.times.get(turn.key, time)
            self.turns[index] = replace(turn, time=time)
        return guessed

    @cached_property
    def _dashed_folder(self) -> str:
        """Return the working folder as the transcript's path spells it, with a dash for each slash or dot."""
        for parent in self.path.parents:
            if parent.name == "agent-transcripts":
                return dashed(parent.parent.name)
        return ""

    @cached_property
    def _folders_on_disk(self) -> tuple[str, ...]:
        return _folders_spelt(self._dashed_folder, "/") if self._dashed_folder else ()

    def place(self) -> None:
        """Set the working folder: one that a call named, that the editor noted, or that is on this disk."""
        state = self.state
        if not self._dashed_folder:
            return
        for turn in self.turns:
            for path in re.findall(r"(?<![\w.~])/[^\s'\"`;&|]+", turn.command) or [turn.target]:
                state.folder = state.folder or _part_spelt(self._dashed_folder, path)
        if not state.folder and len(self._folders_on_disk) != 1:
            state.folder = _stored_folder(self.session().id)
        if not state.folder:
            repositories = [folder for folder in self._folders_on_disk if os.path.exists(f"{folder}/.git")]  # noqa: PTH110
            state.folder = next(iter(repositories or self._folders_on_disk), "")
        if not state.folder:
            state.project = name_in_dashed(self._dashed_folder)


def _time_of(timestamp: str) -> float:
    """Parse a time such as "Monday, Aug 24, 2026, 3:01 PM (UTC-5)". Anything else gives 0."""
    parts = re.search(_TIMESTAMP, timestamp[:100])
    if not parts or parts[1] not in _MONTHS:
        return seconds(timestamp)
    month, day, year, hour, minute, half, zone_hours, zone_minutes = parts.groups("")
    hours = int(hour)
    if half:
        hours = hours % 12 + (12 if half == "PM" else 0)
    zone = f"{zone_hours[:1] or '+'}{zone_hours[1:]:0>2}:{zone_minutes:0>2}"
    return seconds(f"{year}-{_MONTHS.index(month) + 1:02}-{day:0>2}T{hours:02}:{minute}{zone}")


@lru_cache(maxsize=4096)
def _tasks_in(transcript: Path, _changed: float) -> frozenset[str]:
    """Return digests of the prompts that a session gave to sub-agents."""
    prompts = set()
    with transcript.open("rb") as file:
        for line, _, _ in lines(file):
            if line and re.search(rb'"name": ?"(?:Task|Subagent)"', line):
                for block in listed(dig(decode_or(ANY, line, None), "message", "content")):
                    prompts.add(digest(string(dig(block, "input", "prompt")).strip()))
    return frozenset(prompts - {digest("")})


def _script(path: Path) -> str:
    with suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size < MAX_ABRIDGED_BYTES // 40:
            return path.read_text(errors="replace")
    return ""


@lru_cache(maxsize=1024)
def _folders_spelt(spelling: str, parent: str) -> tuple[str, ...]:
    """Return the folders below `parent` whose path from there is `spelling` when it is written with dashes."""
    found: list[str] = []
    with suppress(OSError), os.scandir(parent) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            name = dashed(entry.name)
            if name == spelling and entry.is_dir():
                found.append(entry.path)
            elif name and spelling.startswith(f"{name}-"):
                found += _folders_spelt(spelling.removeprefix(f"{name}-"), entry.path)
    return tuple(found)


def _part_spelt(spelling: str, path: str) -> str:
    """Return `path` or the folder above it that is `spelling` when it is written with dashes, or ""."""
    if not dashed(path).startswith(spelling):
        return ""
    return next((str(part) for part in (Path(path), *Path(path).parents) if dashed(str(part)) == spelling), "")


def _stored_folder(session: str) -> str:
    return string(_stored(f"composerData:{session}", "$.workspaceIdentifier.uri.fsPath"))


def _stored_times(session: str) -> dict[str, list[float]]:
    """Return when the editor says that each prompt was sent, by a digest of its text."""
    times: dict[str, list[float]] = {}
    headers = string(_stored(f"composerData:{session}", "$.fullConversationHeadersOnly"))
    for header in listed(decode_or(ANY, headers, None)):
        if dig(header, "type") == 1:
            fields = string(_stored(f"bubbleId:{session}:{dig(header, 'bubbleId')}", "$.text", "$.createdAt"))
            text, created = listed(decode_or(ANY, fields, None)) or (None, None)
            times.setdefault(digest(string(text).strip()), []).append(seconds(created))
    return times


def _stored(key: str, *paths: str) -> object:
    """Look up parts of one row in the editor's store, which is far too large to search. It may well be missing."""
    query = f"SELECT json_extract(CAST(value AS TEXT){', ?' * len(paths)}) FROM cursorDiskKV WHERE key = ?"
    for folder in app_folders("Cursor"):
        with suppress(LogError), connect(str(folder / "User" / "globalStorage" / "state.vscdb")) as database:
            for (value,) in database.execute(query, (*paths, key)):
                return value
    return None


def _feed_plain_text(reader: Cursor) -> None:
    """Read an older transcript, in which a line such as `user:` starts each message."""
    role = ""
    said: list[str] = []
    size = 0
    in_query = False
    with open_log(reader.log) as file:
        for number, (data, _, _) in enumerate(lines(file), 1):
            line = bytes(data or b"").decode("utf-8-sig", errors="replace").rstrip()
            if line in _PLAIN_ROLES and not in_query:
                _plain_message(reader, role, "\n".join(said))
                role, said, size = _PLAIN_ROLES[line], [], 0
                reader.line = number
                continue
            size += len(line) + 1
            if size < MAX_ABRIDGED_BYTES:
                said.append(line)
            if role == "user" and "user_query>" in line:
                in_query = "</user_query>" not in line
    if not in_query:  # Otherwise it is still being written.
        _plain_message(reader, role, "\n".join(said))


def _plain_message(reader: Cursor, role: str, text: str) -> None:
    """Read a message of plain text. The agent's thinking, calls and their results are indented under a heading."""
    reader.check_size()
    if role == "user":
        reader.message(role, [Block("text", text)])
    elif role:
        blocks = []
        for section in re.split(_PLAIN_SECTION, text):
            heading, _, body = section.partition("\n")
            if heading.startswith("[Tool call]"):
                arguments = dict(re.findall(r"(?m)^[ \t]+(\w+)(?:: |=)(.*)", body))
                tool = heading.removeprefix("[Tool call]").strip()
                blocks.append(Block("tool_use", name=tool, input=convert(arguments, Arguments)))
            elif not heading.startswith(("[Thinking]", "[Tool result]")):
                blocks.append(Block("text", section))
        reader.message(role, blocks)


def _read(log: Log, cursor: str | None, _trusted: Collection[str]) -> Iterator[Batch]:
    reader = Cursor(log)
    with open_log(log) as file:
        is_plain_text = file.peek(16).removeprefix(BOM_UTF8).startswith(_PLAIN_STARTS)
    if reader.path.parent.name == "subagents":
        reader.leave_session_out(SUBAGENT)
    if is_plain_text:
        _feed_plain_text(reader)
    else:
        feed_file(reader)
    reader.place()
    guessed_times = reader.date_turns(progress_of(cursor).guessed_times)
    return new_batches(reader, cursor, guessed_times)


def _claims(sample: Sample) -> bool:
    is_message = sample.fields >= {"role", "message"} and not sample.type
    return is_message and bool(re.search(rb'"message":\s*\{', sample.head))


FORMATS = [
    FileFormat(
        Cursor.agent,
        lambda: [home_of("cursor") / "projects"],
        _claims,
        _read,
        usual_path=r"/agent-transcripts/.+\.(?:jsonl|txt)$",
        older_path=r"/agent-transcripts/.+\.txt$",
        plain_starts=_PLAIN_STARTS,
        # Beside the transcripts lie terminals' output and tools' results.
        skipped_path=r"/\.cursor/projects/[^/]+/(?!agent-transcripts$)[^/]+$",
    )
]
