"""The base of every agent's reader: it is fed a log's records, and builds turns of them."""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import ClassVar, Literal

from msgspec import DecodeError, Raw, Struct, ValidationError, field, json

from extractor.sources import authors
from extractor.sources.decoding import Json, seconds
from extractor.sources.logs import MAX_ABRIDGED_BYTES, MAX_HELD_CHARS, MB, Batch, Log, too_large
from extractor.sources.questions import is_asking, options_of, typed_answers
from extractor.sources.shortening import ERROR_CHARS, head
from extractor.sources.templates import Template, command_arguments
from extractor.sources.tools import ToolInput, command_of, decoded, edited_by, target_of
from extractor.sources.typed import agent_words, typed_words
from extractor.transcript.projects import label_of
from extractor.transcript.turns import FINISH, Session, Turn, digest

BATCH_BYTES = 32 * MB
BATCH_CHARS = 1_000_000
_RECORD_COST = 200  # What a record or a turn counts for, besides its length.
_NAME_CHARS = 100
_REMEMBERED_CALLS = 16
_BLANK = b"\xef\xbb\xbf \t\r\n"

# How a record of an unknown kind shows that it may be the human's.
_HUMANS = r"(?i:(?:user|human)(?:[-_.]?(?:message|msg|prompt|input|turn|text|query))?|prompt)"
_NAMES_THE_HUMAN = rf'"(?:type|role|kind|author|speaker|sender|from)":\s*"{_HUMANS}"'.encode()
_NAMES_THE_AGENT = rb'"role":\s*"(?:assistant|model)"'
_HOLDS_WORDS = rb'"(?:text|content|prompt|message|input|body)":\s*"[^" ]+ '
_STRING_START = re.compile(rb':\s*"([^"\\]{1,40})')


class State(Struct, omit_defaults=True):
    """What a reader knows from earlier records. It is kept in the cursor, so it holds no transcript text."""

    id: str = ""
    folder: str = ""
    project: str = ""
    remote: str = ""
    branch: str = ""
    time: float = 0.0
    is_left_out: bool = field(default=False, name="subagent")  # No human takes part in this session.
    muted: bool = False  # The agent is answering a schedule or a stranger, not the human.
    calls: dict[str, str] = {}  # The latest calls' tools, by call id.
    options: tuple[str, ...] | None = None  # Digests of the answers on offer, while a question is open.
    # What became of the prompt that the agent has yet to answer.
    pending_prompt: Literal["", "heard", "missed"] = field(default="", name="owed")
    phase: Literal["", "busy", "idle"] = ""  # Whether the agent waits for a prompt. Empty until anyone has spoken.
    last_prompt: str = field(default="", name="said")  # A digest of how the human's last message starts.


