"""Which sources to read, and reading whole sessions for the commands that keep no cursor."""

from collections.abc import Iterator
from pathlib import Path

from extractor.errors import ExtractorError, UsageError
from extractor.settings import Settings, is_listed
from extractor.sources import AGENTS, Batch, Log, LogError, Source, discover, find_logs, identify, read_log
from extractor.transcript.projects import Projects
from extractor.transcript.turns import Exchange, exchanges_of

LOCAL = "local"


def no_source(sources: list[Source]) -> ExtractorError:
    where = ", ".join(str(source.root) for source in sources) or "any of the places where agents keep them"
    fix = "Point --logs, or `logs` in the config, at your agent's sessions. `extractor doctor` shows what is found."
    return ExtractorError("no_source", f"No session logs were found in {where}.", fix)


def chosen_sources(settings: Settings, name: str | None = None) -> list[Source]:
    """`--logs` alone if it is given; else this machine's logs, configured or discovered, and the named folders."""
    config = settings.config
    local = [Source(LOCAL, Path(path)) for path in dict.fromkeys(config.logs)] or discover()
    named = [] if "logs" in settings.flags else [Source(name, Path(path)) for name, path in config.sources.items()]
    wanted = (name or "").casefold()
    if chosen := [source for source in named if source.name.casefold() == wanted]:
        return chosen
    if wanted == LOCAL:
        return local
    if wanted and wanted not in AGENTS:
        names = ", ".join([LOCAL, *AGENTS, *(source.name for source in named)])
        raise UsageError("usage", f"There is no source named {name!r}.", f"Use one of: {names}.")
    return local + named


def logs_of(sources: list[Source], warnings: list[ExtractorError]) -> list[Log]:
    """Every file or database session that may be a log, once each, oldest first."""
    found = [log for source in sources for log in find_logs(source)]
    warnings += [error for error in found if isinstance(error, LogError)]
    logs = {(log.path, log.session): log for log in found if isinstance(log, Log)}
    return sorted(logs.values(), key=lambda log: (log.changed, log.path, log.session))


def read_whole(settings: Settings, projects: Projects, log: Log) -> Batch:
    """All of a session's turns, unredacted, with the session placed in its project. Raises LogError."""
    whole, *rest = read_log(log, trusted=settings.config.trusted_senders)
    for batch in rest:
        whole.session = batch.session
        whole.turns += batch.turns
        whole.left_out |= batch.left_out
    whole.session = projects.place(whole.session)
    return whole


def whole_sessions(
    settings: Settings,
    projects: Projects,
    since: float,
    warnings: list[ExtractorError],
    *,
    source: str | None = None,
    project: str | None = None,
) -> Iterator[list[Exchange]]:
    """The exchanges of each session that has a turn after `since`, leaving out excluded projects."""
    sources = chosen_sources(settings, source)
    agent = source.casefold() if source and all(each.name != source or each.agent for each in sources) else ""
    any_log = False
    for log in logs_of(sources, warnings):
        try:
            if any_log and log.changed < since:
                continue
            found = identify(log)
            any_log |= found is not None
            if not found or log.changed < since or (agent in AGENTS and found != agent):
                continue
            whole = read_whole(settings, projects, log)
        except LogError as error:
            warnings.append(error)
            continue
        session, exchanges = whole.session, exchanges_of(whole.session, whole.turns)
        wanted = not project or is_listed([project], session.project, session.folder, session.root)
        if wanted and not settings.excludes(session) and any(exchange.ended >= since for exchange in exchanges):
            yield exchanges
    if not any_log:
        raise warnings[0] if warnings else no_source(sources)
