"""Filing each new reminder under a lesson: by its meaning if there is a model, and otherwise by its words."""

from collections import defaultdict, deque
from collections.abc import Collection, Sequence

from extractor.errors import ExtractorError
from extractor.judges.model import prompts
from extractor.judges.model.condense import packed
from extractor.judges.model.questions import NUMBER_CHARS, Group, groups_among, lesson_line, reminder_line
from extractor.lessons.lesson import ALL_PROJECTS, Lesson
from extractor.lessons.lesson_store import LessonStore
from extractor.lessons.merging import merge_alike, set_contrary
from extractor.lessons.vetting import believable_wording, vet_lessons
from extractor.models import BadAnswer, Model, Unavailable
from extractor.outcome import Reporter
from extractor.store import lessons, reminders, rules, waiting
from extractor.store.findings import Finding
from extractor.transcript.incidents import MODEL_JUDGE, Incident, Reminder
from extractor.wording.guidance import guidance_in
from extractor.wording.likeness import contradicts, likeness, says_the_same, subject_of
from extractor.wording.words import terms


def file_and_vet(
    lesson_store: LessonStore, model: Model | None, reporter: Reporter, postponed: Collection[str] = ()
) -> None:
    """File all new reminders, and have the model vet the lessons that are then ready to be proposed.

    What the model cannot file is filed by its words, and again by its meaning once the model answers. The
    reminders from `postponed` exchanges are not filed at all, since the model is yet to read those.
    """
    db = lesson_store.db
    _assume_proposals_shown(lesson_store)
    db.commit()
    if model:
        try:
            _file_by_meaning(lesson_store, model, _ready_for_model(lesson_store), reporter)
        except ExtractorError as fault:
            if isinstance(fault, Unavailable) and fault.out_of_time:
                reporter.out_of_time("reminders still to file")
                return
            reporter.fell_back(fault, "Reminders were filed by their words for now, and proposals wait for it.")

    unfiled = lesson_store.placed(reminders.filed_by(db, ""))
    unfiled = [reminder for reminder in unfiled if reminder.exchange not in postponed]
    if unfiled:
        file_by_words(lesson_store, unfiled)
        db.commit()
    if model:
        vet_lessons(lesson_store, model, reporter)


def reminder_of(finding: Finding) -> Reminder:
    """Return a mistake in the form in which it is filed."""
    incident = finding.incident
    was_corrected = any(said.role == "user" for said in incident.evidence)
    return Reminder(
        id=finding.id,
        origin="incident",
        session=incident.session,
        time=incident.time,
        day=finding.day,
        exchange=incident.exchanges[0],
        evidence=incident.evidence[:2],
        guidance=_guidance_of(incident),
        is_standing=bool(incident.standing_instruction),
        severity=incident.severity,
        # A mistake that the agent wrote down by itself has to come back before it is worth the user's attention.
        is_severe_correction=was_corrected and incident.severity == "high" and finding.status == "added",
        by_model=incident.judge == MODEL_JUDGE and bool(incident.advice),
    )


def _guidance_of(incident: Incident) -> str:
    """Return what a mistake teaches, or "". A model's advice has been held against the human's words already."""
    if incident.standing_instruction:
        return incident.standing_instruction
    trusts_agent = _takes_up_humans_words(incident)
    if incident.advice and (trusts_agent or incident.judge == MODEL_JUDGE):
        return incident.advice
    quotations = [said for said in incident.evidence if trusts_agent or said.role == "user"]
    return next(filter(None, (guidance_in(said.text, said.role) for said in quotations)), "")


def _takes_up_humans_words(incident: Incident) -> bool:
    """Return whether the agent's admission is about something that the human said, not an order read elsewhere."""
    by_human = [said.text for said in [*incident.evidence, *incident.context] if said.role == "user"]
    by_agent = [incident.advice, *(said.text for said in incident.evidence if said.role == "assistant")]
    return not set(terms(" ".join(by_human))).isdisjoint(terms(" ".join(by_agent)))


