"""The model's turn: it works through the waiting exchanges, and its verdicts replace the offline judge's.

Whatever it does not reach keeps the offline verdict for this run, and waits for the next.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import groupby

from msgspec import Struct

from extractor.errors import ExtractorError
from extractor.judges.model.condense import Question, packed
from extractor.judges.model.judge import INPUT_TOKENS_EACH, OUTPUT_TOKENS_EACH, Found, ModelJudge, Passage
from extractor.models import BadAnswer, Model, Unavailable
from extractor.outcome import Reporter
from extractor.settings import Settings
from extractor.stages.judging import Verdicts
from extractor.stages.sittings import sitting_of, still_open
from extractor.store import findings, reminders, waiting
from extractor.store.database import Db
from extractor.transcript.projects import Projects
from extractor.transcript.text import counted
from extractor.transcript.turns import Session

LARGE_BACKFILL = 100
MOST_AT_ONCE = 10_000  # Exchanges that one run holds in memory.
MOST_BAD_ANSWERS = 3
# By strikes. Each failure narrows the request, until the exchange to blame is asked about alone.
REQUEST_SIZES = (40, 12, 5, 2, 1, 1)
_LINE_CHARS = 16  # What a turn takes, besides its text.


class Asking(Struct):
    db: Db
    settings: Settings
    projects: Projects
    reporter: Reporter

    def verdicts(self, model: Model) -> Iterator[Verdicts]:
        """What the model makes of all that waits. The caller keeps each before it asks for the next."""
        judge = ModelJudge(model, self.settings.job().payload.message)
        unasked: list[tuple[Question, int]] = []
        for session in waiting.sessions(self.db):
            if len(unasked) >= MOST_AT_ONCE:
                break
            recalled = []
            for question, strikes in waiting.of_session(self.db, session):
                question.exchange.session = self.projects.place(question.exchange.session)
                if self.settings.excludes(question.exchange.session):
                    waiting.remove(self.db, [question])
                elif found := judge.recall(question):
                    recalled.append((question, found))
                else:
                    unasked.append((question, strikes))
            yield from self._accept([question for question, _ in recalled], [found for _, found in recalled])
            self.db.commit()
        total = waiting.count(self.db)
        if total >= LARGE_BACKFILL and (cost := model.forecast(total * INPUT_TOKENS_EACH, total * OUTPUT_TOKENS_EACH)):
            self.reporter.notify(f"{model.name} has {counted(total, 'exchange')} to read. {cost}")
        yield from self._ask(judge, self._requests(unasked, judge.room), model.name, total)

    def _ask(self, judge: ModelJudge, requests: list[list[Passage]], name: str, total: int) -> Iterator[Verdicts]:
        fault: ExtractorError | None = None
        bad_in_a_row = done = 0
        self.reporter.progress(f"asking {name}", done, total)
        try:
            for questions, found in judge.judge(requests):
                if isinstance(found, BadAnswer):
                    fault, bad_in_a_row = found, bad_in_a_row + 1
                    waiting.strike(self.db, questions, 2 if found.refused else 1, found.message)
                else:
                    bad_in_a_row = 0
                    yield from self._accept(questions, [found])
                self.db.commit()
                self.reporter.progress(f"asking {name}", done := done + len(questions), total)
                if bad_in_a_row == MOST_BAD_ANSWERS:
                    break
        except Unavailable as error:
            fault = error
        left = counted(waiting.count(self.db), "exchange")
        if fault:
            self.reporter.fell_back(fault, f"The offline judge stood in; waiting for {name}: {left}.")
        elif done < total:
            self.reporter.out_of_time(f"{left} waiting for {name}")

    def _accept(self, questions: list[Question], answers: list[Found]) -> Iterator[Verdicts]:
        asked = {question.key: question for question in questions}
        findings.withdraw(self.db, asked)
        waiting.remove(self.db, questions)
        told = {reminder.id: reminder for found in answers for reminder in found.reminders}
        for old in (old for key in asked for old, _ in reminders.of_exchange(self.db, key)):
            if old.origin in ("reminder", "signal") and old.id not in told:
                reminders.remove(self.db, old.id)
        for reminder in told.values():
            yield Verdicts(asked[reminder.exchange].exchange.session, reminders=[reminder])
        continued = {key: earlier for found in answers for key, earlier in found.continued.items()}
        for incident in (incident for found in answers for incident in found.incidents):
            showing = [asked[key] for key in incident.exchanges if key in asked]
            near = still_open(self.settings, (each for one in showing for each in one.earlier), showing[0].exchange)
            incident.exchanges[:0] = sorted(
                findings.flagged(self.db, near.intersection(continued.get(incident.exchanges[0], ())))
            )
            yield Verdicts(
                showing[0].exchange.session, incidents=[incident], touched={each.key: each.touched for each in showing}
            )

    def _requests(self, unasked: list[tuple[Question, int]], room: int) -> list[list[Passage]]:
        """Several sessions to a request, all of one project."""

        def sitting(row: tuple[Question, int]) -> tuple[Session, int, object]:
            return row[0].exchange.session, REQUEST_SIZES[row[1]], sitting_of(self.settings, row[0].exchange)

        passages: dict[tuple[str, int], list[Passage]] = defaultdict(list)
        for (session, most, _), rows in groupby(unasked, sitting):
            of_project = passages[session.identity, most]
            for number, (question, _) in enumerate(rows):
                if number and _fullness([*of_project[-1], question], most, room) <= 1:
                    of_project[-1].append(question)
                else:
                    of_project.append([question])
        return [
            request
            for (_, most), some in passages.items()
            for request in packed(some, partial(_fullness, most=most, room=room), 1)
        ]


def _fullness(passage: Passage, most: int, room: int) -> float:
    """The share that it takes of a request, which holds `most` exchanges or `room` characters."""
    exchanges = [*passage[0].earlier, *(question.exchange for question in passage)]
    characters = sum(len(turn.text) + _LINE_CHARS for exchange in exchanges for turn in exchange.turns)
    return max(len(passage) / most, characters / max(1, room))
