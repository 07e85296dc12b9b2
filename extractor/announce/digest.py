"""The weekly digest for the announce channels."""

import time
from collections import Counter

from extractor.lessons.lesson import LessonStore
from extractor.rules.effect import RuleExposure
from extractor.settings.times import DAY
from extractor.store import findings, news
from extractor.store.news import News
from extractor.transcript.projects import Project
from extractor.transcript.redaction import redact
from extractor.transcript.text import counted

WEEK = 7 * DAY


def weekly_digest(lesson_store: LessonStore) -> list[News]:
    """Nothing, unless one is due."""
    now = time.time()
    if (
        not lesson_store.settings.config.announce.weekly_digest
        or now - (news.last_digest(lesson_store.db, now) or 0) < WEEK
    ):
        return []
    news.add_digest(lesson_store.db, now)
    private = lesson_store.settings.config.announce.exclude_projects

    def may_tell(*projects: Project) -> bool:
        return all(lesson_store.shows(project) and not lesson_store.is_among(private, project) for project in projects)

    def item(text: str, project: Project | None = None) -> News:
        """One that names a project can be held back later, if that is excluded meanwhile."""
        return News("digest", text, project=project.name, root=project.root) if project else News("digest", text)

    mistakes = findings.with_status(lesson_store.db, "added", "documented", since=now - WEEK)
    week = [
        (each, home) for each in mistakes if may_tell(home := lesson_store.project_of(each.incident.session.identity))
    ]
    documented = sum(each.status == "documented" for each, _ in week)
    items = [item(f"Last 7 days: {counted(len(week), 'mistake')}, of which {documented} were already in the notes.")]
    items += [
        item(f"{redact(home.name)}: {number}.", home)
        for home, number in Counter(home for _, home in week).most_common(3)
    ]
    told = [lesson for lesson in lesson_store.notable() if may_tell(lesson.home, *lesson.projects)]
    if proposed := sum(lesson.status == "proposed" for lesson in told):
        items.append(item(f"Waiting for `extractor review`: {counted(proposed, 'proposed rule')}."))
    for lesson, rule in [(lesson, lesson.rule) for lesson in told if lesson.rule][:3]:
        effect = RuleExposure(lesson_store.db, lesson_store.projects, rule).effect(lesson.one_per_exchange)
        items.append(item(f"Rule “{lesson.text}” {effect}", lesson.home))
    return items
