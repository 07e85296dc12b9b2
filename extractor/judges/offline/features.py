"""What the model sees of an exchange: named facts, and the words on each side."""

import re
from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct

from extractor.transcript.turns import Exchange, Turn
from extractor.wording.likeness import share, size, subject
from extractor.wording.own_words import own_words
from extractor.wording.sentences import SENTENCE_CHARS, Sentence, Splitter

# Reading an exchange: the sentences that could show a mistake, and what came just before it.

HUMAN_CHARS = 1200
OPENING_CHARS = 600
OPENING_SENTENCES = 3
CLAIM_CHARS = 200

_PLAIN = Splitter()


class Reading(Struct):
    exchange: Exchange
    replies: list[Turn]
    human: list[Sentence]
    opening: list[Sentence]  # How the agent's first reply starts.
    agent: list[tuple[Turn, Sentence]]  # The opening, and any later sentence that may be an admission.
    previous: Exchange | None
    before: list[Sentence]  # The previous human turn.

    @property
    def later(self) -> list[tuple[Turn, Sentence]]:
        return self.agent[len(self.opening) :]

    def follows_claim(self) -> bool:
        """Whether the agent's last word before this exchange was that something is done."""
        last = self.previous.replies[-1:] if self.previous else []
        return any("claims" in one.cues for turn in last for one in _PLAIN.split(turn.text[:CLAIM_CHARS], "work", 2))


def cues_of(sentences: Iterable[Sentence]) -> set[str]:
    return {cue for sentence in sentences for cue in sentence.cues}


def read(splitter: Splitter, exchange: Exchange, earlier: Sequence[Exchange]) -> Reading:
    """`earlier` holds outlines."""
    replies = exchange.replies
    human = said_by_human(splitter, exchange)
    if splitter.hints:
        human = human + splitter.hinted(own_words(exchange.human.text), "human", _end(human), ())
    opening = splitter.split(replies[0].text[:OPENING_CHARS], "agent", OPENING_SENTENCES) if replies else []
    agent = [(replies[0], sentence) for sentence in opening]
    languages = {language for sentence in opening for language in sentence.languages}
    # Most exchanges hold few of the hints, and one look at all replies together tells which.
    everything = "\n".join([reply.text for reply in replies])
    hints = [hint for language in languages for hint in language.hints if hint.search(everything, _end(opening))]
    for reply in replies if hints or splitter.hints else ():
        after = _end(opening) if reply is replies[0] else 0
        agent += [(reply, sentence) for sentence in splitter.hinted(reply.text, "agent", after, hints)]
    previous = next((outline for outline in reversed(earlier) if outline.human.text or outline.replies), None)
    before = said_by_human(splitter, previous) if previous else []
    return Reading(exchange, replies, human, opening, agent, previous, before)


def said_by_human(splitter: Splitter, exchange: Exchange) -> list[Sentence]:
    return splitter.split(own_words(exchange.human.text)[:HUMAN_CHARS], "human")


def _end(sentences: list[Sentence]) -> int:
    return sentences[-1].at + len(sentences[-1].text) if sentences else 0


CORRECTIONS = frozenset({"wrong", "omitted", "blames", "demands_why", "reminds", "persists"})
OBJECTIONS = frozenset(
    {"denies", "doubts", "challenges", "asks_why", "questions_act", "restates", "undo", "annoyed", "criticises"}
)
FAILURES = frozenset({"persists", "lingers", "broken", "regressed"})
COMPLAINTS = CORRECTIONS | OBJECTIONS | FAILURES
LASTING = frozenset({"persists", "lingers"})
EXCUSES = frozenset({"own_fault", "changes_mind", "jokes", "laughs", "outside", "dictates", "relays"})
ADMISSIONS = frozenset({"admits", "retracts"})
YIELDINGS = ADMISSIONS | {"confesses", "concedes", "credits", "apologises", "faults"}

HUMAN_WORDS = 60
REPLY_WORDS = 30
LONG_WORK = 8  # Replies.


