"""`extractor review`."""

from collections.abc import Sequence

import click

from extractor.cli import options
from extractor.cli.incidents import described
from extractor.cli.replies import Reply, at_terminal, say
from extractor.cli.rules import approve_rule
from extractor.cli.stored import editing, look_up
from extractor.errors import ExtractorError, UsageError
from extractor.lessons import settling
from extractor.lessons.candidates import Support, supports
from extractor.lessons.rules import draft
from extractor.settings import Settings
from extractor.stages.context import Run
from extractor.store import database, findings
from extractor.store.findings import Finding
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, counted

KEYS = "[y] yes   [n] no, and do not ask again   [s] skip   [q] quit"


@click.command()
@click.option("--accept", multiple=True, metavar="ID", help="Write this mistake, or approve this proposal.")
@click.option("--reject", "--dismiss", multiple=True, metavar="ID", help="Turn this one down.")
@click.option("--list", "only_list", is_flag=True, help="List what is waiting, and ask nothing.")
@options.notes
@options.timezone
@options.with_settings()
def review(settings: Settings, accept: tuple[str, ...], reject: tuple[str, ...], only_list: bool) -> Reply:
    """Settle possible mistakes and proposed rules: with one key each on a terminal, or by id from a script."""
    if accept or reject:
        return _settle(settings, accept, reject)
    with database.viewed(settings.state) as db:
        newest_first = reversed(findings.with_status(db, "possible"))
        possible = [each for each in newest_first if not settings.excludes(each.incident.session)]
        proposals = supports(db, "proposed")
    result = {"possible": [each.as_json() for each in possible], "proposals": [each.as_json() for each in proposals]}
    if not (possible or proposals):
        return Reply(result, "Nothing is waiting for review.")
    if at_terminal() and not (only_list or options.wants_json()):
        return Reply(result, _ask_about(settings, [*proposals, *possible]))
    lines = [f"{each.id}  proposed rule: {each.words()}" for each in proposals]
    lines += [
        f"{each.id}  {each.day} {redact(each.incident.session.project)}: {clip(each.incident.summary, 200)}"
        for each in possible
    ]
    return Reply(result, "\n".join([*lines, "", "Settle each with `extractor review --accept ID` or `--reject ID`."]))


def _settle(settings: Settings, accept: Sequence[str] = (), reject: Sequence[str] = ()) -> Reply:
    with editing(settings) as run:
        # Every id is checked before anything is written.
        accepted, rejected = (dict.fromkeys(look_up(run.db, id).id for id in ids) for ids in (accept, reject))
        if both := accepted.keys() & rejected.keys():
            raise UsageError("usage", f"{min(both)} is both accepted and rejected.", "Choose one.")
        lines, settled = [], []
        for id in [*accepted, *rejected]:
            found = look_up(run.db, id)
            lines.append(_accept(run, found) if id in accepted else _reject(run, found))
            settled.append(found.as_json())
            run.db.commit()
    return Reply({"settled": settled}, "\n".join(lines))


def _accept(run: Run, found: Finding | Support) -> str:
    return settling.accept(run, found) if isinstance(found, Finding) else settling.approve(run, found, draft(found))


def _reject(run: Run, found: Finding | Support) -> str:
    return settling.dismiss(run, found) if isinstance(found, Finding) else settling.reject(run, found)


def _ask_about(settings: Settings, waiting: list[Finding | Support]) -> str:
    settled = 0
    for number, found in enumerate(waiting, 1):
        say(f"\n({number} of {len(waiting)}) {described(settings, found)}\n{KEYS}")
        while (key := click.getchar().lower()) not in ("y", "n", "s", "q", ""):
            say(KEYS)
        if key in ("q", ""):
            break
        if key != "s":
            settled += _obey(settings, found, accept=key == "y")
    return f"\nSettled {settled}; {counted(len(waiting) - settled, 'is', 'are')} still waiting."


def _obey(settings: Settings, found: Finding | Support, *, accept: bool) -> bool:
    """Whether it was settled. One that cannot be does not end the review."""
    try:
        if not accept:
            reply = _settle(settings, reject=[found.id])
        elif isinstance(found, Finding):
            reply = _settle(settings, accept=[found.id])
        else:
            reply = approve_rule(settings, found.id, asks=True)
    except ExtractorError as error:
        reply = Reply(None, str(error))
    say(str(reply.text))
    return reply.result is not None
