"""Putting an incident into words."""

from collections.abc import Iterable, Sequence

from extractor.judges.offline.features import LASTING
from extractor.judges.offline.harm import names_harm
from extractor.judges.offline.passages import Passage, length, plain
from extractor.judges.offline.reading import Reading, cues_of
from extractor.judges.offline.summary import Account, account_of, sentences_of_replies
from extractor.judges.offline.topics import is_third_failure, topic_of
from extractor.transcript.incidents import QUOTE_CHARS, Evidence, Incident, Severity, quote
from extractor.transcript.text import clip
from extractor.transcript.turns import Session
from extractor.wording.guidance import guidance_in, instructions_in
from extractor.wording.sentences import Sentence, Splitter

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
    rule = next((guidance.text for guidance in told if guidance.is_stated), "")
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
        lesson=lesson,
        rule=rule,
        cause=_detail(causes[:1]),
        fix=_detail(fixes[-1:]),
    )


def _evidence(session: Session, passage: Passage) -> Evidence:
    """A short turn is quoted whole."""
    return quote(session, passage.turn, None if len(passage.turn.text) <= QUOTE_CHARS else passage.text)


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
