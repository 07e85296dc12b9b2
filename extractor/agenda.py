"""The agenda: what waits for the human's decision, for the skill to show and for the hook to mention."""

import time
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from extractor.hook import NOTICES_FILE, RULES_FILE
from extractor.hook.checkouts import names_of
from extractor.lessons.lesson import ALL_PROJECTS, Lesson
from extractor.lessons.lesson_store import LessonStore
from extractor.lessons.pending_file import NAME, OTHER_NAME
from extractor.lessons.remarks import told_since_written
from extractor.private_files import write_private
from extractor.rules.effect import RuleExposure
from extractor.settings.times import DAY
from extractor.store import lessons, postponements, rules
from extractor.store.lessons import IN_INSTRUCTIONS
from extractor.store.rules import Rule
from extractor.transcript.projects import Project
from extractor.transcript.text import clip, counted, one_line
from extractor.transcript.turns import digest

Kind = Literal["missing", "came_back", "proposal", "written"]
"""A rule whose line went, a rule that had to be told again, a proposal, or a line of the user's that was repeated."""

RULE_PROBLEM_LASTS = 14 * DAY
LATER = 7 * DAY
MOST_TIMES_PASSED_OVER = 3
LONGEST_IN_NOTICE = 140


class Item(Struct):
    """One thing that waits for a decision."""

    kind: Kind
    lesson: Lesson
    id: str  # A lesson's id, with more to it for a rule, so that its next problem is another item.
    happened: float = 0.0  # When a rule went missing or came back.
    put_off_until: float = 0.0

    @property
    def is_about_rule(self) -> bool:
        return self.kind in ("missing", "came_back")

    @property
    def is_put_off(self) -> bool:
        return self.put_off_until > time.time()

    @property
    def key(self) -> str:
        """What it is settled by. The key changes with anything that a yes would write, so a yes is of what was seen."""
        lesson = self.lesson
        guard = lesson.suggested_guard
        lines = [(line.kind, line.words) for line in lesson.instruction_lines]
        replaced = [rule.id for rule in lesson.replaces]
        seal = digest(self.kind, lesson.text, lesson.project.root, guard.text if guard else "", lines, replaced)
        return f"{lesson.id}-{seal[:4]}"


class Notice(Struct):
    """One item in one project, as `hook.notices` reads it."""

    id: str
    project: str
    name: str  # The project's.
    folders: list[str]  # The names that the project's checkouts go by. Empty for a rule that holds everywhere.
    text: str
    command: str  # What settles it in a terminal, for an agent that lacks the skill.
    most_showings: int
    not_before: float = 0.0  # The human has put it off until then.
    not_after: float | None = None  # From then on it is no longer shown.


def agenda(lesson_store: LessonStore) -> list[Item]:
    """Return all that waits: the problems of rules first, and then the lessons told most."""
    items = [*_rule_problems(lesson_store), *_undecided(lesson_store)]
    put_off = postponements.every(lesson_store.db)
    for item in items:
        item.put_off_until = put_off.get(item.id, 0)
    items = [item for item in items if item.put_off_until != float("inf") and lesson_store.bears_on(item.lesson, None)]
    return sorted(items, key=lambda item: (not item.is_about_rule, item.lesson.rank))


def _undecided(lesson_store: LessonStore) -> list[Item]:
    """Return the proposals, and the lessons that had to be repeated although the instructions have them."""
    items = []
    records = [record for record in lessons.every(lesson_store.db) if record.state != "open"]
    for lesson in lesson_store.load(records):
        if lesson.is_risky:  # An agent must not be shown that. It waits in `extractor review`.
            continue
        if lesson.status == "proposed" and not lesson.is_in_instructions:
            items.append(Item("proposal", lesson, lesson.id))
        elif lesson.status == IN_INSTRUCTIONS and lesson.recurs and told_since_written(lesson):
            items.append(Item("written", lesson, lesson.id))
    return items


