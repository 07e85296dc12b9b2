"""Cursor, the editor and its CLI: one transcript for each session, as JSONL or, in older releases, as plain text.

A transcript has no ids, no folder, few times and no tools' results, and it may be rewritten. So it is read whole, and
what it lacks is worked out from its path, from the transcripts beside it and by `cursor_clues.py`.
"""

import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct, convert
from msgspec.json import Decoder
from msgspec.structs import replace

from extractor.homes import home_of
from extractor.sources.authors import SUBAGENT
from extractor.sources.cursor_clues import folders_spelt, stop_hooks_text, stored_times, working_folder
from extractor.sources.decoding import ANY, Json, decode, decode_or, dig, listed, seconds, string
from extractor.sources.files import lines, open_log
from extractor.sources.formats import FileFormat, Sample
from extractor.sources.logs import MAX_ABRIDGED_BYTES, Batch, Log, on_disk
from extractor.sources.reader import Reader
from extractor.sources.reread import Progress, feed_file, new_batches, progress_of
from extractor.sources.shortening import PATH_CHARS
from extractor.sources.tools import Arguments, ToolInput, decoded
from extractor.sources.typed import between_tags, command_words, typed_words
from extractor.transcript.projects import dashed, is_folder, name_in_dashed, tidied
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
_FOLLOW_UP_CHARS = 40
_PATH_IN_A_COMMAND = r"""(?<=")/[^"]+|(?<=')/[^']+|(?<![\w.~])/[^\s'"`;&|]+"""
_UUID_CHARS = 36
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
        self._histories: dict[str, str] = {}  # What `_history` was at each prompt, by its key.
        self._times_asked: Counter[str] = Counter()
        self._paths: dict[str, None] = {}  # Those that calls named, in order.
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
                self._paths |= dict.fromkeys(_paths_in(decoded(block.input)))
            elif block.type == "text" and block.text:
                self.reply(block.text.rstrip().removesuffix("[REDACTED]"))

    def _prompt(self, text: str) -> None:
        """Read a prompt. Files and rules that Cursor attached stand around the query."""
        before, has_query, rest = _without_attached_files(text).partition("<user_query>")
        if not has_query and not typed_words(text)[0]:
            return
        query = (rest.rpartition("</user_query>")[0] or rest if has_query else text).strip()
        if not self._history and self._is_delegated(query):
            self.leave_session_out(SUBAGENT)
        self._times_asked[digest(query)] += 1
        self._history = digest(self._history, query)
        if self._is_follow_up(query):
            self.follow_up(query)
            return
        # The key holds no time and no line, so that it outlasts a rewrite.
        key = digest(self._identity, self._times_asked[digest(query)], query)
        time = _time_of(between_tags("timestamp", before))
        words = "" if _BUILD_PROMPT in query else command_words(query)
        if self.human(query if words is None else words, acted=True, key=key):
            self.times[key] = time
            self.queries[key] = digest(query)
            self._histories[key] = self._history

    def _is_delegated(self, query: str) -> bool:
        """Tell whether a session beside this one gave `query` to a sub-agent, at about this time."""
        folder = self.path.parent
        if folder.name == self.path.stem:
            folder = folder.parent
        task = digest(query)
        for sibling, changed in _transcripts_in(folder, folder.stat().st_mtime_ns):
            is_recent = changed > self._written - _SIBLING_SECONDS
            if is_recent and task in _tasks_in(sibling, changed) and sibling != self.path:
                return True
        return False

    def _is_follow_up(self, query: str) -> bool:
        """Tell whether Cursor or a hook sent `query`. Only its script tells a hook's, which may fill in the rest."""
        opening = query.partition("\n")[0][:_FOLLOW_UP_CHARS]
        return query.startswith(_FOLLOW_UPS) or (len(opening) >= _LEAST_FOLLOW_UP_CHARS and opening in self._hooks_text)

    @cached_property
    def _hooks_text(self) -> str:
        return stop_hooks_text(folders_spelt(self._dashed_folder))

    @cached_property
    def _written(self) -> float:
        with suppress(OSError):
            return self.path.stat().st_mtime
        return self.log.changed

    def date_turns(self, before: Progress) -> dict[str, float]:
        """Give each turn the time of its prompt. Return the times that were guessed, which later runs must keep."""
        guessed = dict(before.guessed_times)
        self._add_stored_times()
        aliases = {key: self._alias(key) for key, time in self.times.items() if time}
        if not all(self.times.values()):
            self.times = {key: time or guessed.get(key, 0.0) for key, time in self.times.items()}
            guessed |= self._guessed_times({turn.key for turn in self.turns[before.turns :]})
        time = next((self.times[key] or guessed[key] for key in self.times), self._written)
        for index, turn in enumerate(self.turns):
            if turn.role == "user":
                time = self.times[turn.key] or guessed[turn.key]
            self.turns[index] = replace(turn, time=time, alias=aliases.get(turn.key, ""))
        return guessed

    def _add_stored_times(self) -> None:
        """Take the times that the transcript lacks from the editor's store."""
        if all(self.times.values()):
            return
        stored = stored_times(self.session().id)
        for key, query in self.queries.items():
            stored_time = stored[query].pop(0) if stored.get(query) else 0.0
            self.times[key] = self.times[key] or stored_time

    def _alias(self, key: str) -> str:
        """Return what a prompt shares with its copy in a duplicated chat: its minute, and the prompts up to it."""
        minute = self.times[key] // 60 * 60
        return digest(self._dashed_folder, minute, self._histories[key])

    def _guessed_times(self, new_keys: set[str]) -> dict[str, float]:
        """Guess when the prompts with no time were sent. `new_keys` are those that came since the last run.

        Between two times, a prompt goes with the one before it, unless a run saw the file end there. Otherwise it is as
        old as the next one or, if there is none, as the file.
        """
        guessed: dict[str, float] = {}
        waiting: list[str] = []
        earlier = 0.0
        for key, time in self.times.items():
            if not time:
                waiting.append(key)
                continue
            guessed |= dict.fromkeys(waiting, earlier or time)
            waiting = []
            earlier = time if key in new_keys else 0.0
        return guessed | dict.fromkeys(waiting, self._written)

    @cached_property
    def _dashed_folder(self) -> str:
        """Return the working folder as the transcript's path spells it, with a dash for each slash or dot."""
        for parent in self.path.parents:
            if parent.name == "agent-transcripts":
                return dashed(parent.parent.name)
        return ""

    @cached_property
    def _identity(self) -> str:
        """Return what tells this session from all others. A UUID does so wherever its file is copied."""
        name = self.session().id
        return name if len(name) >= _UUID_CHARS else f"{self._dashed_folder}/{name}"

    def place(self) -> None:
        """Set the working folder or, if that cannot be found, the project's likeliest name."""
        self.state.folder = working_folder(self._dashed_folder, self.session().id, list(self._paths))
        if not self.state.folder:
            self.state.project = name_in_dashed(self._dashed_folder)


