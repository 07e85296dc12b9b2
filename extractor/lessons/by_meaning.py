"""Filing with a model. It sees the new reminders beside a bounded list of lessons, so a call costs much the same."""

from collections import defaultdict, deque
from collections.abc import Sequence

from extractor.judges.model import prompts
from extractor.judges.model.condense import packed
from extractor.judges.model.filing import Group, case_for, groups_among, lesson_line, reminder_line, vetted
from extractor.lessons.by_words import may_join
from extractor.lessons.changes import first_among, may_merge, merge, set_contrary
from extractor.lessons.lesson import Lesson
from extractor.lessons.library import Library
from extractor.models import BadAnswer, Model
from extractor.rules.wording import is_clean
from extractor.store import lessons, reminders
from extractor.transcript.reminders import Reminder
from extractor.wording.guidance import as_sentence
from extractor.wording.likeness import says_the_same, subject_of

NEW_CHARS = 12_000  # About 120 reminders.
LIST_CHARS = 26_000  # About 240 lessons.
OTHER_PROJECTS = 40  # How many of those may be another project's.
MOST_BAD_ANSWERS = 4
_NUMBER_CHARS = 5


def file_by_meaning(library: Library, model: Model, unfiled: Sequence[Reminder]) -> None:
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
        ranked = _ranked(library, lots[0], {reminder.id for lot in lots for reminder in lot})
        listed = next(packed(ranked, lambda each: len(each[1]) + _NUMBER_CHARS, min(LIST_CHARS, room // 2)), [])
        new = lots.popleft()
        try:
            is_trivial = not listed and len(new) == 1 and not (new[0].is_stated or new[0].is_severe_correction)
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
        _apply(library, [lesson for lesson, _ in listed], new, groups)
        library.db.commit()


def vet_by_meaning(library: Library, model: Model) -> None:
    """Have the lessons that are about to be proposed worded, or held back until they are told again."""
    by_project = defaultdict(list)
    for lesson in sorted(library.load(lessons.changed(library.db)), key=lambda each: each.rank):
        if lesson.status == "held" and not lesson.lacks:
            by_project[lesson.home].append((lesson, case_for(lesson.text, lesson.told, lesson.evidence)))
    room = min(LIST_CHARS, (model.room - len(prompts.VETTING)) // 2)
    for cases in by_project.values():
        for lot in packed(cases, lambda each: len(each[1]) + _NUMBER_CHARS, room):
            _apply(library, [lesson for lesson, _ in lot], [], vetted(model, [case for _, case in lot]))
            library.db.commit()


def _ranked(library: Library, new: Sequence[Reminder], waiting: set[str]) -> list[tuple[Lesson, str]]:
    """The lessons that `new` is likeliest to repeat come first, each with its line for the prompt."""
    terms = set(subject_of(*(reminder.guidance for reminder in new)))

    def promise(lesson: Lesson) -> tuple[bool, float, float]:
        subject = subject_of(lesson.text)
        return lesson.is_notable, len(terms.intersection(subject)) / max(1, len(subject)), lesson.last_told

    own: list[tuple[Lesson, str]] = []
    others: list[tuple[Lesson, str]] = []
    for lesson in sorted(library.load(lessons.every(library.db)), key=promise, reverse=True):
        # What only words have put together, and the user has not seen, is filed afresh.
        is_real = (
            lesson.rule
            or lesson.is_rejected
            or lesson.record.lines
            or any(each.id not in waiting for each in lesson.reminders)
        )
        if is_real and lesson.guidance and may_join(new[0], lesson) and library.shows(lesson.project):
            is_own = lesson.project.root in ("", new[0].session.identity)
            (own if is_own else others).append(
                (lesson, lesson_line(lesson.text, "" if is_own else lesson.project.name))
            )
    notable = sum(lesson.is_notable for lesson, _ in own)
    return [*own[:notable], *others[:OTHER_PROJECTS], *own[notable:]]


def _apply(library: Library, shown: list[Lesson], new: Sequence[Reminder], groups: list[Group]) -> None:
    db, listed, first_new = library.db, [lesson.id for lesson in shown], len(shown) + 1
    texts = dict(enumerate([*(lesson.text for lesson in shown), *(reminder.guidance for reminder in new)], 1))
    lesson_at = dict(enumerate(listed, 1))
    for group in groups:
        joining = [new[number - first_new] for number in group.items if number >= first_new]
        # Loaded again, since the user may have decided on one while the model was answering.
        known = [library.get(listed[number - 1]) for number in group.items if number < first_new]
        id = _merged(library, known) if known else _lesson_for(library, joining[0], listed)
        (record,) = lessons.with_ids(db, [id])
        text = as_sentence(group.text)
        record.text = text if text and is_clean(text) else record.text
        record.is_passing, record.is_local = not group.lasting, record.is_local or group.local
        lessons.save(db, record)
        for reminder in joining:
            reminders.file(db, reminder.id, id, "model")
        lesson_at |= dict.fromkeys(group.items, id)
    for number, reminder in enumerate(new, first_new):
        if number not in lesson_at:  # The model left it alone, which holds unless it plainly repeats something.
            same = (id for at, id in lesson_at.items() if says_the_same(texts[at], reminder.guidance))
            had = reminders.lesson_of(db, reminder.id)
            lesson_at[number] = had if had in listed else next(same, None) or _lesson_for(library, reminder, listed)
            reminders.file(db, reminder.id, library.get(lesson_at[number]).id, "model")
    for group in (group for group in groups if group.contradicts):
        one, other = (library.get(lesson_at[number]) for number in (group.items[0], group.contradicts))
        if "" in (one.project.root, other.project.root) or one.project == other.project:
            set_contrary(db, one.id, other.id)


def _merged(library: Library, some: list[Lesson]) -> str:
    kept = first_among(some)
    for other in some:
        if other.id != kept.id and may_merge(kept, other):
            merge(library.db, kept.id, other.id)
    return kept.id


def _lesson_for(library: Library, reminder: Reminder, listed: list[str]) -> str:
    """A lesson of its own: the one that it has, if it is alone in it, or else a new one."""
    had = reminders.lesson_of(library.db, reminder.id)
    if had and had not in listed and len(library.get(had).reminders) == 1:
        return had
    return lessons.create(library.db, reminder.id, reminder.session.identity).id
