"""Files each reminder under a lesson: by its words, or by its meaning when there is a model."""

from collections import defaultdict, deque
from collections.abc import Sequence

from extractor.errors import ExtractorError, UsageError
from extractor.judges.model import prompts
from extractor.judges.model.condense import packed
from extractor.judges.model.questions import Group, case_for, groups_among, lesson_line, reminder_line, vetted
from extractor.lessons.lesson import ALL_PROJECTS, Lesson
from extractor.lessons.lesson_store import LessonStore
from extractor.models import BadAnswer, Model, Unavailable
from extractor.outcome import Reporter
from extractor.rules.rulebook import is_clean
from extractor.store import lessons, reminders, rules, waiting
from extractor.store.database import Db
from extractor.store.findings import Finding
from extractor.transcript.incidents import Reminder
from extractor.wording.guidance import as_sentence, guidance_in
from extractor.wording.likeness import contradicts, likeness, says_the_same, subject_of

# Merging and splitting lessons, and marking those that contradict. No decision of the user's is lost.


def first_among(some: Sequence[Lesson]) -> Lesson:
    """The one whose id a merged lesson keeps: the one that the user has decided on, or has seen, or told first."""
    return min(
        some,
        key=lambda each: (
            not each.rule,
            not each.is_rejected,
            not each.record.lines,
            [one.time for one in each.occurrences[:1]],
        ),
    )


def may_merge(kept: Lesson, other: Lesson) -> bool:
    """A rule is never merged away, and a rejection only into another."""
    return not other.rule and (kept.is_rejected or not other.is_rejected)


def merge(db: Db, kept: str, other: str) -> None:
    """`other`'s id goes on leading to the merged lesson."""
    records = {record.id: record for record in lessons.with_ids(db, [kept, other])}
    into, gone = records[kept], records[other]
    into.lines = gone.lines | into.lines
    into.folder, into.told_until = into.folder or gone.folder, max(into.told_until, gone.told_until)
    into.contrary = [id for id in into.contrary if id != other]
    contrary, gone.contrary, gone.merged_into = gone.contrary, [], kept
    lessons.save(db, into)
    lessons.save(db, gone)
    reminders.move_all(db, other, kept)
    for id in contrary:
        set_contrary(db, kept, id)


def split(db: Db, lesson: Lesson, leaving: Sequence[Reminder]) -> str:
    """Make a lesson of some reminders, and return its id. A rejection holds for both parts; a rule stays."""
    if not leaving or (len(leaving) == len(lesson.occurrences) and not lesson.rule):
        raise UsageError(
            "usage", "That leaves nothing on one side.", f"`extractor show {lesson.id}` lists its evidence."
        )
    record = lessons.create(db, leaving[0].id, leaving[0].session.identity)
    lessons.set_rejected(db, record.id, lesson.is_rejected)
    for reminder in leaving:
        reminders.file(db, reminder.id, record.id, "user")
    if not lesson.rule:
        lesson.record.text = ""  # It was worded for both parts.
        lessons.save(db, lesson.record)
    return record.id


def set_contrary(db: Db, one: str, other: str) -> None:
    for record in lessons.with_ids(db, [one, other]) if one != other else ():
        record.contrary = sorted({*record.contrary, one, other} - {record.id})
        lessons.save(db, record)


# Filing with no model: a reminder joins a lesson only if it plainly says the same.

REMEMBERED = 2000  # How many of the latest reminders a new one is compared with, besides the rules and rejections.
_LATEST_PER_TERM = 40


