"""`extractor signals`, and `extractor friction` for that one kind."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import click
import msgspec

from extractor.cli import options
from extractor.cli.options import Reply, say
from extractor.cli.stored import locked_transaction
from extractor.errors import ExtractorError, UsageError
from extractor.lessons.from_signals import remember as remember_hits
from extractor.lessons.pending_file import pending_file
from extractor.lessons.remarks import why_held
from extractor.notes.editor import Editor
from extractor.review import catch_up
from extractor.settings import Settings
from extractor.settings.times import parse_since
from extractor.signals import KINDS, Cluster, Hit, clusters_of, find_hits
from extractor.signals.hits import PAIN
from extractor.sources import agent_names, agent_names_near
from extractor.sources.chosen import whole_sessions
from extractor.sources.openclaw_settings import local_time
from extractor.store import lessons, projects, reminders
from extractor.transcript.incidents import Evidence
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, counted, one_line

DEFAULT_SPAN = "14d"
TABLE_ROWS = 30
TABLE_CHARS = 160
PIPE_COLUMNS = 400
LEAST_COLUMNS = 20
UNBOUNDED_COLUMNS = 10_000
COLOURS = {"low": "dim", "medium": "yellow", "high": "red"}

_choosing = options.together(
    click.option("--source", metavar="S", help="Only this agent, `local`, or a folder named in the config."),
    click.option("--project", metavar="P", help="Only this project: a name, a wildcard or a folder."),
    click.option("--limit", type=click.IntRange(1), metavar="N", help="Show N hits, the most severe and newest."),
    click.option("--ndjson", is_flag=True, help="Print one hit a line, as JSON."),
    click.option("--remember", is_flag=True, help="Stage proposals for rules in pending-rules.md."),
    options.logs,
    options.notes,
)


@click.command()
@click.option(
    "--kind", "kinds", type=click.Choice(KINDS, case_sensitive=False), multiple=True, help="Only this kind; repeatable."
)
@_choosing
@options.with_settings()
def signals(settings: Settings, **choices: Any) -> Reply:
    """Find friction, preferences, decisions and praise in what you typed, by default in the last 14 days."""
    return _report(settings, **choices)


@click.command()
@_choosing
@options.with_settings()
def friction(settings: Settings, **choices: Any) -> Reply:
    """Find where you were annoyed with an agent. Short for `signals --kind friction`."""
    return _report(settings, kinds=["friction"], **choices)


def _report(
    settings: Settings,
    kinds: Sequence[str],
    source: str | None,
    project: str | None,
    since: str | None,
    limit: int | None,
    ndjson: bool,
    remember: bool,
) -> Reply:
    if ndjson and options.wants_json():
        raise UsageError("usage", "--json and --ndjson were both given.", "Choose one of them.")
    span = DEFAULT_SPAN if since is None else since
    start = parse_since(span, settings.zone)
    problems: list[ExtractorError] = []
    names = [*settings.config.agent_names, *agent_names()]
    known = projects.remembered(settings.state)
    sessions = whole_sessions(settings, known, start, problems, source=source, project=project)
    found = find_hits(
        (whole.exchanges for whole in sessions if whole.exchanges),
        start,
        lambda session: [*names, *agent_names_near(session)],
    )
    hits = [hit for hit in found if not kinds or hit.kind in kinds]
    clusters = clusters_of(hits, lambda hit: local_time(settings, hit.session.agent, hit.time).date())
    warnings = [{name: _plain(text) for name, text in problem.as_json().items()} for problem in problems]
    remembered, staged = _remember(settings, hits, limit or TABLE_ROWS) if remember else ({}, "")
    if options.wants_json():
        return Reply(_result(settings, hits, clusters, limit) | remembered | {"warnings": warnings}, "")
    if ndjson:
        _print_lines(_result(settings, hits, clusters, limit))
    else:
        asked = [("since", span), ("source", source), ("project", project)]
        flags = " ".join(f"--{name} {_plain(value)}" for name, value in asked if value)
        nothing = f"No {' or '.join(kinds) + ' ' if kinds else ''}signals found with {flags}."
        _print_tables(settings, hits, clusters, limit or TABLE_ROWS, nothing)
    if staged:
        say(staged if ndjson else f"\n{staged}", err=ndjson)
    for warning in warnings:
        say(f"Warning: {warning['message']} {warning['fix']}", err=True)
    return Reply(None, "")


def _remember(settings: Settings, hits: list[Hit], limit: int) -> tuple[dict[str, Any], str]:
    """Stage proposals, and say what became of the hits, as JSON and in words."""
    with locked_transaction(settings) as lesson_store:
        turns, without_guidance = remember_hits(lesson_store, hits)
        catch_up(lesson_store)
        ids = {id for key in turns for _, id in reminders.of_exchange(lesson_store.db, key)}
        found = lesson_store.load(lessons.with_ids(lesson_store.db, ids))
    groups: dict[str, list[dict[str, Any]]] = {"proposed": [], "held": [], "settled": []}
    lines = []
    for lesson in sorted(found, key=lambda each: (each.status != "proposed", each.rank)):
        row = lesson.as_json()
        if row["status"] == "proposed":
            row["pending"] = str(pending_file(Editor(), lesson.record.folder))
            fate = f"Staged in {row['pending']}. To add it: extractor rules approve {row['id']}"
        elif row["status"] == "held":
            fate = " ".join(["Held back.", *why_held(lesson)])
        else:
            fate = f"Not proposed: it is {row['status']} already."
        groups.get(row["status"], groups["settled"]).append(row)
        lines.append(f"  {row['id']}  {lesson.words()}\n{'':12}{fate}")
    if len(lines) > limit:
        lines[limit:] = [_left_out(len(lines) - limit, "lesson")]
    summary = (
        f"{counted(len(groups['proposed']), 'proposal')} staged, {len(groups['held'])} held back. "
        f"{counted(without_guidance, 'turn')} held no reusable guidance."
    )
    return {"remembered": groups | {"without_guidance": without_guidance}}, "\n".join([summary, *lines])


@cache
def _plain(text: str) -> str:
    return one_line(redact(text))


def _result(settings: Settings, hits: list[Hit], clusters: list[Cluster], limit: int | None) -> dict[str, Any]:
    cluster_of = {(hit.kind, hit.key): cluster.id for cluster in clusters for hit in cluster.hits}
    return {
        "hits": [_hit_json(settings, hit) | {"cluster": cluster_of[hit.kind, hit.key]} for hit in hits[:limit]],
        "clusters": [_cluster_json(settings, cluster, limit) for cluster in clusters[:limit]],
        "left_out": {"hits": len(hits) - len(hits[:limit]), "clusters": len(clusters) - len(clusters[:limit])},
    }


def _hit_json(settings: Settings, hit: Hit) -> dict[str, Any]:
    return {
        "kind": hit.kind,
        "severity": hit.severity,
        **_evidence_json(settings, hit.session.agent, hit.evidence),
        "project": _plain(hit.session.project),
        "agent": hit.session.agent,
        "session": one_line(hit.session.id),
        "context": [_evidence_json(settings, hit.session.agent, each) for each in hit.context],
    }


def _cluster_json(settings: Settings, cluster: Cluster, limit: int | None) -> dict[str, Any]:
    evidence = [_evidence_json(settings, hit.session.agent, hit.evidence) for hit in cluster.hits[:limit]]
    return msgspec.structs.asdict(cluster) | {"hits": len(cluster.hits), "evidence": evidence}


def _evidence_json(settings: Settings, agent: str, evidence: Evidence) -> dict[str, Any]:
    fields: dict[str, Any] = msgspec.to_builtins(evidence)
    return fields | {"time": local_time(settings, agent, evidence.time).isoformat(timespec="seconds")}


def _print_lines(result: dict[str, Any]) -> None:
    click.echo(msgspec.json.Encoder().encode_lines(result["hits"]), nl=False)
    if result["left_out"]["hits"]:
        say(_left_out(result["left_out"]["hits"], "hit"), err=True)


def _print_tables(settings: Settings, hits: list[Hit], clusters: list[Cluster], limit: int, nothing: str) -> None:
    """What hurts comes first. Routines and go-aheads recur far more often, and come last."""
    repeated = [cluster for cluster in clusters if len(cluster.hits) > 1]
    if painful := [cluster for cluster in repeated[:limit] if PAIN[cluster.kind]]:
        _print_clusters("What recurs", painful)
        say("")
    if hits:
        _print_table(["Kind", "Severity", "When", "Said"], [_hit_row(settings, hit) for hit in hits[:limit]])
    else:
        say(nothing)
    if len(hits) > limit:
        say(_left_out(len(hits) - limit, "hit"))
    if others := repeated[len(painful) : limit]:
        say("")
        _print_clusters("What else recurs" if painful else "What recurs", others)
    if len(repeated) > limit:
        say(_left_out(len(repeated) - limit, "cluster"))


def _print_clusters(heading: str, clusters: list[Cluster]) -> None:
    rows = [
        [each.kind, each.severity, str(len(each.hits)), str(each.sessions), str(each.days), each.name]
        for each in clusters
    ]
    _print_table(["Kind", "Severity", "Hits", "Sessions", "Days", heading], rows)


def _hit_row(settings: Settings, hit: Hit) -> list[str]:
    evidence = hit.evidence
    said = f"{evidence.actor}: {hit.gist}" if evidence.actor else hit.gist
    when = (
        f"{local_time(settings, hit.session.agent, hit.time):%Y-%m-%d %H:%M}\n{clip(_plain(hit.session.project), 16)}"
    )
    return [hit.kind, hit.severity, when, f"{clip(said, TABLE_CHARS)}\n{_plain(evidence.place)}"]


def _print_table(headings: list[str], rows: list[list[str]]) -> None:
    """Only the first line of the last cell is wrapped, so that a path under it stays whole and can be copied."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console()
    *leading, _ = zip(headings, *rows, strict=True)
    taken = sum(max(console.measure(Text(cell)).maximum for cell in column) + 2 for column in leading)
    room = max(LEAST_COLUMNS, console.width - taken) if console.is_terminal else PIPE_COLUMNS
    table = Table(*headings, box=None, pad_edge=False, header_style="")
    for kind, severity, *middle, last in rows:
        # Text objects, because rich would read markup in a string.
        words, *place = map(Text, last.split("\n"))
        wrapped = Text("\n").join([*words.wrap(console, room), *place])
        table.add_row(kind, Text(severity, COLOURS[severity]), *map(Text, middle), wrapped)
    console.width = UNBOUNDED_COLUMNS
    with console.capture() as drawn:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in drawn.get().splitlines()))


def _left_out(number: int, what: str) -> str:
    return f"{counted(number, what)} left out. Raise --limit to see more."
