"""Putting an incident into words."""

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from extractor.judges.offline.features import (
    ADMISSIONS,
    COMPLAINTS,
    CORRECTIONS,
    FAILURES,
    LASTING,
    YIELDINGS,
    Reading,
    cues_of,
    is_third_failure,
    names_harm,
    topic_of,
)
from extractor.transcript.incidents import QUOTE_CHARS, Evidence, Incident, Severity, quote
from extractor.transcript.text import clip, one_line
from extractor.transcript.turns import Session, Turn
from extractor.wording.guidance import guidance_in, instructions_in
from extractor.wording.likeness import size, subject_of
from extractor.wording.own_words import own_words
from extractor.wording.sentences import OWN_PHRASE, Sentence, Splitter

# Passages: a few sentences of one turn, and how to quote them briefly.

ENOUGH_TERMS = 4  # To say what something is about. Twice as many say what happened to it.
HEADING_CHARS = 36
LEAD_WORDS = 9

_WEIGHTS = [
    ({OWN_PHRASE}, 8),
    (CORRECTIONS | ADMISSIONS, 4),
    (FAILURES | {"confesses", "faults"}, 2),
    (COMPLAINTS | YIELDINGS | {"recalls"}, 1),
]
_MARKUP = re.compile(r"(`[^`]*`)|\*\*|__(?=\s)|^\d\d?[.)](?: |$)|\[([^\[\]]{1,120}+)\]\(/[^()\s]{1,300}+\)")
_ADDRESS = re.compile(r"(?<!\S)(?=[^\s/]*+/[^\s/]*+/)[!-~]++")
_WORD = re.compile(r"[\u3000-\u9fff\uff00-\uffef]{1,3}|[^\s\u3000-\u9fff\uff00-\uffef]{1,24}")
_CLAUSE_END = re.compile(r"[.!?,;:]\s| [-—–/] |[。！？，、；]\s?")
_ENDS = tuple(".!?:;,…。！？：；、")


class Passage(Struct):
    turn: Turn
    sentences: list[Sentence]

    @property
    def text(self) -> str:
        return plain(self.sentences)

    def after(self, lead: Sentence) -> "Passage":
        """With a short sentence from elsewhere before it, such as a bare concession."""
        if length(lead.text) > LEAD_WORDS or lead.text == self.sentences[0].text:
            return self
        return Passage(self.turn, [replace(lead, text=f"{lead.text} …"), *self.sentences])

    def quoted(self, splitter: Splitter, room: int) -> str:
        """At most `room` words, from the start, or else from the first clause that leaves the telling part in."""
        text, voice = self.text, "human" if self.turn.role == "user" else "agent"
        starts = [0, *(match.end() for match in _CLAUSE_END.finditer(text))] if length(text) > room else [0]
        cuts = ["…" * bool(start) + _shortened(text[start:], room) for start in starts[:12]]
        forces = [max(map(force, splitter.split(cut.strip("…"), voice)), default=0) for cut in cuts]
        is_telling = forces[0] > 0 and term_count(cuts[0]) >= ENOUGH_TERMS - 1
        return cuts[0 if is_telling else forces.index(max(forces))]


def force(sentence: Sentence) -> int:
    """How strongly a sentence speaks of a mistake."""
    weight = sum(weight for cues, weight in _WEIGHTS if not sentence.cues.isdisjoint(cues))
    return weight - 3 * ("slip" in sentence.cues)


def plain(sentences: Sequence[Sentence]) -> str:
    """On one line, with a slash where only a line break parted two sentences."""
    texts = [text for sentence in sentences if (text := _MARKUP.sub(r"\1\2", sentence.text).strip())]
    parted = [text if text.endswith(_ENDS) else f"{text} /" for text in texts[:-1]]
    return one_line(" ".join(parted + texts[-1:])).rstrip(":：\\")


def length(text: str) -> int:
    """In words. A long path is several, and so is a run of Chinese or Japanese."""
    return len(_WORD.findall(text))


def term_count(*texts: str) -> float:
    """About how many things they name. A path is one, and Japanese endings are none."""
    found = subject_of(*(_ADDRESS.sub("path", text[:500]) for text in texts))
    return size(term for term in found if not "\u3040" <= min(term) < "\u30a0")