def _rule_problems(lesson_store: LessonStore) -> list[Item]:
    in_force = [rule.id for rule in rules.active(lesson_store.db)]
    items = []
    for lesson in lesson_store.load(lessons.with_ids(lesson_store.db, in_force)):
        item = _problem_of(lesson_store, lesson, lesson.rule) if lesson.rule else None
        if item and time.time() - item.happened < RULE_PROBLEM_LASTS:
            items.append(item)
    return items


def _problem_of(lesson_store: LessonStore, lesson: Lesson, rule: Rule) -> Item | None:
    """Return an item if the rule's line has gone, or if it had to be told again since it was last changed."""
    if rule.absence:
        return Item("missing", lesson, f"{rule.id} {rule.absence.kind} {rule.absence.commit}", rule.absence.time)
    last_change = max([rule.approved, *(change.time for change in rule.history)])
    if lesson.last_told <= last_change:
        return None
    relapses = RuleExposure(lesson_store.db, lesson_store.projects, rule).relapses(lesson.one_per_exchange)
    if relapses and relapses[-1].time > last_change:
        return Item("came_back", lesson, f"{rule.id} came back {relapses[-1].id}", relapses[-1].time)
    return None


def put_off(lesson_store: LessonStore, item: Item, seconds: float) -> None:
    """Keep an item out of the hook's line for so long, and list it last. With infinity, it is dropped."""
    postponements.save(lesson_store.db, item.id, time.time() + seconds)


def publish_notices(lesson_store: LessonStore) -> None:
    """Write the lines from which the hook picks one for the human, the one to lead with first.

    The files that they were drawn from are listed too, so that a quiet run can tell when they are out of date.
    """
    notices = []
    for item in agenda(lesson_store):
        lesson = item.lesson
        concerned = [lesson.project] if lesson.rule else list(lesson.projects)
        for project in concerned:
            folders = _folders_of(lesson_store, project)
            if folders or project == ALL_PROJECTS:
                notices.append(_notice(item, project, folders))
    settings = lesson_store.settings
    pending_files = [Path(folder, name) for folder in lesson_store.pending_pages for name in (NAME, OTHER_NAME)]
    sources = [settings.file, settings.state / RULES_FILE, *pending_files, *lesson_store.instruction_files.paths]
    published = {"config": str(settings.file), "notices": notices, "sources": sorted(map(str, sources))}
    write_private(settings.state / NOTICES_FILE, msgspec.json.encode(published))


def _folders_of(lesson_store: LessonStore, project: Project) -> list[str]:
    """Return every name by which the hook may know one of the project's checkouts."""
    if project == ALL_PROJECTS:
        return []
    folders = [alias for alias in lesson_store.projects.aliases(project.root) if alias.startswith("/")]
    return sorted({name for folder in folders for name in names_of(folder)})


def _notice(item: Item, project: Project, folders: list[str]) -> Notice:
    notice = Notice(
        id=item.id,
        project=project.root,
        name=project.name,
        folders=folders,
        text=_sentence(item),
        command="extractor review" if item.kind == "proposal" else "extractor rules list",
        most_showings=MOST_TIMES_PASSED_OVER,
        not_before=item.put_off_until,
    )
    if item.is_about_rule:
        notice.most_showings = 1
        notice.not_after = item.happened + RULE_PROBLEM_LASTS
    return notice


def _sentence(item: Item) -> str:
    """Say what the human said and how often, or what became of their rule."""
    lesson = item.lesson
    words = f"“{clip(one_line(lesson.text), LONGEST_IN_NOTICE)}”"
    if lesson.rule and lesson.rule.absence:
        file = one_line(Path(lesson.rule.absence.path).name)
        verb = "has ended, since its line was taken out of" if lesson.rule.absence.ends_rule else "went missing from"
        return f"your rule {words} {verb} {file}."
    if item.kind == "came_back":
        return f"your rule {words} came back: you had to say it again."
    often = "once" if lesson.times == 1 else f"{lesson.times} times in {counted(lesson.sessions, 'session')}"
    if item.kind == "written":
        return f"you have said {words} {often}, though the instructions have it."
    return f"you have said {words} {often}. It could be a rule."
