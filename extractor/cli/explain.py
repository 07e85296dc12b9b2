"""`extractor explain`."""

from bisect import bisect_right
from pathlib import Path

import click
from msgspec import Struct

from extractor.cli import options
from extractor.cli.options import Reply
from extractor.errors import UsageError
from extractor.judges.offline import OfflineJudge
from extractor.settings import Settings
from extractor.sources.chosen import log_named, read_whole
from extractor.sources.logs import on_disk
from extractor.store import database, findings, projects
from extractor.store.database import Db
from extractor.store.findings import Finding
from extractor.transcript.incidents import Evidence, quote
from extractor.transcript.turns import LOOKBACK, exchanges_of

# Why one line of a log did or did not become an entry: what the offline judge makes of it, and what was stored.

NOT_A_TURN = (
    "That line holds nothing that the human typed or the agent said. Tool traffic, notifications, summaries, "
    "scheduled prompts, pasted material, strangers' messages and second copies of a turn are never judged."
)


class Account(Struct):
    path: str
    line: int
    verdict: str  # kept, possible or dropped
    reasons: list[str]
    turns: list[Evidence] = []
    finding: str | None = None


def explain_line(settings: Settings, db: Db, name: str, session: str, line: int) -> Account:
    log = log_named(settings, name, session)
    if not log.session:
        with on_disk(log.path).open("rb") as file:
            if log.path.endswith(".jsonl") and line > (length := sum(1 for _ in file)):
                raise UsageError("usage", f"{log.path} has only {length} lines.", "Check the line number.")
    whole = read_whole(settings, projects.load(db), log)
    exchanges = exchanges_of(whole.session, whole.turns)
    position = bisect_right([exchange.human.line for exchange in exchanges], line) - 1
    since = exchanges[position].human.line if position >= 0 else -1
    at_line = any(turn.line == line for turn in whole.turns)
    if not at_line and (left_out := [each for each in whole.left_out if since < each <= line]):
        start = min(left_out) and max(left_out)
        what = f"The prompt on line {start}" if start else "This session"
        return Account(log.path, line, "dropped", [f"{what} was left out, because {whole.left_out[start]}."])
    if position < 0:
        return Account(log.path, line, "dropped", [NOT_A_TURN])
    exchange = exchanges[position]
    said = [turn for turn in exchange.turns if turn.line == line and turn.role != "tool" and turn.text]
    if not said:
        lines = " and ".join(str(each.human.line) for each in exchanges[position : position + 2])
        return Account(log.path, line, "dropped", [NOT_A_TURN, f"Lines nearby on which the human spoke: {lines}."])
    earlier = [each.outline() for each in exchanges[max(0, position - LOOKBACK) : position]]
    explanation = OfflineJudge.from_config(settings.config.offline).explain(exchange, earlier)
    shown = dict.fromkeys([exchange.human, *(said if said[0].role == "assistant" else exchange.replies[:1])])
    turns = [quote(exchange.session, turn) for turn in shown]
    account = Account(log.path, line, explanation.verdict, list(explanation.reasons), turns)
    if settings.excludes(exchange.session):
        account.verdict, account.reasons = "dropped", ["Its project is in `exclude_projects`."]
    for finding in findings.shown_by(db, [exchange.key]):
        account.finding = finding.id
        account.verdict = {"possible": "possible", "dismissed": "dropped"}.get(finding.status, "kept")
        account.reasons += _fate(finding)
    return account


def _fate(finding: Finding) -> list[str]:
    fate = {
        "possible": "waits for `extractor review`",
        "added": f"was written to {finding.note}",
        "documented": f"was already in {finding.note}, as “{finding.entry}”",
        "dismissed": "was dismissed",
    }.get(finding.status, "waits to be written")
    by_claude = [f"Claude had the last word: {finding.incident.summary}"] * (finding.incident.judge == "claude")
    return [*by_claude, f"It is part of incident {finding.id}, which {fate}."]


@click.command()
@click.argument("place", metavar="PATH:LINE")
@click.option("--session", metavar="ID", help="For a database: the session that the row is in. Or write PATH#ID:LINE.")
@options.sources
@options.notes
@options.with_settings()
def explain(settings: Settings, place: str, session: str | None) -> Reply:
    """Say in words why the turn at PATH:LINE was kept or dropped. A log's file name, as in an entry, is enough."""
    name, _, line = place.strip("() ").rpartition(":")
    if not name or not line.isdecimal() or len(line) > 12 or not int(line):
        raise UsageError("usage", f"{place!r} is not a place in a log.", "Write it as PATH:LINE, counting from 1.")
    if "#" in name and not Path(name).exists():
        name, _, session = name.rpartition("#")
    with database.viewed(settings.state) as db:
        account = explain_line(settings, db, name, session or "", int(line))
    lines = [f"{account.verdict.capitalize()}: {account.path}{f'#{session}' if session else ''}:{account.line}"]
    lines += [f"  {one.speaker} (line {one.line}): {one.text}" for one in account.turns]
    return Reply(account, "\n".join([*lines, *(f"- {reason}" for reason in account.reasons)]))
