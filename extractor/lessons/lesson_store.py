"""Loading lessons from the store, each with its occurrences and what the user has decided of it."""

import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from msgspec import Struct, field

from extractor.lessons.instruction_files import InstructionFiles
from extractor.lessons.lesson import ALL_PROJECTS, Lesson
from extractor.lessons.pending_file import Page, read_page
from extractor.notes.editor import Editor
from extractor.notes.errors import NoteError
from extractor.rules.whereabouts import LineFinder
from extractor.settings import Settings, is_listed
from extractor.sources.chosen import is_named
from extractor.store import lessons, reminders, rules
from extractor.store import projects as stored_projects
from extractor.store.database import Db
from extractor.store.lessons import LessonRecord
from extractor.store.rules import EVERYWHERE
from extractor.transcript.incidents import Reminder
from extractor.transcript.projects import Project, Projects
from extractor.transcript.redaction import redact_rule


class LessonStore(Struct, dict=True):
    """Loads lessons with their reminders and rules, leaving out excluded projects."""

    db: Db
    settings: Settings
    projects: Projects
    instruction_files: InstructionFiles = field(default_factory=InstructionFiles)
    pending_pages: dict[str, Page] = {}  # By folder, as far as they have been read.

    @classmethod
    def of(cls, db: Db, settings: Settings) -> "LessonStore":
        return cls(db, settings, stored_projects.load(db))

    @cached_property
    def finder(self) -> LineFinder:
        """Finds the rules' lines, as they were when it first looked."""
        return LineFinder(self.projects)

    def get(self, id: str) -> Lesson:
        """Return the lesson that has this id, or the one that it was merged into."""
        (record,) = lessons.with_ids(self.db, [id])
        if record.merged_into:
            return self.get(record.merged_into)
        return self.load([record])[0]

    def notable(self) -> list[Lesson]:
        """Return the lessons that are worth listing, the one told most often first."""
        every = self.load(lessons.every(self.db))
        return _ranked(lesson for lesson in every if lesson.is_notable and self.bears_on(lesson, None))

    def proposals(self) -> list[Lesson]:
        """Return the proposals that wait, the one told most often first."""
        return _ranked(lesson for lesson in self.load(lessons.proposed(self.db)) if lesson.status == "proposed")

    def for_review(self) -> list[Lesson]:
        """Return what waits for the user: the proposals, and the Lesson Candidates that are too risky for a note.

        A proposal that the user has meanwhile written into the instructions is left out.
        """
        waiting = []
        for lesson in self.notable():
            is_withheld = lesson.status == "held" and lesson.is_risky and lesson.deserves_candidate
            if (lesson.status == "proposed" or is_withheld) and not lesson.is_in_instructions:
                waiting.append(lesson)
        return waiting

    def mark_shown(self, shown: Iterable[Lesson]) -> None:
        """Record that the user has seen these words and scopes. `approve` writes no others without showing them."""
        for lesson in shown:
            if lesson.is_undecided and lesson.record.shown != lesson.as_shown:
                lesson.record.shown = lesson.as_shown
                with suppress(sqlite3.OperationalError):  # A store that cannot be written can still be listed.
                    lessons.set_shown(self.db, lesson.id, lesson.as_shown)

    def load(self, records: Iterable[LessonRecord]) -> list[Lesson]:
        """Put each record together with its occurrences, its rule, and what contradicts it."""
        records = list(records)
        concerned = {id for record in records for id in (record.id, *record.contrary)}
        occurrences = reminders.by_lesson(self.db, concerned)
        in_force = {rule.id: rule for rule in rules.active(self.db)}
        rejected = lessons.rejected(self.db)

        def last_affirmed(id: str) -> float:
            """Return when a lesson was last told or approved. Of two that contradict, the later one holds."""
            told = occurrences[id][-1].time if occurrences[id] else 0
            approved = in_force[id].approved if id in in_force else 0
            return max(told, approved)

        loaded = []
        for record in records:
            rule = in_force.get(record.id)
            earlier = [id for id in record.contrary if last_affirmed(id) <= last_affirmed(record.id)]
            later = [id for id in record.contrary if id not in earlier]
            lesson = Lesson(
                record,
                self.placed(occurrences[record.id]),
                self.project_of(rule.project if rule else record.project),
                rule,
                is_rejected=record.id in rejected,
                is_contradicted=any(id not in rejected for id in later),
                replaces=[in_force[id] for id in earlier if id in in_force and not rule],
                instruction_files=self.instruction_files,
            )
            self._take_up_rewording(lesson)
            loaded.append(lesson)
        return loaded

    def _take_up_rewording(self, lesson: Lesson) -> None:
        """Give a proposal the words that the user has put in its heading in `pending-rules.md`."""
        record = lesson.record
        if not record.was_proposed_here or not record.folder or not lesson.is_undecided:
            return
        if record.folder not in self.pending_pages:
            try:
                self.pending_pages[record.folder] = read_page(Editor(), record.folder)
            except NoteError:  # Then the wording that was last read there holds.
                return
        section = self.pending_pages[record.folder].section(record.id)
        if section and section.is_reworded(lesson.guidance):
            record.own_text = redact_rule(section.words)

    # Projects.

    def placed(self, found: Iterable[Reminder]) -> list[Reminder]:
        """Put each reminder in its project as that is known now, and drop those of excluded projects."""
        kept = []
        for reminder in found:
            reminder.session = self.projects.place(reminder.session)
            if not self.settings.excludes(reminder.session):
                kept.append(reminder)
        return kept

    def project_of(self, identity: str) -> Project:
        return ALL_PROJECTS if identity == EVERYWHERE else self.projects.of(identity)

    def shows(self, project: Project) -> bool:
        """Return whether the project is not excluded."""
        return project == ALL_PROJECTS or not self.is_among(self.settings.config.exclude_projects, project)

    def is_among(self, patterns: list[str], project: Project) -> bool:
        """Return whether any of the names, wildcards or folders in `patterns` stands for the project."""
        return bool(patterns) and is_listed(patterns, project.name, project.root, *self.projects.aliases(project.root))

    def is_wanted(self, project: Project, pattern: str | None) -> bool:
        """Return whether the project is not excluded, and fits the value of `--project`, if there is one."""
        if not self.shows(project):
            return False
        if not pattern or project == ALL_PROJECTS:
            return True
        return is_named(pattern, project, self.projects)

    def bears_on(self, lesson: Lesson, pattern: str | None) -> bool:
        """Return whether the lesson holds in a wanted project, or was told in one."""
        concerned = [lesson.project] if lesson.rule or not lesson.projects else list(lesson.projects)
        return any(self.is_wanted(project, pattern) for project in concerned)


def _ranked(found: Iterable[Lesson]) -> list[Lesson]:
    return sorted(found, key=lambda lesson: lesson.rank)
