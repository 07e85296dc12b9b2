"""A lesson: one piece of guidance, with every occasion on which it was told.

Its counts, scope and status are worked out from those occasions each time, so a dismissal never leaves them stale.
"""

from collections import defaultdict
from functools import cached_property
from typing import Any

from msgspec import Struct, field

from extractor.lessons.instruction_files import Addressee, InstructionFiles, addressee_of
from extractor.lessons.written import WrittenLine, all_addressees_have_it, written_lines
from extractor.notes.entries import CANDIDATE_MARKER, escape, marker
from extractor.rules.wording import is_clean
from extractor.store.guards import Guard
from extractor.store.lessons import LessonRecord, Shown
from extractor.store.rules import EVERYWHERE, Rule
from extractor.transcript.incidents import SEVERITIES, Evidence, Reminder, Severity
from extractor.transcript.projects import Project
from extractor.transcript.redaction import redact_known, redact_rule
from extractor.transcript.text import clip, counted
from extractor.wording.risky import is_risky
from extractor.wording.scraps import reads_as_rule

LACKS = {
    "recurrence": "It has not come up in another session or on another day, and was no severe correction.",
    "source": "It is not known which agent or project it comes from.",
    "evidence": "No line of a log shows it.",
    "guidance": "It has no wording that would help in a later task.",
    "clean text": "Its wording is too long or holds a secret.",
    "the last word": "A later instruction contradicts it.",
    "vetting": "The model has yet to check it. The next run tries again.",
}
"""Why a lesson may be held back, by the name that the JSON gives each reason."""

ALL_PROJECTS = Project(EVERYWHERE, "everywhere")
MOST_EVIDENCE = 20


def _fitness_of_wording(occurrence: Reminder) -> tuple[bool, bool, bool]:
    is_readable = occurrence.by_model or reads_as_rule(occurrence.guidance)
    return is_clean(occurrence.guidance), is_readable, occurrence.is_standing


