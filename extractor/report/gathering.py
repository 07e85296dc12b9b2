"""Reading the store into one `Report`, which the terminal, the page and `--json` all show."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import date, datetime
from functools import cache
from operator import attrgetter
from pathlib import PurePath

from msgspec import Struct
from msgspec.structs import replace

from extractor.lessons.lesson import Lesson
from extractor.lessons.library import Library
from extractor.report.coverage import Coverage, coverage_of
from extractor.report.items import Listed, Mistake, TrackedRule, listed_of, mistake_of, plain
from extractor.report.rates import Count, Series, Trend, series_of, trend_of
from extractor.report.repeats import Repeats, repeats_of
from extractor.rules.standing import standing_of
from extractor.settings import Settings
from extractor.store import findings, usage
from extractor.store.database import Db
from extractor.store.findings import Finding
from extractor.store.rules import Rule
from extractor.transcript.projects import Project

LATEST = 20
_NEEDS_ATTENTION_FIRST = ("recurred", "deleted", "stopped", "too_little_data")


class Report(Struct):
    made: datetime
    since: datetime | None
    project: str | None
    first_day: date | None  # Of the data, which may end long before today.
    last_day: date | None
    repeats: Repeats
    total: Series
    trend: Trend
    projects: list[Series]
    agents: list[Series]
    recurring: list[Listed]
    rules: list[TrackedRule]  # Rules and proposals are as they stand now, whatever `since` is.
    proposals: list[Listed]
    postmortems: list[Mistake]
    latest: list[Mistake]
    coverage: Coverage


def gather(settings: Settings, db: Db, since: float = 0.0, project: str | None = None) -> Report:
    """`project` is a name, a wildcard or a folder, as in `exclude_projects`."""
    library = Library.of(db, settings)

    @cache
    def wanted(identity: str) -> Project | None:
        home = library.project_of(identity)
        return home if library.is_wanted(home, project) else None

    settled = findings.with_status(db, "added", "documented", since=since)
    mistakes = [each for each in settled if wanted(each.incident.session.identity)]
    used = [each for each in usage.by_day(db, since) if wanted(each.project)]
    counts = [_count(each) for each in mistakes]
    counts += [Count(date.fromisoformat(each.day), each.project, each.agent, each.exchanges) for each in used]
    names = _names({count.project: library.project_of(count.project) for count in counts})
    lessons = [lesson for lesson in library.notable() if library.bears_on(lesson, project)]
    in_span = [
        replace(each, reminders=[one for one in each.reminders if one.time >= since and wanted(one.session.identity)])
        for each in lessons
    ]
    tracked = {each.id: _tracked(library, each, each.rule) for each in lessons if each.rule}
    recurring = [listed_of(settings, each) for each in sorted(in_span, key=attrgetter("rank")) if each.recurs]
    for listed in (each for each in recurring if each.id in tracked):
        listed.status, listed.text = tracked[listed.id].lesson.status, tracked[listed.id].lesson.text
    days = {count.day for count in counts}
    span = (min(days), max(days)) if days else None
    return Report(
        made=settings.local(round(time.time())),
        since=settings.local(round(since)) if since else None,
        project=project and plain(project),
        first_day=span and span[0],
        last_day=span and span[1],
        repeats=repeats_of(lessons, in_span, counts),
        total=series_of({"all": counts}, span)[0],
        trend=trend_of(counts),
        projects=series_of(_grouped(counts, lambda count: names[count.project]), span),
        agents=series_of(_grouped(counts, attrgetter("agent")), span),
        recurring=recurring,
        rules=sorted(tracked.values(), key=lambda rule: _NEEDS_ATTENTION_FIRST.index(rule.effect.verdict)),
        proposals=[listed_of(settings, lesson) for lesson in lessons if lesson.status == "proposed"],
        postmortems=[mistake_of(settings, each) for each in reversed(mistakes) if each.has_postmortem],
        latest=[mistake_of(settings, each) for each in reversed(mistakes[-LATEST:])],
        coverage=coverage_of(settings, db, since),
    )


def _names(projects: dict[str, Project]) -> dict[str, str]:
    """By identity. Two projects of one name are told apart by their folders."""
    namesakes = Counter(project.name for project in set(projects.values()))
    return {
        identity: project.name if namesakes[project.name] == 1 else f"{project.name} ({PurePath(project.root).parent})"
        for identity, project in projects.items()
    }


def _count(finding: Finding) -> Count:
    incident, day = finding.incident, date.fromisoformat(finding.day)
    documented = int(finding.status == "documented")
    return Count(day, incident.session.identity, incident.session.agent, 0, 1, documented, incident.judge)


def _grouped(counts: list[Count], name_of: Callable[[Count], str]) -> dict[str, list[Count]]:
    groups = defaultdict(list)
    for count in counts:
        groups[plain(name_of(count)) or "unknown"].append(count)
    return groups


def _tracked(library: Library, lesson: Lesson, rule: Rule) -> TrackedRule:
    settings = library.settings
    now = standing_of(library.db, library.projects, settings.state, rule, lesson.tellings)
    return TrackedRule(
        replace(listed_of(settings, lesson), status=now.status, text=now.text),
        settings.local(rule.approved),
        [plain(file.path) for file in rule.files if now.hand_edits.get(plain(file.path)) != ""],
        now.effect,
        rule.guard,
        now.stopped,
        now.hand_edits,
        now.remarks,
    )
