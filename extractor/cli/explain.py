"""`extractor explain`: says why one line of a log did or did not become an entry."""

from bisect import bisect_right
from pathlib import Path

import click
from msgspec import Struct

from extractor.cli import options
from extractor.cli.options import Reply
from extractor.errors import UsageError
from extractor.judges.offline import OfflineJudge
from extractor.judges.proposal_talk import without_proposal_talk
from extractor.settings import Settings
from extractor.sources.chosen import WholeSession, log_named, read_whole
from extractor.sources.logs import Log, on_disk
from extractor.store import database, findings, projects, waiting
from extractor.store.database import Db
from extractor.store.findings import Finding
from extractor.transcript.incidents import MODEL_JUDGE, Evidence, quote
from extractor.transcript.turns import LOOKBACK, Exchange, Turn

NOT_A_TURN = (
    "That line holds nothing that the human typed or the agent said. Tool traffic, notifications, summaries, "
    "scheduled prompts, pasted material, strangers' messages and second copies of a turn are never judged."
)


_FATES = {
    "possible": "waits for `extractor review`",
    "new": "waits to be written",
    "writing": "waits to be written",
    "added": "was written to {note}",
    "documented": "was already in {note}, as “{entry}”",
    "dismissed": "was dismissed",
}


class Account(Struct):
    """What became of one line, and why."""

    path: str
    line: int
    verdict: str  # kept, possible or dropped
    reasons: list[str]
    turns: list[Evidence] = []
    finding: str | None = None


def explain_line(settings: Settings, db: Db, name: str, session: str, line: int) -> Account:
    """Say what the offline judge makes of the exchange that holds this line, and then what a run stored of it."""
    log = log_named(settings, name, session)
    _check_line_exists(log, line)
    whole = read_whole(settings, projects.load(db), log)
    exchanges = whole.exchanges
    position = bisect_right([exchange.human.line for exchange in exchanges], line) - 1

    left_out = _why_left_out(whole, exchanges[position].human.line if position >= 0 else -1, line)
    if left_out or position < 0:
        return Account(log.path, line, "dropped", [left_out or NOT_A_TURN])
    exchange = exchanges[position]
    said = [turn for turn in exchange.turns if turn.line == line and turn.role != "tool" and turn.text]
    if not said:
        nearby = " and ".join(str(other.human.line) for other in exchanges[position : position + 2])
        return Account(log.path, line, "dropped", [NOT_A_TURN, f"Lines nearby on which the human spoke: {nearby}."])

    verdict, reasons = _offline_verdict(settings, exchanges[max(0, position - LOOKBACK) : position + 1])
    account = Account(log.path, line, verdict, reasons, _quoted_with(exchange, said))
    if waiting.holds(db, exchange.key):
        account.reasons.append("The model has yet to read it.")
    _add_findings(account, findings.shown_by(db, [exchange.key]))
    return account


def _check_line_exists(log: Log, line: int) -> None:
    if log.session or not log.path.endswith(".jsonl"):
        return
    with on_disk(log.path).open("rb") as file:
        length = sum(1 for _ in file)
    if line > length:
        raise UsageError("usage", f"{log.path} has only {length} lines.", "Check the line number.")


def _why_left_out(whole: WholeSession, last_human_line: int, line: int) -> str:
    """Say why the reader left out the session, or the prompt that this line belongs to. Return "" if it did not."""
    if any(turn.line == line for turn in whole.turns):
        return ""
    starts = [start for start in whole.left_out if last_human_line < start <= line]
    if not starts:
        return ""
    if 0 in starts:
        return f"This session was left out, because {whole.left_out[0]}."
    return f"The prompt on line {max(starts)} was left out, because {whole.left_out[max(starts)]}."


def _offline_verdict(settings: Settings, exchanges: list[Exchange]) -> tuple[str, list[str]]:
    """Judge the last of these consecutive exchanges offline, and give the reasons."""
    if settings.excludes(exchanges[-1].session):
        return "dropped", ["Its project is in `exclude_projects`."]
    *earlier, exchange = without_proposal_talk(exchanges)
    explanation = OfflineJudge.from_config(settings.config.offline).explain(exchange, earlier)
    reasons = list(explanation.reasons)
    if exchange != exchanges[-1]:
        reasons.insert(0, "What was said there about proposals and rules is not judged.")
    return explanation.verdict, reasons


def _quoted_with(exchange: Exchange, said: list[Turn]) -> list[Evidence]:
    """Quote the human's turn, and the reply that was asked about or else the first."""
    replies = said if said[0].role == "assistant" else exchange.replies[:1]
    return [quote(exchange.session, turn) for turn in dict.fromkeys([exchange.human, *replies])]


def _add_findings(account: Account, found: list[Finding]) -> None:
    """Add what became of each mistake that the exchange shows. The one that got furthest gives the verdict."""
    for finding in found:
        if finding.is_overruled:
            account.reasons.append("The model saw no mistake there.")
        elif finding.incident.judge == MODEL_JUDGE:
            account.reasons.append(f"The model had the last word: {finding.incident.summary}")
        fate = _FATES[finding.status].format(note=finding.note, entry=finding.entry)
        account.reasons.append(f"It is part of incident {finding.id}, which {fate}.")
    if found:
        furthest = min(found, key=lambda finding: (finding.status == "dismissed", finding.status == "possible"))
        account.finding = furthest.id
        account.verdict = {"possible": "possible", "dismissed": "dropped"}.get(furthest.status, "kept")


@click.command()
@click.argument("place", metavar="PATH:LINE")
@click.option("--session", metavar="ID", help="For a database: the session that the row is in. Or write PATH#ID:LINE.")
@options.sources
@options.notes
@options.with_settings()
def explain(settings: Settings, place: str, session: str | None) -> Reply:
    """Say in words why the turn at PATH:LINE was kept or dropped. A log's file name, as in an entry, is enough."""
    name, _, line = place.strip("() ").rpartition(":")
    is_line_number = line.isdecimal() and len(line) <= 12 and int(line) > 0
    if not name or not is_line_number:
        raise UsageError("usage", f"{place!r} is not a place in a log.", "Write it as PATH:LINE, counting from 1.")
    if "#" in name and not Path(name).exists():
        name, _, session = name.rpartition("#")
    with database.viewed(settings.state) as db:
        account = explain_line(settings, db, name, session or "", int(line))

    log = f"{account.path}#{session}" if session else account.path
    lines = [f"{account.verdict.capitalize()}: {log}:{account.line}"]
    lines += [f"  {turn.speaker} (line {turn.line}): {turn.text}" for turn in account.turns]
    lines += [f"- {reason}" for reason in account.reasons]
    return Reply(account, "\n".join(lines))
