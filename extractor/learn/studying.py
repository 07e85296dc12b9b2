"""One session's episodes and learnings, and storing them."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from msgspec import Struct

from extractor.errors import ExtractorError
from extractor.judges.claude.client import Claude
from extractor.judges.claude.faults import BadAnswer
from extractor.judges.claude.learning import EPISODES_AT_ONCE, STEPS_AT_ONCE, Taught, episodes_in, taught_by
from extractor.learn.choosing import Transcript
from extractor.learn.triage import episodes_by_cues
from extractor.lessons import promotion
from extractor.lessons.candidates import support_for
from extractor.lessons.recurrence import record
from extractor.lessons.subjects import subject_of
from extractor.stages.context import Run
from extractor.store import candidates, learnings
from extractor.store.candidates import Sighting
from extractor.store.learnings import Learning
from extractor.transcript.episodes import SHORTEST, Episode, Step, steps_of, windows
from extractor.transcript.exchanges import exchanges_of
from extractor.transcript.incidents import quote
from extractor.transcript.redaction import redact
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


def study(run: Run, transcript: Transcript) -> Study:
    """With Claude, only the turns that have not been learned from. Nothing is stored yet but its answers."""
    steps = steps_of(transcript.turns)
    result = Study(transcript.session, len(steps))
    known = learnings.learned(run.db, (step.key for step in steps)) if run.claude else set()
    stretches = [list(group) for is_known, group in groupby(steps, lambda step: step.key in known) if not is_known]
    for stretch in stretches:
        if len(stretch) >= SHORTEST:
            for part in windows(stretch, STEPS_AT_ONCE if run.claude else len(stretch)):
                result.episodes += _episodes(run, transcript, part)
    if not result.episodes:
        result.skipped = "nothing new to learn from" if known else f"fewer than {SHORTEST} turns"
    if run.claude:
        _extract(run, run.claude, result)
    return result


def _episodes(run: Run, transcript: Transcript, steps: Sequence[Step]) -> list[Episode]:
    if run.claude:
        try:
            return episodes_in(run.claude, steps)
        except ExtractorError as fault:
            run.warn(ExtractorError(fault.code, f"{fault.message} Episodes were cut in fixed windows.", fault.fix))
    incidents = run.offline.judge(exchanges_of(transcript.session, transcript.turns))
    return episodes_by_cues(steps, {one.line for incident in incidents if incident.sure for one in incident.evidence})


def _extract(run: Run, claude: Claude, result: Study) -> None:
    telling = [episode for episode in result.episodes if episode.kind != "routine"]
    for start in range(0, len(telling), EPISODES_AT_ONCE):
        batch = telling[start : start + EPISODES_AT_ONCE]
        try:
            for episode, taught in zip(batch, taught_by(claude, batch), strict=True):
                result.found += [(_learning(claude, result.session, episode, each), episode) for each in taught]
        except ExtractorError as fault:
            run.warn(ExtractorError(fault.code, f"{fault.message} Some episodes were not read.", "Try again later."))
            if not isinstance(fault, BadAnswer):
                return
        else:
            result.finished += batch
    if not claude.is_unavailable:
        result.finished += [episode for episode in result.episodes if episode.kind == "routine"]


def _learning(claude: Claude, session: Session, episode: Episode, taught: Taught) -> Learning:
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
        model=claude.model.id,
    )


def keep(run: Run, result: Study) -> None:
    """Store the learnings. Those that could become rules count toward a proposal, which needs a repeat like any."""
    session = result.session
    changed = set()
    for learning, episode in result.found:
        if learnings.add(run.db, learning) and learning.type in MAY_BECOME_RULES:
            sighting = Sighting(
                id=learning.id,
                origin="learning",
                session=session,
                time=learning.time,
                day=run.local(session, learning.time).date().isoformat(),
                severity="low",
                summary=learning.observation,
                evidence=[quote(session, episode.opening)] if episode.opening.text else [],
                terms=subject_of(learning.generalisation),
                guidance=learning.generalisation,
            )
            changed.add(record(run.db, sighting, run.notebook_for(session).extras))
    learnings.mark_learned(run.db, (step.key for episode in result.finished for step in episode.steps), session.id)
    promotion.stage(run, (support_for(run.db, candidates.get(run.db, id)) for id in sorted(changed)))
    run.db.commit()
