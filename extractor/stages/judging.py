"""Exchanges → incidents. The offline judge sees each at once; Claude, if it is on, gets the last word later."""

import re
from functools import partial
from itertools import groupby

from extractor.stages.context import Run
from extractor.stages.days import sitting_of, still_open
from extractor.store import findings, usage
from extractor.transcript.exchanges import LOOKBACK, Exchange
from extractor.transcript.incidents import Incident
from extractor.transcript.redaction import redact


def judge(run: Run, exchanges: list[Exchange], earlier: list[Exchange], start: float) -> None:
    """Judge those of a session's consecutive `exchanges` that reach `start`."""
    first = next((i for i, exchange in enumerate(exchanges) if exchange.ended >= start), len(exchanges))
    earlier = [*earlier, *exchanges[:first]]
    for (day, _), together in groupby(exchanges[first:], partial(sitting_of, run)):
        sitting = list(together)
        _judge_sitting(run, day, sitting, earlier[-LOOKBACK:], start)
        earlier += sitting


def _judge_sitting(run: Run, day: str, exchanges: list[Exchange], earlier: list[Exchange], start: float) -> None:
    for exchange in exchanges:
        usage.count_exchange(run.db, exchange, day)
    flagged = still_open(run, earlier, exchanges[0])
    by_key = {exchange.key: exchange for exchange in exchanges}
    for incident in run.offline.judge(exchanges, [exchange.outline() for exchange in earlier], flagged):
        if incident.evidence[-1].time >= start:
            keep(run, incident, [name for key in incident.exchanges if key in by_key for name in _written(by_key[key])])
    if run.claude:
        _queue_for_claude(run, exchanges, earlier)


def keep(run: Run, incident: Incident, touched: list[str]) -> None:
    day = run.local(incident.session, incident.time).date().isoformat()
    finding = findings.add(run.db, incident, day, touched)
    # A settled finding that is only met again, as in a fork, is no news unless that span was asked for.
    if finding.status in findings.UNSETTLED or run.request.since is not None:
        run.met.add(finding.id)


def _queue_for_claude(run: Run, exchanges: list[Exchange], earlier: list[Exchange]) -> None:
    from extractor.judges.claude.condense import EARLIER, Question, condensed
    from extractor.store import waiting

    before = [condensed(exchange) for exchange in earlier[-EARLIER:]]
    for exchange in exchanges:
        short = condensed(exchange, run.offline.admissions(exchange.redacted()))
        waiting.add(run.db, Question(short, before, _written(exchange)))
        before = [*before, short][-EARLIER:]


def _written(exchange: Exchange) -> list[str]:
    """The names of the markdown files that the agent wrote to, by a tool or from a shell."""
    writes = (
        turn.target
        for turn in exchange.tools
        if ".md" in turn.target
        and (
            re.search("write|edit|patch|replace|append|change", turn.tool.lower())
            or re.search(r">>|> |\btee ", turn.target)
        )
    )
    return [name for target in writes for name in re.findall(r"[^/\"'>]{1,80}\.md", redact(target))]