def around(sentences: list[Sentence], at: int, enough: int = ENOUGH_TERMS + 2) -> list[Sentence]:
    """The sentence at `at`, with what follows it and then what precedes it, until it names its subject."""
    start, end = at, at + 1
    while term_count(plain(sentences[start:end])) < enough or sentences[end - 1].text.endswith((":", "：")):
        if end < len(sentences) and end - at < 3 and sentences[end].families("work").isdisjoint({"plans", "lesson"}):
            end += 1
        elif start and at - start < 2:
            start -= 1
        else:
            break
    while end - 1 > at and is_heading(sentences[end - 1]):
        end -= 1
    return sentences[start:end]


def is_heading(sentence: Sentence) -> bool:
    """It only introduces what follows."""
    text = sentence.text.rstrip("* ")
    is_label = len(text) < HEADING_CHARS and not text.endswith((*_ENDS, "`"))
    return is_label or text.rstrip(".").isdigit() or text.endswith((":", "："))


def _shortened(text: str, room: int) -> str:
    """Cut at the end of a sentence or a clause, where one is near."""
    words = list(_WORD.finditer(text))
    if len(words) <= room + 1:
        return text
    limit = words[room].start()
    ends = [end for end in _CLAUSE_END.finditer(text, limit // 2, limit + 1) if text.count("`", 0, end.end()) % 2 == 0]
    if stops := [match for match in ends if match[0][0] in ".!?。！？" and not text.startswith("…", match.end())]:
        return text[: stops[-1].start() + 1]
    return text[: ends[-1].start()] + "…" if ends and ends[-1].start() > limit * 2 / 3 else clip(text, limit)


# Choosing the few sentences that say what went wrong, for a reader who no longer has the log.

CAUSE_REPLIES = 4
REPLY_CHARS = 900
SHORT_TURN = 18  # Words.

_ANSWERING = frozenset({"concedes", "credits", "candid", "agrees"})
_AIMED = frozenset({"addresses", "forbids"})

Said = list[tuple[Turn, Sentence]]


class Account(Struct):
    """What each side said of a mistake. The correction or the admission may be missing, but not both."""

    correction: Passage | None
    admission: Passage | None
    finding: Passage | None  # What the agent says of the subject, whether or not it owns it.
    request: Passage | None
    claim: Passage | None  # What the agent had said before it was corrected.

    def summary(self, splitter: Splitter, room: int) -> str:
        """About `room` words. Each passage gets an equal share, and passes on what it does not need."""
        parts = self._parts()
        quotes: dict[str, str] = {}
        for label in sorted(parts, key=lambda label: length(parts[label].text)):
            share = room // (len(parts) - len(quotes)) - length(label)
            quotes[label] = f"{label}: “{parts[label].quoted(splitter, share)}”"
            room -= length(quotes[label])
        return " ".join(quotes[label] for label in parts)

    def _parts(self) -> dict[str, Passage]:
        """What came before is quoted only if the mistake would go unnamed without it."""
        agent = self.admission
        if self.finding and _substance(agent) < ENOUGH_TERMS - 1:
            agent = self.finding.after(agent.sentences[0]) if agent else self.finding
        parts = {"Asked": None, "Agent had said": None, "User": self.correction, "Agent": agent}
        told = [self.correction, agent]
        if self.claim and _substance(*told) < ENOUGH_TERMS and length(self.claim.text) > 2:
            parts["Agent had said"] = self.claim
            told.append(self.claim)
        is_bare = _substance(*told) < 2 + bool(self.correction)
        if is_bare or (_substance(*told) < ENOUGH_TERMS and _topic(*told) & _topic(self.request)):
            parts["Asked"] = self.request
        return {label: passage for label, passage in parts.items() if passage}


def account_of(splitter: Splitter, reading: Reading, earlier: Sequence[Reading], work: Said) -> Account:
    """All are readings of redacted exchanges, and `work` is from `sentences_of_replies`."""
    admission = _admission(splitter, reading)
    if admission and not _answers(reading, admission):
        if not reading.human or max(map(force, reading.human)) < max(map(force, admission.sentences)):
            return Account(None, admission, _finding(None, admission, work), _request([reading]), None)
        admission = None  # It is about something else, and the complaint is the plainer of the two.
    if not reading.human:
        return Account(None, None, None, None, None)
    correction = _correction(reading, admission.sentences if admission else reading.opening)
    finding = _finding(correction, admission, work)
    return Account(correction, admission, finding, _request(earlier), _claim(splitter, reading, correction))


def first_and_last(replies: list[Turn]) -> list[Turn]:
    return replies[: CAUSE_REPLIES - 1] + replies[CAUSE_REPLIES - 1 :][-1:]


def sentences_of_replies(splitter: Splitter, reading: Reading) -> Said:
    """How the first few replies and the last one start, with their cues about the work."""
    return [(turn, one) for turn in first_and_last(reading.replies) for one in _whole(splitter, turn.text, 6)]


def _whole(splitter: Splitter, text: str, most: int) -> list[Sentence]:
    """The first sentences of `text`, less one that reading only its start would cut short."""
    sentences = splitter.split(text[:REPLY_CHARS], "work", most)
    return sentences[:1] + [one for one in sentences[1:] if one.at + len(one.text) < REPLY_CHARS]


def _answers(reading: Reading, admission: Passage) -> bool:
    """Whether the admission is about what the human had just said."""
    said, answer = cues_of(reading.human), cues_of(reading.opening)
    is_prompted = said & (COMPLAINTS | {OWN_PHRASE}) or answer & _ANSWERING or (said & _AIMED and answer & YIELDINGS)
    asked = topic_of(reading.human)
    is_related = admission.turn is reading.replies[0] or len(asked) < 2 or asked & topic_of(admission.sentences)
    return bool(reading.human and is_prompted and is_related)


def _correction(reading: Reading, answer: list[Sentence]) -> Passage:
    """A short turn whole. Of a longer one, the part that complains and that the agent takes up."""
    sentences, answered = reading.human, topic_of(answer)

    def telling(at: int) -> float:
        one = sentences[at]
        return 2 * force(one) + one.text.endswith(("?", "？")) + min(3, len(topic_of([one]) & answered)) / 2

    if len(sentences) > 3 or length(plain(sentences)) > SHORT_TURN:
        sentences = around(sentences, max(range(len(sentences)), key=telling))
    return Passage(reading.exchange.human, sentences)


def _admission(splitter: Splitter, reading: Reading) -> Passage | None:
    """One in the opening answers the human, and stands unless it names nothing and a later one on the subject does."""
    said = [(turn, sentence) for turn, sentence in reading.agent if force(sentence) > 0]
    if cues_of(reading.human) & COMPLAINTS:  # Recalling what it said is then as likely a defence.
        said = [pair for pair in said if pair[1].cues & (YIELDINGS | {OWN_PHRASE})]
    answers = [pair for pair in said if pair[1] in reading.opening]
    if not said:
        return None
    first = _strongest(splitter, answers or said)
    if answers and _substance(first) < ENOUGH_TERMS - 1 and len(said) > len(answers):
        later = _strongest(splitter, said[len(answers) :])
        return max(first, later, key=_substance) if _answers(reading, later) or not reading.human else first
    return first


def _strongest(splitter: Splitter, said: Said) -> Passage:
    turn, best = max(said, key=lambda pair: force(pair[1]) + min(2, term_count(pair[1].text) / 2))
    following = _whole(splitter, turn.text[best.at : best.at + REPLY_CHARS], 4)[1:]
    return Passage(turn, around([best, *following], 0, 2 * ENOUGH_TERMS))


def _finding(correction: Passage | None, admission: Passage | None, work: Said) -> Passage | None:
    """The cause that the agent names, or else what it says on the subject as it concedes. A plan is neither."""
    subject = _topic(correction, admission)
    best, most = None, 0.0
    for at, (turn, one) in enumerate(work):
        if one.cues & {"lesson", "plans"} or one.text.endswith(("?", "？")) or is_heading(one):
            continue
        shared = min(2, len(topic_of([one]) & subject))
        worth = 3 * ("cause" in one.cues and bool(shared or turn is work[0][0] or len(subject) < 3))
        worth += shared * bool(worth or (admission and (turn is admission.turn or shared > 1)))
        if worth / (1 + at / 6) > most and term_count(one.text) >= 3:
            best, most = Passage(turn, [one]), worth / (1 + at / 6)
    return best


def _request(readings: Sequence[Reading]) -> Passage | None:
    """The latest human turn that names something."""
    for reading in reversed(readings):
        if term_count(plain(whole := _uncut(reading.human)[:2])) >= 1:
            return Passage(reading.exchange.human, whole)
    return None


def _claim(splitter: Splitter, reading: Reading, correction: Passage) -> Passage | None:
    """The part of the agent's last word that the human takes up, or all of it if it was short."""
    for turn in reading.previous.replies[-1:] if reading.previous else ():
        sentences, subject = _uncut(splitter.split(turn.text, "work", 6)), topic_of(correction.sentences)
        best = max(sentences, key=lambda one: len(topic_of([one]) & subject), default=None)
        if best and topic_of([best]) & subject:
            return Passage(turn, [best])
        if best and length(turn.text) <= 2 * SHORT_TURN:
            return Passage(turn, around(sentences, 0))
    return None


def _uncut(sentences: list[Sentence]) -> list[Sentence]:
    """Those before the gap in an outline, where a secret may have lost the words that give it away."""
    return sentences[: next((at for at, sentence in enumerate(sentences) if "…" in sentence.text), None)]


def _topic(*passages: Passage | None) -> set[str]:
    return topic_of(sentence for passage in passages if passage for sentence in passage.sentences)


def _substance(*passages: Passage | None) -> float:
    return term_count(*(passage.text for passage in passages if passage))


DETAIL_CHARS = 240
ENTRY_WORDS = 33  # With the time and the project, 35.
LEAST_SUMMARY_WORDS = 20

_FIRM = LASTING | {"wrong", "omitted", "blames", "demands_why", "reminds", "regressed", "annoyed", "admits", "retracts"}


def incident_of(splitter: Splitter, reading: Reading, earlier: Sequence[Reading], *, sure: bool) -> Incident | None:
    """All are readings of redacted exchanges. None means that nothing is left to quote."""
    exchange, session = reading.exchange, reading.exchange.session
    said = sentences_of_replies(splitter, reading)
    account = account_of(splitter, reading, earlier, said)
    shown = [passage for passage in (account.correction, account.admission) if passage]
    if not shown:
        return None
    work = [sentence for _, sentence in said]
    fixes = [one for one in work if "fix" in one.cues and topic_of([one])]
    causes = [one for one in work if one.cues & {"cause", "plans"} == {"cause"} and len(topic_of([one])) > 1]
    quoted = [sentence for passage in shown for sentence in passage.sentences]
    significant = is_third_failure(reading, earlier) or names_harm(reading, quoted)
    told = instructions_in(_lines(one for one in reading.human if one.words)) if account.correction else ()
    rule = next((guidance.text for guidance in told if guidance.is_standing), "")
    lesson = guidance_in(_lines(one for one in work if "lesson" in one.cues), "assistant")
    return Incident(
        session,
        [exchange.key],
        [_evidence(session, passage) for passage in shown],
        [*_context(session, account), *_answer(reading, shown)],
        account.summary(splitter, max(LEAST_SUMMARY_WORDS, ENTRY_WORDS - length(lesson))),
        _severity(reading, significant, rule),
        "offline",
        sure=sure,
        significant=significant,
        advice=lesson,
        standing_instruction=rule,
        cause=_detail(causes[:1]),
        fix=_detail(fixes[-1:]),
    )


def _evidence(session: Session, passage: Passage) -> Evidence:
    """A short turn is quoted whole."""
    turn = passage.turn
    whole = own_words(turn.text) if turn.role == "user" else turn.text
    return quote(session, turn, whole if len(whole) <= QUOTE_CHARS else passage.text)


def _context(session: Session, account: Account) -> list[Evidence]:
    return [quote(session, passage.turn, passage.text) for passage in (account.request, account.claim) if passage]


def _answer(reading: Reading, shown: list[Passage]) -> list[Evidence]:
    """How the agent's first reply starts. It often names the mistake without owning it."""
    if not reading.opening or any(passage.turn == reading.replies[0] for passage in shown):
        return []
    return [quote(reading.exchange.session, reading.replies[0], _detail(reading.opening))]


def _lines(sentences: Iterable[Sentence]) -> str:
    return "\n".join(sentence.text for sentence in sentences)


def _detail(sentences: list[Sentence]) -> str:
    return clip(plain(sentences), DETAIL_CHARS)


def _severity(reading: Reading, significant: bool, rule: str) -> Severity:
    cues = cues_of([*reading.human, *(sentence for _, sentence in reading.agent)])
    if significant or {"reminds", "annoyed"} <= cues:
        return "high"
    return "medium" if rule or cues & _FIRM else "low"
