"""Reading the store into one `Report`, which the terminal, the page and `--json` all show."""

import time
from collections import defaultdict
from collections.abc import Callable
from datetime import date, datetime
from operator import attrgetter

from msgspec import Struct

from extractor.lessons.candidates import Support, supports
from extractor.lessons.tracking import effect_of
from extractor.report.coverage import Coverage, coverage_of
from extractor.report.items import Lesson, Mistake, TrackedRule, lesson_of, mistake_of, plain
from extractor.report.rates import Count, Series, Trend, series_of, trend_of
from extractor.settings import Settings, is_listed
from extractor.store import candidates, findings, usage
from extractor.store.database import Db
from extractor.store.findings import Finding

LATEST = 20
_NEEDS_ATTENTION_FIRST = ("recurred", "stopped", "too_little_data")


class Report(Struct):
    made: datetime
    since: datetime | None
    project: str | None
    first_day: date | None  # Of the data, which may end long before today.
    last_day: date | None
    total: Series
    trend: Trend
    projects: list[Series]
    agents: list[Series]
    recurring: list[Lesson]
    rules: list[TrackedRule]  # Rules and proposals are as they stand now, whatever `since` is.
    proposals: list[Lesson]
    postmortems: list[Mistake]
    latest: list[Mistake]
    coverage: Coverage


def gather(settings: Settings, db: Db, since: float = 0.0, project: str | None = None) -> Report:
    """`project` is a name, a wildcard or a folder, as in `exclude_projects`."""

    def is_wanted(name: str, folder: str) -> bool:
        excluded = is_listed(settings.config.exclude_projects, name, folder)
        return not excluded and (not project or is_listed([project], name, folder))

    folders = _folders(db)
    wanted = {(name, folder) for name, known in folders.items() for folder in known if is_wanted(name, folder)}
    names = {name for name, _ in wanted}
    mistakes = [
        each
        for each in findings.with_status(db, "added", "documented", since=since)
        if (each.incident.session.project, each.incident.session.folder) in wanted
    ]
    counts = [_count(each) for each in mistakes] + [
        Count(date.fromisoformat(used.day), used.project, used.agent, used.exchanges)
        for used in usage.by_day(db, since)
        if (used.project in names if used.project in folders else is_wanted(used.project, ""))
    ]
    days = {count.day for count in counts}
    span = (min(days), max(days)) if days else None
    listed = [
        support
        for support in supports(db, "proposed", "approved")
        if is_wanted(support.best.session.project, support.best.session.folder)
    ]
    return Report(
        made=settings.local(round(time.time())),
        since=settings.local(round(since)) if since else None,
        project=project and plain(project),
        first_day=span and span[0],
        last_day=span and span[1],
        total=series_of({"all": counts}, span)[0],
        trend=trend_of(counts),
        projects=series_of(_grouped(counts, attrgetter("project")), span),
        agents=series_of(_grouped(counts, attrgetter("agent")), span),
        recurring=[lesson_of(settings, support) for support in _recurring(db, mistakes)],
        rules=_rules(settings, db, listed),
        proposals=[lesson_of(settings, support) for support in listed if support.status == "proposed"],
        postmortems=[mistake_of(settings, each) for each in reversed(mistakes) if each.has_postmortem],
        latest=[mistake_of(settings, each) for each in reversed(mistakes[-LATEST:])],
        coverage=coverage_of(settings, db, since),
    )


def _folders(db: Db) -> dict[str, set[str]]:
    """Where each project is. Exchanges are counted by the project's name alone, so a folder must lead to a name."""
    folders = defaultdict(set)
    for table, session in (("findings", "$.incident.session"), ("cursors", "$.tail[#-1].session")):
        query = f"SELECT DISTINCT json_extract(record, ?), json_extract(record, ?) FROM {table}"
        for name, folder in db.execute(query, (f"{session}.project", f"{session}.folder")):
            if name is not None:
                folders[name].add(folder or "")
    return dict(folders)


def _count(finding: Finding) -> Count:
    incident, day = finding.incident, date.fromisoformat(finding.day)
    documented = int(finding.status == "documented")
    return Count(day, incident.session.project, incident.session.agent, 0, 1, documented, incident.judge)


def _grouped(counts: list[Count], name_of: Callable[[Count], str]) -> dict[str, list[Count]]:
    groups = defaultdict(list)
    for count in counts:
        groups[plain(name_of(count)) or "unknown"].append(count)
    return groups


def _recurring(db: Db, mistakes: list[Finding]) -> list[Support]:
    """The candidates that these mistakes alone show to recur, most often seen first, and then the latest."""
    ids = {each.id for each in mistakes}
    found = []
    for (id,) in db.execute("SELECT candidate FROM sightings GROUP BY candidate HAVING count(*) > 1").fetchall():
        support = Support(candidates.get(db, id), (one for one in candidates.sightings_of(db, id) if one.id in ids))
        if support.recurs:
            found.append(support)
    return sorted(found, key=lambda support: (-len(support.sightings), -support.sightings[-1].time))


def _rules(settings: Settings, db: Db, listed: list[Support]) -> list[TrackedRule]:
    rules = [
        TrackedRule(
            lesson_of(settings, support),
            settings.local(rule.approved),
            [plain(file) for file in rule.files],
            effect_of(db, support, rule),
        )
        for support in listed
        if (rule := support.candidate.rule) and support.status == "approved"
    ]
    return sorted(rules, key=lambda rule: _NEEDS_ATTENTION_FIRST.index(rule.effect.verdict))
