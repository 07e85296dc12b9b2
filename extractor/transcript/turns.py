"""Sessions, their turns, and the exchanges that turns form."""

import re
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from extractor import hook
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip_middle

Role = Literal["user", "assistant", "tool"]

GUARD_SIGNATURE = hook.SIGNATURE
"""How a guard's message to an agent starts, and so how it is known again in that agent's log."""

PROMPT_SIGNATURE = "Request from lesson-extractor."
"""How each prompt of ours starts, so that a program which logs it does not hand it back as somebody's session."""

FINISH = "finish"
"""The `tool` of the turn in which a guard held the agent back as it finished."""

SKILL_NAME = "review-lessons"
ReviewStep = Literal["", "opened", "listed", "settled", "added"]
"""How far an agent got with our skill: it opened it, showed lessons, settled one, or added a new rule."""

NO_BRANCH = "HEAD"
"""The branch of a folder that, by its log, may be in no repository."""

LOOKBACK = 4
"""How many earlier exchanges a judge is given. It gets their outlines only."""

OUTLINE_CHARS = 700
KEPT_AT_EACH_END = 150


def digest(*parts: object) -> str:
    """Return sixteen hex digits that stand for `parts`. Ids in notes come from this, so it must never change."""
    return blake2b("\x1f".join(map(str, parts)).encode(errors="replace"), digest_size=8).hexdigest()


class Session(Struct, frozen=True, omit_defaults=True):
    """One conversation with one agent."""

    agent: str
    id: str
    path: str  # Absolute: the log file, or the database.
    project: str
    folder: str = ""  # The working folder, when the log names it.
    workspace: str = ""  # An OpenClaw agent's workspace, when it is known.
    in_database: bool = False
    root: str = ""  # The project's main checkout or workspace, as far as it is known. `project` is only its label.
    remote: str = ""  # The repository's `owner/name`, when the log gives it.
    branch: str = ""

    @property
    def identity(self) -> str:
        """Return what its project is known by, which is the same in every sub-folder, worktree and clone."""
        return self.root or self.workspace or self.folder or self.project


class Turn(Struct, frozen=True, omit_defaults=True):
    """One thing that the human typed, the agent said, or a tool did.

    A human turn's text is only what was typed or spoken, and is empty when all of it was pasted or a bare command.
    A tool turn is a call, or has an `outcome`: a call failed, or the human or one of our guards stopped the agent.
    """

    role: Role
    text: str
    time: float  # Seconds since the epoch.
    line: int  # From 1; in a database, the row's position in its session.
    key: str = ""  # Of a human turn: a digest that its copies in forked or rewritten sessions share.
    alias: str = ""  # A second such digest, for formats where a copy may keep only its id or only its time.
    actor: str = ""  # The human's name, when the log gives it.
    pasted: bool = False  # Pasted or quoted material was left out of the text.
    tool: str = ""
    target: str = ""  # The call's file, command or address, shortened.
    command: str = ""  # Of a shell call: its whole command.
    outcome: Literal["", "failed", "rejected", "interrupted", "blocked"] = ""  # Blocked by one of our guards.
    review_step: ReviewStep = ""  # Of a human turn: the last step that the agent took with our skill in answer.
    edited: tuple[str, ...] = ()  # The files that a call wrote to. A relative path starts at the session's folder.
    call: str = ""  # The id that a call and its outcome share, when the log has one.


def redacted(turn: Turn) -> Turn:
    """Return a copy of `turn` that may be stored, quoted or sent.

    A tool's command and its error can hold secrets that nothing gives away, so neither is kept. The message of one of
    our guards is.
    """
    if turn.role != "tool":
        return replace(turn, text=redact(turn.text))
    text = redact(turn.text) if turn.outcome == "blocked" else ""
    return replace(turn, text=text, target=_bare_target(turn), command="", edited=(), call="")


def _bare_target(call: Turn) -> str:
    """Return what judges need to know of a call: that there was one, and whether it was to our skill or to a note."""
    if not call.target:
        return ""
    if review_step_of(call):
        return SKILL_NAME
    written_notes = _NOTE_OR_REDIRECTION.findall(call.target) if ".md" in call.target else []
    return redact("".join(f"{part}/" for part in written_notes)) or "…"


def outcomes_of_calls(turns: Sequence[Turn]) -> dict[int, str]:
    """Return how each call that went badly ended, by the call's index in `turns`."""
    outcomes: dict[int, str] = {}
    latest: dict[str, int] = {}  # The last call with each id, and with each tool.
    for index, turn in enumerate(turns):
        if turn.role != "tool":
            continue
        name = turn.call or turn.tool
        if not turn.outcome:
            latest[name] = latest[turn.tool] = index
        elif name in latest:
            outcomes[latest[name]] = turn.outcome
    return outcomes


