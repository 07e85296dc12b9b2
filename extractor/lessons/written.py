"""Finding the lines of the user's instruction files that say what a lesson says, or the opposite.

Words find the plain cases, afresh each time. A model finds the rest, and the store remembers which sentences it meant.
"""

import shlex
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from extractor.git import committed_at
from extractor.hook.checkouts import checkout_of
from extractor.judges.model.questions import Paragraph, sentences_matching
from extractor.lessons.instruction_files import Addressee, InstructionFiles, Passage, file_to_import_from, key_of
from extractor.models import Model
from extractor.store.guards import Guard
from extractor.store.lessons import LessonRecord, MatchedSentence
from extractor.store.rules import EVERYWHERE
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip
from extractor.wording.likeness import contradicts, holds, likeness
from extractor.wording.words import terms

Kind = Literal["loaded", "not_loaded", "opposite", "memory"]

MOST_OPPOSITES = 3
LIKENESS_OF_OPPOSITES = 0.5  # By words alone, a long sentence on something else can seem to contradict a lesson.
QUOTED_CHARS = 200


class WrittenLine(Struct, frozen=True):
    """A line of the user's that bears on a lesson."""

    kind: Kind
    passage: Passage
    words: str  # The part of the passage that is meant.
    addressees: tuple[Addressee, ...]  # Those that load it. If it is not loaded, those that lack it.
    is_user_level: bool  # It holds in every project.
    can_become_rule: bool  # It says the same, and some agent loads it where the rule is to hold.

    @property
    def place(self) -> str:
        return f"{self.passage.path}:{self.passage.line}"

    @property
    def agents(self) -> list[str]:
        return sorted({addressee.agent for addressee in self.addressees})

    @property
    def file_changed(self) -> float:
        try:
            return self.passage.path.stat().st_mtime
        except OSError:
            return time.time()

    def gives_way_in(self, scope: str) -> bool:
        """Return whether it says the opposite, and holds as widely as a rule for `scope`, which can so replace it."""
        return self.kind == "opposite" and self.is_user_level == (scope == EVERYWHERE)

    def describe(self, *, quoting: bool = True) -> str:
        """Say where the line is, and how it bears on the lesson."""
        if self.kind == "loaded":
            finding = f"{self.place} says it already"
        elif self.kind == "not_loaded":
            finding = f"{self.place} says it, but {' and '.join(self.agents)} does not load that at the start"
        elif self.kind == "opposite":
            finding = f"{self.place} says the opposite"
        else:
            finding = f"Only Claude Code's private memory has it, so the other agents lack it. {self.place} says so"
        return f"{finding}: “{clip(redact(self.words), QUOTED_CHARS)}”" if quoting else f"{finding}."

    def offers(self, lesson_id: str, wording: str, guard: Guard | None) -> dict[str, str]:
        """Return what the user can do about it, each with the one command that does it."""
        approve = f"extractor rules approve {lesson_id}"
        if self.kind == "opposite" and self.is_user_level:
            return {
                "To add the rule beside it": f"{approve} --keep-both",
                "To replace it": f"{approve} --everywhere --replace",
            }
        if self.kind == "opposite":
            return {"To replace it": f"{approve} --replace"}
        if self.kind == "memory":
            return {"To give it to all of them": approve}

        other_rule = self.passage.rule_id if self.passage.rule_id != lesson_id else ""
        if other_rule:
            command = f"extractor rules edit {other_rule}"
        elif self.kind == "loaded" and self.is_user_level:
            command = f"{approve} --everywhere"
        else:
            command = approve
        if self.kind == "not_loaded":
            agents = "".join(f" --agent {agent}" for agent in self.agents) if other_rule else ""
            return {"To put it where it is loaded": command + agents} | self._import_offers()
        new_words = shlex.quote(wording) if wording != self.words else "WORDS"
        guard_flags = shlex.join(guard.arguments) if guard else "--remind COMMAND"
        return {
            "To reword that line": f"{command} --text {new_words}",
            "To guard that line": f"{command} {guard_flags}",
        }

    def _import_offers(self) -> dict[str, str]:
        """Offer to mend the cause, where an agent can import the file that it does not load."""
        name = self.passage.path.name
        import_line = rf"\n@{name}\n"
        offers = {}
        for addressee in self.addressees:
            own_file = file_to_import_from(addressee, self.passage.path)
            if own_file:
                command = f"printf {shlex.quote(import_line)} >> {shlex.quote(str(own_file))}"
                offers[f"To have {addressee.agent} load all of {name}"] = command
        return offers

    def as_json(self, offers: dict[str, str]) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "path": str(self.passage.path),
            "line": self.passage.line,
            "text": redact(self.words),
            "agents": self.agents,
            "message": self.describe(),
            "commands": list(offers.values()),
        }


