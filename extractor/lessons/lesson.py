"""What a lesson's reminders add up to. It is worked out each time, so a dismissal can never leave it stale."""

from collections import defaultdict
from functools import cached_property
from typing import Any

from msgspec import Struct

from extractor.notes.entries import LESSON_MARKER, escape, marker
from extractor.rules.rulebook import is_clean
from extractor.rules.suggestions import suggested
from extractor.store.guards import Guard
from extractor.store.lessons import IN_INSTRUCTIONS, LessonRecord
from extractor.store.rules import EVERYWHERE, Rule
from extractor.transcript.incidents import SEVERITIES, Evidence, Reminder, Severity
from extractor.transcript.projects import Project
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, counted

LACKS = {
    "recurrence": "a repeat in another session or on another day, or one severe correction",
    "source": "a clear actor and source",
    "evidence": "evidence lines",
    "guidance": "reusable guidance",
    "clean text": "wording with no secret or long copied text",
    "the last word": "the last word, since a later instruction contradicts it",
}
ALL_PROJECTS = Project(EVERYWHERE, "everywhere")
MOST_EVIDENCE = 20


class Lesson(Struct, dict=True):
    """One piece of guidance, with all that teaches it and what the user has decided of it."""

    record: LessonRecord
    occurrences: list[Reminder]  # Oldest first, each in its project as that is known now.
    home: Project  # That of its rule, or else the one in which it first came up.
    rule: Rule | None = None  # In force.
    is_rejected: bool = False
    is_overruled: bool = False  # The human has since said the contrary.
    replaces: list[Rule] = []  # Rules that were approved before the human said this, the contrary.

    @property
    def id(self) -> str:
        return self.record.id

    @cached_property
    def one_per_exchange(self) -> list[Reminder]:
        """One reminder for each exchange, though an exchange may show both a mistake and a reminder."""
        incidents_last = sorted(self.occurrences, key=lambda each: each.origin == "incident")
        return sorted({each.exchange or each.id: each for each in incidents_last}.values(), key=lambda each: each.time)

    @property
    def times(self) -> int:
        return len(self.one_per_exchange)

    @property
    def sessions(self) -> int:
        return len({reminder.session.id for reminder in self.one_per_exchange})

    @property
    def days(self) -> list[str]:
        return sorted({reminder.day for reminder in self.occurrences})

    @property
    def last_told(self) -> float:
        return self.occurrences[-1].time if self.occurrences else 0.0

    @property
    def rank(self) -> tuple[int, int, float]:
        """What was told most often sorts first."""
        return -self.times, -self.sessions, -self.last_told

    @cached_property
    def projects(self) -> dict[Project, list[Reminder]]:
        found = defaultdict(list)
        for reminder in self.one_per_exchange:
            found[Project(reminder.session.identity, reminder.session.project)].append(reminder)
        return found

    @property
    def project(self) -> Project:
        """Where it holds. One that is local and yet told in several projects comes from a renamed checkout."""
        if self.rule or not self.projects:
            return self.home
        if len(self.projects) > 1 and not self.record.is_local:
            return ALL_PROJECTS
        return max(self.projects, key=lambda each: self.projects[each][-1].time)

    @property
    def severity(self) -> Severity:
        return max((reminder.severity for reminder in self.occurrences), key=SEVERITIES.index, default="low")

    @property
    def is_standing(self) -> bool:
        return any(reminder.is_standing for reminder in self.occurrences)

    @property
    def is_severe(self) -> bool:
        return any(reminder.is_severe_correction for reminder in self.occurrences)

    @property
    def recurs(self) -> bool:
        """Once each in two projects is a repeat only if a model matched them. By words alone, it takes three."""
        if len(self.projects) >= (2 if self.record.text else 3):
            return True
        return any(each.comes_again(told[0]) for told in self.projects.values() for each in told)

    @property
    def status(self) -> str:
        if self.rule or self.is_rejected:
            return "approved" if self.rule else "rejected"
        return "held" if self.record.state == "open" or not self.occurrences else self.record.state

    @property
    def is_notable(self) -> bool:
        """Whether it is more than something said once in passing."""
        is_sought = any(reminder.origin in ("learning", "signal") for reminder in self.occurrences)
        is_warning = self.is_severe and bool(self.guidance)
        is_weighty = self.recurs or self.is_standing or is_warning or is_sought or bool(self.replaces)
        return self.status != "held" or (is_weighty and (self.is_standing or not self.record.is_one_off))

    @property
    def tag(self) -> str:
        """The human's standing rule, advice drawn from what went wrong, or what the human keeps asking for."""
        if self.is_standing or not self.occurrences:
            return "RULE"
        is_advice = self.guidance and all(reminder.origin != "reminder" for reminder in self.one_per_exchange)
        return "HEURISTIC" if is_advice else "PATTERN"

    @cached_property
    def guidance(self) -> str:
        worded = (each for each in self.occurrences if each.guidance)
        best = max(worded, key=lambda each: (is_clean(each.guidance), each.is_standing), default=None)
        return redact(self.record.text or (best.guidance if best else ""))

    @property
    def text(self) -> str:
        if self.rule:
            return redact(self.rule.text)
        return self.guidance or (f"“{clip(redact(self.occurrences[0].words), 140)}”" if self.occurrences else "")

    @property
    def evidence(self) -> list[Evidence]:
        """The latest."""
        return [quotation for each in self.one_per_exchange[-MOST_EVIDENCE:] if (quotation := each.quotation)]

    @property
    def lacks(self) -> list[str]:
        """What it still needs in order to be proposed. The keys of `LACKS`."""
        has = {
            "recurrence": self.recurs or self.is_severe or bool(self.replaces),
            "source": any(
                each.session.agent and each.session.project not in ("", "unknown") for each in self.occurrences
            ),
            "evidence": bool(self.evidence),
            "guidance": bool(self.guidance) and not self.record.is_one_off,
            "clean text": is_clean(self.guidance),
            "the last word": not self.is_overruled,
        }
        return [need for need, met in has.items() if not met]

    @property
    def suggested_guard(self) -> Guard | None:
        return (
            None
            if self.status not in ("proposed", IN_INSTRUCTIONS, "approved") or (self.rule and self.rule.guard)
            else suggested(self.text)
        )

    @property
    def seen(self) -> str:
        if len(self.days) > 1:
            return f"Seen on {counted(len(self.days), 'day')}."
        return f"Seen in {counted(self.sessions, 'session')}." if self.sessions > 1 else "Seen once."

    @property
    def frequency_text(self) -> str:
        if self.times < 2:
            return "Told once." if self.times else "Your own."
        return f"Told {counted(self.times, 'time')} in {counted(self.sessions, 'session')}."

    def words(self) -> str:
        return f"[{self.tag}] {self.text} ({redact(self.project.name)}) {self.frequency_text}"

    def line(self) -> str:
        """For a note's Lesson Candidates."""
        said = escape(f"{self.text} ({redact(self.project.name)}) {self.seen}")
        return f"[{self.tag}] {said} (severity: {self.severity.upper()}) {marker(LESSON_MARKER, self.id)}"

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "status": self.status,
            "tag": self.tag,
            "text": self.text,
            "project": redact(self.project.name),
            "root": redact(self.project.root) or None,
            "agents": sorted(self.rule.agents if self.rule else {each.session.agent for each in self.occurrences}),
            "origins": sorted({reminder.origin for reminder in self.one_per_exchange}),
            "severity": self.severity,
            "times": self.times,
            "sessions": self.sessions,
            "days": len(self.days),
            "lacks": self.lacks if self.status == "held" else [],
            "replaces": [rule.id for rule in self.replaces],
            "files": [file.path for file in self.rule.files] if self.rule else [],
            "guard": self.rule and self.rule.guard,
            "suggested_guard": self.suggested_guard,
            "history": self.rule.history if self.rule else [],
            "evidence": self.evidence,
        }
