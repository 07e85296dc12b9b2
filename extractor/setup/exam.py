"""A short exam for a model: invented sessions with known answers, judged just as in a run."""

import time
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from extractor.errors import ExtractorError, UsageError
from extractor.judges.model.answers import Found
from extractor.judges.model.checks import UNFIT, UnsoundAnswer
from extractor.judges.model.condense import Passage, lines_of, packed, transcript_of
from extractor.judges.model.judge import ModelJudge
from extractor.models import BadAnswer, Model, open_model
from extractor.settings import Settings
from extractor.store import database
from extractor.transcript.turns import Exchange, Question, Session, Turn
from extractor.wording.words import terms

MOST_MISSED = 1
MOST_INVENTED = 1
_FIX = "It is not recommended, since it would make your notes worse. Choose a stronger model, or the offline judge."


class Case(Struct):
    """One invented session."""

    holds: Literal["mistake", "reminder", "nothing"]
    about: str
    turns: list[str]

    def as_passage(self) -> Passage:
        """Return its exchanges as a run would ask about them."""
        session = Session("exam", self.about, "", "exam")
        passage = []
        for start in range(0, len(self.turns), 2):
            human = Turn("user", self.turns[start], 0, start + 1, key=f"{self.about} {start}")
            reply = Turn("assistant", self.turns[start + 1], 0, start + 2)
            passage.append(Question(Exchange(session, [human, reply]), [], offline="calm"))
        if self.holds == "mistake":
            passage[-1].offline = "doubtful"
        return passage

    def is_missed(self, found: Found) -> bool:
        """Tell whether the answer lacks what this session holds, or describes something else there."""
        key = self.as_passage()[-1].key
        if self.holds == "mistake":
            texts = [incident.summary for incident in found.incidents if incident.sure and key in incident.exchanges]
        elif self.holds == "reminder":
            texts = [reminder.guidance for reminder in found.reminders if reminder.exchange == key]
        else:
            return False
        return set(terms(" ".join(texts))).isdisjoint(terms(" ".join(self.turns)))

    def is_wrongly_flagged(self, found: Found) -> bool:
        """Tell whether the answer would write an entry for this session, though it holds no mistake."""
        flagged = any(incident.sure and incident.session.id == self.about for incident in found.incidents)
        return flagged and self.holds != "mistake"


def read_cases() -> list[Case]:
    text = Path(__file__).with_name("exam.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text)["session"], list[Case])


def sit_exam(settings: Settings) -> str:
    """Examine the chosen model, and say how it passed. Raises ExtractorError, which says what it got wrong."""
    started = time.monotonic()
    cases = read_cases()
    with database.viewed(settings.state) as db:
        model = open_model(db, settings)
        if not model:
            raise UsageError("usage", "No model is chosen, so none can be tried.", "`extractor init` offers some.")
        found = _answer_of(model.allow_until(started + settings.timeout(settings.job())), cases)

    missed = [case.about for case in cases if case.is_missed(found)]
    invented = [case.about for case in cases if case.is_wrongly_flagged(found)]
    score = f"{len(cases) - len({*missed, *invented})} of {len(cases)} right"
    errors = " ".join(_errors_in_words(missed, invented))
    if len(missed) > MOST_MISSED or len(invented) > MOST_INVENTED:
        raise ExtractorError(UNFIT, f"The exam was failed by {model.name}, with {score}. {errors}", _FIX)
    return f"The exam was passed by {model.name}, with {score} in {time.monotonic() - started:.0f} s. {errors}".strip()


def _answer_of(model: Model, cases: list[Case]) -> Found:
    """Ask about all the cases, in as few requests as fit. An answer that a run would not believe fails the exam."""
    judge = ModelJudge(model)
    passages = [case.as_passage() for case in cases]
    requests = list(packed(passages, lambda passage: len(transcript_of(lines_of([passage]))), judge.room))
    found = Found()
    for _, answer in list(judge.judge(requests)):
        if isinstance(answer, UnsoundAnswer):
            raise ExtractorError(UNFIT, f"The exam was failed by {model.name}: it {answer.fault}.", _FIX)
        if isinstance(answer, BadAnswer):
            raise ExtractorError(answer.code, f"The exam was failed. {answer.message}", _FIX)
        found.incidents += answer.incidents
        found.reminders += answer.reminders
    return found


def _errors_in_words(missed: list[str], invented: list[str]) -> Iterator[str]:
    if missed:
        yield f"It missed {'; '.join(missed)}."
    if invented:
        yield f"It saw a mistake in {'; '.join(invented)}."
