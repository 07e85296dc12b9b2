"""Filing with no model: a reminder joins a lesson only if it plainly says the same."""

from collections import defaultdict
from collections.abc import Sequence

from extractor.lessons.changes import set_contrary
from extractor.lessons.lesson import ALL_PROJECTS, Lesson
from extractor.lessons.library import Library
from extractor.store import lessons, reminders, rules
from extractor.transcript.reminders import Reminder
from extractor.wording.likeness import contradicts, likeness, says_the_same, subject_of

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


def file_by_words(library: Library, unfiled: Sequence[Reminder]) -> None:
    db, index = library.db, _Index(REMEMBERED)
    for reminder, lesson in reversed(reminders.latest_filed(db, REMEMBERED)):
        index.add(reminder.words, lesson)
    decided = {each.id: each for each in library.load(lessons.with_ids(db, {*lessons.rejected(db), *rules.every(db)}))}
    decisions = _Index(len(decided))
    for each in decided.values():
        decisions.add(each.text, each.id)
    for reminder in unfiled:
        words = reminder.words
        known = [*index.near(words), *decisions.near(words)]
        near = [(said, id) for said, id in known if id not in decided or may_join(reminder, decided[id])]
        same = [(likeness(words, said), id) for said, id in near if says_the_same(words, said)]
        id = max(same, key=lambda pair: pair[0])[1] if same else _own_lesson(library, reminder)
        reminders.file(db, reminder.id, id, "words")
        index.add(words, id)
        if reminder.guidance:
            for other in {other for said, other in near if other != id and contradicts(words, said)}:
                if _holds_in(reminder, library.get(other)):
                    set_contrary(db, id, other)


def _own_lesson(library: Library, reminder: Reminder) -> str:
    """An incident whose guidance became known only later keeps the lesson that it had."""
    return (
        reminders.lesson_of(library.db, reminder.id)
        or lessons.create(library.db, reminder.id, reminder.session.identity).id
    )


def may_join(reminder: Reminder, lesson: Lesson) -> bool:
    """What the user decided for one project says nothing of another."""
    return not (lesson.rule or lesson.is_rejected) or _holds_in(reminder, lesson)


def _holds_in(reminder: Reminder, lesson: Lesson) -> bool:
    return lesson.project == ALL_PROJECTS or lesson.project.root == reminder.session.identity
