"""Reading the store into one `Report`, which the terminal, the page and `--json` all show."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, timedelta
from functools import cache, lru_cache
from operator import attrgetter
from pathlib import PurePath

from msgspec import Struct
from msgspec.structs import replace

from extractor.lessons.lesson import Lesson
from extractor.lessons.lesson_store import LessonStore
from extractor.report import rates
from extractor.report.coverage import Coverage, coverage_of
from extractor.report.rates import Count, Series, Trend, series_of, trend_of
from extractor.rules.effect import ENOUGH_EXCHANGES, Effect
from extractor.rules.status import status_of_rule
from extractor.settings import Settings
from extractor.sources.openclaw_settings import local_time
from extractor.store import findings, usage
from extractor.store.database import Db
from extractor.store.findings import Finding
from extractor.store.guards import Guard
from extractor.store.rules import Rule
from extractor.transcript.incidents import Evidence, Severity
from extractor.transcript.projects import Project
from extractor.transcript.redaction import redact_known
from extractor.transcript.text import counted, one_line

# Mistakes and lessons as a report lists them. Their text is redacted and on one line, but not yet escaped.

MOST_QUOTES = 6


class Quote(Struct):
    time: datetime
    role: str
    speaker: str
    text: str
    place: str  # As `extractor explain` takes it.


class Mistake(Struct):
    id: str
    status: str
    day: str
    project: str
    agent: str
    severity: Severity
    summary: str
    postmortem: str | None
    evidence: list[Quote]


class Listed(Struct):
    """A lesson, a proposal or a rule."""

    id: str
    status: str
    tag: str
    text: str
    project: str
    severity: Severity
    told: str
    times: int
    sessions: int
    last_day: str | None
    evidence: list[Quote]  # The latest.


class TrackedRule(Struct):
    lesson: Listed
    approved: datetime
    files: list[str]
    effect: Effect
    guard: Guard | None
    stopped: int  # Commands, by its guard.
    hand_edits: dict[str, str]
    remarks: list[str]


@lru_cache(maxsize=4096)
def plain(text: str) -> str:
    """Names and paths are stored as they were found, and `secrets` may have grown since the rest was stored."""
    return redact_known(one_line(text))


def _quotes(settings: Settings, agent: str, evidence: list[Evidence]) -> list[Quote]:
    return [
        Quote(local_time(settings, agent, one.time), one.role, plain(one.speaker), plain(one.text), plain(one.place))
        for one in evidence
    ]


def mistake_of(settings: Settings, finding: Finding) -> Mistake:
    incident = finding.incident
    return Mistake(
        id=finding.id,
        status=finding.status,
        day=finding.day,
        project=plain(incident.session.project),
        agent=incident.session.agent,
        severity=incident.severity,
        summary=plain(incident.summary),
        postmortem=plain(finding.postmortem) if finding.has_postmortem else None,
        evidence=_quotes(settings, incident.session.agent, incident.evidence[:MOST_QUOTES]),
    )


def listed_of(settings: Settings, lesson: Lesson) -> Listed:
    latest = lesson.occurrences[-1] if lesson.occurrences else None
    return Listed(
        id=lesson.id,
        status=lesson.status,
        tag=lesson.tag,
        text=plain(lesson.text),
        project=plain(lesson.project.name),
        severity=lesson.severity,
        told=lesson.frequency_text,
        times=lesson.times,
        sessions=lesson.sessions,
        last_day=latest.day if latest else None,
        evidence=_quotes(settings, latest.session.agent, lesson.evidence[-MOST_QUOTES:]) if latest else [],
    )


# How often the owner still has to repeat themselves: the report's headline.

LATELY = timedelta(13)  # With the last day of the data, two weeks.


class Repeats(Struct):
    """Exchanges in which the human said what they had said in another session, or had made a rule of."""

    times: int
    per_100: float | None
    lately: str  # What goes under the figure: the exchanges, and the last two weeks of the data.
    words: str


def repeats_of(lessons: Iterable[Lesson], in_span: Iterable[Lesson], counts: Sequence[Count]) -> Repeats:
    """`in_span` are the same lessons, with only those of their reminders that are reported on."""
    days = {}
    for whole, part in zip(lessons, in_span, strict=True):
        for each in (each for each in part.one_per_exchange if each.quotation and each.quotation.role == "user"):
            is_again = each.comes_again(whole.occurrences[0])
            if each.origin != "learning" and (is_again or (whole.rule and each.time > whole.rule.approved)):
                days[each.exchange or each.id] = each.day
    exchanges = sum(count.exchanges for count in counts)
    per_100 = round(100 * len(days) / exchanges, 2) if exchanges >= ENOUGH_EXCHANGES else None
    within = f"in {counted(exchanges, 'exchange')}"
    if not days:
        return Repeats(0, per_100, within, f"No repeat of yours was found {within}, though some may be missed.")
    words = f"You had to repeat yourself {counted(len(days), 'time')} {within}"
    words += "." if per_100 is None else f": {per_100:.1f} per 100."
    start = max((count.day for count in counts), default=date.max) - LATELY
    if all(start - count.day < LATELY for count in counts):  # Too short a history to set its end apart.
        return Repeats(len(days), per_100, within, words)
    times = sum(each >= str(start) for each in days.values())
    recent = counted(sum(count.exchanges for count in counts if count.day >= start), "exchange")
    lately = f"{counted(times, 'time') if times else 'not once'} in {recent}"
    since = rates.day(start)
    return Repeats(len(days), per_100, f"{within}; since {since}, {lately}", f"{words} Since {since}: {lately}.")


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
    lesson_store = LessonStore.of(db, settings)

    @cache
    def wanted(identity: str) -> Project | None:
        home = lesson_store.project_of(identity)
        return home if lesson_store.is_wanted(home, project) else None

    settled = findings.with_status(db, "added", "documented", since=since)
    mistakes = [each for each in settled if wanted(each.incident.session.identity)]
    used = [each for each in usage.by_day(db, since) if wanted(each.project)]
    counts = [_count(each) for each in mistakes]
    counts += [Count(date.fromisoformat(each.day), each.project, each.agent, each.exchanges) for each in used]
    names = _names({count.project: lesson_store.project_of(count.project) for count in counts})
    lessons = [lesson for lesson in lesson_store.notable() if lesson_store.bears_on(lesson, project)]
    in_span = [
        replace(
            each, occurrences=[one for one in each.occurrences if one.time >= since and wanted(one.session.identity)]
        )
        for each in lessons
    ]
    tracked = {each.id: _tracked(lesson_store, each, each.rule) for each in lessons if each.rule}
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


def _tracked(lesson_store: LessonStore, lesson: Lesson, rule: Rule) -> TrackedRule:
    settings = lesson_store.settings
    now = status_of_rule(lesson_store.db, lesson_store.finder, settings.state, rule, lesson.one_per_exchange)
    return TrackedRule(
        replace(listed_of(settings, lesson), status=now.status, text=now.text),
        settings.local(rule.approved),
        [plain(path) for path in now.files],
        now.effect,
        now.guard,
        now.stopped,
        now.hand_edits,
        now.remarks,
    )