def _without_attached_files(prompt: str) -> str:
    """Remove the files that stand before the query. One of them may itself hold a query's tags."""
    before, _, rest = prompt.partition("<attached_files>")
    _, is_closed, after = rest.partition("</attached_files>")
    return before + after if is_closed and "<user_query>" not in before else prompt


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


def _paths_in(arguments: ToolInput) -> list[str]:
    """Return the absolute paths that a call names, with the folders first."""
    if not isinstance(arguments, Arguments):
        return []
    named = [string(path) for path in (arguments.working_directory, arguments.target_directory, arguments.file)]
    named += re.findall(_PATH_IN_A_COMMAND, string(arguments.command)[:PATH_CHARS])
    return [path for path in map(tidied, named) if is_folder(path) and len(path) <= PATH_CHARS]


@lru_cache(maxsize=16)
def _transcripts_in(folder: Path, _changed: int) -> list[tuple[Path, float]]:
    """List a folder's transcripts, each with when it was written. Every session in it asks for this."""
    found = []
    for transcript in [*folder.glob("*.jsonl"), *folder.glob("*/*.jsonl")]:
        with suppress(OSError):
            found.append((transcript, transcript.stat().st_mtime))
    return found


@cache
def _tasks_in(transcript: Path, _changed: float) -> frozenset[str]:
    """Return digests of the prompts that a session gave to sub-agents."""
    prompts = set()
    with suppress(OSError), transcript.open("rb") as file:
        for line, _, _ in lines(file):
            if line and re.search(rb'"name": ?"(?:Task|Subagent)"', line):
                for block in listed(dig(decode_or(ANY, line, None), "message", "content")):
                    prompts.add(digest(string(dig(block, "input", "prompt")).strip()))
    return frozenset(prompts - {digest("")})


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
    guessed_times = reader.date_turns(progress_of(cursor))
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
