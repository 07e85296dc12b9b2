"""Builds an incident from the reading of a redacted exchange."""

from collections.abc import Iterable, Sequence

from extractor.judges.offline.passages import Passage, joined, word_count
from extractor.judges.offline.quotes import Quotes, plain_quotes, sentences_about_work, telling_quotes
from extractor.judges.offline.reading import Reading, topic_of
from extractor.judges.offline.severity import is_third_failure, names_harm, severity_of
from extractor.transcript.incidents import QUOTE_CHARS, Evidence, Incident, quote
from extractor.transcript.text import clip
from extractor.transcript.turns import Session
from extractor.wording.guidance import guidance_in, instructions_in
from extractor.wording.own_words import own_words
from extractor.wording.sentences import Sentence, Splitter

DETAIL_CHARS = 240
ENTRY_WORDS = 33  # With the time and the project, 35.
LEAST_SUMMARY_WORDS = 20


def sure_incident(splitter: Splitter, reading: Reading, earlier: Sequence[Reading]) -> Incident | None:
    """Build the incident for an entry, with the cause, the fix and the advice if they were said.

    Return None if redaction left nothing to quote.
    """
    about_work = sentences_about_work(splitter, reading)
    quotes = telling_quotes(splitter, reading, earlier, about_work)
    if not quotes.evidence:
        return None
    work = [sentence for _, sentence in about_work]
    advice = guidance_in(_as_lines(sentence for sentence in work if "lesson" in sentence.cues), "assistant")
    summary = quotes.summary(splitter, max(LEAST_SUMMARY_WORDS, ENTRY_WORDS - word_count(advice)))

    instruction = _standing_instruction(reading) if quotes.correction else ""
    incident = _incident(reading, quotes, summary, is_third_failure(reading, earlier), instruction)
    causes = [sentence for sentence in work if _names_cause(sentence)]
    fixes = [sentence for sentence in work if "fix" in sentence.cues and topic_of([sentence])]
    incident.advice = advice
    incident.cause = _detail(causes[:1])
    incident.fix = _detail(fixes[-1:])
    return incident


def possible_incident(splitter: Splitter, reading: Reading) -> Incident | None:
    """Build an incident that waits for review. Most hits are only possible, so less care goes into its words."""
    quotes = plain_quotes(reading)
    if not quotes.evidence:
        return None
    incident = _incident(reading, quotes, quotes.summary(splitter, ENTRY_WORDS))
    incident.sure = False
    return incident


def _incident(
    reading: Reading, quotes: Quotes, summary: str, is_repeated_failure: bool = False, instruction: str = ""
) -> Incident:
    session = reading.exchange.session
    quoted = [sentence for passage in quotes.evidence for sentence in passage.sentences]
    is_significant = is_repeated_failure or names_harm(reading, quoted)
    return Incident(
        session=session,
        exchanges=[reading.exchange.key],
        evidence=[_evidence(session, passage) for passage in quotes.evidence],
        context=_context(reading, quotes),
        summary=summary,
        severity=severity_of(reading, is_significant=is_significant, has_standing_instruction=bool(instruction)),
        judge="offline",
        significant=is_significant,
        standing_instruction=instruction,
    )


def _evidence(session: Session, passage: Passage) -> Evidence:
    """Quote the passage, or its whole turn if that is short."""
    turn = passage.turn
    whole = own_words(turn.text) if turn.role == "user" else turn.text
    return quote(session, turn, whole if len(whole) <= QUOTE_CHARS else passage.text)


def _context(reading: Reading, quotes: Quotes) -> list[Evidence]:
    """Quote what led up to the mistake, and the start of the reply, which often names it without owning it."""
    session = reading.exchange.session
    context = [quote(session, passage.turn, passage.text) for passage in (quotes.request, quotes.claim) if passage]
    if reading.opening and all(passage.turn != reading.replies[0] for passage in quotes.evidence):
        context.append(quote(session, reading.replies[0], _detail(reading.opening)))
    return context


def _standing_instruction(reading: Reading) -> str:
    said = _as_lines(sentence for sentence in reading.human if sentence.words)
    return next((guidance.text for guidance in instructions_in(said) if guidance.is_standing), "")


def _names_cause(sentence: Sentence) -> bool:
    return "cause" in sentence.cues and "plans" not in sentence.cues and len(topic_of([sentence])) > 1


def _as_lines(sentences: Iterable[Sentence]) -> str:
    return "\n".join(sentence.text for sentence in sentences)


def _detail(sentences: list[Sentence]) -> str:
    return clip(joined(sentences), DETAIL_CHARS)
