"""Mistakes, lessons and rules as the report lists them. Their text is redacted and on one line, but not yet escaped."""

from datetime import datetime
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from extractor.lessons.lesson import Lesson
from extractor.lessons.lesson_store import LessonStore
from extractor.rules.effect import Effect
from extractor.rules.replay import Replay, past_sessions, replay
from extractor.rules.status import status_of_rule
from extractor.settings import Settings
from extractor.sources.openclaw_settings import local_time
from extractor.store.findings import Finding
from extractor.store.guards import Guard
from extractor.store.rules import EVERYWHERE, Rule
from extractor.transcript.incidents import Evidence, Severity
from extractor.transcript.redaction import redact_known
from extractor.transcript.text import one_line

MOST_QUOTES = 6
_NEEDS_ATTENTION_FIRST = ("recurred", "deleted", "stopped", "too_little_data")


class Quote(Struct):
    time: datetime
    role: str
    speaker: str
    text: str
    place: str  # As `extractor explain` takes it.


class Mistake(Struct):
    id: str
    status: str
    day: str
    project: str
    agent: str
    severity: Severity
    summary: str
    postmortem: str | None
    evidence: list[Quote]


class Listed(Struct):
    """A lesson, a proposal or a rule."""

    id: str
    status: str
    tag: str
    text: str
    project: str
    severity: Severity
    told: str
    times: int
    sessions: int
    last_day: str | None
    evidence: list[Quote]  # The latest.


class TrackedRule(Struct):
    """A rule, and what has happened since it was approved."""

    lesson: Listed
    approved: datetime
    files: list[str]
    effect: Effect
    guard: Guard | None
    stopped: int  # Commands, by its guard.
    hand_edits: dict[str, str]
    remarks: list[str]
    # Only where its guard says that one command needs another first: how often that was due, and how often it was run.
    chances: int = 0
    kept: int = 0


@lru_cache(maxsize=4096)
def plain(text: str) -> str:
    """Make stored text fit to show. Names and paths are stored as found, and `secrets` may have grown since."""
    return redact_known(one_line(text))


def mistake_of(settings: Settings, finding: Finding) -> Mistake:
    incident = finding.incident
    return Mistake(
        id=finding.id,
        status=finding.status,
        day=finding.day,
        project=plain(incident.session.project),
        agent=incident.session.agent,
        severity=incident.severity,
        summary=plain(incident.summary),
        postmortem=plain(finding.postmortem) if finding.has_postmortem else None,
        evidence=_quotes(settings, incident.session.agent, incident.evidence[:MOST_QUOTES]),
    )


def listed_of(settings: Settings, lesson: Lesson) -> Listed:
    latest = lesson.occurrences[-1] if lesson.occurrences else None
    return Listed(
        id=lesson.id,
        status=lesson.status,
        tag=lesson.tag,
        text=plain(lesson.text),
        project=plain(lesson.project.name),
        severity=lesson.severity,
        told=lesson.frequency_text,
        times=lesson.times,
        sessions=lesson.sessions,
        last_day=latest.day if latest else None,
        evidence=_quotes(settings, latest.session.agent, lesson.evidence[-MOST_QUOTES:]) if latest else [],
    )


def _quotes(settings: Settings, agent: str, evidence: list[Evidence]) -> list[Quote]:
    return [
        Quote(
            time=local_time(settings, agent, said.time),
            role=said.role,
            speaker=plain(said.speaker),
            text=plain(said.text),
            place=plain(said.place),
        )
        for said in evidence
    ]


def tracked_rules(lesson_store: LessonStore, lessons: list[Lesson]) -> list[TrackedRule]:
    """List the rules among these lessons, with those that need attention first."""
    tracked = []
    replayable = []
    for lesson in lessons:
        if not lesson.rule:
            continue
        shown = _tracked(lesson_store, lesson, lesson.rule)
        tracked.append(shown)
        if shown.guard and shown.guard.needs_earlier_command and shown.effect.verdict != "deleted":
            replayable.append((lesson.rule, shown.guard, shown))
    if replayable:
        _count_chances(lesson_store, replayable)
    return sorted(tracked, key=lambda rule: _NEEDS_ATTENTION_FIRST.index(rule.effect.verdict))


def _tracked(lesson_store: LessonStore, lesson: Lesson, rule: Rule) -> TrackedRule:
    settings = lesson_store.settings
    now = status_of_rule(lesson_store.db, lesson_store.finder, settings.state, rule, lesson.one_per_exchange)
    return TrackedRule(
        lesson=replace(listed_of(settings, lesson), status=now.status, text=now.text),
        approved=settings.local(rule.approved),
        files=[plain(path) for path in now.files],
        effect=now.effect,
        guard=now.guard,
        stopped=now.stopped,
        hand_edits=now.hand_edits,
        remarks=now.remarks,
    )


def _count_chances(lesson_store: LessonStore, rules: list[tuple[Rule, Guard, TrackedRule]]) -> None:
    """Replay each guard over the sessions since its rule was approved, and add how often the rule was kept.

    The store holds no commands, so this reads the logs, once for all the rules.
    """
    projects = lesson_store.projects
    earliest = min(rule.approved for rule, _, _ in rules)
    for past in past_sessions(lesson_store.settings, lesson_store.db, projects, since=earliest):
        for rule, guard, shown in rules:
            everywhere = rule.project == EVERYWHERE
            is_in_project = everywhere or projects.of(rule.project).root == past.session.identity
            is_for_agent = not rule.only_for or past.session.agent in rule.only_for
            if is_in_project and is_for_agent:
                result = replay(guard, [past], rule_text=rule.text, since=rule.approved, everywhere=everywhere)
                shown.kept += result.kept
                shown.chances += result.chances

    for _, _, shown in rules:
        if shown.chances:
            shown.remarks.insert(
                0, f"Since its approval, it was {Replay(kept=shown.kept, chances=shown.chances).compliance}."
            )
