"""Choosing the sources to read, and reading whole sessions for the commands that keep no cursor."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from extractor.errors import ExtractorError, UsageError
from extractor.settings import Settings, is_listed
from extractor.sources.agents import AGENTS, discover, identify, read_log, read_with_sub_agents
from extractor.sources.logs import Batch, Log, LogError, Source, on_disk
from extractor.sources.past_templates import PastTemplates
from extractor.sources.walk import find_logs
from extractor.transcript.projects import Project, Projects
from extractor.transcript.turns import Exchange, Session, Turn, exchanges_of

LOCAL = "local"


class WholeSession(Struct):
    """All of a session's turns, unredacted, with the session placed in its project."""

    session: Session
    turns: list[Turn]
    left_out: dict[int, str]  # Why a prompt is not the human's, by its line. Line 0 stands for the whole session.

    @property
    def exchanges(self) -> list[Exchange]:
        return exchanges_of(self.session, self.turns)

    @property
    def ended(self) -> float:
        return max((turn.time for turn in self.turns), default=0.0)


def no_source(sources: list[Source]) -> ExtractorError:
    """Return the error for sources that hold no log."""
    where = ", ".join(str(source.root) for source in sources) or "any of the places where agents keep them"
    fix = "Point --logs, or `logs` in the config, at your agent's sessions. `extractor doctor` shows what is found."
    return ExtractorError("no_source", f"No session logs were found in {where}.", fix)


def chosen_sources(settings: Settings, name: str | None = None) -> list[Source]:
    """Return `--logs` alone if it is given, and else this machine's logs and the config's named folders.

    `name` narrows that to one named folder, or to this machine. An agent's name narrows nothing here.
    """
    config = settings.config
    local = [Source(LOCAL, Path(path)) for path in dict.fromkeys(config.logs)] or discover()
    named = [Source(label, Path(path)) for label, path in config.sources.items() if "logs" not in settings.flags]
    wanted = (name or "").casefold()
    matching = [source for source in named if source.name.casefold() == wanted]
    if matching:
        return matching
    if wanted == LOCAL:
        return local
    if wanted and wanted not in AGENTS:
        names = ", ".join([LOCAL, *AGENTS, *(source.name for source in named)])
        raise UsageError("usage", f"There is no source named {name!r}.", f"Use one of: {names}.")
    return local + named


def logs_of(sources: list[Source], warnings: list[ExtractorError]) -> list[Log]:
    """Return every file or database session that may be a log, once each, oldest first."""
    logs = {}
    for source in sources:
        for found in find_logs(source):
            if isinstance(found, LogError):
                warnings.append(found)
            else:
                logs[found.path, found.session] = found
    return sorted(logs.values(), key=lambda log: (log.changed, log.path, log.session))


def is_named(pattern: str, project: Project, projects: Projects) -> bool:
    """Tell whether `--project` names this project: by its name, a wildcard, the end of its path, or a folder in it."""
    if is_listed([pattern], project.name, project.root, *projects.aliases(project.root)):
        return True
    if project.root.endswith(f"/{pattern}"):
        return True
    is_a_path = pattern.startswith(("~", ".")) or "/" in pattern
    return is_a_path and projects.of(Path(pattern)) == project


def read_whole(settings: Settings, projects: Projects, log: Log) -> WholeSession:
    """Read one session from its start. Raises LogError.

    If it moved between projects, the parts in excluded ones are left out, unless there are no others.
    """
    parts = _parts_of(read_log(log, trusted=settings.config.trusted_senders))
    allowed = [part for part in parts if not settings.excludes(projects.place(part[-1].session))]
    return _joined(settings, projects, [batch for part in allowed or parts for batch in part])


def _parts_of(session: Iterable[Batch]) -> list[list[Batch]]:
    """Group a session's batches into one part for each project that it moved to."""
    parts: list[list[Batch]] = []
    for batch in session:
        if batch.restarted or not parts:
            parts.append([])
        parts[-1].append(batch)
    return parts


def _joined(settings: Settings, projects: Projects, batches: list[Batch]) -> WholeSession:
    past_templates = PastTemplates(settings.state)
    return WholeSession(
        projects.place(batches[-1].session),
        [turn for batch in batches for turn in past_templates.removed_from(batch)],
        {line: reason for batch in batches for line, reason in batch.left_out.items()},
    )