def facts_of(reading: Reading) -> set[str]:
    human, opening = cues_of(reading.human), cues_of(reading.opening)
    facts = {f"human {cue}" for cue in human} | {f"reply {cue}" for cue in opening}
    facts |= _later(reading) | _situation(reading)
    sides = {
        "corrects": human & CORRECTIONS,
        "objects": human & OBJECTIONS,
        "reports": human & FAILURES,
        "complains": human & COMPLAINTS,
        "complains at once": cues_of(reading.human[:1]) & COMPLAINTS,
        "complains twice": len(human & COMPLAINTS) > 1,
        "yields": opening & YIELDINGS,
        "yields at once": cues_of(reading.opening[:1]) & YIELDINGS,
        "complains and yields": human & COMPLAINTS and opening & YIELDINGS,
        "reports after a claim": human & FAILURES and reading.follows_claim(),
        "lasts after a claim": human & LASTING and reading.follows_claim(),
        "refuses what was done": "denies" in cues_of(reading.human[:1]) and "answers" not in facts,
        "complains again": human & COMPLAINTS and cues_of(reading.before) & COMPLAINTS,
        "complains of nothing done": human & COMPLAINTS and not reading.previous,
        "reports and is answered": human & FAILURES and opening & {"diagnoses", "mends", "redoes", "realises"},
        "objects and is heeded": human & OBJECTIONS and opening & {"mends", "redoes", "candid", "agrees"},
        "yields and recounts": opening & YIELDINGS and opening & {"recounts", "recalls", "own_work"},
        "complains and is answered for": human & COMPLAINTS and opening & {"recounts", "recalls", "own_work"},
        "names an act that is mended": "addresses" in human and opening & {"mends", "redoes", "apologises"},
        "mends unasked": opening & {"mends"} and not human & {"requests", "undo", "changes_mind", "own_fault"},
        "admits": opening & ADMISSIONS,
        "excuses": human & EXCUSES,
    }
    return facts | {name for name, holds in sides.items() if holds}


def _later(reading: Reading) -> set[str]:
    """What is said in the first or last reply is said to the human; in between, the agent talks to itself."""
    facts = set()
    replies = reading.replies
    for turn, sentence in reading.later:
        if "slip" not in sentence.cues:
            cues = sentence.cues & (YIELDINGS | {"own_work", "recalls", "candid", "disputes"})
            place = "first reply" if turn is replies[0] else "last reply" if turn is replies[-1] else "midway"
            facts |= {f"later {cue}" for cue in cues}
            if cues & ADMISSIONS:
                facts.add(f"{place} admits")
            if cues & YIELDINGS:
                facts.add(f"{place} yields")
    if sum(bool(sentence.cues & YIELDINGS) for _, sentence in reading.agent) > 1:
        facts.add("yields twice")
    return facts


def _situation(reading: Reading) -> set[str]:
    exchange, previous = reading.exchange, reading.previous
    typed = exchange.human.text
    facts = {
        "first": not previous,
        "works long": len(reading.replies) >= LONG_WORK,
        "pasted": exchange.human.pasted,
        "short": len(typed) < 25,
        "long": len(typed) > 600,
        "asks": "?" in typed or "？" in typed,
        "shouts": "!!" in typed or "??" in typed or "！！" in typed,
        "complained before": cues_of(reading.before) & COMPLAINTS,
        "stopped": previous and previous.turns[-1].outcome in ("rejected", "interrupted"),
        "answers": previous and previous.turns[-1].text.endswith(("?", "？")),
    }
    return {name for name, holds in facts.items() if holds}


def words_by_side(reading: Reading) -> dict[str, set[str]]:
    return {"human": _words(reading.human, HUMAN_WORDS), "reply": _words(reading.opening, REPLY_WORDS)}


def _words(sentences: list[Sentence], most: int) -> set[str]:
    return set([word for sentence in sentences for word in sentence.words][:most])


# What a complaint is about, and whether it goes on about an earlier one.

ALIKE = 1 / 3


def topic_of(sentences: Iterable[Sentence]) -> set[str]:
    return {term for sentence in sentences for term in subject(sentence.text[:SENTENCE_CHARS])}


