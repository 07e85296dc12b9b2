"""Turns exchanges into incidents and reminders: offline at once, then with a model if there is one."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby

from msgspec import Struct

from extractor.errors import ExtractorError
from extractor.judges.model.condense import EARLIER, SENTENCES, condensed, packed
from extractor.judges.model.judge import INPUT_TOKENS_EACH, OUTPUT_TOKENS_EACH, Found, ModelJudge, Passage
from extractor.judges.offline import OfflineJudge
from extractor.judges.offline.judge import reminders_in, without_acknowledgements
from extractor.judges.proposal_talk import without_proposal_talk
from extractor.models import BadAnswer, Model, Unavailable
from extractor.outcome import Reporter
from extractor.settings import Settings
from extractor.settings.times import HOUR
from extractor.sources.openclaw_settings import local_time
from extractor.stages import Run
from extractor.store import findings, reminders, usage, waiting
from extractor.store.database import Db
from extractor.store.usage import Counted
from extractor.transcript.incidents import Incident, Reminder
from extractor.transcript.projects import Projects
from extractor.transcript.redaction import redact
from extractor.transcript.text import counted
from extractor.transcript.turns import LOOKBACK, Exchange, Question, Session

# Same or again: within a session, a complaint can go on about an earlier mistake only on that mistake's own day.
#
# A chat that never ends would otherwise fold every repeat into its first entry.
# Work that runs past midnight is one day.

PAST_MIDNIGHT_HOURS = 2


def sitting_of(settings: Settings, exchange: Exchange) -> tuple[str, bool]:
    """Its local day, and whether the day before may still be going on. Exchanges are judged a sitting at a time."""
    when = local_time(settings, exchange.session.agent, exchange.human.time)
    return when.date().isoformat(), when.hour < PAST_MIDNIGHT_HOURS


def still_open(settings: Settings, earlier: Iterable[Exchange], exchange: Exchange) -> set[str]:
    """The keys of those `earlier` exchanges that `exchange` may still be about."""
    day, _ = sitting_of(settings, exchange)
    lately = exchange.human.time - PAST_MIDNIGHT_HOURS * HOUR
    return {each.key for each in earlier if each.ended >= lately or sitting_of(settings, each)[0] == day}


# Exchanges → incidents and reminders. The offline judge sees each at once; a model gets the last word later.

Flagged = Callable[[set[str]], set[str]]
"""Which of some exchanges belong to a known incident."""


class Verdicts(Struct):
    """What came of some exchanges of one session."""

    session: Session
    exchanges: list[Counted] = []
    incidents: list[Incident] = []
    reminders: list[Reminder] = []
    questions: list[Question] = []  # For the model.
    touched: dict[str, list[str]] = {}  # By exchange: the markdown files that the agent wrote to.


class Judge(Struct):
    """It never touches the store, so it can work in any process."""

    settings: Settings
    for_model: bool

    def verdicts_on(self, exchanges: list[Exchange], first: int, start: float, flagged: Flagged) -> Verdicts:
        """Judge those of a session's consecutive `exchanges`, from the `first` on, that reach `start`."""
        verdicts = Verdicts(exchanges[0].session)
        exchanges = without_proposal_talk(exchanges)
        first = next((i for i in range(first, len(exchanges)) if exchanges[i].ended >= start), len(exchanges))
        for (day, _), together in groupby(exchanges[first:], partial(sitting_of, self.settings)):
            sitting, earlier = list(together), exchanges[max(0, first - LOOKBACK) : first]
            first += len(sitting)
            near = still_open(self.settings, earlier, sitting[0])
            just_found = {key for incident in verdicts.incidents if incident.sure for key in incident.exchanges}
            self._judge_sitting(sitting, earlier, flagged(near) | (near & just_found), verdicts)
            verdicts.exchanges += [Counted(each.key, each.human.alias, each.human.time, day) for each in sitting]
        verdicts.incidents = [incident for incident in verdicts.incidents if incident.evidence[-1].time >= start]
        return verdicts

    def _judge_sitting(
        self, sitting: list[Exchange], earlier: list[Exchange], flagged: set[str], into: Verdicts
    ) -> None:
        offline = OfflineJudge.from_config(self.settings.config.offline)
        into.incidents += offline.judge(sitting, [exchange.outline() for exchange in earlier], flagged)
        before = [condensed(exchange) for exchange in earlier[-EARLIER:]] if self.for_model else []
        for exchange in sitting:
            into.reminders += (told := reminders_in(exchange))
            into.touched[exchange.key] = _written(exchange)
            if self.for_model:
                clean = without_acknowledgements(exchange).redacted()
                stated = [(clean.human, each.evidence[0].text) for each in told if each.is_standing]
                short = condensed(clean, [*stated[:SENTENCES], *offline.admissions(clean)[:SENTENCES]])
                into.questions.append(Question(short, before, into.touched[exchange.key]))
                before = [*before, short][-EARLIER:]


