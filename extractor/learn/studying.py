"""One session's episodes and learnings, and storing them."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from msgspec import Struct

from extractor.errors import ExtractorError
from extractor.judges.model.condense import packed
from extractor.judges.model.learning import Taught, episodes_at_once, episodes_in, steps_at_once, taught_by
from extractor.judges.offline import OfflineJudge
from extractor.learn.choosing import Transcript
from extractor.learn.triage import episodes_by_cues
from extractor.models import BadAnswer, Model
from extractor.outcome import Reporter
from extractor.settings import Settings
from extractor.sources.clock import local_time
from extractor.store import learnings, reminders
from extractor.store.database import Db
from extractor.store.learnings import Learning
from extractor.transcript.episodes import SHORTEST, Episode, Step, steps_of, windows
from extractor.transcript.exchanges import exchanges_of
from extractor.transcript.incidents import quote
from extractor.transcript.redaction import redact
from extractor.transcript.reminders import Reminder
from extractor.transcript.turns import Session, digest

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
            "project": redact(self.session.project),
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
        project=redact(session.project),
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
