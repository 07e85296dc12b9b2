"""What there is to read, and where to write. Looking changes nothing."""

import os
import shutil
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from extractor.errors import ExtractorError
from extractor.notes.apps import discover_vaults
from extractor.notes.locate import open_notebook
from extractor.settings import Settings
from extractor.sources.agents import identify, read_log
from extractor.sources.chosen import Choice, chosen_sources, logs_of, whole_sessions
from extractor.sources.logs import Log, LogError, Source
from extractor.sources.openclaw_settings import openclaw_workspaces
from extractor.transcript.projects import Projects
from extractor.transcript.text import counted

LEAST_FREE_BYTES = 5 << 20
KINDS = {"obsidian": "Obsidian", "logseq": "Logseq", "openclaw": "OpenClaw workspace", "plain": "plain folder"}


class FoundLogs(Struct):
    """One agent's sessions in one source."""

    agent: str
    path: Path
    sessions: int
    changed: float

    def words(self, settings: Settings) -> str:
        last = f"{settings.local(self.changed):%Y-%m-%d %H:%M}"
        return f"{self.agent}: {counted(self.sessions, 'session')} in {self.path}, last changed {last}"


class Survey(Struct):
    """The sources, and what is in them."""

    sources: list[Source]
    found: list[FoundLogs] = []
    errors: list[ExtractorError] = []
    without_logs: list[Source] = []


def survey_logs(settings: Settings) -> Survey:
    """Count each agent's sessions in each source, and try to read the newest."""
    survey = Survey(chosen_sources(settings))
    for source in survey.sources:
        errors: list[ExtractorError] = []
        for agent, logs in _by_agent(source, errors).items():
            survey.found.append(FoundLogs(agent, source.root, len(logs), logs[-1].changed))
            try:
                next(read_log(logs[-1]), None)  # Some faults, such as an agent's broken settings, show only now.
            except LogError as error:
                errors.append(error)
        survey.errors += errors
        if not errors and not any(logs.path == source.root for logs in survey.found):
            survey.without_logs.append(source)
    return survey


def _by_agent(source: Source, errors: list[ExtractorError]) -> dict[str, list[Log]]:
    """Sort a source's logs by agent, oldest first. Those that cannot be read are added to `errors`."""
    found = defaultdict(list)
    for log in logs_of([source], errors):
        try:
            agent = identify(log)
            if agent:
                found[agent].append(log)
        except LogError as error:
            errors.append(error)
    return found


def size_of_past(settings: Settings, since: float) -> tuple[int, int]:
    """Count the sessions and exchanges after `since`. An exchange that a fork has copied counts once."""
    sessions = 0
    exchanges: set[str] = set()
    with suppress(ExtractorError):  # There is no log at all, which the survey has said.
        for whole in whole_sessions(Choice(settings, Projects({})), since, []):
            keys = {turn.key for turn in whole.turns if turn.role == "user" and turn.time >= since}
            if keys:
                sessions += 1
                exchanges |= keys
    return sessions, len(exchanges)


class Destination(Struct):
    """A folder that entries go to."""

    folder: Path
    is_workspace: bool = False  # Only an OpenClaw agent's own entries go there.


def destinations(settings: Settings) -> list[Destination]:
    """List the folder for every agent that has none of its own, then those of the OpenClaw agents."""
    workspaces = [] if "notes" in settings.flags else openclaw_workspaces()
    rest = Destination(Path(settings.config.notes or settings.own_notes))
    return [rest, *(Destination(workspace, is_workspace=True) for workspace in workspaces)]


class Vault(Struct):
    """An Obsidian vault or a Logseq graph that was found."""

    path: Path
    kind: str = ""
    daily_notes: Path | None = None
    problem: str = ""  # Why it cannot be used.


def survey_vaults() -> list[Vault]:
    """Find the vaults and graphs. A workspace that is opened as a vault is its agent's, and is left out."""
    workspaces = {workspace.resolve() for workspace in openclaw_workspaces()}
    vaults = []
    for path in discover_vaults():
        try:
            notebook = open_notebook(path)
        except ExtractorError as error:
            vaults.append(Vault(path, problem=error.message))
            continue
        if notebook.kind != "openclaw" and path not in workspaces:
            vaults.append(Vault(path, notebook.kind, notebook.folder, why_unwritable(notebook.folder)))
    return vaults


def why_unwritable(folder: Path) -> str:
    """Say why no file can be made in `folder`, which need not exist yet, or nothing."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not os.path.isdir(nearest):  # noqa: PTH112 (Path.is_dir raises when permission is denied)
        return f"{nearest} is not a folder."
    if not os.access(nearest, os.W_OK | os.X_OK):
        return f"{nearest} is read-only."
    return f"The disk that holds {nearest} is full." if shutil.disk_usage(nearest).free < LEAST_FREE_BYTES else ""
