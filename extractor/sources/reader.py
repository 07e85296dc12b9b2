"""What every format's reader shares: it is fed records, and builds turns of them."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import ClassVar, Literal

from msgspec import DecodeError, Struct, ValidationError, field, json

from extractor.sources.decoding import Json, seconds
from extractor.sources.logs import MAX_ABRIDGED_BYTES, MAX_HELD_CHARS, MB, Batch, Log, too_large
from extractor.sources.tools import (
    ERROR_CHARS,
    ToolInput,
    command_of,
    decoded,
    guard_reason,
    head,
    is_asking,
    options_of,
    target_of,
    typed_answers,
)
from extractor.sources.typed import OURS, PLUGIN, agent_words, is_directive, is_ours, typed_words
from extractor.transcript.projects import label_of
from extractor.transcript.turns import Session, Turn, digest

BATCH_BYTES = 32 * MB
BATCH_CHARS = 1_000_000
_RECORD_COST = 200  # What a record or a turn counts for, besides its length.
_WORTH_SKIPPING = 1_500
_REMEMBERED_CALLS = 16
_BLANK = b"\xef\xbb\xbf \t\r\n"
_HUMANS = r"(?i:(?:user|human)(?:[-_.]?(?:message|msg|prompt|input|turn|text|query))?|prompt)"
_NAMES_THE_HUMAN = rf'"(?:type|role|kind|author|speaker|sender|from)":\s*"{_HUMANS}"'.encode()
_NAMES_THE_AGENT = rb'"role":\s*"(?:assistant|model)"'
_HOLDS_WORDS = rb'"(?:text|content|prompt|message|input|body)":\s*"[^" ]+ '
_START = re.compile(rb':\s*"([^"\\]{1,40})')  # Of a string in a JSON object.


class State(Struct, omit_defaults=True):
    """What a reader knows from earlier records. It is kept in the cursor, so it holds no transcript text."""

    id: str = ""
    folder: str = ""
    project: str = ""
    remote: str = ""
    branch: str = ""
    time: float = 0.0
    subagent: bool = False  # No human takes part in this session.
    muted: bool = False  # The agent is answering a schedule or a stranger, not the human.
    calls: dict[str, str] = {}  # The latest calls' tools, by call id.
    options: tuple[str, ...] | None = None  # Digests of the answers on offer, while a question is open.
    # What became of the prompt that the agent has yet to answer.
    pending_prompt: Literal["", "heard", "missed"] = field(default="", name="owed")
    phase: Literal["", "busy", "idle"] = ""  # Whether the agent waits for a prompt. Empty until anyone has spoken.
    said: str = ""  # A digest of how the human's last message starts.


class Reader:
    """Subclasses name their `agent` and implement `read`."""

    agent: ClassVar[str]
    state_type: ClassVar[type[State]] = State
    longest: ClassVar[int] = MAX_ABRIDGED_BYTES

    def __init__(self, log: Log, trusted: Collection[str] = ()) -> None:
        self.log = log
        self.trusted = trusted
        self.state = self.state_type()
        self.line = 0
        self.turns: list[Turn] = []
        self.left_out: dict[int, str] = {}
        self._fed = self._held = 0
        self.damaged = self.oversized = self.unknown = self.recognised = 0
        self.unheard: list[float] = []

    def read(self, data: Json) -> None:
        """Make turns of one record, and count it as `recognised` or `unknown` unless it is bookkeeping."""
        raise NotImplementedError

    def is_output(self, data: bytes) -> bool:
        """Whether a glance at a long record proves that it holds no turn. Most of a log's bytes are of that kind."""
        return False

    def feed(self, data: Json | None) -> None:
        """Read one record; None stands for one too long to load. A bad one is counted and skipped."""
        if self._held > MAX_HELD_CHARS:
            self.check_size()
        size = MAX_ABRIDGED_BYTES if data is None else len(data)
        self._fed += size + _RECORD_COST
        if size > _WORTH_SKIPPING and isinstance(data, bytes) and self.state.options is None and self.is_output(data):
            return
        if data is None or size > self.longest:
            self.oversized += 1
            return
        unknown = self.unknown
        try:
            self.read(data)
        except RecursionError:
            self.oversized += 1
        except DecodeError as error:
            self.damaged += bool(bytes(data).strip(_BLANK))
            self.unknown += isinstance(error, ValidationError)
        if self.unknown > unknown and self._may_be_a_prompt(bytes(data)):
            self.missed()

    def _may_be_a_prompt(self, data: bytes) -> bool:
        """Agents also log their requests, which come in the midst of work or repeat what was said."""
        if self.state.phase == "busy" or re.search(_NAMES_THE_AGENT, data):
            return False
        if self.state.said and self.state.said in map(digest, _START.findall(data)):
            return False
        return self.names_the_human(data) or (not self.state.phase and bool(re.search(_HOLDS_WORDS, data)))

    def names_the_human(self, data: bytes) -> bool:
        """Whether a record that is not understood looks like the human's."""
        return b"tool_use_id" not in data and bool(re.search(_NAMES_THE_HUMAN, data))

    def check_size(self) -> None:
        """Refuse a session that is read whole, before its turns fill the memory."""
        if self._held > MAX_HELD_CHARS:
            problem = f"session {self.session().id} is past the limit of {MAX_HELD_CHARS:,} characters of conversation"
            raise too_large(self.log.path, problem)

    def is_full(self) -> bool:
        """Whether it is time for a batch."""
        return self._fed >= BATCH_BYTES or self._held >= BATCH_CHARS

    def session(self) -> Session:
        state, path = self.state, Path(self.log.path)
        return Session(
            agent=self.agent,
            id=state.id or self.log.session or path.name.partition(".")[0],
            path=self.log.path,
            project=state.project or label_of(state.folder) or self.agent,
            folder=state.folder,
            remote=state.remote,
            branch=state.branch,
            in_database=bool(self.log.session),
        )

    def batch(self, cursor: str, restarted: bool) -> Batch:
        """Hand over all that was gathered since the last batch."""
        counts = self.damaged, self.oversized, self.recognised + self.unknown, self.recognised, self.unheard
        batch = Batch(self.session(), self.turns, cursor, restarted, *counts, self.left_out)
        self.turns, self.left_out, self.unheard = [], {}, []
        self._fed = self._held = 0
        self.damaged = self.oversized = self.unknown = self.recognised = 0
        return batch

    def at(self, when: object) -> None:
        """Set the time of the turns that follow. A record without one keeps the time before it."""
        self.state.time = seconds(when) or self.state.time

    def human(self, message: str, *, acted: bool = False, key: str = "", alias: str = "", actor: str = "") -> bool:
        """Add the human's turn, unless a program wrote all of `message` and the human has not otherwise `acted`."""
        if is_ours(message):
            self.leave_out(OURS)
            return False
        if is_directive(message):
            self.left_out[self.line] = PLUGIN  # The agent's answer carries on the human's work.
            self.state.phase = "busy"
            return False
        text, pasted = typed_words(message)
        if self.state.subagent or not (text or pasted or acted):
            return False
        self.state.muted, self.state.pending_prompt, self.state.options = False, "heard", None
        self.state.said = "".join(map(digest, _START.findall(b":" + json.encode(message[:40]))[:1]))
        time = self.state.time or self.log.changed
        self._add(Turn("user", text, time, self.line, key or self.key(message), alias, actor[:100], pasted))
        return True

    def answered(self, result: object, key: str = "") -> None:
        """Add what the human typed in answer to the open question, if anything."""
        options, self.state.options = self.state.options, None
        if options is not None and not self.state.muted and (words := typed_answers(result, options)):
            self.human(words, key=key and digest(key, words))

    def missed(self) -> None:
        """Note a record of the human's that gave no words. It counts as unheard once the agent answers it."""
        if not self.state.subagent:
            self.state.pending_prompt = self.state.pending_prompt or "missed"

    def leave_out(self, reason: str) -> None:
        """Pass over a prompt that is not the human's, and all that the agent does until the human speaks."""
        self.state.muted, self.state.phase = True, "busy"
        self.left_out[self.line] = reason

    def leave_session_out(self, reason: str) -> None:
        self.state.subagent = True
        self.left_out[0] = reason

    def key(self, message: str) -> str:
        """The identity of a message whose copies keep its time."""
        if self.state.time:
            return digest(round(self.state.time * 1000), message)
        return digest(self.session().id, self.line, message)

    def reply(self, message: str) -> None:
        if text := agent_words(message):
            self._add(Turn("assistant", text, self.state.time or self.log.changed, self.line))

    def call(self, tool: str, arguments: ToolInput, call_id: str = "") -> None:
        tool = tool[:100]
        if call_id:
            calls = self.state.calls
            calls[call_id] = tool
            if len(calls) > _REMEMBERED_CALLS:
                del calls[next(iter(calls))]
        time = self.state.time or self.log.changed
        arguments = decoded(arguments)
        if is_asking(tool):
            self.state.options = options_of(arguments)
        target, command = target_of(arguments), command_of(tool, arguments)
        self._add(Turn("tool", "", time, self.line, tool=tool, target=target, command=command))

    def failure(self, tool: str, error: str) -> None:
        reason, time = guard_reason(error.strip()), self.state.time or self.log.changed
        text = reason or head(error.strip(), ERROR_CHARS)
        self._add(Turn("tool", text, time, self.line, tool=tool[:100], outcome="blocked" if reason else "failed"))

    def stopped(self, outcome: Literal["rejected", "interrupted"], tool: str = "") -> None:
        self._add(Turn("tool", "", self.state.time or self.log.changed, self.line, tool=tool, outcome=outcome))

    def _add(self, turn: Turn) -> None:
        if self.state.pending_prompt and turn.role != "user":
            self.unheard += [turn.time] if self.state.pending_prompt == "missed" else []
            self.state.pending_prompt = ""
        self.state.phase = "idle" if turn.role == "assistant" or turn.outcome in ("rejected", "interrupted") else "busy"
        if not (self.state.muted or self.state.subagent):
            self.turns.append(turn)
            self._held += len(turn.text) + len(turn.command or turn.target) + _RECORD_COST
