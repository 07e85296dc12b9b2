"""Words that the terminal and the page share."""

from datetime import date

from extractor.report.data import Report
from extractor.report.rates import Step, Tally, day, moment
from extractor.transcript.text import counted

TOO_FEW = "too few"


def rate(tally: Tally) -> str:
    return TOO_FEW if tally.per_100 is None else f"{tally.per_100:.1f}"


def share(tally: Tally) -> str:
    """Say how many of the mistakes the notes already had: as a percentage only if there are enough."""
    if tally.documented_share is not None:
        return f"{tally.documented_share:.0%}"
    return f"{tally.documented} of {tally.mistakes}" if tally.mistakes else "–"


def period(start: date, step: Step) -> str:
    """Name the period that begins on `start`."""
    return {"day": day(start), "week": f"Week of {day(start)}", "month": f"{start:%b %Y}", "year": f"{start:%Y}"}[step]


def scope(report: Report) -> str:
    """Say which days, projects and agents the report is about."""
    parts = []
    if report.first_day and report.last_day:
        parts.append(" to ".join(dict.fromkeys([day(report.first_day), day(report.last_day)])))
    if report.since:
        parts.append(f"since {moment(report.since)}")
    if report.project:
        parts.append(f"only {report.project}")
    elif report.first_day:
        parts.append(counted(len(report.projects), "project"))
    if report.first_day:
        parts.append(counted(len(report.agents), "agent"))
    return " · ".join(parts)


def why_empty(report: Report) -> tuple[str, str]:
    """Return the reason why the report has no data, and a command that helps."""
    if report.since or report.project:
        return "Nothing that was read fits these filters. To see everything:", "extractor report"
    return "No exchanges have been read yet. To read the last two weeks:", "extractor run-once --since 14d"