class _Index:
    """The latest `size` wordings and their lessons, by the terms in them."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._added = 0
        self._by_term: dict[str, dict[tuple[str, str], int]] = defaultdict(dict)  # Each with its place in the order.

    def add(self, words: str, lesson: str) -> None:
        self._added += 1
        for term in subject_of(words):
            latest = self._by_term[term]
            latest[words, lesson] = self._added
            if len(latest) > _LATEST_PER_TERM:
                del latest[min(latest, key=latest.__getitem__)]

    def near(self, words: str) -> list[tuple[str, str]]:
        forgotten = self._added - self._size
        found = (each for term in subject_of(words) for each, nth in self._by_term[term].items() if nth > forgotten)
        return list(dict.fromkeys(found))


def file_by_words(lesson_store: LessonStore, unfiled: Sequence[Reminder]) -> None:
    db, index = lesson_store.db, _Index(REMEMBERED)
    for reminder, lesson in reversed(reminders.latest_filed(db, REMEMBERED)):
        index.add(reminder.words, lesson)
    decided = {
        each.id: each for each in lesson_store.load(lessons.with_ids(db, {*lessons.rejected(db), *rules.every(db)}))
    }
    decisions = _Index(len(decided))
    for each in decided.values():
        decisions.add(each.text, each.id)
    for reminder in unfiled:
        words = reminder.words
        known = [*index.near(words), *decisions.near(words)]
        near = [(said, id) for said, id in known if id not in decided or may_join(reminder, decided[id])]
        same = [(likeness(words, said), id) for said, id in near if says_the_same(words, said)]
        id = max(same, key=lambda pair: pair[0])[1] if same else _own_lesson(lesson_store, reminder)
        reminders.file(db, reminder.id, id, "words")
        index.add(words, id)
        if reminder.guidance:
            for other in {other for said, other in near if other != id and contradicts(words, said)}:
                if _holds_in(reminder, lesson_store.get(other)):
                    set_contrary(db, id, other)


def _own_lesson(lesson_store: LessonStore, reminder: Reminder) -> str:
    """An incident whose guidance became known only later keeps the lesson that it had."""
    return (
        reminders.lesson_of(lesson_store.db, reminder.id)
        or lessons.create(lesson_store.db, reminder.id, reminder.session.identity).id
    )


def may_join(reminder: Reminder, lesson: Lesson) -> bool:
    """What the user decided for one project says nothing of another."""
    return not (lesson.rule or lesson.is_rejected) or _holds_in(reminder, lesson)


def _holds_in(reminder: Reminder, lesson: Lesson) -> bool:
    return lesson.project == ALL_PROJECTS or lesson.project.root == reminder.session.identity


# Filing with a model. It sees the new reminders beside a bounded list of lessons, so a call costs much the same.

NEW_CHARS = 12_000  # About 120 reminders.
LIST_CHARS = 26_000  # About 240 lessons.
OTHER_PROJECTS = 40  # How many of those may be another project's.
MOST_BAD_ANSWERS = 4
_NUMBER_CHARS = 5


def file_by_meaning(lesson_store: LessonStore, model: Model, unfiled: Sequence[Reminder]) -> None:
    """Raises if the model fails, and what was filed until then stays so."""
    room = model.room - len(prompts.FILING)
    by_project = defaultdict(list)
    for reminder in unfiled:
        by_project[reminder.session.identity].append(reminder)
    lots = deque(
        lot
        for of_project in by_project.values()
        for lot in packed(of_project, lambda each: len(reminder_line(each)) + _NUMBER_CHARS, min(NEW_CHARS, room // 4))
    )
    bad_answers = 0
    while lots:
        ranked = _ranked(lesson_store, lots[0], {reminder.id for lot in lots for reminder in lot})
        listed = next(packed(ranked, lambda each: len(each[1]) + _NUMBER_CHARS, min(LIST_CHARS, room // 2)), [])
        new = lots.popleft()
        try:
            is_trivial = not listed and len(new) == 1 and not (new[0].is_standing or new[0].is_severe_correction)
            groups = (
                [] if is_trivial else groups_among(model, [line for _, line in listed], list(map(reminder_line, new)))
            )
        except BadAnswer as fault:
            if (bad_answers := bad_answers + 1) == MOST_BAD_ANSWERS or (len(new) == 1 and not fault.refused):
                raise
            if len(new) > 1:  # Halving narrows it down to the one that is to blame.
                lots.extendleft([new[len(new) // 2 :], new[: len(new) // 2]])
                continue
            groups = []
        _apply(lesson_store, [lesson for lesson, _ in listed], new, groups)
        lesson_store.db.commit()


def vet_by_meaning(lesson_store: LessonStore, model: Model) -> None:
    """Have the lessons that are about to be proposed worded, or held back until they are told again."""
    by_project = defaultdict(list)
    for lesson in sorted(lesson_store.load(lessons.changed(lesson_store.db)), key=lambda each: each.rank):
        if lesson.status == "held" and not lesson.lacks:
            by_project[lesson.home].append((lesson, case_for(lesson.text, lesson.frequency_text, lesson.evidence)))
    room = min(LIST_CHARS, (model.room - len(prompts.VETTING)) // 2)
    for cases in by_project.values():
        for lot in packed(cases, lambda each: len(each[1]) + _NUMBER_CHARS, room):
            _apply(lesson_store, [lesson for lesson, _ in lot], [], vetted(model, [case for _, case in lot]))
            lesson_store.db.commit()


def _ranked(lesson_store: LessonStore, new: Sequence[Reminder], waiting: set[str]) -> list[tuple[Lesson, str]]:
    """The lessons that `new` is likeliest to repeat come first, each with its line for the prompt."""
    terms = set(subject_of(*(reminder.guidance for reminder in new)))

    def promise(lesson: Lesson) -> tuple[bool, float, float]:
        subject = subject_of(lesson.text)
        return lesson.is_notable, len(terms.intersection(subject)) / max(1, len(subject)), lesson.last_told

    own: list[tuple[Lesson, str]] = []
    others: list[tuple[Lesson, str]] = []
    for lesson in sorted(lesson_store.load(lessons.every(lesson_store.db)), key=promise, reverse=True):
        # What only words have put together, and the user has not seen, is filed afresh.
        is_real = (
            lesson.rule
            or lesson.is_rejected
            or lesson.record.lines
            or any(each.id not in waiting for each in lesson.occurrences)
        )
        if is_real and lesson.guidance and may_join(new[0], lesson) and lesson_store.shows(lesson.project):
            is_own = lesson.project.root in ("", new[0].session.identity)
            (own if is_own else others).append(
                (lesson, lesson_line(lesson.text, "" if is_own else lesson.project.name))
            )
    notable = sum(lesson.is_notable for lesson, _ in own)
    return [*own[:notable], *others[:OTHER_PROJECTS], *own[notable:]]


def _apply(lesson_store: LessonStore, shown: list[Lesson], new: Sequence[Reminder], groups: list[Group]) -> None:
    db, listed, first_new = lesson_store.db, [lesson.id for lesson in shown], len(shown) + 1
    texts = dict(enumerate([*(lesson.text for lesson in shown), *(reminder.guidance for reminder in new)], 1))
    lesson_at = dict(enumerate(listed, 1))
    for group in groups:
        joining = [new[number - first_new] for number in group.items if number >= first_new]
        # Loaded again, since the user may have decided on one while the model was answering.
        known = [lesson_store.get(listed[number - 1]) for number in group.items if number < first_new]
        id = _merged(lesson_store, known) if known else _lesson_for(lesson_store, joining[0], listed)
        (record,) = lessons.with_ids(db, [id])
        text = as_sentence(group.text)
        record.text = text if text and is_clean(text) else record.text
        record.is_one_off, record.is_local = not group.lasting, record.is_local or group.local
        lessons.save(db, record)
        for reminder in joining:
            reminders.file(db, reminder.id, id, "model")
        lesson_at |= dict.fromkeys(group.items, id)
    for number, reminder in enumerate(new, first_new):
        if number not in lesson_at:  # The model left it alone, which holds unless it plainly repeats something.
            same = (id for at, id in lesson_at.items() if says_the_same(texts[at], reminder.guidance))
            had = reminders.lesson_of(db, reminder.id)
            lesson_at[number] = (
                had if had in listed else next(same, None) or _lesson_for(lesson_store, reminder, listed)
            )
            reminders.file(db, reminder.id, lesson_store.get(lesson_at[number]).id, "model")
    for group in (group for group in groups if group.contradicts):
        one, other = (lesson_store.get(lesson_at[number]) for number in (group.items[0], group.contradicts))
        if "" in (one.project.root, other.project.root) or one.project == other.project:
            set_contrary(db, one.id, other.id)


def _merged(lesson_store: LessonStore, some: list[Lesson]) -> str:
    kept = first_among(some)
    for other in some:
        if other.id != kept.id and may_merge(kept, other):
            merge(lesson_store.db, kept.id, other.id)
    return kept.id


def _lesson_for(lesson_store: LessonStore, reminder: Reminder, listed: list[str]) -> str:
    """A lesson of its own: the one that it has, if it is alone in it, or else a new one."""
    had = reminders.lesson_of(lesson_store.db, reminder.id)
    if had and had not in listed and len(lesson_store.get(had).occurrences) == 1:
        return had
    return lessons.create(lesson_store.db, reminder.id, reminder.session.identity).id


# Filing what is new under lessons: reminders, settled mistakes and learnings alike.


def reminder_of(finding: Finding) -> Reminder:
    incident = finding.incident
    corrected = any(one.role == "user" for one in incident.evidence)
    said = (guidance_in(one.text, one.role) for one in incident.evidence)
    return Reminder(
        id=finding.id,
        origin="incident",
        session=incident.session,
        time=incident.time,
        day=finding.day,
        exchange=incident.exchanges[0],
        evidence=incident.evidence[:2],
        guidance=incident.standing_instruction or incident.advice or next(filter(None, said), ""),
        is_standing=bool(incident.standing_instruction),
        severity=incident.severity,
        # One that the agent wrote down by itself has to come back before it is worth the user's attention.
        is_severe_correction=corrected and incident.severity == "high" and finding.status == "added",
    )


def file_reminders(lesson_store: LessonStore, model: Model | None, reporter: Reporter) -> None:
    """By meaning if there is a model, and otherwise by words, until there is one."""
    db = lesson_store.db
    db.commit()
    if model:
        worded = lesson_store.placed(each for each, _ in reminders.filed_by(db, "", "words") if each.guidance)
        try:
            # The offline judge's reminders are not worth a call while the model has yet to read their exchanges.
            if ready := [each for each in worded if not waiting.holds(db, each.exchange)]:
                reporter.progress("filing reminders")
                file_by_meaning(lesson_store, model, ready)
            vet_by_meaning(lesson_store, model)
        except ExtractorError as fault:
            if isinstance(fault, Unavailable) and fault.out_of_time:
                return reporter.out_of_time("reminders still to file")
            reporter.fell_back(fault, "Reminders were filed by their words for now.")
    if unfiled := lesson_store.placed(each for each, _ in reminders.filed_by(db, "")):
        file_by_words(lesson_store, unfiled)
        db.commit()
    return None
