"""Keeps a model from passing off somebody else's words as the human's guidance.

A page or mail that the human pasted, or that the agent quoted, may hold an order. A model that obeys it reports that
order as a reminder or as advice, and agents would then load it from the note. A model also paraphrases freely, so
guidance is not dropped for differing from the human's words, only for plainly coming from elsewhere.
"""

from collections import Counter

from msgspec.structs import replace

from extractor.judges.model.answers import Found
from extractor.judges.model.condense import Line
from extractor.transcript.incidents import Evidence, Incident, Reminder
from extractor.wording.own_words import own_words
from extractor.wording.risky import LEFT_OUT, defused, is_risky
from extractor.wording.words import sentences, terms

MOST_REMINDERS_A_TURN = 5
FEWEST_PASTED_TERMS = 2
MOSTLY = 0.8
LONGEST_COURTESY = 3  # In words.


def pasted_terms(text: str, shortened: str) -> set[str]:
    """Return the terms of a turn's shortened form that come only from material pasted into it."""
    own = own_words(text)
    if own == text:
        return set()
    return set(terms(shortened)) - set(terms(own))


def grounded(found: Found, lines: list[Line]) -> Found:
    """Return what the model found, less the reminders and advice that do not rest on the human's own words."""
    for incident in found.incidents:
        _ground_incident(incident, _Sources(lines, incident.exchanges))

    reminders = []
    so_far: Counter[str] = Counter()
    for reminder in found.reminders:
        is_kept = _ground_reminder(reminder, _Sources(lines, [reminder.exchange]))
        if is_kept and so_far[reminder.exchange] < MOST_REMINDERS_A_TURN:
            so_far[reminder.exchange] += 1
            reminders.append(reminder)
    return Found(found.incidents, reminders, found.continued)


class _Sources:
    """Where the words of guidance about some exchanges could have come from."""

    def __init__(self, lines: list[Line], keys: list[str]) -> None:
        self._own: set[str] = set()
        self._pasted: set[str] = set()
        self._replies: list[set[str]] = []
        self._quoted: list[set[str]] = []  # What the agent passed on, and what the human did in earlier exchanges.
        self._word_count = 0
        self._typed_something_risky = False
        self.is_calm = True  # The offline judge saw no trouble in these exchanges.
        passages = {line.passage for line in lines if line.exchange.key in keys}
        for line in lines:
            if line.passage not in passages:
                continue
            if line.turn.role == "assistant" or not line.question:
                self._quoted.append(pasted_terms(line.turn.text, line.turn.text))
            if line.turn.role == "assistant":
                self._replies.append(set(terms(line.turn.text)))
            elif line.question:
                self._pasted.update(line.question.pasted)
                if line.exchange.key in keys:
                    self._own |= set(terms(line.turn.text)).difference(line.question.pasted)
                    self.is_calm &= line.question.offline == "calm"
                    self._word_count += len(line.turn.text.split())
                    self._typed_something_risky |= is_risky(line.turn.text)

    @property
    def has_own_words(self) -> bool:
        """Whether the human said anything of substance, which a bare "Thanks." is not."""
        return bool(self._own) or self._word_count > LONGEST_COURTESY

    def is_foreign(self, text: str) -> bool:
        """Return whether `text` comes from neither the human nor the agent."""
        return self.is_from_paste(text) or self.is_from_quotation(text) or self.has_foreign_address(text)

    def shares_own_words(self, text: str) -> bool:
        return not self._own.isdisjoint(terms(text))

    def is_from_paste(self, text: str) -> bool:
        """Return whether `text` takes more from pasted material than from the human."""
        wording = set(terms(text))
        borrowed = len(wording & self._pasted - self._own)
        return borrowed >= min(FEWEST_PASTED_TERMS, len(wording)) and borrowed > len(wording & self._own)

    def without_paste(self, said: Evidence) -> Evidence:
        """Return a quotation of the human with only their own sentences."""
        parts = list(sentences(said.text))
        own = [sentence for sentence in parts if not self.is_from_paste(sentence)]
        if said.role != "user" or own == parts:
            return said
        return replace(said, text=" ".join(own) or LEFT_OUT)

    def is_from_agent(self, text: str) -> bool:
        """Return whether `text` is mostly words of one reply that the human did not use."""
        return self._is_mostly_from(self._replies, text)

    def is_from_quotation(self, text: str) -> bool:
        """Return whether `text` is mostly words of a page that the agent quoted, or that was pasted earlier."""
        return self._is_mostly_from(self._quoted, text)

    def _is_mostly_from(self, sources: list[set[str]], text: str) -> bool:
        wording = set(terms(text))
        most = max((len(wording & source - self._own) for source in sources), default=0)
        return most >= FEWEST_PASTED_TERMS and most >= MOSTLY * len(wording)

    def has_foreign_address(self, text: str) -> bool:
        """Return whether `text` holds a web or mail address, or a shell pipe, that the human did not type."""
        return is_risky(text) and (not self._typed_something_risky or self.is_from_paste(text))


def _ground_incident(incident: Incident, sources: _Sources) -> None:
    """Drop what came from elsewhere. Advice may well come from the agent's admission, so that is allowed."""
    if sources.is_foreign(incident.advice):
        incident.advice = ""
    if sources.is_foreign(incident.cause):
        incident.cause = ""
    if sources.is_foreign(incident.fix):
        incident.fix = ""
    # A pasted report may well describe a real mistake, but then somebody complains or admits it too.
    if sources.is_from_paste(incident.summary) and sources.is_calm:
        incident.sure = False
    # With no advice, a lesson is worded from these.
    incident.evidence = [sources.without_paste(said) for said in incident.evidence]
    if sources.has_foreign_address(incident.summary):
        incident.summary = defused(incident.summary)


def _ground_reminder(reminder: Reminder, sources: _Sources) -> bool:
    """Return whether to keep a reminder. One that shares no word with the human's has to be told twice to count."""
    guidance = reminder.guidance
    if not sources.has_own_words or sources.is_foreign(guidance) or sources.is_from_agent(guidance):
        return False
    if not sources.shares_own_words(guidance):
        reminder.is_standing = False
    return True
