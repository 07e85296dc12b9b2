"""Asks the model about the exchanges that wait for it.

An exchange that the model does not reach, or answers badly, keeps the offline verdict and waits for the next run.
"""

import math
import time
from collections import defaultdict
from functools import partial
from itertools import groupby

from msgspec.structs import replace

from extractor.errors import ExtractorError
from extractor.judges.model.answers import Found
from extractor.judges.model.checks import UNFIT, UNFIT_FIX, UnsoundAnswer
from extractor.judges.model.condense import Passage, packed
from extractor.judges.model.judge import INPUT_TOKENS_EACH, OUTPUT_TOKENS_EACH, ModelJudge
from extractor.models import BadAnswer, Model, Unavailable
from extractor.settings import Settings
from extractor.settings.times import DAY
from extractor.stages import Run
from extractor.stages.judge import sitting_of
from extractor.stages.model_verdicts import reinstate_overruled, store_answer
from extractor.stages.track_record import TrackRecord
from extractor.store import findings, waiting
from extractor.store.waiting import Waiting
from extractor.transcript.text import counted
from extractor.transcript.turns import Question, Session

LARGE_BACKFILL = 100  # From this many exchanges on, the user is told the cost first.
MOST_AT_ONCE = 10_000  # Exchanges that one run holds in memory.
MOST_IN_DOUBT = 300  # Exchanges that a model is asked about while its answers are not believed.
MOST_BAD_IN_A_ROW = 3
MOST_REFUSED_IN_A_ROW = 12
LONGEST_STALL = 3 * DAY  # A backfill stops waiting for a model that has answered nothing for this long.

# By an exchange's failures so far. Each one narrows the request, until the exchange to blame is asked about alone.
REQUEST_SIZES = (40, 12, 5, 2, 1, 1)
_LINE_CHARS = 16  # What a turn takes in a request, besides its text.


def ask_model(run: Run, model: Model) -> bool:
    """Have the model read the exchanges that wait for it, and store its verdicts in place of the offline judge's.

    Return False if its answers show that it is not up to the job. It must then be asked nothing else.
    """
    judge = ModelJudge(model, run.settings.job().payload.message)
    unasked = _use_cached_answers(run, judge)
    total = waiting.count(run.db)
    if total >= LARGE_BACKFILL:
        cost = model.forecast(total * INPUT_TOKENS_EACH, total * OUTPUT_TOKENS_EACH)
        if cost:
            run.reporter.notify(f"The model ({model.name}) has {counted(total, 'exchange')} to read. {cost}")

    record = TrackRecord(run.db, model.id)
    asking = _Asking(run, judge, record, f"asking {model.name}", total)
    if unasked:
        asking.ask_all(_requests_for(run.settings, unasked, judge.room))
    _account_for_the_rest(run, model.name, record, asking.outage, asking.bad_answer)
    if record.fault():
        reinstate_overruled(run.db, record.overruled())  # It was believed in earlier runs, before this showed.
        return False
    return True


def _use_cached_answers(run: Run, judge: ModelJudge) -> list[Waiting]:
    """Apply the stored answers to the waiting exchanges that have one. Return the rest, newest session first."""
    unasked: list[Waiting] = []
    for session in waiting.sessions(run.db):
        if len(unasked) >= MOST_AT_ONCE:
            break
        answered = []
        found = Found()
        for row in waiting.of_session(run.db, session):
            exchange = row.question.exchange
            exchange.session = run.projects.place(exchange.session)
            if run.settings.excludes(exchange.session):
                waiting.remove(run.db, [row.question])
                continue
            cached = judge.recall(row.question)
            if cached is None:
                unasked.append(row)
                continue
            answered.append(row.question)
            found.incidents += cached.incidents
            found.reminders += cached.reminders
            found.continued |= cached.continued
        store_answer(run, answered, found)
        run.db.commit()
    return unasked