def store_verdicts(run: Run, verdicts: Verdicts) -> None:
    """Store the incidents as findings, and store the reminders and the questions for the model."""
    db, settings, session = run.db, run.settings, verdicts.session

    def day_of(moment: float) -> str:
        return local_time(settings, session.agent, moment).date().isoformat()

    usage.count(db, session, verdicts.exchanges)
    for question in verdicts.questions:
        question.exchange.session = session
        waiting.add(db, question)
    for incident in verdicts.incidents:
        incident.session = session
        touched = [name for key in incident.exchanges for name in verdicts.touched.get(key, ())]
        finding = findings.add(db, incident, day_of(incident.time), touched)
        # A settled finding that is met again is no news, unless its span was asked for.
        if finding.status in findings.UNSETTLED or run.since is not None:
            run.met.add(finding.id)
    for reminder in verdicts.reminders:
        if not _is_overruled(db, reminder):
            reminder.session, reminder.day = session, day_of(reminder.time)
            reminders.add(db, reminder)


def _is_overruled(db: Db, reminder: Reminder) -> bool:
    """Whether the user has dismissed its exchange, or a model has said better what that teaches."""
    by_model = any(each.by_model for each, _ in reminders.of_exchange(db, reminder.exchange))
    is_dismissed = any(finding.status == "dismissed" for finding in findings.shown_by(db, [reminder.exchange]))
    return is_dismissed or (by_model and not reminder.by_model)


def _written(exchange: Exchange) -> list[str]:
    """The names of the markdown files that the agent wrote to, by a tool or from a shell."""
    writes = (
        turn.target
        for turn in exchange.tools
        if ".md" in turn.target
        and (
            re.search("write|edit|patch|replace|append|change", turn.tool.lower())
            or re.search(r">>|> |\btee ", turn.target)
        )
    )
    return [name for target in writes for name in re.findall(r"[^/\"'>]{1,80}\.md", redact(target))]


# The model's turn: it works through the waiting exchanges, and its verdicts replace the offline judge's.
#
# Whatever it does not reach keeps the offline verdict for this run, and waits for the next.

LARGE_BACKFILL = 100
MOST_AT_ONCE = 10_000  # Exchanges that one run holds in memory.
MOST_BAD_ANSWERS = 3
# By strikes. Each failure narrows the request, until the exchange to blame is asked about alone.
REQUEST_SIZES = (40, 12, 5, 2, 1, 1)
_LINE_CHARS = 16  # What a turn takes, besides its text.


def ask_model(run: Run, model: Model) -> None:
    """Have the model read the exchanges that wait for it. Its verdicts replace the offline judge's."""
    for verdicts in Asking(run.db, run.settings, run.projects, run.reporter).verdicts(model):
        store_verdicts(run, verdicts)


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
        said = [reminder for found in answers for reminder in found.reminders]
        told = {reminder.id: reminder for reminder in said if asked[reminder.exchange].exchange.can_remind}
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