class Reader:
    """Builds one session's turns.

    A subclass names its `agent` and implements `read`. That calls `at` with the record's time, and then `human`,
    `reply`, `call`, `failure` or `stopped` for what the record holds.
    """

    agent: ClassVar[str]
    state_type: ClassVar[type[State]] = State
    longest_record: ClassVar[int] = MAX_ABRIDGED_BYTES
    # Every field that it reads, at any depth. If these are given, a record past the limits is cut down to them.
    needed_fields: ClassVar[tuple[str, ...]] = ()
    # How the prompts start that the agent's own commands and buttons send in the human's name.
    stock_prompts: ClassVar[tuple[str, ...]] = ()

    def __init__(self, log: Log, trusted: Collection[str] = ()) -> None:
        self.log = log
        self.trusted = trusted
        self.state = self.state_type()
        self.line = 0
        self._templates: dict[str, list[Template]] = {}  # By working folder, which the first records may lack.
        self._start_batch()

    def _start_batch(self) -> None:
        self.turns: list[Turn] = []
        self.left_out: dict[int, str] = {}
        self.unparsed: list[float] = []
        self.damaged = self.oversized = self.unknown = self.recognised = 0
        self._bytes_fed = self._chars_held = 0

    # For subclasses to define.

    def read(self, data: Json) -> None:
        """Make turns of one record, and count it as `recognised` or `unknown` unless it is bookkeeping."""
        raise NotImplementedError

    def templates(self) -> Iterable[Template]:
        """Return the user's slash commands, if the agent logs their expanded text as the prompt."""
        return ()

    def moves_at(self, data: Json) -> bool:
        """Tell whether the session goes on in another project from this record, which has yet to be fed."""
        return False

    def names_the_human(self, data: bytes) -> bool:
        """Tell whether a record that is not understood looks like the human's."""
        return b"tool_use_id" not in data and bool(re.search(_NAMES_THE_HUMAN, data))

    def session(self) -> Session:
        state = self.state
        return Session(
            agent=self.agent,
            id=state.id or self.log.session or Path(self.log.path).name.partition(".")[0],
            path=self.log.path,
            project=state.project or label_of(state.folder) or self.agent,
            folder=state.folder,
            remote=state.remote,
            branch=state.branch,
            in_database=bool(self.log.session),
        )

    # Records in, batches out.

    def feed(self, data: Json | None) -> None:
        """Read one record. None stands for one that was too long to load. A bad one is counted and skipped."""
        self.check_size()
        size = MAX_ABRIDGED_BYTES if data is None else len(data)
        self._bytes_fed += size + _RECORD_COST
        if data is None or size > self.longest_record:
            self.oversized += 1
            return
        unknown_before = self.unknown
        try:
            self.read(data)
        except RecursionError:
            self.oversized += 1
        except ValidationError:
            self.damaged += 1
            self.unknown += 1
        except DecodeError:
            if bytes(data).strip(_BLANK):
                self.damaged += 1
        if self.unknown > unknown_before and self._may_be_a_prompt(bytes(data)):
            self.missed()

    def at_their_lines(self, parts: Iterable[Raw], source: Json) -> Iterator[Raw]:
        """Yield the parts of the record `source`, moving `line` to each. In indented JSON, each has its own."""
        text = bytes(source) if isinstance(source, Raw) else source
        position = 0
        for part in parts:
            start = max(position, text.find(part, position))
            self.line += text.count(b"\n", position, start)
            position = start
            yield part

    def _may_be_a_prompt(self, data: bytes) -> bool:
        """Tell a new kind of prompt from a logged request, which comes in the midst of work or repeats a prompt."""
        state = self.state
        if state.phase == "busy" or re.search(_NAMES_THE_AGENT, data):
            return False
        if state.last_prompt and state.last_prompt in map(digest, _STRING_START.findall(data)):
            return False
        if self.names_the_human(data):
            return True
        return not state.phase and bool(re.search(_HOLDS_WORDS, data))

    def check_size(self) -> None:
        """Refuse a session that is read whole, before its turns fill the memory."""
        if self._chars_held > MAX_HELD_CHARS:
            problem = f"session {self.session().id} is past the limit of {MAX_HELD_CHARS:,} characters of conversation"
            raise too_large(self.log.path, problem)

    def is_full(self) -> bool:
        """Tell whether it is time for a batch."""
        return self._bytes_fed >= BATCH_BYTES or self._chars_held >= BATCH_CHARS

    def batch(self, cursor: str, restarted: bool) -> Batch:
        """Hand over all that was gathered since the last batch."""
        templates = [template for in_folder in self._templates.values() for template in in_folder]
        batch = Batch(
            self.session(),
            self.turns,
            cursor,
            restarted,
            damaged=self.damaged,
            oversized=self.oversized,
            records=self.recognised + self.unknown,
            recognised=self.recognised,
            unheard=self.unparsed,
            left_out=self.left_out,
            templates=[template.fingerprint for template in templates if template.fingerprint],
        )
        self._start_batch()
        return batch

    # The human's side.

    def at(self, when: object) -> None:
        """Set the time of the turns that follow. A record without one keeps the time before it."""
        self.state.time = seconds(when) or self.state.time

    def human(self, message: str, *, acted: bool = False, key: str = "", alias: str = "", actor: str = "") -> bool:
        """Add the human's turn, and return whether there was one.

        There is none if a program wrote all of `message`, unless the human `acted`, as by running a bare command.
        """
        if self.state.is_left_out or self._took_as_a_programs(message):
            return False
        arguments = self._command_arguments(message)
        text, pasted = typed_words(message if arguments is None else arguments)
        if not (text or pasted or acted or arguments is not None):
            return False
        self.state.muted = False
        self.state.pending_prompt = "heard"
        self.state.options = None
        self.state.last_prompt = _digest_of_start(message)
        self._add(Turn("user", text, self._time, self.line, key or self.key(message), alias, actor[:100], pasted))
        return True

    def _took_as_a_programs(self, message: str) -> bool:
        """Deal with `message` if a program has marked it as its own, and return whether one had."""
        if authors.is_ours(message):
            self.leave_out(authors.OURS)
        elif authors.is_another_tools(message):
            self.leave_out(authors.SCRIPT)
            if not self.state.last_prompt:  # A tool may mark only the first prompt of a session that it starts.
                self.leave_session_out(authors.SCRIPT)
        elif authors.is_plugins(message) or authors.finish_reason(message):
            self.follow_up(message)
        else:
            return False
        return True

    def _command_arguments(self, message: str) -> str | None:
        """Return the human's part of a slash command's expanded text, or None if `message` is no such text."""
        if message.lstrip().startswith(self.stock_prompts):
            return ""
        folder = self.state.folder
        if folder not in self._templates:
            self._templates[folder] = list(self.templates())
        return command_arguments(message, self._templates[folder])

    def follow_up(self, message: str) -> None:
        """Pass over a prompt that a hook or a plugin sent. The agent's answer carries on the human's work."""
        reason = authors.finish_reason(message)
        is_stored_twice = bool(self.turns) and self.turns[-1].text == reason
        if reason and not is_stored_twice:
            self._add(Turn("tool", reason, self._time, self.line, tool=FINISH, outcome="blocked"))
        self.left_out[self.line] = authors.PLUGIN
        self.state.phase = "busy"

    def answered(self, result: object, key: str = "") -> None:
        """Add what the human typed in answer to the open question, if anything."""
        options = self.state.options
        self.state.options = None
        if options is None or self.state.muted:
            return
        words = typed_answers(result, options)
        if words:
            self.human(words, key=digest(key, words) if key else "")

    def missed(self) -> None:
        """Note a record of the human's that gave no words. The run warns of it once the agent answers it."""
        if not self.state.is_left_out and not self.state.pending_prompt:
            self.state.pending_prompt = "missed"

    def leave_out(self, reason: str) -> None:
        """Pass over a prompt that is not the human's, and all that the agent does until the human speaks."""
        self.state.muted = True
        self.state.phase = "busy"
        self.left_out[self.line] = reason

    def leave_session_out(self, reason: str) -> None:
        self.state.is_left_out = True
        self.left_out[0] = reason

    def key(self, message: str) -> str:
        """Return the identity of a message whose copies keep its time."""
        if self.state.time:
            return digest(round(self.state.time * 1000), message)
        return digest(self.session().id, self.line, message)

    # The agent's side.

    def reply(self, message: str) -> None:
        text = agent_words(message)
        if text:
            self._add(Turn("assistant", text, self._time, self.line))

    def call(self, tool: str, arguments: ToolInput, call_id: str = "") -> None:
        """Add a tool call. `call_id` lets a later record say how it went."""
        tool = tool[:_NAME_CHARS]
        self.remember_call(call_id, tool)
        arguments = decoded(arguments)
        if is_asking(tool):
            self.state.options = options_of(arguments)
        turn = Turn(
            "tool",
            "",
            self._time,
            self.line,
            tool=tool,
            target=target_of(arguments),
            command=command_of(tool, arguments),
            edited=edited_by(tool, arguments),
            call=call_id[:_NAME_CHARS],
        )
        self._add(turn)

    def remember_call(self, call_id: str, tool: str) -> None:
        """Keep a call's tool in `state.calls`, for the record that has its result."""
        calls = self.state.calls
        if call_id:
            calls[call_id] = tool
        if len(calls) > _REMEMBERED_CALLS:
            del calls[next(iter(calls))]

    def failure(self, tool: str, error: str, call_id: str = "") -> None:
        """Add that a call failed, or that one of our guards denied it. With no `call_id`, it is the last call."""
        reason = authors.denial_reason(error.strip())
        turn = Turn(
            "tool",
            reason or head(error.strip(), ERROR_CHARS),
            self._time,
            self.line,
            tool=tool[:_NAME_CHARS],
            outcome="blocked" if reason else "failed",
            call=call_id[:_NAME_CHARS],
        )
        self._add(turn)

    def stopped(self, outcome: Literal["rejected", "interrupted"], tool: str = "", call_id: str = "") -> None:
        """Add that the human refused a call or interrupted the agent."""
        self._add(Turn("tool", "", self._time, self.line, tool=tool, outcome=outcome, call=call_id[:_NAME_CHARS]))

    @property
    def _time(self) -> float:
        return self.state.time or self.log.changed

    def _add(self, turn: Turn) -> None:
        state = self.state
        if turn.role != "user":
            if state.pending_prompt == "missed":
                self.unparsed.append(turn.time)
            state.pending_prompt = ""
        awaits_prompt = turn.role == "assistant" or turn.outcome in ("rejected", "interrupted")
        state.phase = "idle" if awaits_prompt else "busy"
        if not (state.muted or state.is_left_out):
            self.turns.append(turn)
            self._chars_held += len(turn.text) + len(turn.command or turn.target) + _RECORD_COST


def _digest_of_start(message: str) -> str:
    """Return a digest of how `message` starts as JSON, by which a record that repeats it is known."""
    start = _STRING_START.match(b":" + json.encode(message[:40]))
    return digest(start[1]) if start else ""