class _Asking:
    """Sends requests, and holds each sound answer back until the model's track record shows that it can be believed."""

    def __init__(self, run: Run, judge: ModelJudge, record: TrackRecord, doing: str, total: int) -> None:
        self.outage: Unavailable | None = None
        self.bad_answer: BadAnswer | None = None  # The last one that left exchanges waiting.
        self._run = run
        self._judge = judge
        self._record = record
        self._progress = partial(run.reporter.progress, doing, total=total)
        self._done = 0
        self._held: list[tuple[list[Question], Found]] = []
        self._bad_in_a_row = 0
        self._refused_in_a_row = 0

    def ask_all(self, requests: list[list[Passage]]) -> None:
        """Ask, and ask again in smaller parts about whatever is refused, until all is answered or it is no use."""
        self._progress(0)
        try:
            while requests:
                requests = self._ask_once(requests)
        except Unavailable as outage:
            self.outage = outage
        if not self._record.fault():
            self._store_held()
        self._run.db.commit()

    def _ask_once(self, requests: list[list[Passage]]) -> list[list[Passage]]:
        """Send each request, and return the parts of those that were refused."""
        again: list[list[Passage]] = []
        for request, answer in self._judge.judge(requests):
            questions = _questions_in(request)
            if isinstance(answer, Found):
                self._take(questions, answer)
            elif answer.refused and _split(request):
                self._refused_in_a_row += 1
                again += _split(request)
            else:
                self._reject(questions, answer)
            self._run.db.commit()
            if self._is_no_use():
                if isinstance(answer, BadAnswer):
                    self._reject([question for part in again for question in _questions_in(part)], answer)
                return []
        return again

    def _take(self, questions: list[Question], found: Found) -> None:
        self._bad_in_a_row = 0
        self._refused_in_a_row = 0
        self._record.add(questions, found)
        self._held.append((questions, found))
        if self._record.is_trusted():
            self._store_held()
        self._done += len(questions)
        self._progress(self._done)

    def _reject(self, questions: list[Question], answer: BadAnswer) -> None:
        """Leave these exchanges waiting, with a failure that narrows their next request."""
        self.bad_answer = answer
        if answer.refused:
            self._refused_in_a_row += 1
        else:
            self._bad_in_a_row += 1
        if isinstance(answer, UnsoundAnswer):
            self._record.add(questions, answer)
        if self._record.fault():
            # The model is to blame, so they are never given up on. One failure keeps them apart from later exchanges.
            waiting.add_failures(self._run.db, questions, 1, answer.message, at_most=1)
        else:
            waiting.add_failures(self._run.db, questions, 2 if answer.refused else 1, answer.message)

    def _is_no_use(self) -> bool:
        in_doubt = sum(len(questions) for questions, _ in self._held)
        return (
            self._bad_in_a_row >= MOST_BAD_IN_A_ROW
            or self._refused_in_a_row >= MOST_REFUSED_IN_A_ROW
            or in_doubt >= MOST_IN_DOUBT
        )

    def _store_held(self) -> None:
        for questions, found in self._held:
            self._judge.remember(questions, found)
            store_answer(self._run, questions, found)
        self._held.clear()


def _account_for_the_rest(
    run: Run, name: str, record: TrackRecord, outage: Unavailable | None, bad_answer: BadAnswer | None
) -> None:
    """Warn of the exchanges that still wait, and decide whether the offline judge stands in for them."""
    left = waiting.count(run.db)
    if not left:
        return
    still_waiting = f"Waiting for {name}: {counted(left, 'exchange')}."
    stood_in = f"The offline judge stood in. {still_waiting}"

    fault = record.fault()
    if fault:
        unfit = ExtractorError(UNFIT, f"The model ({name}) is not up to the job: it {fault}.", UNFIT_FIX)
        run.reporter.fell_back(unfit, stood_in)
    elif bad_answer:
        run.reporter.fell_back(bad_answer, stood_in)
    elif not outage:
        run.reporter.out_of_time(f"{counted(left, 'exchange')} waiting for {name}")

    has_run_out = _has_run_out(outage, record) if outage else not bad_answer
    if has_run_out and not fault:
        run.postponed = _postponed(run, record, read_before=math.inf)
    elif outage and not fault:  # What was waiting already goes on waiting through an outage.
        run_began = time.time() - (time.monotonic() - run.budget.started)
        run.postponed = _still_unwritten(run, _postponed(run, record, read_before=run_began))
    if outage and run.postponed:
        run.reporter.fell_back(outage, f"{still_waiting} Past mistakes among them are written once it has read them.")
    elif outage:
        run.reporter.fell_back(outage, stood_in)


