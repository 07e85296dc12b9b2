"""pi: one JSONL file for each session. OpenClaw stores the same entries, so its filters apply to both."""

import re
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from extractor.homes import env_path, home_of, user_path
from extractor.sources import openclaw_chat as chat
from extractor.sources.appended import read_appended
from extractor.sources.authors import SCHEDULE, STRANGER, SUBAGENT
from extractor.sources.decoding import ANY, NULL, Json, decode, decode_or, dig, has_media, string, text_of
from extractor.sources.formats import FileFormat, Sample
from extractor.sources.json5 import read_settings
from extractor.sources.questions import is_asking
from extractor.sources.reader import Reader, State
from extractor.sources.templates import Template, project_folders, templates_in
from extractor.sources.tools import ToolInput

_BOOKKEEPING = {
    *("compaction", "branch_summary", "custom", "custom_message", "context_edit", "usage", "model_change"),
    *("thinking_level_change", "label", "session_info", "reset", "leaf"),
}
_REMEMBERED_TURNS = 100
_OTHER_ROLES = {"system", "bashExecution", "custom", "hookMessage", "branchSummary", "compactionSummary"}


class Message(Struct, gc=False):
    role: str = ""
    content: Raw = NULL
    timestamp: Any = None
    stopReason: Any = None
    toolName: Any = None
    toolCallId: Any = None
    isError: Any = None
    provider: Any = None
    model: Any = None
    provenance: Any = None
    display: Any = None
    openclaw: Any = field(default=None, name="__openclaw")


class Entry(Struct, gc=False):
    type: str = ""
    id: Any = None
    timestamp: Any = None
    cwd: Any = None
    message: Message | str | None = None
    # In OpenClaw's cold storage, each line wraps an entry.
    kind: Any = None
    sessionId: Any = None
    row: Any = None


class Block(Struct, gc=False):
    type: str = ""
    text: str | None = None
    id: Any = None
    name: str | None = None
    arguments: Raw = NULL


class PiState(State, omit_defaults=True):
    """OpenClaw rewrites an entry by appending it again, and all that followed it. These tell the copies."""

    heard: tuple[str, ...] = ()  # The starts of the latest human turns' keys.
    asked: float = 0.0
    answered: float = 0.0


_ENTRY = Decoder(Entry)
_BLOCKS: Decoder[str | list[Block | str] | None] = Decoder(str | list[Block | str] | None)
_INPUT: Decoder[ToolInput] = Decoder(ToolInput)


class Pi(Reader):
    agent = "pi"
    state_type = PiState
    state: PiState

    @cached_property
    def room(self) -> chat.Room:
        return chat.Room()

    def templates(self) -> Iterator[Template]:
        yield from templates_in(home_of("pi") / "prompts")
        for folder in project_folders(self.state.folder):
            yield from templates_in(folder / ".pi" / "prompts")

    def read(self, data: Json) -> None:
        entry = decode(_ENTRY, data)
        if entry.type == "message" and isinstance(entry.message, Message):
            self.at(entry.timestamp)
            self._message(entry.message)
        elif entry.type == "session" or entry.kind == "header":
            self.at(entry.timestamp)
            self.state.id = self.state.id or string(entry.id or entry.sessionId)
            self.state.folder = self.state.folder or string(entry.cwd)
        elif string(dig(entry.row, "event_json")):
            self.read(entry.row["event_json"].encode())
        elif entry.type not in _BOOKKEEPING and not entry.kind:
            self.unknown += 1

    def _message(self, message: Message) -> None:
        if message.role in _OTHER_ROLES:
            return
        if message.role not in ("toolResult", "assistant", "user"):
            self.unknown += 1
            return
        self.recognised += 1
        # A rewrite gives an entry a new time, but leaves its message alone.
        self.at(message.timestamp)
        if self.room.unattended:
            self.leave_session_out(SUBAGENT)
        elif message.role == "user":
            self._user(message)
        elif self._is_copy():
            return
        elif message.role == "assistant":
            self._assistant(message)
        elif message.isError:
            self.failure(string(message.toolName), text_of(message.content), string(message.toolCallId))
        elif is_asking(string(message.toolName)) and not self.room.group:
            self.answered(text_of(message.content))

    def _is_copy(self) -> bool:
        """Tell whether the agent's message belongs to an exchange before the last, where it was read already."""
        state = self.state
        is_copy = state.time <= state.answered and state.time < state.asked
        state.answered = max(state.answered, state.time)
        return is_copy

    def _user(self, message: Message) -> None:
        text = text_of(message.content)
        origin = chat.origin(text, message.provenance, self.room)
        if origin == "machine":
            self.leave_out(SCHEDULE)
        if origin != "human" or message.display is False:
            return
        if text:
            posts = chat.unwrap(text, message.openclaw)
        elif has_media(message.content) or dig(message.openclaw, "media"):
            posts = [chat.Post("", chat.sender_of(message.openclaw))]
        else:
            self.missed()
            return
        heard = [post for post in posts if self.room.listens_to(post.sender, self.trusted)]
        if heard:
            self._heard("\n\n".join(post.text for post in heard), self.key(text), heard[0].sender.name)
        elif posts:
            self.leave_out(STRANGER)

    def _heard(self, words: str, key: str, actor: str) -> None:
        """Add the human's turn, unless it is a copy of one that was added lately."""
        state = self.state
        if key[:10] in state.heard:
            state.muted = False
        elif self.human(words, acted=not words, key=key, actor=actor):
            state.heard = (*state.heard, key[:10])[-_REMEMBERED_TURNS:]
            state.asked = state.time

    def _assistant(self, message: Message) -> None:
        if message.provider == "openclaw" and message.model in ("delivery-mirror", "gateway-injected"):
            return
        content = decode(_BLOCKS, message.content)
        blocks: list[Block | str] = [content] if isinstance(content, str) else content or []
        for block in blocks:
            if isinstance(block, str):
                self.reply(chat.visible_reply(block))
            elif block.type == "text" and block.text:
                self.reply(chat.visible_reply(block.text))
            elif block.type == "toolCall":
                self.call(block.name or "", decode_or(_INPUT, block.arguments, None), string(block.id))
                if block.name == "message":
                    self._sent(decode(ANY, block.arguments))
        if message.stopReason == "aborted":
            self.stopped("interrupted")

    def _sent(self, arguments: object) -> None:
        """Read a call of OpenClaw's message tool as a reply, since it can be set to answer only that way."""
        if dig(arguments, "action") in (None, "send", "reply", "thread-reply"):
            self.reply(chat.visible_reply(string(dig(arguments, "message") or dig(arguments, "text"))))


def _places() -> list[Path]:
    home = home_of("pi")
    places = [home / "sessions", env_path("PI_CODING_AGENT_SESSION_DIR", home / "sessions")]
    try:
        configured = string(read_settings(home / "settings.json").get("sessionDir"))
    except ValueError:
        configured = ""
    # A relative folder lies in each project, where we do not look.
    return [*places, user_path(configured)] if re.match("[/~]", configured) else places


def claims(sample: Sample) -> bool:
    header = sample.type == "session" and "id" in sample.fields and bool(sample.fields & {"cwd", "version"})
    return header or (sample.type == "message" and "message" in sample.fields)


FORMATS = [
    FileFormat(Pi.agent, _places, claims, partial(read_appended, Pi), usual_path=r"/sessions/--[^/]*--/[^/]+\.jsonl$")
]
