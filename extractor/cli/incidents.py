"""`extractor show` and `extractor dismiss`."""

import click

from extractor.cli import options
from extractor.cli.replies import Reply
from extractor.cli.stored import editing, look_up, quoted
from extractor.lessons import settling
from extractor.lessons.candidates import LACKS, Support
from extractor.settings import Settings
from extractor.store import database
from extractor.store.findings import Finding
from extractor.transcript.redaction import redact

_STATUSES = {
    "possible": "a possible mistake, waiting for `extractor review`",
    "new": "waiting to be written",
    "writing": "waiting to be written",
    "added": "written to the note",
    "documented": "already in the note",
    "dismissed": "dismissed",
}


@click.command()
@click.argument("id")
@options.notes
@options.timezone
@options.with_settings()
def show(settings: Settings, id: str) -> Reply:
    """Show the evidence for an entry, a possible mistake or a proposed rule. It outlasts the log."""
    with database.viewed(settings.state) as db:
        found = look_up(db, id)
    return Reply(found.as_json(), described(settings, found))


@click.command()
@click.argument("id")
@options.notes
@options.with_settings()
def dismiss(settings: Settings, id: str) -> Reply:
    """Take back an entry that is no real mistake, or reject a proposed rule. Only our own unedited line is removed."""
    with editing(settings) as run:
        found = look_up(run.db, id)
        words = settling.dismiss(run, found)
    return Reply(found.as_json() | {"message": words}, words)


def described(settings: Settings, found: Finding | Support) -> str:
    return "\n".join(_finding(settings, found) if isinstance(found, Finding) else _candidate(settings, found))


def _finding(settings: Settings, finding: Finding) -> list[str]:
    incident = finding.incident
    where = f"{redact(incident.session.project)} ({incident.session.agent})"
    details = {
        "Lesson": incident.lesson or incident.rule,
        "Note": finding.note,
        "Covered by": finding.entry if finding.status == "documented" else "",
        "Post-mortem": finding.postmortem,
    }
    return [
        f"{finding.id}  {finding.day}  {where}, {incident.severity} severity: {_STATUSES[finding.status]}",
        incident.summary,
        *(f"{name}: {text}" for name, text in details.items() if text),
        "Evidence:",
        *quoted(settings, incident.session.agent, incident.evidence),
        *(["Context:", *quoted(settings, incident.session.agent, incident.context)] if incident.context else []),
    ]


def _candidate(settings: Settings, support: Support) -> list[str]:
    held = support.lacks if support.candidate.state == "open" else []
    return [
        f"{support.id}  {support.status}, {support.severity} severity",
        support.words(),
        *(f"Lacks: {LACKS[need]}" for need in held),
        "Evidence:",
        *quoted(settings, support.best.session.agent, support.evidence),
    ]
