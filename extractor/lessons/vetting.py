"""Having the model check each lesson before it is proposed.

It holds the lesson against the human's words, gives it its final wording, and in the same call may suggest a guard.
A lesson that it could not vet is not proposed, and the next run asks again.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence

from msgspec import Struct

from extractor.judges.model import prompts
from extractor.judges.model.condense import packed
from extractor.judges.model.questions import NUMBER_CHARS, Telling, Verdict, case_for, verdicts_on
from extractor.lessons.guard_suggestions import History, best_guard, with_activity
from extractor.lessons.lesson import Lesson
from extractor.lessons.lesson_store import LessonStore
from extractor.lessons.merging import merge_alike
from extractor.models import BadAnswer, Model, Unavailable
from extractor.outcome import Reporter
from extractor.rules.replay import PastSession
from extractor.rules.wording import is_clean
from extractor.store import lessons
from extractor.store.database import Db
from extractor.transcript.incidents import Reminder
from extractor.wording.guidance import as_sentence
from extractor.wording.risky import is_risky
from extractor.wording.words import terms

MOST_CHARS = 60_000  # Of the lessons in one call.
MOST_FAILURES = 4
TELLINGS_SHOWN = 4
TELLINGS_WITH_ACTIVITY = 3
TELLINGS_REPLAYED = 12

SessionOf = Callable[[Reminder], PastSession | None]

_WAITS = "Lessons are not proposed until it has checked them."


class _Case(Struct):
    lesson: Lesson
    text: str  # As the prompt lists it.


def vet_lessons(lesson_store: LessonStore, model: Model, reporter: Reporter) -> None:
    """Vet the changed lessons that are ready to be proposed, a project at a time."""
    by_project = defaultdict(list)
    for lesson in sorted(lesson_store.load(lessons.changed(lesson_store.db)), key=lambda lesson: lesson.rank):
        if lesson.is_undecided and lesson.is_ready and not lesson.record.is_vetted:
            by_project[lesson.home].append(lesson)
    try:
        for unvetted in by_project.values():
            reporter.progress("vetting lessons")
            _vet(lesson_store, model, unvetted, reporter)
    except Unavailable as fault:
        if fault.out_of_time:
            reporter.out_of_time("lessons still to check")
        else:
            reporter.fell_back(fault, _WAITS)


def believable_wording(answer: str, sources: Sequence[str]) -> str:
    """Return a model's wording of a lesson as a sentence, or "" if it cannot have come from these sources."""
    wording = as_sentence(answer)
    is_related = not set(terms(wording)).isdisjoint(terms(" ".join(sources)))
    adds_risk = is_risky(wording) and not any(is_risky(source) for source in sources)
    return wording if is_related and is_clean(wording) and not adds_risk else ""


def _vet(lesson_store: LessonStore, model: Model, unvetted: Sequence[Lesson], reporter: Reporter) -> None:
    """Vet some lessons of one project. One that gets a bad answer holds up no other. Raises Unavailable."""
    db = lesson_store.db
    room = min(MOST_CHARS, (model.room - len(prompts.VETTING)) // 2)
    history = History(lesson_store, model.deadline)
    cases = [_case_of(lesson, history, room) for lesson in unvetted]
    lots = deque(packed(cases, lambda case: len(case.text) + NUMBER_CHARS, room))
    failures = 0
    while lots and failures < MOST_FAILURES:
        lot = lots.popleft()
        try:
            verdicts = verdicts_on(model, [case.text for case in lot])
        except BadAnswer as fault:
            if len(lot) == 1 or not fault.refused:
                failures += 1
            if len(lot) > 1 and failures < MOST_FAILURES:  # Halving narrows it down to the one that is to blame.
                lots.extendleft([lot[len(lot) // 2 :], lot[: len(lot) // 2]])
            else:
                reporter.fell_back(fault, f"{_WAITS} To decide on one yourself: extractor show {lot[0].lesson.id}.")
            continue

        unanswered = dict(enumerate(lot, 1))
        for verdict in verdicts:
            _store_verdict(lesson_store, [unanswered.pop(number).lesson for number in verdict.items], verdict, history)
            db.commit()  # The store is not held while the next guard is replayed.
        if not verdicts:
            _store_silence(db, [case.lesson.id for case in lot])
        elif unanswered:
            lots.append(list(unanswered.values()))


def _store_silence(db: Db, ids: list[str]) -> None:
    """Record an answer with no verdict on any of these lessons.

    One that was proposed before stays as it is. Any other is asked about in the next run too, and a second such answer
    is taken to mean that it is not worth a rule until it is told again.
    """
    for record in lessons.with_ids(db, ids):
        if record.state != "open":
            record.is_vetted = True
        elif record.got_no_verdict:
            record.is_vetted = True
            record.is_one_off = True
        record.got_no_verdict = not record.is_vetted
        lessons.save(db, record)
    db.commit()


def case_text(wording: str, frequency_text: str, tellings: Sequence[Reminder], session_of: SessionOf) -> str:
    """Return a lesson as the prompt lists it: its latest tellings, some with what the agent did around them."""
    shown = []
    for position, telling in enumerate(reversed(tellings[-TELLINGS_SHOWN:])):
        past = session_of(telling) if position < TELLINGS_WITH_ACTIVITY else None
        if telling.quotation:
            shown.append(with_activity(telling.quotation, past, wording) if past else Telling(telling.quotation))
    return case_for(wording, frequency_text, shown[::-1])


def _case_of(lesson: Lesson, history: History, room: int) -> _Case:
    text = case_text(lesson.text, lesson.frequency_text, lesson.one_per_exchange, history.session_of)
    if len(text) > room:  # A model with little room vets it all the same, with no guard to suggest.
        text = case_text(lesson.text, lesson.frequency_text, lesson.one_per_exchange, lambda _: None)
    return _Case(lesson, text)


def _store_verdict(lesson_store: LessonStore, alike: Sequence[Lesson], verdict: Verdict, history: History) -> None:
    """Store what the model says of one lesson, or of several that it found to be one."""
    db = lesson_store.db
    suggestion = None
    if verdict.guards:
        tellings = sorted((told for lesson in alike for told in lesson.one_per_exchange), key=lambda told: told.time)
        suggestion = best_guard(verdict.guards, tellings, history.to_try_on(tellings[-TELLINGS_REPLAYED:]))
    sources = [lesson.text for lesson in alike]
    sources += [quotation.text for lesson in alike for quotation in lesson.evidence]
    # They are loaded again, since the user may have decided on one while the model was answering.
    kept_id = merge_alike(db, [lesson_store.get(lesson.id) for lesson in alike])
    for record in lessons.with_ids(db, {kept_id, *(lesson.id for lesson in alike)}):
        record.text = believable_wording(verdict.text, sources) or record.text
        record.is_one_off = not verdict.lasting and not record.own_text
        record.is_local |= verdict.local
        record.is_vetted = True
        record.got_no_verdict = False
        record.failed_checks = 0
        record.suggestion = suggestion or record.suggestion
        lessons.save(db, record)