def _assume_proposals_shown(lesson_store: LessonStore) -> None:
    """Record each proposal's present words as the ones that the human saw, unless some are recorded already.

    Filing may reword a proposal, and approval must then notice the change.
    """
    unrecorded = [record for record in lessons.proposed(lesson_store.db) if not record.shown]
    if unrecorded:
        lesson_store.mark_shown(lesson for lesson in lesson_store.load(unrecorded) if not lesson.is_risky)


def _may_join(reminder: Reminder, lesson: Lesson) -> bool:
    """Return whether a reminder may be filed under a lesson. A decision for one project says nothing of another."""
    return lesson.is_undecided or _is_in_scope(reminder, lesson)


def _is_in_scope(reminder: Reminder, lesson: Lesson) -> bool:
    return lesson.project == ALL_PROJECTS or lesson.project.root == reminder.session.identity


# By words: a reminder joins a lesson only if it plainly says the same.

REMEMBERED = 2000  # How many of the latest reminders a new one is compared with, besides the rules and rejections.
LATEST_PER_TERM = 40


class _WordIndex:
    """The latest `size` wordings with their lessons, looked up by the terms in them."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._count = 0
        self._by_term: dict[str, dict[tuple[str, str], int]] = defaultdict(dict)  # Each with when it was added.

    def add(self, wording: str, lesson_id: str) -> None:
        self._count += 1
        for term in subject_of(wording):
            latest = self._by_term[term]
            latest[wording, lesson_id] = self._count
            if len(latest) > LATEST_PER_TERM:
                del latest[min(latest, key=latest.__getitem__)]

    def near(self, wording: str) -> list[tuple[str, str]]:
        """Return the wordings that share a term with this one, each with its lesson's id."""
        forgotten = self._count - self._size
        found = []
        for term in subject_of(wording):
            found += [known for known, added in self._by_term[term].items() if added > forgotten]
        return list(dict.fromkeys(found))


def file_by_words(lesson_store: LessonStore, unfiled: Sequence[Reminder]) -> None:
    """File each reminder under the lesson that says the same, or under a new one, and mark contradictions."""
    db = lesson_store.db
    latest = _WordIndex(REMEMBERED)
    for reminder, lesson_id in reversed(reminders.latest_filed(db, REMEMBERED)):
        latest.add(reminder.words, lesson_id)

    decided_records = lessons.with_ids(db, {*lessons.rejected(db), *rules.every(db)})
    decided = {lesson.id: lesson for lesson in lesson_store.load(decided_records)}
    decisions = _WordIndex(len(decided))
    for lesson in decided.values():
        decisions.add(lesson.text, lesson.id)

    for reminder in unfiled:
        near = [
            (wording, id)
            for wording, id in [*latest.near(reminder.words), *decisions.near(reminder.words)]
            if id not in decided or _may_join(reminder, decided[id])
        ]
        lesson_id = _lesson_by_words(lesson_store, reminder, near)
        reminders.file(db, reminder.id, lesson_id, "words")
        latest.add(reminder.words, lesson_id)
        if not reminder.guidance:
            continue
        for other_id in {id for wording, id in near if id != lesson_id and contradicts(reminder.words, wording)}:
            if _is_in_scope(reminder, lesson_store.get(other_id)):
                set_contrary(db, lesson_id, other_id)


def _lesson_by_words(lesson_store: LessonStore, reminder: Reminder, near: list[tuple[str, str]]) -> str:
    same = [(wording, id) for wording, id in near if says_the_same(reminder.words, wording)]
    if same:
        _, id = max(same, key=lambda known: likeness(reminder.words, known[0]))
        return id
    # An incident whose guidance became known only later keeps the lesson that it had.
    return reminders.lesson_of(lesson_store.db, reminder.id) or _new_lesson(lesson_store, reminder)


def _new_lesson(lesson_store: LessonStore, reminder: Reminder) -> str:
    return lessons.create(lesson_store.db, reminder.id, reminder.session.identity).id


