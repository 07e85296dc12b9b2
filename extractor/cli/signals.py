"""`extractor signals`, and `extractor friction` for that one kind."""

from collections.abc import Sequence
from typing import Any

import click
import msgspec
from msgspec.structs import asdict

from extractor.cli import options
from extractor.cli.options import Reply, say
from extractor.cli.stored import locked_transaction
from extractor.errors import ExtractorError, UsageError
from extractor.lessons.pending_file import pending_file
from extractor.lessons.remarks import why_held
from extractor.notes.editor import Editor
from extractor.outcome import Reporter
from extractor.review import catch_up
from extractor.settings import Settings
from extractor.settings.times import parse_since
from extractor.signals.hits import KINDS, Cluster, Hit, clusters_of, worst_first
from extractor.signals.mining import find_hits
from extractor.signals.remember import remember_hits
from extractor.signals.stored import load_stored, with_stored
from extractor.signals.terminal import left_out, tables
from extractor.sources.chosen import Choice, whole_sessions
from extractor.sources.openclaw_settings import agent_names, agent_names_near, local_time
from extractor.stages import Run
from extractor.store import database, lessons, projects, reminders
from extractor.transcript.incidents import Evidence
from extractor.transcript.redaction import redact_known
from extractor.transcript.text import counted, one_line

DEFAULT_SPAN = "14d"
TABLE_ROWS = 30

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
    """Find the hits, remember them if asked, and print them in the chosen form."""
    if ndjson and options.wants_json():
        raise UsageError("usage", "--json and --ndjson were both given.", "Choose one of them.")
    span = DEFAULT_SPAN if since is None else since
    problems: list[ExtractorError] = []
    hits, only_admitted = _find(settings, parse_since(span, settings.zone), source, project, problems)
    hits = [hit for hit in hits if not kinds or hit.kind in kinds]
    clusters = clusters_of(hits, lambda hit: local_time(settings, hit.session.agent, hit.time).date())
    warnings = [{name: _plain(text) for name, text in asdict(error.problem).items()} for error in problems]
    remembered, staged = _remember(settings, hits, limit or TABLE_ROWS) if remember else ({}, "")
    if options.wants_json():
        more = {"only_admitted": only_admitted, "warnings": warnings}
        return Reply(_result(settings, hits, clusters, limit) | remembered | more, "")

    if ndjson:
        _print_lines(_result(settings, hits, clusters, limit))
    elif hits:
        click.echo("\n".join(tables(settings, hits, clusters, limit or TABLE_ROWS)))
    else:
        say(_nothing_found(kinds, {"since": span, "source": source, "project": project}))
    if only_admitted and not ndjson and (not kinds or "correction" in kinds):
        say(f"\nThe agent admitted {counted(only_admitted, 'mistake')} without being corrected: see `extractor list`.")
    if staged:
        say(staged if ndjson else f"\n{staged}", err=ndjson)
    for warning in warnings:
        say(f"Warning: {warning['message']} {warning['fix']}", err=True)
    return Reply(None, "")


def _find(
    settings: Settings, since: float, source: str | None, project: str | None, problems: list[ExtractorError]
) -> tuple[list[Hit], int]:
    """Return the hits in the logs and in the store, worst first, and how many mistakes only the agent spoke of."""
    with database.viewed(settings.state) as db:
        choice = Choice(settings, projects.load(db), source, project)
        stored = load_stored(db, choice.projects, since, choice.includes)
    names = [*settings.config.agent_names, *agent_names()]
    cued: list[Hit] = []
    try:
        sessions = whole_sessions(choice, since, problems)
        cued = find_hits(sessions, since, lambda session: [*names, *agent_names_near(session)])
    except ExtractorError as no_logs:
        if not stored.hits:
            raise
        if no_logs not in problems:
            problems.append(no_logs)
    return worst_first(with_stored(cued, stored)), stored.only_admitted


def _nothing_found(kinds: Sequence[str], filters: dict[str, str | None]) -> str:
    flags = " ".join(f"--{name} {_plain(value)}" for name, value in filters.items() if value)
    what = f"{' or '.join(kinds)} signals".strip()
    wider = "" if filters["since"] == "all" else " To look further back, use --since all."
    return f"No {what} found with {flags}.{wider}"


def _remember(settings: Settings, hits: list[Hit], limit: int) -> tuple[dict[str, Any], str]:
    """Stage proposals, and say what became of the hits, as JSON and in words."""
    with locked_transaction(settings) as lesson_store:
        db = lesson_store.db
        remembered = remember_hits(Run(db, settings, lesson_store.projects, Reporter()), hits)
        catch_up(lesson_store)
        ids = {id for key in remembered.lesson_turns for _, id in reminders.of_exchange(db, key)}
        found = lesson_store.load(lessons.with_ids(db, ids))
    groups: dict[str, list[dict[str, Any]]] = {"proposed": [], "held": [], "settled": []}
    lines = []
    for lesson in sorted(found, key=lambda lesson: (lesson.status != "proposed", lesson.rank)):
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
        lines[limit:] = [left_out(len(lines) - limit, "lesson")]
    summary = (
        f"{counted(len(groups['proposed']), 'proposal')} staged, {len(groups['held'])} held back. "
        f"{counted(remembered.without_guidance, 'turn')} held no reusable guidance."
    )
    return {"remembered": groups | {"without_guidance": remembered.without_guidance}}, "\n".join([summary, *lines])


def _plain(text: str) -> str:
    return one_line(redact_known(text))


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
        "context": [_evidence_json(settings, hit.session.agent, evidence) for evidence in hit.context],
        "finding": hit.finding or None,
        "lesson": hit.lesson or None,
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
        say(left_out(result["left_out"]["hits"], "hit"), err=True)
