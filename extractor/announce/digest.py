"""Writes the weekly digest for the chat channels."""

import time
from collections import Counter

from extractor.announce.message import HOW_TO_SETTLE
from extractor.lessons.lesson_store import LessonStore
from extractor.rules.effect import RuleExposure
from extractor.settings import Settings
from extractor.settings.times import DAY
from extractor.store import findings, news
from extractor.store.database import Db
from extractor.store.news import News
from extractor.transcript.projects import Project
from extractor.transcript.text import counted

MOST_NAMED = 3  # Of projects, and again of rules.


def add_digest(db: Db, settings: Settings) -> None:
    """Add the digest of the last seven days to the news, and record that it was made."""
    now = time.time()
    lesson_store = LessonStore.of(db, settings)
    items = []
    if settings.config.announce.entries:
        items += _on_mistakes(lesson_store, now - 7 * DAY)
    items += _on_rules(lesson_store)
    for item in items:
        news.add(db, item)
    news.record_digest(db, now)


def _on_mistakes(lesson_store: LessonStore, since: float) -> list[News]:
    """Count the week's mistakes, in all and for the projects that had most."""
    by_project: Counter[Project] = Counter()
    documented = 0
    for finding in findings.with_status(lesson_store.db, "added", "documented", since=since):
        project = lesson_store.project_of(finding.incident.session.identity)
        if _may_name(lesson_store, project):
            by_project[project] += 1
            if finding.status == "documented":
                documented += 1
    total = counted(by_project.total(), "mistake")
    items = [News("digest", f"Last 7 days: {total}, of which {documented} were already in the notes.")]
    for project, number in by_project.most_common(MOST_NAMED):
        items.append(_about(project, f"{project.name}: {number}."))
    return items


def _on_rules(lesson_store: LessonStore) -> list[News]:
    """Count the proposals that wait, and say how the rules that were told most are doing."""
    lessons = [lesson for lesson in lesson_store.notable() if _may_name(lesson_store, lesson.home, *lesson.projects)]
    items = []
    waiting = sum(lesson.status == "proposed" for lesson in lessons)
    if waiting:
        items.append(News("digest", f"Waiting: {counted(waiting, 'proposed rule')}. {HOW_TO_SETTLE}"))
    approved = [(lesson, lesson.rule) for lesson in lessons if lesson.rule]
    for lesson, rule in approved[:MOST_NAMED]:
        effect = RuleExposure(lesson_store.db, lesson_store.projects, rule).effect(lesson.one_per_exchange)
        items.append(_about(lesson.home, f"Rule “{lesson.text}” {effect}"))
    return items


def _may_name(lesson_store: LessonStore, *projects: Project) -> bool:
    private = lesson_store.settings.config.announce.exclude_projects
    return all(lesson_store.shows(project) and not lesson_store.is_among(private, project) for project in projects)


def _about(project: Project, text: str) -> News:
    """Make an item that is held back if its project is excluded before it is delivered."""
    return News("digest", text, project=project.name, root=project.root)