# By meaning: the model sees the new reminders beside a bounded list of lessons, so every call costs much the same.

NEW_CHARS = 12_000  # About 120 reminders.
LIST_CHARS = 26_000  # About 240 lessons.
OTHER_PROJECTS = 40  # How many of those may be another project's.
MOST_FAILURES = 4


def _ready_for_model(lesson_store: LessonStore) -> list[Reminder]:
    """Return the worded reminders that no model has filed, but for those whose exchange it has yet to read."""
    unfiled = reminders.filed_by(lesson_store.db, "", "words")
    worded = lesson_store.placed(reminder for reminder in unfiled if reminder.guidance)
    return [reminder for reminder in worded if not waiting.holds(lesson_store.db, reminder.exchange)]


def _file_by_meaning(lesson_store: LessonStore, model: Model, unfiled: Sequence[Reminder], reporter: Reporter) -> None:
    """File reminders in lots, each of one project. Raise if the model fails; what was filed until then stays so."""
    if not unfiled:
        return
    reporter.progress("filing reminders")
    room = model.room - len(prompts.FILING)
    lots = _lots_of(unfiled, min(NEW_CHARS, room // 4))
    failures: list[BadAnswer] = []
    refused: list[Reminder] = []
    has_answered = False
    while lots and len(failures) < MOST_FAILURES:
        still_unfiled = {reminder.id for lot in lots for reminder in lot}
        new = lots.popleft()
        listed = _lessons_to_list(lesson_store, new, still_unfiled, min(LIST_CHARS, room // 2))
        groups = []
        if listed or len(new) > 1 or new[0].is_standing or new[0].is_severe_correction:
            try:
                groups = groups_among(model, [line for _, line in listed], [reminder_line(told) for told in new])
            except BadAnswer as fault:
                if len(new) == 1 or not fault.refused:
                    failures.append(fault)
                if len(new) > 1:  # Halving narrows it down to the one that is to blame.
                    lots.extendleft([new[len(new) // 2 :], new[: len(new) // 2]])
                elif fault.refused:
                    refused += new
                continue
            has_answered = True
        _Lot(lesson_store, [lesson for lesson, _ in listed], new).file(groups)
        lesson_store.db.commit()

    if refused and has_answered:  # The model works, so it would only refuse these again.
        _Lot(lesson_store, [], refused).file([])
    if failures and _ready_for_model(lesson_store):
        raise failures[-1]


def _lots_of(unfiled: Sequence[Reminder], room: int) -> deque[list[Reminder]]:
    by_project = defaultdict(list)
    for reminder in unfiled:
        by_project[reminder.session.identity].append(reminder)
    lots: deque[list[Reminder]] = deque()
    for of_project in by_project.values():
        lots += packed(of_project, lambda reminder: len(reminder_line(reminder)) + NUMBER_CHARS, room)
    return lots


def _lessons_to_list(
    lesson_store: LessonStore, new: Sequence[Reminder], still_unfiled: set[str], room: int
) -> list[tuple[Lesson, str]]:
    """Return as many lessons as fit the room, each with its line for the prompt. The likeliest matches come first."""
    new_terms = set(subject_of(*(reminder.guidance for reminder in new)))

    def promise(lesson: Lesson) -> tuple[bool, float, float]:
        subject = subject_of(lesson.text)
        return lesson.is_notable, len(new_terms.intersection(subject)) / max(1, len(subject)), lesson.last_told

    notable, from_other_projects, rest = [], [], []
    for lesson in sorted(lesson_store.load(lessons.every(lesson_store.db)), key=promise, reverse=True):
        if not lesson.guidance or not _may_join(new[0], lesson) or not lesson_store.shows(lesson.project):
            continue
        if _is_provisional(lesson, still_unfiled):
            continue
        if not _is_in_scope(new[0], lesson):
            from_other_projects.append((lesson, lesson_line(lesson.text, lesson.project.name)))
        elif lesson.is_notable:
            notable.append((lesson, lesson_line(lesson.text, "")))
        else:
            rest.append((lesson, lesson_line(lesson.text, "")))
    ranked = [*notable, *from_other_projects[:OTHER_PROJECTS], *rest]
    return next(packed(ranked, lambda listed: len(listed[1]) + NUMBER_CHARS, room), [])


def _is_provisional(lesson: Lesson, still_unfiled: set[str]) -> bool:
    """Return whether only words have put it together, and the user has not seen it. Then it is filed afresh."""
    if not lesson.is_undecided or lesson.record.lines or lesson.record.was_proposed_here:
        return False
    return all(occurrence.id in still_unfiled for occurrence in lesson.occurrences)


class _Lot:
    """The lessons and the new reminders of one prompt, by the numbers that the model knows them by."""

    def __init__(self, lesson_store: LessonStore, listed: Sequence[Lesson], new: Sequence[Reminder]) -> None:
        self._store = lesson_store
        self._listed_ids = [lesson.id for lesson in listed]
        self._new = dict(enumerate(new, len(listed) + 1))
        self._wordings = dict(enumerate([*(lesson.text for lesson in listed), *(told.guidance for told in new)], 1))
        self._lesson_ids = dict(enumerate(self._listed_ids, 1))  # It grows as the new reminders are filed.

    def file(self, groups: Sequence[Group]) -> None:
        """File every new reminder as the model's answer says."""
        for group in groups:
            self._file_group(group)
        for number in self._new:
            if number not in self._lesson_ids:
                self._file_alone(number)
        for group in groups:
            if group.contradicts:
                self._mark_contrary(group.items[0], group.contradicts)

    def _file_group(self, group: Group) -> None:
        db = self._store.db
        joining = [self._new[number] for number in group.items if number in self._new]
        # They are loaded again, since the user may have decided on one while the model was answering.
        known = [self._store.get(self._lesson_ids[number]) for number in group.items if number not in self._new]
        lesson_id = merge_alike(db, known) if known else self._own_lesson(joining[0])

        (record,) = lessons.with_ids(db, [lesson_id])
        wording = believable_wording(group.text, [self._wordings[number] for number in group.items]) or record.text
        record.is_local |= group.local
        if record.state == "open":
            record.text = wording
            record.is_one_off = not group.lasting
            record.is_vetted = False
        elif wording != record.text or not group.lasting:
            record.is_vetted = False  # A proposal stays as it is until the change has been vetted.
        lessons.save(db, record)

        for reminder in joining:
            reminders.file(db, reminder.id, lesson_id, "model")
        self._lesson_ids |= dict.fromkeys(group.items, lesson_id)

    def _file_alone(self, number: int) -> None:
        """File a reminder that the model put in no group. It stays alone, unless it plainly repeats something."""
        reminder = self._new[number]
        lesson_id = reminders.lesson_of(self._store.db, reminder.id)
        if lesson_id not in self._listed_ids:
            filed = self._lesson_ids.items()
            same = (id for other, id in filed if says_the_same(self._wordings[other], reminder.guidance))
            lesson_id = next(same, "") or self._own_lesson(reminder)
        self._lesson_ids[number] = lesson_id
        reminders.file(self._store.db, reminder.id, self._store.get(lesson_id).id, "model")

    def _own_lesson(self, reminder: Reminder) -> str:
        """Return the id of the lesson that the reminder has to itself, or else of a new one."""
        id = reminders.lesson_of(self._store.db, reminder.id)
        if id and id not in self._listed_ids and len(self._store.get(id).occurrences) == 1:
            return id
        return _new_lesson(self._store, reminder)

    def _mark_contrary(self, number: int, other_number: int) -> None:
        lesson = self._store.get(self._lesson_ids[number])
        other = self._store.get(self._lesson_ids[other_number])
        if lesson.project == other.project or ALL_PROJECTS in (lesson.project, other.project):
            set_contrary(self._store.db, lesson.id, other.id)
