"""Which sessions to learn from."""

from pathlib import Path

from msgspec import Struct

from extractor.errors import ExtractorError, UsageError
from extractor.settings import Settings
from extractor.sources import Log, LogError, Source, identify, read_log
from extractor.sources.chosen import LOCAL, chosen_sources, logs_of, no_source, read_whole
from extractor.store.projects import remembered
from extractor.transcript.projects import Projects
from extractor.transcript.turns import Session, Turn

FEWEST_MESSAGES = 5


class Transcript(Struct):
    session: Session
    turns: list[Turn]


def one_session(settings: Settings, name: str) -> Transcript:
    """By its path, by `PATH#ID` for a database, or by the start of its id or its file's name."""
    file, _, prefix = (name, "", "") if Path(name).expanduser().exists() else name.rpartition("#")
    sources = [Source(LOCAL, Path(file).expanduser().absolute())] if file else chosen_sources(settings)
    problems: list[ExtractorError] = []
    logs = [log for log in logs_of(sources, problems) if _may_be(log, prefix, problems)] if name else []
    exact = [log for log in logs if prefix in (log.session, Path(log.path).stem)]
    if len(logs := exact or logs) > 1:
        some = ", ".join(f"{log.path}#{log.session}".rstrip("#") for log in logs[:5])
        raise UsageError("ambiguous", f"{name} fits {len(logs)} sessions, such as {some}.", "Name one in full.")
    if not logs:
        fix = "Give the path of a session log, or the start of a session's id."
        raise problems[0] if file and problems else ExtractorError("not_found", f"No session fits {name!r}.", fix)
    transcript = _read(settings, remembered(settings.state), logs[0])
    if settings.excludes(transcript.session):
        raise UsageError("excluded", f"The project of {name} is excluded.", "Take it out of `exclude_projects`.")
    return transcript


def _may_be(log: Log, prefix: str, problems: list[ExtractorError]) -> bool:
    try:
        if not identify(log):
            return False
        if (log.session or Path(log.path).name).startswith(prefix):
            return True
        return not log.session and next(read_log(log)).session.id.startswith(prefix)
    except LogError as error:
        problems.append(error)
        return False


def latest_sessions(settings: Settings, count: int, since: float, warnings: list[ExtractorError]) -> list[Transcript]:
    sources = chosen_sources(settings)
    logs = logs_of(sources, warnings)
    if not logs:
        raise warnings[0] if warnings else no_source(sources)
    projects = remembered(settings.state)
    chosen: list[Transcript] = []
    for log in reversed(logs):
        # No turn is newer than its log's last change, so the older logs have nothing better.
        if log.changed < (chosen[-1].turns[-1].time if len(chosen) == count else since):
            break
        try:
            transcript = _read(settings, projects, log) if identify(log) else None
        except LogError as error:
            warnings.append(error)
            continue
        if transcript and _is_worth_reading(transcript, since) and not settings.excludes(transcript.session):
            chosen = sorted([*chosen, transcript], key=lambda each: -each.turns[-1].time)[:count]
    return chosen


def _is_worth_reading(transcript: Transcript, since: float) -> bool:
    messages = sum(turn.role != "tool" for turn in transcript.turns)
    return messages >= FEWEST_MESSAGES and transcript.turns[-1].time >= since


def _read(settings: Settings, projects: Projects, log: Log) -> Transcript:
    whole = read_whole(settings, projects, log)
    return Transcript(whole.session, whole.turns)
