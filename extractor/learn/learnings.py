"""One session's episodes and learnings, and storing them."""

import re
from collections.abc import Collection, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from msgspec import Struct

from extractor.errors import ExtractorError, UsageError
from extractor.judges.model.condense import packed
from extractor.judges.offline import OfflineJudge
from extractor.learn.episodes import SHORTEST, Episode, Kind, Step, cut, steps_of, windows
from extractor.learn.prompt import Taught, episodes_at_once, episodes_in, steps_at_once, taught_by
from extractor.models import BadAnswer, Model
from extractor.outcome import Reporter
from extractor.settings import Settings
from extractor.sources import Log, LogError, Source, identify, read_log
from extractor.sources.chosen import LOCAL, chosen_sources, logs_of, no_source, read_whole
from extractor.sources.openclaw_settings import local_time
from extractor.store import learnings, reminders
from extractor.store.database import Db
from extractor.store.learnings import Learning
from extractor.store.projects import remembered
from extractor.transcript.incidents import Reminder, quote
from extractor.transcript.projects import Projects
from extractor.transcript.text import clip
from extractor.transcript.turns import Session, Turn, digest, exchanges_of

# Which sessions to learn from.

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


# Cutting and triage with no model: even windows, and cues for each kind.

_PIVOT = re.compile(
    r"\b(?:(?:different|another|simpler|better|alternative|new) (?:approach|way|strategy)|scrap (?:that|this|it)"
    r"|start over|back to the|never ?mind|change of plan|on second thought|(?:let's|let me|i'll) (?:just )?"
    r"(?:revert|switch|rethink)|(?:let's|let me|i'll|can we|we should) [^.!?]{3,80} instead|(?:won't|doesn't) work)\b"
)
_DIAGNOSIS = re.compile(
    r"\b(?:root cause|the culprit|found (?:it|the (?:bug|issue|problem|cause))|the (?:real |actual )?"
    r"(?:issue|problem|bug|cause|failure) (?:is|was)|fail(?:s|ed|ing) because|that explains)\b"
)
_DECISION = re.compile(
    r"\b(?:trade-?offs?|pros and cons|option [a-c1-3]|(?:two|three) (?:options|approaches|ways)|(?:go|going) with"
    r"|(?:i|i'd|we) (?:would )?(?:recommend|prefer|chose|decided|lean)|should we|let's (?:use|keep)"
    r"|design (?:choice|decision))\b"
)


def episodes_by_cues(steps: Sequence[Step], corrections: Collection[int]) -> list[Episode]:
    """`corrections` are the lines that the offline judge takes for evidence of a mistake."""
    episodes = [Episode(part, kind=_kind(part, corrections)) for part in cut(steps)]
    for episode in episodes:
        episode.topic = clip(episode.opening.text, 60)
    return episodes


def _kind(steps: Sequence[Step], corrections: Collection[int]) -> Kind:
    said = " ".join(step.turn.text for step in steps).casefold().replace("’", "'")
    failures = sum(len(step.errors) for step in steps)
    if any(step.turn.role == "user" and step.turn.line in corrections for step in steps):
        return "user_correction"
    if _PIVOT.search(said):
        return "pivot"
    if failures > 1 or _DIAGNOSIS.search(said) or any(step.turn.line in corrections for step in steps):
        return "error_recovery"
    return "design_decision" if _DECISION.search(said) else "routine"


MAY_BECOME_RULES = ("principle", "convention", "pattern")


class Study(Struct):
    session: Session
    turns: int
    skipped: str = ""
    episodes: list[Episode] = []
    finished: list[Episode] = []  # Those that need never be asked about again.
    found: list[tuple[Learning, Episode]] = []

    def as_json(self) -> dict[str, Any]:
        return {
            "session": self.session.id,
            "path": self.session.path,
            "project": self.session.project,
            "agent": self.session.agent,
            "turns": self.turns,
            "skipped": self.skipped or None,
            "episodes": [
                {"topic": each.topic, "kind": each.kind, "turns": each.turns, "lines": each.lines}
                for each in self.episodes
            ],
        }


def study(db: Db, transcript: Transcript, offline: OfflineJudge, model: Model | None, reporter: Reporter) -> Study:
    """With a model, only the turns that have not been learned from. Nothing is stored yet but its answers."""

    def episodes(part: Sequence[Step]) -> list[Episode]:
        if model:
            try:
                return episodes_in(model, part)
            except ExtractorError as fault:
                reporter.fell_back(fault, "Episodes were cut in fixed windows.")
        incidents = offline.judge(exchanges_of(transcript.session, transcript.turns))
        return episodes_by_cues(part, {one.line for each in incidents if each.sure for one in each.evidence})

    steps = steps_of(transcript.turns)
    result = Study(transcript.session, len(steps))
    known = learnings.learned(db, (step.key for step in steps)) if model else set()
    stretches = [list(group) for is_known, group in groupby(steps, lambda step: step.key in known) if not is_known]
    for stretch in stretches:
        if len(stretch) >= SHORTEST:
            for part in windows(stretch, steps_at_once(model) if model else len(stretch)):
                result.episodes += episodes(part)
    if not result.episodes:
        result.skipped = "nothing new to learn from" if known else f"fewer than {SHORTEST} turns"
    if model:
        _extract(model, result, reporter)
    return result


def _extract(model: Model, result: Study, reporter: Reporter) -> None:
    telling = [episode for episode in result.episodes if episode.kind != "routine"]
    for batch in packed(telling, lambda _: 1, episodes_at_once(model)):
        try:
            for episode, taught in zip(batch, taught_by(model, batch), strict=True):
                result.found += [(_learning(model, result.session, episode, each), episode) for each in taught]
        except ExtractorError as fault:
            reporter.warn(
                ExtractorError(fault.code, f"{fault.message} Some episodes were not read.", "Try again later.")
            )
            if not isinstance(fault, BadAnswer):
                return
        else:
            result.finished += batch
    if not model.is_unavailable:
        result.finished += [episode for episode in result.episodes if episode.kind == "routine"]


def _learning(model: Model, session: Session, episode: Episode, taught: Taught) -> Learning:
    return Learning(
        id=digest("learning", episode.steps[0].key, taught.generalisation)[:12],
        type=taught.type,
        observation=taught.observation,
        generalisation=taught.generalisation,
        project=session.project,
        agent=session.agent,
        session=session.id,
        path=session.path,
        topic=episode.topic,
        turns=episode.turns,
        lines=episode.lines,
        time=episode.opening.time,
        model=model.id,
    )


def keep(db: Db, settings: Settings, result: Study) -> None:
    """Store the learnings. Those that could become rules are to be filed, and need a repeat like any."""
    session = result.session
    for learning, episode in result.found:
        if learnings.add(db, learning) and learning.type in MAY_BECOME_RULES:
            reminder = Reminder(
                id=learning.id,
                origin="learning",
                session=session,
                time=learning.time,
                day=local_time(settings, session.agent, learning.time).date().isoformat(),
                evidence=[quote(session, episode.opening)] if episode.opening.text else [],
                guidance=learning.generalisation,
            )
            reminders.add(db, reminder)
    learnings.mark_learned(db, (step.key for episode in result.finished for step in episode.steps), session.id)
    db.commit()
