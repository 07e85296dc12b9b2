"""Asking a model for the mistakes and reminders in some exchanges, and checking what it says against them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct

from extractor.judges.model import prompts
from extractor.judges.model.condense import shown
from extractor.models import BadAnswer, Model
from extractor.transcript.incidents import MODEL, Incident, Reminder, Severity, quote
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip
from extractor.transcript.turns import Exchange, Question, Turn, digest
from extractor.wording.guidance import LONGEST, as_sentence
from extractor.wording.sentences import cut
from extractor.wording.words import terms

# For estimates: about what real sessions come to, with the prompts, the filing and thinking.
INPUT_TOKENS_EACH = 220
OUTPUT_TOKENS_EACH = 60

Passage = list[Question]
"""Consecutive exchanges of one session. A request holds several passages."""


class Mistake(Struct):
    evidence: list[int]
    summary: str
    severity: Severity
    lesson: str = ""
    cause: str = ""
    fix: str = ""
    significant: bool = False
    sure: bool = True


class Told(Struct):
    evidence: list[int]
    guidance: str
    standing: bool = False


class Answer(Struct):
    incidents: list[Mistake]
    reminders: list[Told] = []


class Found(Struct):
    incidents: list[Incident] = []
    reminders: list[Reminder] = []
    continued: dict[str, list[str]] = {}  # By an incident's first exchange: earlier ones that it goes on from.


class _Line(Struct):
    passage: int
    exchange: Exchange
    turn: Turn
    is_new: bool


class ModelJudge:
    """Answers are cached by exchange, not by request, so they hold however the exchanges are next put together."""

    def __init__(self, model: Model, guidance: str = "") -> None:
        self._model = model
        self._system = prompts.JUDGE + (prompts.GUIDANCE.format(redact(guidance.strip())) if guidance.strip() else "")
        self.room = model.room - len(self._system)

    def recall(self, question: Question) -> Found | None:
        """What the model said of this exchange, if it was asked before."""
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(self._model.recall(self._key(question)) or "", type=Found)
        return None

    def judge(self, requests: Sequence[Sequence[Passage]]) -> Iterator[tuple[list[Question], Found | BadAnswer]]:
        """Each request's questions with what was found in them, in order. Raises Unavailable."""
        asked = (_prompt(_lines(request)) for request in requests)
        for number, answer in self._model.ask_each(self._system, asked, Answer, cached=False):
            questions = [question for passage in requests[number] for question in passage]
            if isinstance(answer, BadAnswer):
                yield questions, answer
                continue
            found = _checked(answer, _lines(requests[number]))
            self._model.remember({self._key(question): _share(found, question.key) for question in questions})
            yield questions, found

    def _key(self, question: Question) -> str:
        return digest(self._model.id, self._system, question.key, *map(shown, question.exchange.turns))


def _share(found: Found, key: str) -> str:
    incidents = [incident for incident in found.incidents if key in incident.exchanges]
    told = [reminder for reminder in found.reminders if reminder.exchange == key]
    return msgspec.json.encode(Found(incidents, told, found.continued if incidents else {})).decode()


def _lines(request: Sequence[Passage]) -> list[_Line]:
    lines = []
    for number, passage in enumerate(request):
        asked = {question.key: question.exchange for question in passage}
        exchanges = {each.key: each for question in passage for each in (*question.earlier, question.exchange)} | asked
        lines += [_Line(number, each, turn, key in asked) for key, each in exchanges.items() for turn in each.turns]
    return lines


def _prompt(lines: list[_Line]) -> str:
    text = []
    for number, (before, line) in enumerate(zip([None, *lines], lines, strict=False), 1):
        opens = not before or before.passage != line.passage
        if opens or (before and before.is_new != line.is_new):
            text.append(f"{'--- next session, ' if opens and before else ''}{'new:' if line.is_new else 'earlier:'}")
        text.append(f"{number} {shown(line.turn)}")
    return "\n".join(["<transcript>", *text, "</transcript>"])


def _checked(answer: Answer, lines: list[_Line]) -> Found:
    """Only what cites words that were really said, in an exchange that was asked about."""
    found = Found()
    for mistake in answer.incidents:
        by_passage = defaultdict(list)  # The same error in another session is another incident.
        for place in _cited(mistake.evidence, lines):
            by_passage[lines[place].passage].append(place)
        for cited in by_passage.values():
            if mistake.summary and (shows := [place for place in cited if lines[place].is_new]):
                found.incidents.append(incident := _incident(mistake, shows, lines))
                if mistake.sure and (earlier := [lines[place].exchange.key for place in cited if place not in shows]):
                    found.continued[incident.exchanges[0]] = earlier
    for told in answer.reminders:
        said = (lines[place] for place in _cited(told.evidence, lines))
        found.reminders += [
            _reminder(told, line) for line in said if line.is_new and line.turn.role == "user" and told.guidance
        ]
    return found


def _cited(numbers: list[int], lines: list[_Line]) -> list[int]:
    return [number - 1 for number in sorted(set(numbers)) if 1 <= number <= len(lines) and lines[number - 1].turn.text]


def _incident(mistake: Mistake, shows: list[int], lines: list[_Line]) -> Incident:
    first = lines[shows[0]]
    session = first.exchange.session
    nearby = (lines[i] for i in range(max(0, shows[0] - 3), min(len(lines), shows[0] + 2)) if i not in shows)
    return Incident(
        session=session,
        exchanges=list(dict.fromkeys(lines[place].exchange.key for place in shows)),
        evidence=[quote(session, lines[place].turn) for place in shows],
        context=[quote(session, line.turn) for line in nearby if line.turn.text and line.passage == first.passage],
        summary=clip(mistake.summary, 240),
        severity="high" if mistake.significant else mistake.severity,
        judge=MODEL,
        sure=mistake.sure,
        significant=mistake.significant,
        advice=clip(mistake.lesson, LONGEST),
        cause=mistake.cause,
        fix=mistake.fix,
    )


def _reminder(told: Told, line: _Line) -> Reminder:
    exchange = line.exchange
    return Reminder(
        id=digest("reminder", exchange.key, told.guidance),
        session=exchange.session,
        time=line.turn.time,
        exchange=exchange.key,
        evidence=[quote(exchange.session, line.turn, _from_the_point(line.turn.text, told.guidance))],
        guidance=as_sentence(told.guidance),
        is_standing=told.standing,
        by_model=True,
    )


def _from_the_point(text: str, guidance: str) -> str:
    """A reminder is often one clause of a long request, so that is quoted from the sentence that is most like it."""
    wanted = set(terms(guidance))
    at, _, _ = max(cut(text), key=lambda sentence: len(wanted.intersection(terms(sentence[1]))), default=(0, "", ""))
    return f"… {text[at:]}" if at and len(text) > LONGEST else text