class Choice:
    """The sessions that `--logs`, `--source` and `--project` choose. Excluded projects are never among them."""

    def __init__(
        self, settings: Settings, projects: Projects, source: str | None = None, project: str | None = None
    ) -> None:
        self.settings = settings
        self.projects = projects
        self.sources = chosen_sources(settings, source)
        self._project = project
        wanted = (source or "").casefold()
        is_a_named_folder = any(found.name.casefold() == wanted and not found.agent for found in self.sources)
        self.agents = [wanted] if wanted in AGENTS and not is_a_named_folder else AGENTS
        # Unless a flag names places, a stored session counts wherever its log was.
        self._names_places = "logs" in settings.flags or (bool(wanted) and self.agents == AGENTS)

    def includes(self, session: Session) -> bool:
        """Tell whether a session, which has been placed in its project, is chosen."""
        if session.agent not in self.agents or self.settings.excludes(session):
            return False
        if self._names_places and not any(on_disk(session.path).is_relative_to(source.root) for source in self.sources):
            return False
        return not self._project or is_named(self._project, self.projects.of(session.identity), self.projects)


def whole_sessions(
    choice: Choice, since: float, warnings: list[ExtractorError], *, with_sub_agents: bool = False
) -> Iterator[WholeSession]:
    """Yield each chosen session that has a turn after `since`. Raise an error if there is no log at all."""
    read = read_with_sub_agents if with_sub_agents else read_log
    trusted = choice.settings.config.trusted_senders
    has_any_log = False
    for log in logs_of(choice.sources, warnings):
        if has_any_log and log.changed < since:
            continue
        try:
            agent = identify(log)
            has_any_log = has_any_log or agent is not None
            if agent not in choice.agents or log.changed < since:
                continue
            parts = [_joined(choice.settings, choice.projects, part) for part in _parts_of(read(log, trusted=trusted))]
        except LogError as error:
            warnings.append(error)
            continue
        for whole in parts:
            if whole.turns and whole.ended >= since and choice.includes(whole.session):
                yield whole
    if not has_any_log:
        raise warnings[0] if warnings else no_source(choice.sources)


def log_named(settings: Settings, name: str, session: str = "") -> Log:
    """Find the one log that the user means, or raise an error that says why there is not exactly one.

    `name` is a path, the end of one, or the start of a session's id. `session`, or `#ID` after the path, picks a
    session in a database.
    """
    if "#" in name and not on_disk(name).expanduser().exists():
        name, _, session = name.rpartition("#")
    path = on_disk(name).expanduser().absolute()
    problems: list[ExtractorError] = []
    if name and path.exists():
        logs = _fitting(logs_of([Source(LOCAL, path)], problems), session, problems)
        if problems and not logs:
            raise problems[0]
    elif name:
        everywhere = logs_of(chosen_sources(settings), [])
        by_path = [log for log in everywhere if log.path.endswith(f"/{name}")]
        logs = _fitting(by_path, session, []) or _fitting(everywhere, name.removeprefix("session "), [])
    else:
        logs = []
    if not logs:
        fix = "Give a log's path, or the start of a session's id. `extractor show ID` gives an entry's full path."
        raise ExtractorError("not_found", f"No session log fits {name!r}.", fix)
    if len(logs) > 1:
        some = ", ".join(f"{log.path}#{log.session}".rstrip("#") for log in logs[:5])
        raise UsageError("ambiguous", f"{name} fits {len(logs)} sessions, such as {some}.", "Name one in full.")
    return logs[0]


def _fitting(logs: list[Log], start: str, problems: list[ExtractorError]) -> list[Log]:
    """Return the logs whose session id or file name begins with `start`. An exact fit shuts out the others."""
    fitting = []
    for log in logs:
        try:
            if identify(log) and _id_begins_with(log, start):
                fitting.append(log)
        except LogError as error:
            problems.append(error)
    return [log for log in fitting if start and start in (log.session, Path(log.path).stem)] or fitting


def _id_begins_with(log: Log, start: str) -> bool:
    if log.session:
        return log.session.startswith(start)
    return Path(log.path).name.startswith(start) or next(read_log(log)).session.id.startswith(start)
