"""Words that the terminal and the page share."""

from datetime import date

from extractor.report.data import Report
from extractor.report.rates import Step, Tally, day, moment
from extractor.transcript.text import counted

TOO_FEW = "too few"


def rate(tally: Tally) -> str:
    return TOO_FEW if tally.per_100 is None else f"{tally.per_100:.1f}"


def share(tally: Tally) -> str:
    if tally.documented_share is None:
        return f"{tally.documented} of {tally.mistakes}" if tally.mistakes else "–"
    return f"{tally.documented_share:.0%}"


def period(start: date, step: Step) -> str:
    return {"day": day(start), "week": f"Week of {day(start)}", "month": f"{start:%b %Y}", "year": f"{start:%Y}"}[step]


def scope(report: Report) -> str:
    """Which days and projects the report is about."""
    days = " to ".join(dict.fromkeys(day(each) for each in (report.first_day, report.last_day) if each))
    since = f"since {moment(report.since)}" if report.since else ""
    projects = f"only {report.project}" if report.project else days and counted(len(report.projects), "project")
    return " · ".join(filter(None, [days, since, projects, days and counted(len(report.agents), "agent")]))


def why_empty(report: Report) -> tuple[str, str]:
    """The reason, and a command that helps."""
    if report.since or report.project:
        return "Nothing that was read fits these filters. To see everything:", "extractor report"
    return "No exchanges have been read yet. To read the last two weeks:", "extractor run-once --since 14d"