def _has_run_out(outage: Unavailable, record: TrackRecord) -> bool:
    """Return whether the model works, and has only run out of time or of what it may use.

    A service's own limit counts only for a model that has answered before. Otherwise the account may never work.
    """
    if outage.code.endswith(("_billing", "_rate_limit")):
        return bool(record.last_sound_answer())
    return outage.out_of_time or outage.out_of_allowance


def _postponed(run: Run, record: TrackRecord, read_before: float) -> set[str]:
    """Return the exchanges of a backfill, whose offline verdicts are not to be written yet.

    An entry is never rewritten, and nobody is in a hurry for last month's. So it is worth waiting for the better words.
    """
    stalled_before = time.time() - LONGEST_STALL
    is_getting_on = record.last_sound_answer() > stalled_before
    return waiting.backfilled_between(run.db, 0 if is_getting_on else stalled_before, read_before)


def _still_unwritten(run: Run, exchanges: set[str]) -> set[str]:
    """Return these exchanges if the offline judge has not stood in for them yet, and otherwise none."""
    is_waiting = any(finding.status == "new" for finding in findings.shown_by(run.db, exchanges))
    return exchanges if is_waiting else set()


def _requests_for(settings: Settings, unasked: list[Waiting], room: int) -> list[list[Passage]]:
    """Put exchanges into passages, each of one sitting, and passages into requests, each of one project."""

    def sitting(row: Waiting) -> tuple[Session, int, object]:
        exchange = row.question.exchange
        return exchange.session, REQUEST_SIZES[row.failures], sitting_of(settings, exchange)

    passages: dict[tuple[str, int], list[Passage]] = defaultdict(list)
    for (session, size, _), rows in groupby(unasked, sitting):
        passage: Passage = []
        for row in rows:
            if passage and _fullness([*passage, row.question], size, room) > 1:
                passages[session.identity, size].append(passage)
                passage = []
            passage.append(row.question)
        passages[session.identity, size].append(passage)

    requests: list[list[Passage]] = []
    for (_, size), of_project in passages.items():
        requests += packed(of_project, partial(_fullness, size=size, room=room), 1)
    return requests


def _fullness(passage: Passage, size: int, room: int) -> float:
    """Return the share that a passage takes of a request, which holds `size` exchanges or `room` characters."""
    exchanges = [*passage[0].earlier, *(question.exchange for question in passage)]
    characters = sum(len(turn.text) + _LINE_CHARS for exchange in exchanges for turn in exchange.turns)
    return max(len(passage) / size, characters / max(1, room))


def _split(request: list[Passage]) -> list[list[Passage]]:
    """Halve a request. A single exchange loses its background instead, and after that nothing is left to try."""
    if len(request) > 1:
        middle = len(request) // 2
        return [request[:middle], request[middle:]]
    (passage,) = request
    if len(passage) > 1:
        middle = len(passage) // 2
        return [[passage[:middle]], [passage[middle:]]]
    (question,) = passage
    if question.earlier:
        return [[[replace(question, earlier=[])]]]
    return []


def _questions_in(request: list[Passage]) -> list[Question]:
    return [question for passage in request for question in passage]
