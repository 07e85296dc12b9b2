"""Takes talk about proposals and rules out of exchanges before they are judged.

While the human settles proposals in an agent, both repeat old corrections and the words of rules. None of that is a
new mistake or a new reminder. A review begins when the agent uses our commands, in any language, and lasts until the
talk turns to something else. What is said on another subject in the midst of it is kept.
"""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from extractor.transcript.turns import LOOKBACK, Exchange, Turn, review_step_of
from extractor.wording.guidance import instructions_in
from extractor.wording.words import sentences, terms

TERMS_OF_A_TOPIC = 2
TERMS_OF_A_CORRECTION = 3

_REFUSING_COMMAND = re.compile(r"\breject\b|\bsettle \S+ (?:no|later)\b")
# The words with which a human points at a proposal or answers it, whatever it says.
_ANSWERING = frozenset(terms("first second third rule proposal propose suggest reword later ask"))


def without_proposal_talk(exchanges: Sequence[Exchange]) -> list[Exchange]:
    """Return consecutive exchanges of one session, each without what was said about proposals and rules."""
    cleaned: list[Exchange] = []
    shown: set[str] = set()  # The terms of the review that is going on, if one is.
    for exchange in exchanges:
        step = exchange.human.review_step
        if step in ("listed", "settled") or _goes_on_with(shown, exchange):
            work = _terms_in(turn for earlier in cleaned[-LOOKBACK:] for turn in earlier.turns)
            talk = _Talk(exchange, shown, work)
            cleaned.append(talk.without_review())
            shown = talk.shown_afterwards()
            continue

        # "Make that a rule" often comes in one breath with a real correction, so its mistake is still looked for.
        cleaned.append(exchange)
        if step == "opened":
            shown = _terms_in(exchange.replies)
        elif shown and _changes_subject(shown, exchange):
            shown = set()
    return cleaned


def _goes_on_with(shown: set[str], exchange: Exchange) -> bool:
    """Return whether an exchange in which nothing was listed or settled is still about what was shown."""
    if not shown or _has_other_work(exchange):
        return False
    said = _terms_in([exchange.human])
    shared = (said | _terms_in(exchange.replies)) & shown
    if _asks_back(exchange) and (shared or said & _ANSWERING):
        return True
    return _is_mostly(shown, said) or len(shared) >= TERMS_OF_A_TOPIC


def _changes_subject(shown: set[str], exchange: Exchange) -> bool:
    """Return whether the human brought up something new, of more than a word or that the agent took up."""
    new = _terms_in([exchange.human]) - shown
    is_taken_up = not new.isdisjoint(_terms_in(exchange.replies))
    return _has_other_work(exchange) or is_taken_up or len(new) >= TERMS_OF_A_TOPIC


class _Talk:
    """One exchange of a review, with the terms of what was `shown` before it and of the `work` that led up to it."""

    def __init__(self, exchange: Exchange, shown: set[str], work: set[str]) -> None:
        self._exchange = exchange
        self._shown_before = shown
        self._work = work
        self._step = exchange.human.review_step
        self._commands = [turn.command for turn in exchange.tools if review_step_of(turn) == "settled"]
        calls = [index for index, turn in enumerate(exchange.turns) if review_step_of(turn)]
        # An outline has lost its calls, so any of its replies may have shown something.
        self._showing = [turn for turn in exchange.turns[min(calls, default=0) :] if turn.role == "assistant"]

        self._subject = shown.union(*(terms(command.rpartition("extractor")[2]) for command in self._commands))
        if not shown:  # The human may be answering an announcement, whose words the agent then repeats.
            self._subject |= _terms_in(self._showing)
        self._other_remarks = [remark for remark in _remarks(exchange.human.text) if self._is_other(remark)]

    def without_review(self) -> Exchange:
        """Return what is left of the exchange without the review."""
        human = replace(self._exchange.human, text=" ".join(self._other_remarks))
        if not self._other_remarks:
            return Exchange(self._exchange.session, [human])
        return Exchange(self._exchange.session, [human, *map(self._kept_of, self._exchange.turns[1:])])

    def shown_afterwards(self) -> set[str]:
        """Return the terms of the review as the next exchange finds it, or none if it is over."""
        if self._step in ("listed", "settled"):
            has_turned_to_work = self._step == "settled" and bool(self._other_remarks)
            return set() if has_turned_to_work else self._subject | _terms_in(self._showing)
        return set() if _changes_subject(self._shown_before, self._exchange) else self._shown_before

    def _is_other(self, remark: str) -> bool:
        """Return whether a remark of the human's is a correction, a task or an instruction on another subject."""
        said = set(terms(remark))
        instructions = list(instructions_in(remark))
        if not self._shown_before and not instructions and len(said & self._work) >= TERMS_OF_A_CORRECTION:
            return True
        new = said - self._subject
        if len(new) < TERMS_OF_A_TOPIC or _is_mostly(self._subject, said):
            return False
        if _has_other_work(self._exchange):
            return True
        knows_subject = bool(self._shown_before) or self._step == "listed"
        if instructions and knows_subject and new == said and said.isdisjoint(_ANSWERING):
            return True
        # The agent repeats a correction, but also the reason for a no and a wish for other words.
        is_refusal = any(map(_REFUSING_COMMAND.search, self._commands))
        repeated = set() if is_refusal or _asks_back(self._exchange) else _terms_in(self._exchange.replies)
        return len(new & (self._work | repeated)) >= TERMS_OF_A_CORRECTION

    def _kept_of(self, turn: Turn) -> Turn:
        """Return a turn of the agent's with only what it says on the other subject."""
        if turn not in self._showing:
            return turn
        other = set(terms(" ".join(self._other_remarks)))
        remarks = _remarks(turn.text)
        if self._step == "listed":  # A list quotes old admissions, so only what plainly answers the human stays.
            kept = [remark for remark in remarks if len(other.intersection(terms(remark))) >= TERMS_OF_A_TOPIC]
        else:
            subject = self._subject - other
            kept = [remark for remark in remarks if subject.isdisjoint(terms(remark)) or other & set(terms(remark))]
        return replace(turn, text=" ".join(kept))


def _remarks(text: str) -> list[str]:
    """Cut text into sentences. One without a telling word, such as "That's wrong.", goes with the next or the last."""
    remarks: list[str] = []
    waiting: list[str] = []
    for sentence in sentences(text):
        waiting.append(sentence)
        if terms(sentence):
            remarks.append(" ".join(waiting))
            waiting = []
    if waiting:
        remarks[-1:] = [" ".join([*remarks[-1:], *waiting])]
    return remarks


def _is_mostly(subject: set[str], said: set[str]) -> bool:
    """Return whether at least half of the terms that were said belong to the subject."""
    return 2 * len(said & subject) >= len(said)


def _asks_back(exchange: Exchange) -> bool:
    """Return whether the agent ended with a question and ran nothing, as it does when an answer is unclear."""
    return not exchange.tools and exchange.turns[-1].text.endswith(("?", "？"))


def _has_other_work(exchange: Exchange) -> bool:
    return any(turn.target and not review_step_of(turn) for turn in exchange.tools)


def _terms_in(turns: Iterable[Turn]) -> set[str]:
    return {term for turn in turns if turn.role != "tool" for term in terms(turn.text)}