class Lesson(Struct, dict=True):
    """One piece of guidance, with all that teaches it and what the user has decided of it."""

    record: LessonRecord
    occurrences: list[Reminder]  # Its reminders, mistakes and learnings, oldest first.
    home: Project  # The project of its rule, or else the one in which it first came up.
    rule: Rule | None = None  # The rule that it became, while that is in force.
    is_rejected: bool = False
    is_contradicted: bool = False  # The human has since said the contrary.
    replaces: list[Rule] = []  # Older rules that say the contrary.
    instruction_files: InstructionFiles = field(default_factory=InstructionFiles)

    @property
    def id(self) -> str:
        return self.record.id

    # How often it was told, and where.

    @cached_property
    def one_per_exchange(self) -> list[Reminder]:
        """Its tellings, oldest first. An exchange that shows both a mistake and a reminder counts as the mistake."""
        by_exchange = {}
        for occurrence in sorted(self.occurrences, key=lambda occurrence: occurrence.origin == "incident"):
            by_exchange[occurrence.exchange or occurrence.id] = occurrence
        return sorted(by_exchange.values(), key=lambda occurrence: occurrence.time)

    @property
    def times(self) -> int:
        return len(self.one_per_exchange)

    @property
    def sessions(self) -> int:
        return len({telling.session.id for telling in self.one_per_exchange})

    @property
    def days(self) -> list[str]:
        return sorted({occurrence.day for occurrence in self.occurrences})

    @property
    def last_told(self) -> float:
        return self.occurrences[-1].time if self.occurrences else 0.0

    @property
    def rank(self) -> tuple[int, int, float]:
        """A sort key that puts the lesson told most often first."""
        return -self.times, -self.sessions, -self.last_told

    @cached_property
    def projects(self) -> dict[Project, list[Reminder]]:
        """Its tellings in each project."""
        by_project = defaultdict(list)
        for telling in self.one_per_exchange:
            by_project[Project(telling.session.identity, telling.session.project)].append(telling)
        return by_project

    @property
    def project(self) -> Project:
        """Its scope: one project, or ALL_PROJECTS."""
        if self.rule or not self.projects:
            return self.home
        if len(self.projects) > 1 and not self.record.is_local:
            return ALL_PROJECTS
        # A local lesson that was told in several projects comes from a renamed checkout, so the latest is meant.
        return max(self.projects, key=lambda project: self.projects[project][-1].time)

    @property
    def recurs(self) -> bool:
        """Whether it was told in another session, on another day, or in enough projects."""
        was_filed_by_model = bool(self.record.text)  # That match is surer than one by words.
        enough_projects = 2 if was_filed_by_model else 3
        return len(self.projects) >= enough_projects or any(map(self.recurs_in, self.projects))

    def recurs_in(self, project: Project) -> bool:
        """Return whether it was told again in one of its projects, in another session or on another day."""
        first, *later = self.projects[project]
        return any(telling.comes_again(first) for telling in later)

    @property
    def severity(self) -> Severity:
        return max((occurrence.severity for occurrence in self.occurrences), key=SEVERITIES.index, default="low")

    @property
    def is_standing(self) -> bool:
        """Whether the human put it as lasting, as in "always" or "from now on"."""
        return any(occurrence.is_standing for occurrence in self.occurrences)

    @property
    def is_severe(self) -> bool:
        return any(occurrence.is_severe_correction for occurrence in self.occurrences)

    @property
    def evidence(self) -> list[Evidence]:
        """A quotation from each of its latest tellings."""
        return [telling.quotation for telling in self.one_per_exchange[-MOST_EVIDENCE:] if telling.quotation]

    # What it says.

    @property
    def guidance(self) -> str:
        """Its wording: the user's, else a model's, else that of its best reminder. It may have none."""
        return redact_rule(self.record.own_text) or self.proposed_guidance

    @property
    def proposed_guidance(self) -> str:
        """Its wording before any rewording of the user's."""
        wording = self.record.text
        worded = [occurrence for occurrence in self.occurrences if occurrence.guidance]
        if worded and not wording:
            best = max(worded, key=_fitness_of_wording)
            wording = best.guidance
        return redact_rule(wording)

    @property
    def text(self) -> str:
        """What it is shown as: its rule, else its guidance, else a quotation."""
        if self.rule:
            return redact_rule(self.rule.text)
        if self.guidance or not self.occurrences:
            return self.guidance
        return f"“{clip(redact_known(self.occurrences[0].words), 140)}”"

    @property
    def is_risky(self) -> bool:
        """Whether it holds a web or mail address, or a shell pipe. Then it reaches no note, and waits for review."""
        return is_risky(self.text)

    @property
    def tag(self) -> str:
        """RULE if the human put it as lasting, HEURISTIC if it is advice drawn from mistakes, and else PATTERN."""
        if self.is_standing or not self.occurrences:
            return "RULE"
        was_asked_for = any(telling.origin == "reminder" for telling in self.one_per_exchange)
        if self.guidance and not was_asked_for:
            return "HEURISTIC"
        return "PATTERN"

    # How far it has come.

    @property
    def status(self) -> str:
        """One of "held", "proposed", IN_INSTRUCTIONS, "approved" and "rejected"."""
        if self.rule:
            return "approved"
        if self.is_rejected:
            return "rejected"
        if self.record.state == "open" or not self.occurrences:
            return "held"
        return self.record.state

    @property
    def is_undecided(self) -> bool:
        return not self.rule and not self.is_rejected

    @property
    def is_notable(self) -> bool:
        """Whether it is worth listing, as more than something said once in passing."""
        if self.status != "held" or self.is_standing:
            return True
        if self.record.is_one_off:
            return False
        was_sought = any(occurrence.origin in ("learning", "signal") for occurrence in self.occurrences)
        is_warning = self.is_severe and bool(self.guidance)
        return self.recurs or is_warning or was_sought or bool(self.replaces)

    @property
    def deserves_candidate(self) -> bool:
        """Whether it is lasting guidance, of the kind that goes under a note's Lesson Candidates."""
        if not self.guidance or not is_clean(self.guidance) or self.record.is_one_off or self.is_contradicted:
            return False
        return self.recurs or self.is_standing or bool(self.replaces)

    @property
    def is_a_scrap(self) -> bool:
        """Whether its wording was cut from the conversation offline, and does not read as a rule without it."""
        if self.record.own_text or self.record.text:
            return False
        by_model = {occurrence.guidance for occurrence in self.occurrences if occurrence.by_model}
        return self.guidance not in by_model and not reads_as_rule(self.guidance)

    @property
    def lacks(self) -> list[str]:
        """What it still needs in order to be proposed, as keys of `LACKS`."""
        sessions = [occurrence.session for occurrence in self.occurrences]
        has = {
            "recurrence": self.recurs or self.is_severe or bool(self.replaces),
            "source": any(session.agent and session.project not in ("", "unknown") for session in sessions),
            "evidence": bool(self.evidence),
            "guidance": bool(self.guidance) and not self.record.is_one_off,
            "clean text": is_clean(self.guidance),
            "the last word": not self.is_contradicted,
            "vetting": not self.record.awaits_model,
        }
        return [need for need, is_met in has.items() if not is_met]

    @property
    def is_ready(self) -> bool:
        """Whether it has all that a proposal needs, but perhaps a model's check."""
        return set(self.lacks) <= {"vetting"}

    @property
    def as_shown(self) -> Shown:
        """The words and the scope that approving it would write now."""
        return Shown(self.text, self.project.root)

    # What is written already.

    @cached_property
    def addressees(self) -> list[Addressee]:
        """The agents that were told it, each with the project in which it was."""
        sessions = {occurrence.session for occurrence in self.occurrences}
        return sorted(set(map(addressee_of, sessions)), key=repr)

    @cached_property
    def instruction_lines(self) -> list[WrittenLine]:
        """The lines of instruction files that say the same or the opposite, as those files are now."""
        if not self.guidance or not self.is_undecided:
            return []
        return written_lines(
            self.instruction_files, self.addressees, self.guidance, self.record, [self.proposed_guidance]
        )

    @property
    def is_in_instructions(self) -> bool:
        """Whether every agent that was told it loads a line that says it, and no line says the opposite."""
        return all_addressees_have_it(self.addressees, self.instruction_lines)

    def offers_for(self, line: WrittenLine) -> dict[str, str]:
        """Return what the user can do about one of those lines, each with the command that does it."""
        return line.offers(self.id, self.guidance, self.suggested_guard)

    @property
    def suggested_guard(self) -> Guard | None:
        """The guard that a model suggested for it, unless it has one or is rejected."""
        if not self.record.suggestion or self.is_rejected or (self.rule and self.rule.guard):
            return None
        return self.record.suggestion.guard

    # How it is shown.

    @property
    def frequency_text(self) -> str:
        if self.rule and self.rule.from_repository and not self.times:
            return "Not told here."
        if self.times == 0:
            return "Your own."
        if self.times == 1:
            return "Told once."
        return f"Told {counted(self.times, 'time')} in {counted(self.sessions, 'session')}."

    def words(self) -> str:
        """Describe it on one line, for a terminal or a chat."""
        return f"[{self.tag}] {self.text} ({self.project.name}) {self.frequency_text}"

    def candidate_line(self) -> str:
        """Return its line for a note's Lesson Candidates."""
        if len(self.days) > 1:
            seen = f"Seen on {counted(len(self.days), 'day')}."
        elif self.sessions > 1:
            seen = f"Seen in {counted(self.sessions, 'session')}."
        else:
            seen = "Seen once."
        words = escape(f"{self.text} ({self.project.name}) {seen}")
        return f"[{self.tag}] {words} (severity: {self.severity.upper()}) {marker(CANDIDATE_MARKER, self.id)}"

    def as_json(self) -> dict[str, Any]:
        suggestion = self.record.suggestion if self.suggested_guard else None
        agents = self.rule.agents if self.rule else {occurrence.session.agent for occurrence in self.occurrences}
        return {
            "id": self.id,
            "status": self.status,
            "tag": self.tag,
            "text": self.text,
            "project": self.project.name,
            "root": self.project.root or None,
            "agents": sorted(agents),
            "origins": sorted({telling.origin for telling in self.one_per_exchange}),
            "severity": self.severity,
            "times": self.times,
            "sessions": self.sessions,
            "days": len(self.days),
            "lacks": self.lacks if self.status == "held" else [],
            "replaces": [rule.id for rule in self.replaces],
            "written": [line.as_json(self.offers_for(line)) for line in self.instruction_lines],
            "files": [file.path for file in self.rule.files] if self.rule else [],
            "guard": self.rule.guard if self.rule else None,
            "suggested_guard": self.suggested_guard,
            "suggested_guard_replay": suggestion.counts() if suggestion else None,
            "history": self.rule.history if self.rule else [],
            "evidence": self.evidence,
        }
