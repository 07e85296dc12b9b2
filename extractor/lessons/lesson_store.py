"""Loading lessons from the store, each with its occurrences and what the user has decided of it."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from extractor.lessons.lesson import ALL_PROJECTS, Lesson
from extractor.settings import Settings, is_listed
from extractor.store import lessons, reminders, rules
from extractor.store import projects as stored_projects
from extractor.store.database import Db
from extractor.store.lessons import LessonRecord
from extractor.store.rules import EVERYWHERE
from extractor.transcript.incidents import Reminder
from extractor.transcript.projects import Project, Projects


class LessonStore(Struct):
    """What was said in excluded projects is left out."""

    db: Db
    settings: Settings
    projects: Projects

    @classmethod
    def of(cls, db: Db, settings: Settings) -> "LessonStore":
        return cls(db, settings, stored_projects.load(db))

    def get(self, id: str) -> Lesson:
        """The lesson that has this id, or that it was merged into."""
        (record,) = lessons.with_ids(self.db, [id])
        return self.get(record.merged_into) if record.merged_into else self.load([record])[0]

    def notable(self) -> list[Lesson]:
        """Most often told first."""
        found = (each for each in self.load(lessons.every(self.db)) if each.is_notable)
        return sorted((each for each in found if self.bears_on(each, None)), key=lambda each: each.rank)

    def proposals(self) -> list[Lesson]:
        """Most often told first."""
        found = self.load(lessons.proposed(self.db))
        return sorted((each for each in found if each.status == "proposed"), key=lambda each: each.rank)

    def load(self, records: Iterable[LessonRecord]) -> list[Lesson]:
        records = list(records)
        told = reminders.by_lesson(self.db, {id for record in records for id in (record.id, *record.contrary)})
        in_force, rejected = {rule.id: rule for rule in rules.active(self.db)}, lessons.rejected(self.db)

        def last_word(id: str) -> float:
            return max(told[id][-1].time if told[id] else 0, in_force[id].approved if id in in_force else 0)

        found = []
        for record in records:
            rule = in_force.get(record.id)
            earlier = [id for id in record.contrary if last_word(id) <= last_word(record.id)]
            found.append(
                Lesson(
                    record,
                    self.placed(told[record.id]),
                    self.project_of(rule.project if rule else record.project),
                    rule,
                    is_rejected=record.id in rejected,
                    is_overruled=any(id not in rejected for id in record.contrary if id not in earlier),
                    replaces=[in_force[id] for id in earlier if id in in_force and not rule],
                )
            )
        return found

    def placed(self, some: Iterable[Reminder]) -> list[Reminder]:
        """Each in its project as that is known now."""
        some = list(some)
        for reminder in some:
            reminder.session = self.projects.place(reminder.session)
        return [reminder for reminder in some if not self.settings.excludes(reminder.session)]

    def project_of(self, identity: str) -> Project:
        return ALL_PROJECTS if identity == EVERYWHERE else self.projects.of(identity)

    def shows(self, project: Project) -> bool:
        return project == ALL_PROJECTS or not self.is_among(self.settings.config.exclude_projects, project)

    def is_among(self, patterns: list[str], project: Project) -> bool:
        """`patterns` are names, wildcards or folders, as in `exclude_projects`."""
        return bool(patterns) and is_listed(patterns, project.name, project.root, *self.projects.aliases(project.root))

    def is_wanted(self, project: Project, pattern: str | None) -> bool:
        """Whether it is shown, and is the one that `--project` names, if that names one."""
        if not pattern or project == ALL_PROJECTS:
            return self.shows(project)
        is_folder = pattern.startswith(("/", "~", ".")) or "/" in pattern
        is_named = self.is_among([pattern], project) or project.root.endswith(f"/{pattern}")
        return self.shows(project) and (is_named or (is_folder and self.projects.of(Path(pattern)) == project))

    def bears_on(self, lesson: Lesson, pattern: str | None) -> bool:
        concerned = [lesson.project] if lesson.rule or not lesson.projects else list(lesson.projects)
        return any(self.is_wanted(project, pattern) for project in concerned)