class _Matcher:
    """Finds one lesson in passages."""

    def __init__(self, wording: str, record: LessonRecord) -> None:
        self._wording = wording
        self._id = record.id
        self._terms = set(terms(wording))
        self._same = {match.key for match in record.matches if not match.is_opposite}
        self._opposite = {match.key for match in record.matches if match.is_opposite}

    def first_same(self, passages: Iterable[Passage]) -> tuple[Passage, str] | None:
        """Return the first passage that says what the lesson says, with the words in which it does."""
        for passage in passages:
            words = self._same_in(passage)
            if words:
                return passage, words
        return None

    def _same_in(self, passage: Passage) -> str:
        whole = " ".join(passage.sentences)
        if passage.rule_id == self._id:
            return whole
        for sentence in passage.sentences if self._same else []:
            if key_of(sentence) in self._same:
                return sentence
        if not self._is_near(passage) or not _says(passage, whole, self._wording):
            return ""
        return next((sentence for sentence in passage.sentences if _says(passage, sentence, self._wording)), whole)

    def opposite_in(self, passage: Passage) -> str:
        """Return the sentence that says the opposite, if any. A rule that does is known from the filing instead."""
        if passage.rule_id or not (self._opposite or self._is_near(passage)):
            return ""
        for sentence in passage.sentences:
            if key_of(sentence) in self._opposite:
                return sentence
        if not self._is_near(passage) or self._same_in(passage):
            return ""
        for sentence in passage.sentences:
            is_plain = likeness(sentence, self._wording) >= LIKENESS_OF_OPPOSITES
            # Under a heading such as "Never", a sentence does not mean what it says.
            if is_plain and contradicts(sentence, self._wording) and _says(passage, sentence, sentence):
                return sentence
        return ""

    def _is_near(self, passage: Passage) -> bool:
        return 3 * len(passage.terms & self._terms) >= max(1, len(self._terms))


def _says(passage: Passage, words: str, guidance: str) -> bool:
    return holds(f"{passage.heading}\n- {words}", guidance)


def written_lines(
    files: InstructionFiles,
    addressees: Sequence[Addressee],
    wording: str,
    record: LessonRecord,
    other_wordings: Iterable[str] = (),
) -> list[WrittenLine]:
    """Return the lines that say the opposite of a lesson, then each addressee's best line that says the same.

    A line is also an opposite if it contradicts one of the lesson's `other_wordings`.
    """
    matcher = _Matcher(wording, record)
    others = [_Matcher(other, record) for other in other_wordings if other and other != wording]
    opposites: dict[tuple[Kind, Passage, str], list[Addressee]] = {}
    same: dict[tuple[Kind, Passage, str], list[Addressee]] = {}
    for addressee in addressees:
        for passage in files.around(addressee.root):
            words = matcher.opposite_in(passage)
            if others and not words and not matcher.first_same([passage]):
                words = max(other.opposite_in(passage) for other in others)
            if words:
                opposites.setdefault(("opposite", passage, words), []).append(addressee)

        places: dict[Kind, list[Passage]] = {
            "loaded": files.loaded_by(addressee),
            "not_loaded": files.around(addressee.root),
            "memory": files.in_memory(addressee.root),
        }
        for kind, passages in places.items():
            found = matcher.first_same(passages)
            if found:
                same.setdefault((kind, *found), []).append(addressee)
                break

    lines = []
    for (kind, passage, words), concerned in [*list(opposites.items())[:MOST_OPPOSITES], *same.items()]:
        is_user_level = any(passage.path == known.path for known in files.around(None))
        is_another_agents = kind == "not_loaded" and not is_user_level and files.is_loaded(passage, concerned[0].root)
        can_become_rule = kind == "loaded" or is_another_agents
        lines.append(WrittenLine(kind, passage, words, tuple(concerned), is_user_level, can_become_rule))
    return lines


def date_lines(record: LessonRecord, lines: Iterable[WrittenLine]) -> None:
    """Record since when each loaded line is known to be there, since any edit or checkout changes its file's time."""
    for line in lines:
        key = key_of(line.words)
        if line.kind == "loaded" and key not in record.written_since:
            path = line.passage.path
            committed = committed_at(path, checkout_of(str(path.parent)), line.words)
            record.written_since[key] = min(line.file_changed, committed or line.file_changed)


def written_since(record: LessonRecord, line: WrittenLine) -> float:
    """Return the earliest time at which a line is known to have been in its file."""
    return min(line.file_changed, record.written_since.get(key_of(line.words), float("inf")))


def all_addressees_have_it(addressees: Sequence[Addressee], lines: Sequence[WrittenLine]) -> bool:
    having = {addressee for line in lines if line.kind == "loaded" for addressee in line.addressees}
    return bool(addressees) and having.issuperset(addressees)


def matches_by_model(
    model: Model, files: InstructionFiles, root: Path | None, wordings: Sequence[str]
) -> list[list[MatchedSentence]]:
    """Ask which sentences of a project's files say the same as each wording, or the opposite. Raises if it fails."""
    passages = [*files.around(root), *files.in_memory(root)]
    paragraphs = [
        Paragraph(passage.heading, passage.sentences, passage.path.name == "SKILL.md") for passage in passages
    ]
    return [
        [MatchedSentence(key_of(sentence), is_opposite) for sentence, is_opposite in found.items()]
        for found in sentences_matching(model, paragraphs, wordings)
    ]
