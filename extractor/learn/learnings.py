"""Choosing the sessions to learn from, drawing their learnings, and storing those."""

import heapq
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from msgspec import Struct

from extractor.errors import ExtractorError, UsageError
from extractor.judges.model.condense import packed
from extractor.judges.offline import OfflineJudge
from extractor.judges.proposal_talk import without_proposal_talk
from extractor.learn.episodes import SHORTEST, Episode, Step, steps_of, windows
from extractor.learn.prompt import Taught, episodes_at_once, episodes_in, steps_at_once, taught_by
from extractor.learn.triage import episodes_by_cues
from extractor.models import BadAnswer, Model
from extractor.outcome import Reporter
from extractor.settings import Settings
from extractor.sources.chosen import Choice, WholeSession, log_named, read_whole, whole_sessions
from extractor.stages import Run
from extractor.stages.judge import store_reminder
from extractor.store import learnings
from extractor.store.learnings import Learning
from extractor.store.projects import remembered
from extractor.transcript.incidents import Reminder, quote
from extractor.transcript.turns import Session, Turn, digest

FEWEST_MESSAGES = 5
MAY_BECOME_RULES = ("principle", "convention", "pattern")


class Study(Struct):
    """What `learn` made of one session."""

    session: Session
    turns: int
    skipped: str = ""  # Why it gave no episode, if it gave none.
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
                {"topic": episode.topic, "kind": episode.kind, "turns": episode.turns, "lines": episode.lines}
                for episode in self.episodes
            ],
        }


def one_session(settings: Settings, name: str) -> WholeSession:
    """Read the session that the user named."""
    whole = read_whole(settings, remembered(settings.state), log_named(settings, name))
    if settings.excludes(whole.session):
        raise UsageError("excluded", f"The project of {name} is excluded.", "Take it out of `exclude_projects`.")
    return whole


def latest_sessions(settings: Settings, count: int, since: float, warnings: list[ExtractorError]) -> list[WholeSession]:
    """Read the latest `count` sessions that are long enough to learn from, newest first."""
    sessions = whole_sessions(Choice(settings, remembered(settings.state)), since, warnings)
    long_enough = (whole for whole in sessions if sum(turn.role != "tool" for turn in whole.turns) >= FEWEST_MESSAGES)
    return heapq.nlargest(count, long_enough, key=lambda whole: whole.ended)


def study(run: Run, whole: WholeSession, offline: OfflineJudge, model: Model | None) -> Study:
    """Cut a session into episodes and, given a model, draw learnings from the turns that it has not seen yet."""
    steps = steps_of(_turns_to_study(whole))
    result = Study(whole.session, len(steps))
    known = learnings.learned(run.db, (step.key for step in steps)) if model else set()
    for is_known, group in groupby(steps, lambda step: step.key in known):
        new_steps = list(group)
        if is_known or len(new_steps) < SHORTEST:
            continue
        for part in windows(new_steps, steps_at_once(model) if model else len(new_steps)):
            result.episodes += _episodes(part, whole, offline, model, run.reporter)
    if not result.episodes:
        result.skipped = "nothing new to learn from" if known else f"fewer than {SHORTEST} turns"
    if model:
        _draw_learnings(model, result, run.reporter)
    return result


def _turns_to_study(whole: WholeSession) -> list[Turn]:
    """Return a session's turns without any talk about our proposals."""
    exchanges = whole.exchanges
    cleaned = without_proposal_talk(exchanges)
    if cleaned == exchanges:
        return whole.turns  # These include the middle of a very long exchange.
    return [turn for exchange in cleaned for turn in exchange.turns]


def _episodes(
    steps: Sequence[Step], whole: WholeSession, offline: OfflineJudge, model: Model | None, reporter: Reporter
) -> list[Episode]:
    """Have the model cut `steps` into episodes, or cut them by cues if there is none or it fails."""
    if model:
        try:
            return episodes_in(model, steps)
        except ExtractorError as fault:
            reporter.fell_back(fault, "Episodes were cut in fixed windows.")
    incidents = [incident for incident in offline.judge(whole.exchanges) if incident.sure]
    return episodes_by_cues(steps, {evidence.line for incident in incidents for evidence in incident.evidence})


def _draw_learnings(model: Model, result: Study, reporter: Reporter) -> None:
    """Ask the model what the episodes that are not routine teach, and add that to `result`."""
    telling = [episode for episode in result.episodes if episode.kind != "routine"]
    for batch in packed(telling, lambda _: 1, episodes_at_once(model)):
        try:
            answers = taught_by(model, batch)
        except ExtractorError as fault:
            message = f"{fault.message} Some episodes were not read."
            reporter.warn(ExtractorError(fault.code, message, "Try again later."))
            if isinstance(fault, BadAnswer):
                continue
            return
        for episode, teachings in zip(batch, answers, strict=True):
            result.found += [(_learning(model, result.session, episode, taught), episode) for taught in teachings]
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


def store_study(run: Run, result: Study) -> None:
    """Store a session's learnings. One that could be a rule is also a reminder, and needs a repeat like any other."""
    session = result.session
    for learning, episode in result.found:
        is_new = learnings.add(run.db, learning)
        if is_new and learning.type in MAY_BECOME_RULES:
            reminder = Reminder(
                id=learning.id,
                origin="learning",
                session=session,
                time=learning.time,
                evidence=[quote(session, episode.opening)] if episode.opening.text else [],
                guidance=learning.generalisation,
            )
            store_reminder(run, reminder)
    learnings.mark_learned(run.db, (step.key for episode in result.finished for step in episode.steps), session.id)
    run.db.commit()
