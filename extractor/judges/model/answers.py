"""The shape of the model judge's answer, and how it becomes incidents and reminders."""

from collections import defaultdict

from msgspec import Struct

from extractor.judges.model.condense import Line
from extractor.transcript.incidents import MODEL_JUDGE, Incident, Reminder, Severity, quote
from extractor.transcript.text import clip
from extractor.transcript.turns import digest
from extractor.wording.guidance import LONGEST, as_sentence
from extractor.wording.sentences import cut
from extractor.wording.words import terms

SUMMARY_CHARS = 240


class Mistake(Struct):
    """An incident as the model gives it. `evidence` holds the numbers of lines."""

    evidence: list[int]
    summary: str
    severity: Severity
    lesson: str = ""
    cause: str = ""
    fix: str = ""
    significant: bool = False
    sure: bool = True


class Instruction(Struct):
    """A reminder as the model gives it."""

    evidence: list[int]
    guidance: str
    standing: bool = False


class Judgement(Struct):
    """The model's whole answer to one request."""

    incidents: list[Mistake]
    reminders: list[Instruction] = []


class Found(Struct):
    """What the model found in some exchanges."""

    incidents: list[Incident] = []
    reminders: list[Reminder] = []
    continued: dict[str, list[str]] = {}  # By an incident's first exchange: earlier ones that it goes on from.


def found_in(answer: Judgement, lines: list[Line]) -> Found:
    """Make incidents and reminders of whatever cites words that were said in an exchange that was asked about."""
    found = Found()
    for mistake in answer.incidents:
        # The same error in another session is another incident.
        by_passage = defaultdict(list)
        for position in cited(mistake.evidence, lines):
            by_passage[lines[position].passage].append(position)
        for positions in by_passage.values():
            _add_incident(found, mistake, positions, lines)

    for instruction in answer.reminders:
        for position in cited(instruction.evidence, lines):
            line = lines[position]
            if line.question and line.turn.role == "user" and line.exchange.can_remind and instruction.guidance:
                found.reminders.append(_reminder(instruction, line))
    return found


def cited(numbers: list[int], lines: list[Line]) -> list[int]:
    """Turn the model's line numbers into positions in `lines`, leaving out any that is no line with words."""
    positions = [number - 1 for number in sorted(set(numbers)) if 1 <= number <= len(lines)]
    return [position for position in positions if lines[position].turn.text]


def _add_incident(found: Found, mistake: Mistake, positions: list[int], lines: list[Line]) -> None:
    """Add the incident that these lines of one passage show, unless they are all background."""
    new = [position for position in positions if lines[position].question]
    if not new or not mistake.summary:
        return
    incident = _incident(mistake, new, lines)
    found.incidents.append(incident)
    earlier = [lines[position].exchange.key for position in positions if position not in new]
    if earlier and mistake.sure:
        found.continued[incident.exchanges[0]] = earlier


def _incident(mistake: Mistake, positions: list[int], lines: list[Line]) -> Incident:
    first = lines[positions[0]]
    session = first.exchange.session
    around = range(max(0, positions[0] - 3), min(len(lines), positions[0] + 2))
    nearby = [lines[position] for position in around if position not in positions]
    return Incident(
        session=session,
        exchanges=list(dict.fromkeys(lines[position].exchange.key for position in positions)),
        evidence=[quote(session, lines[position].turn) for position in positions],
        context=[quote(session, line.turn) for line in nearby if line.turn.text and line.passage == first.passage],
        summary=clip(mistake.summary, SUMMARY_CHARS),
        severity="high" if mistake.significant else mistake.severity,
        judge=MODEL_JUDGE,
        sure=mistake.sure,
        significant=mistake.significant,
        advice=clip(mistake.lesson, LONGEST),
        cause=mistake.cause,
        fix=mistake.fix,
    )


def _reminder(instruction: Instruction, line: Line) -> Reminder:
    exchange = line.exchange
    return Reminder(
        id=digest("reminder", exchange.key, instruction.guidance),
        session=exchange.session,
        time=line.turn.time,
        exchange=exchange.key,
        evidence=[quote(exchange.session, line.turn, _from_closest_sentence(line.turn.text, instruction.guidance))],
        guidance=as_sentence(instruction.guidance),
        is_standing=instruction.standing,
        by_model=True,
    )


def _from_closest_sentence(text: str, guidance: str) -> str:
    """Cut a long turn so that it starts at the sentence most like `guidance`, which is often one clause of it."""
    if len(text) <= LONGEST:
        return text
    wanted = set(terms(guidance))
    shared_terms = {start: len(wanted.intersection(terms(sentence))) for start, sentence, _ in cut(text)}
    start = max(shared_terms, key=shared_terms.__getitem__, default=0)
    return f"… {text[start:]}" if start else text