class Exchange(Struct):
    """A human turn and all that follows until the next one."""

    session: Session
    turns: list[Turn]

    @property
    def human(self) -> Turn:
        return self.turns[0]

    @property
    def key(self) -> str:
        return self.human.key

    @property
    def replies(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.role == "assistant"]

    @property
    def tools(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.role == "tool"]

    @property
    def ended(self) -> float:
        return max(self.human.time, self.turns[-1].time)

    @property
    def can_remind(self) -> bool:
        """Tell whether it may hold a reminder. A request for a rule does not, since the rule itself is its record."""
        return self.human.review_step not in ("opened", "added")

    def redacted(self) -> "Exchange":
        """Return a copy that may be stored, quoted or sent."""
        return Exchange(self.session, [redacted(turn) for turn in self.turns])

    def outline(self, *, to_keep: bool = False) -> "Exchange":
        """Return the little that later exchanges need: the human turn, the first and last reply, and the last turn.

        An outline `to_keep` is redacted here, before shortening can cut a secret in two.
        """
        replies = self.replies
        turns = list(dict.fromkeys([self.human, *replies[:1], *replies[-1:], self.turns[-1]]))
        if to_keep:
            turns = [redacted(replace(turn, text=_ends_of(turn.text))) for turn in turns]
        return Exchange(self.session, [replace(turn, text=clip_middle(turn.text, OUTLINE_CHARS)) for turn in turns])


def _ends_of(text: str) -> str:
    """Drop the whole lines in the middle of a long text that are far from what its outline shows."""
    head_end = text.find("\n", OUTLINE_CHARS)
    tail_start = text.rfind("\n", 0, max(0, len(text) - OUTLINE_CHARS // 2))
    if not 0 < head_end < tail_start or "PRIVATE KEY" in text:
        return text
    return text[:head_end] + text[tail_start:]


_NOTE_OR_REDIRECTION = re.compile(r"> |>>|\btee |[\w.-]{1,80}\.md\b")
_OUR_COMMAND = re.compile(r"""(?<![\w-])extractor['"]? +(?:lessons|rules|review|show)(?![\w-]) *([\w-]*)""")
_PENDING_FILE = "pending-rules"
_SETTLING = ("settle", "approve", "reject", "edit", "undo", "--accept", "--reject")


def review_step_of(turn: Turn) -> ReviewStep:
    """Return what a tool call did with our skill, our commands on lessons or our file of proposals, or else ""."""
    called = turn.command or turn.target
    if "extractor" in called:
        actions = _OUR_COMMAND.findall(called)
        if "add" in actions:
            return "added"
        if actions:
            return "settled" if actions[-1] in _SETTLING else "listed"
    if _PENDING_FILE in called:
        return "listed"
    return "opened" if SKILL_NAME in called else ""


def exchanges_of(session: Session, turns: Iterable[Turn], earlier: Sequence[Exchange] = ()) -> list[Exchange]:
    """Group `turns` into exchanges, after the `earlier` ones. Turns before the first human one extend those."""
    exchanges = [Exchange(session, list(exchange.turns)) for exchange in earlier]
    for turn in turns:
        if turn.role == "user":
            exchanges.append(Exchange(session, [turn]))
        elif exchanges:
            _extend(exchanges[-1], turn)
    for exchange in exchanges:
        # An agent can work alone for days. What matters is how it answered and how it ended.
        del exchange.turns[KEPT_AT_EACH_END:-KEPT_AT_EACH_END]
    return exchanges


def _extend(exchange: Exchange, turn: Turn) -> None:
    """Add a turn to an exchange. A step with our skill is noted on the human's turn, which every outline keeps."""
    exchange.turns.append(turn)
    step = review_step_of(turn)
    if step and exchange.human.review_step != "added":
        exchange.turns[0] = replace(exchange.human, review_step=step)


OfflineView = Literal["sure", "doubtful", "calm"]
"""What the offline judge made of an exchange: a new mistake, some sign of one, or none at all."""


class Question(Struct):
    """A condensed exchange, with the ones just before it in case they are not asked about too."""

    exchange: Exchange
    earlier: list[Exchange]
    touched: list[str] = []  # Markdown files that the agent wrote to. Not sent.
    offline: OfflineView = "doubtful"  # The model's answers are checked against this. Not sent.
    pasted: list[str] = []  # The terms in it, or just before it, that come only from pasted material.
    backfilled: float = 0.0  # When a backfill read it, or 0 if a run met it as news.

    @property
    def key(self) -> str:
        return self.exchange.key