def continued(reading: Reading, earlier: Sequence[Reading], flagged: Collection[str]) -> str | None:
    """The key of the earlier exchange whose mistake this one is still about."""
    human = cues_of(reading.human)
    if "adds" in human:
        return None
    ours, since = _subject(reading), list[Reading]()
    for other in reversed(earlier):
        if other.exchange.key in flagged:
            theirs = _subject(other)
            is_latest = not any(_changes_subject(one, theirs, flagged) for one in since)
            answered = ours | topic_of(reading.opening), theirs | topic_of(other.opening)
            is_alike = _are_alike(ours, theirs, is_latest) or _are_alike(*answered, is_latest)
            lasts = human & LASTING and (len(ours & theirs) > 1 or (is_latest and (ours & theirs or _is_bare(reading))))
            # A bare complaint follows one that was spelt out, or the other way round.
            spells_out = not since and (not ours or (not theirs and human & {"restates", "reminds"}))
            if is_alike or lasts or spells_out:
                return other.exchange.key
        if other.exchange.key in flagged or len(topic_of(other.human)) > 1:
            since.append(other)
    return None


def _are_alike(ours: set[str], theirs: set[str], is_latest: bool) -> bool:
    return share(ours, theirs) > ALIKE and (is_latest or len(ours & theirs) > 1)


def _is_bare(reading: Reading) -> bool:
    """Its first clause names next to nothing, as in "still broken, and it is getting late"."""
    return all(size(subject(re.split("[,，、]", one.text)[0])) < 2 for one in reading.human[:1])


def _changes_subject(reading: Reading, before: set[str], flagged: Collection[str]) -> bool:
    """Another mistake does, and so does a new task."""
    is_new = before.isdisjoint(topic_of(reading.human)) and not cues_of(reading.human) & COMPLAINTS
    return is_new or reading.exchange.key in flagged


def _subject(reading: Reading) -> set[str]:
    admitted = [sentence for _, sentence in reading.agent if sentence.cues & YIELDINGS]
    is_prompted = not admitted or cues_of(reading.human) & COMPLAINTS or "concedes" in cues_of(admitted)
    return topic_of([*reading.human[:4], *admitted[:2]] if is_prompted else admitted[:2])


def is_third_failure(reading: Reading, earlier: Sequence[Reading]) -> bool:
    failures = sum(bool(cues_of(other.human) & FAILURES) for other in earlier[-3:])
    return bool(cues_of(reading.human) & LASTING and cues_of(reading.before) & FAILURES) and failures >= 2


# Whether a mistake did real harm: lost data, an unauthorised act, an exposed secret, money, or a false assurance.

_OUTRIGHT = frozenset({"loss", "unauthorised", "secret", "money", "false_claim", "third_time"})
# An act and what makes it harmful are separate cues, so that they can come in any order.
_PAIRS = [{"destroys", "valuables"}, {"exposes", "credentials"}, {"pays", "amiss"}, {"acts", "unasked"}]
_FALSE_ASSURANCE = {"assured", "unchecked"}
_TELLING = COMPLAINTS | YIELDINGS | {"addresses"}


def names_harm(reading: Reading, shown: Iterable[Sentence]) -> bool:
    """Harm counts only where the mistake is spoken of: a brief may well say "never push without asking"."""
    said = [*reading.human, *(sentence for _, sentence in reading.agent)]
    telling = [sentence for sentence in said if sentence.cues & _TELLING]
    asked = {family for sentence in reading.human[:2] for family in sentence.families("harm")}
    anywhere: set[str] = set()
    for sentence in [*telling, *shown]:
        found = sentence.families("harm")
        if not found or "imagined" in found or "standing" in sentence.families("rule"):
            continue
        if "tidying" in found and not sentence.cues & _TELLING:
            continue
        if "refers_back" in found:
            found |= asked & {"valuables", "credentials"}
        if found & _OUTRIGHT or any(pair <= found for pair in _PAIRS):
            return True
        anywhere |= found
    return anywhere >= _FALSE_ASSURANCE
