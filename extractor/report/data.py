"""Reads the store into one `Report`, which the terminal, the page and `--json` all show."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta
from functools import cache
from pathlib import PurePath

from msgspec import Struct
from msgspec.structs import replace

from extractor.lessons.lesson import Lesson
from extractor.lessons.lesson_store import LessonStore
from extractor.report import rates
from extractor.report.coverage import Coverage, coverage_of
from extractor.report.items import Listed, Mistake, TrackedRule, listed_of, mistake_of, plain, tracked_rules
from extractor.report.rates import ENOUGH_EXCHANGES, Count, Series, Trend, series_of, trend_of
from extractor.settings import Settings
from extractor.store import findings, usage
from extractor.store.database import Db
from extractor.store.findings import Finding
from extractor.transcript.incidents import Reminder
from extractor.transcript.text import counted

LATEST_MISTAKES = 20
LATELY = timedelta(13)  # With the last day of the data, two weeks.


class Repeats(Struct):
    """The headline: exchanges in which the human said what they had said in another session, or had made a rule of."""

    times: int
    per_100: float | None
    lately: str  # What goes under the figure: the exchanges, and the last two weeks of the data.
    words: str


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
    """Make the report for the time from `since` on. `project` is a name, a wildcard or a folder."""
    lesson_store = LessonStore.of(db, settings)

    @cache
    def is_wanted(identity: str) -> bool:
        return lesson_store.is_wanted(lesson_store.project_of(identity), project)

    def in_span(lesson: Lesson) -> Lesson:
        tellings = [told for told in lesson.occurrences if told.time >= since and is_wanted(told.session.identity)]
        return replace(lesson, occurrences=tellings)

    recorded = findings.with_status(db, "added", "documented", since=since)
    mistakes = [finding for finding in recorded if is_wanted(finding.incident.session.identity)]
    counts = [_count_of(finding) for finding in mistakes]
    for use in usage.by_day(db, since):
        if is_wanted(use.project):
            counts.append(Count(date.fromisoformat(use.day), use.project, use.agent, exchanges=use.exchanges))
    days = {count.day for count in counts}
    span = (min(days), max(days)) if days else None
    names = _project_names(lesson_store, {count.project for count in counts})

    lessons = [lesson for lesson in lesson_store.notable() if lesson_store.bears_on(lesson, project)]
    lessons_in_span = [in_span(lesson) for lesson in lessons]
    rules = tracked_rules(lesson_store, lessons)
    return Report(
        made=settings.local(round(time.time())),
        since=settings.local(round(since)) if since else None,
        project=project and plain(project),
        first_day=min(days, default=None),
        last_day=max(days, default=None),
        repeats=_repeats(_days_of_repeats(lessons, lessons_in_span), counts),
        total=series_of({"all": counts}, span)[0],
        trend=trend_of(counts),
        projects=series_of(_grouped(counts, lambda count: names[count.project]), span),
        agents=series_of(_grouped(counts, lambda count: count.agent), span),
        recurring=_recurring(settings, lessons_in_span, rules),
        rules=rules,
        proposals=[listed_of(settings, lesson) for lesson in lessons if lesson.status == "proposed"],
        postmortems=[mistake_of(settings, finding) for finding in reversed(mistakes) if finding.has_postmortem],
        latest=[mistake_of(settings, finding) for finding in reversed(mistakes[-LATEST_MISTAKES:])],
        coverage=coverage_of(settings, db, since),
    )


def _count_of(finding: Finding) -> Count:
    session = finding.incident.session
    return Count(
        date.fromisoformat(finding.day),
        session.identity,
        session.agent,
        mistakes=1,
        documented=int(finding.status == "documented"),
        judge=finding.incident.judge,
    )


def _project_names(lesson_store: LessonStore, identities: set[str]) -> dict[str, str]:
    """Name each project, by its identity. Two projects of one name are told apart by their folders."""
    projects = {identity: lesson_store.project_of(identity) for identity in identities}
    namesakes = Counter(project.name for project in set(projects.values()))
    return {
        identity: project.name if namesakes[project.name] == 1 else f"{project.name} ({PurePath(project.root).parent})"
        for identity, project in projects.items()
    }


def _grouped(counts: list[Count], name_of: Callable[[Count], str]) -> dict[str, list[Count]]:
    groups = defaultdict(list)
    for count in counts:
        groups[plain(name_of(count)) or "unknown"].append(count)
    return groups


def _recurring(settings: Settings, lessons: list[Lesson], rules: list[TrackedRule]) -> list[Listed]:
    """List the lessons that recur, most often told first. One that is a rule is shown as its line now stands."""
    as_rules = {rule.lesson.id: rule.lesson for rule in rules}
    recurring = []
    for lesson in sorted(lessons, key=lambda lesson: lesson.rank):
        if lesson.recurs:
            listed = listed_of(settings, lesson)
            now = as_rules.get(lesson.id, listed)
            recurring.append(replace(listed, status=now.status, text=now.text))
    return recurring


def _days_of_repeats(lessons: list[Lesson], lessons_in_span: list[Lesson]) -> list[date]:
    """Return the day of each exchange in the span in which the human repeated something."""
    by_exchange = {}
    for whole, in_span in zip(lessons, lessons_in_span, strict=True):
        for telling in in_span.one_per_exchange:
            if _is_a_repeat(telling, whole):
                by_exchange[telling.exchange or telling.id] = date.fromisoformat(telling.day)
    return list(by_exchange.values())


def _is_a_repeat(telling: Reminder, lesson: Lesson) -> bool:
    if telling.origin == "learning" or not telling.quotation or telling.quotation.role != "user":
        return False
    is_after_rule = lesson.rule is not None and telling.time > lesson.rule.approved
    return is_after_rule or telling.comes_again(lesson.occurrences[0])


def _repeats(days: list[date], counts: Sequence[Count]) -> Repeats:
    """Word the headline, from the day of each repeat. In a long history, the last two weeks are set apart."""
    exchanges = sum(count.exchanges for count in counts)
    per_100 = round(100 * len(days) / exchanges, 2) if exchanges >= ENOUGH_EXCHANGES else None
    in_all = f"in {counted(exchanges, 'exchange')}"
    if not days:
        words = f"No lesson that you had to repeat was found {in_all}, though some may be missed."
        return Repeats(0, per_100, in_all, words)

    rate = "" if per_100 is None else f": {per_100:.1f} per 100"
    words = f"You had to repeat yourself {counted(len(days), 'time')} {in_all}{rate}."
    start = max((count.day for count in counts), default=date.max) - LATELY
    if all(start - count.day < LATELY for count in counts):
        return Repeats(len(days), per_100, in_all, words)

    times = sum(day >= start for day in days)
    how_often = counted(times, "time") if times else "not once"
    lately = f"{how_often} in {counted(sum(count.exchanges for count in counts if count.day >= start), 'exchange')}"
    since = rates.day(start)
    return Repeats(len(days), per_100, f"{in_all}; since {since}, {lately}", f"{words} Since {since}: {lately}.")
