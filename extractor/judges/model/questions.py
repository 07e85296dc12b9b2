"""The questions that a model answers besides judging. Each function builds a prompt, asks, and checks the answer.

They ask which reminders teach one lesson, whether a lesson is worth a rule, whether the instruction files have it
already, and whether a note records a mistake. Each raises BadAnswer or Unavailable if the model fails.
"""

from collections.abc import Sequence
from itertools import count
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from extractor.judges.model import prompts
from extractor.judges.model.condense import as_data, packed
from extractor.models import BadAnswer, Model
from extractor.transcript.incidents import Evidence, Incident, Reminder
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, one_line
from extractor.wording.likeness import share, subject_of

NUMBER_CHARS = 5
"""What an item's number adds to its line in a prompt."""


def _numbered(lines: Sequence[str], first: int = 1) -> list[str]:
    return [f"{number} {line}" for number, line in enumerate(lines, first)]


def _tagged(tag: str, lines: Sequence[str]) -> str:
    return "\n".join([f"<{tag}>", *lines, f"</{tag}>"])


# Filing: which reminders teach the same lesson?


class Group(Struct):
    """Items that are one lesson. Their numbers count from 1, through the lessons and on through the new reminders."""

    items: list[int]
    text: str
    lasting: bool = True
    local: bool = False
    contradicts: int = 0


class Filing(Struct):
    groups: list[Group]


G = TypeVar("G", bound=Group)


def lesson_line(text: str, other_project: str) -> str:
    """Return a lesson as the filing prompt lists it. `other_project` is empty for the project that is being filed."""
    if other_project:
        return f"{as_data(text)} [{as_data(clip(other_project, 40))}]"
    return as_data(text)


def reminder_line(reminder: Reminder) -> str:
    """Return a reminder as the filing prompt lists it."""
    line = as_data(reminder.guidance)
    if reminder.is_standing:
        return f"{line} (standing)"
    if reminder.is_severe_correction:
        return f"{line} (severe)"
    if reminder.origin == "incident":
        return f"{line} (mistake)"
    return line


def groups_among(model: Model, lesson_lines: Sequence[str], reminder_lines: Sequence[str]) -> list[Group]:
    """Ask which of the new reminders belong with a known lesson, or with each other."""
    known = _tagged("lessons", _numbered(lesson_lines))
    new = _tagged("new", _numbered(reminder_lines, len(lesson_lines) + 1))
    answer = model.ask(prompts.FILING, f"{known}\n{new}", Filing)
    return _valid_groups(answer.groups, len(lesson_lines) + len(reminder_lines))


def _valid_groups(groups: Sequence[G], item_count: int) -> list[G]:
    """Drop every number that was not shown, or that an earlier group has taken."""
    free = set(range(1, item_count + 1))
    valid = []
    for group in groups:
        items = sorted(free.intersection(group.items))
        if items:
            free.difference_update(items)
            contrary = group.contradicts if 0 < group.contradicts <= item_count else 0
            valid.append(replace(group, items=items, contradicts=contrary))
    return valid


# Vetting: is a lesson worth a rule, in which words, and with which guard?

QUOTE_CHARS = 220


class Telling(Struct):
    """One time that a lesson was told, with what the agent did around it. All of it is short and redacted."""

    quotation: Evidence
    before: list[tuple[str, str]] = []  # Each is a verb, such as "ran" or "edited", and its object.
    after: list[tuple[str, str]] = []


class GuardIdea(Struct):
    """A guard as a model gives it. Nothing in it has been checked."""

    when: str = ""
    commands: list[str] = []
    after_run: list[str] = []
    after_edit: list[str] = []
    unless_ran: list[str] = []
    unless_edited: list[str] = []
    containing: list[str] = []


class Verdict(Group):
    guards: list[GuardIdea] = []


class Vetting(Struct):
    groups: list[Verdict]


def case_for(text: str, frequency_text: str, tellings: Sequence[Telling]) -> str:
    """Return a lesson as the vetting prompt lists it."""
    lines = [f"{as_data(text)} {frequency_text}"]
    for telling in tellings:
        lines.append("  --")
        lines += [f"  {verb} {as_data(what)}" for verb, what in telling.before]
        lines.append(f"  {telling.quotation.role} {as_data(clip(telling.quotation.text, QUOTE_CHARS))}")
        lines += [f"  {verb} {as_data(what)}" for verb, what in telling.after]
    return "\n".join(lines)


def verdicts_on(model: Model, cases: Sequence[str]) -> list[Verdict]:
    """Ask whether lessons hold up against the words that they came from. Filing saw only each reminder's gist.

    An answer may leave out some of the lessons, or all. An empty one is not cached, so that it can be asked again.
    """
    answers: list[Vetting] = []

    def has_a_verdict(answer: Vetting) -> bool:
        answers.append(answer)
        return bool(_valid_groups(answer.groups, len(cases)))

    try:
        answer = model.ask(prompts.VETTING, _tagged("lessons", _numbered(cases)), Vetting, check=has_a_verdict)
    except BadAnswer:
        if answers and not answers[-1].groups:
            return []
        raise
    return _valid_groups(answer.groups, len(cases))


# Which sentences of the instruction files say what a lesson says, or the opposite?

MOST_INSTRUCTION_CHARS = 40_000
SENTENCE_CHARS = 600
TERMS_SHARED_WITH_A_SKILL = 3


class Paragraph(Struct, frozen=True):
    heading: str
    sentences: tuple[str, ...]
    is_in_skill: bool


class SentenceMatch(Struct):
    rule: int
    sentence: int


class Held(Struct):
    held: list[SentenceMatch]
    opposed: list[SentenceMatch] = []


def sentences_matching(model: Model, paragraphs: Sequence[Paragraph], rules: Sequence[str]) -> list[dict[str, bool]]:
    """Return for each rule the sentences that bear on it, each with whether it says the opposite."""
    room = model.room - len(prompts.INSTRUCTED)
    found: list[dict[str, bool]] = []
    for lot in packed(rules, len, room // 4):
        sent = _likeliest(paragraphs, lot, min(MOST_INSTRUCTION_CHARS, room // 2))
        matches: list[dict[str, bool]] = [{} for _ in lot]
        found += matches
        if not sent:
            continue
        instructions = _tagged("instructions", _paragraph_lines(sent))
        listed = _tagged("rules", _numbered([as_data(rule) for rule in lot]))
        answer = model.ask(prompts.INSTRUCTED, f"{instructions}\n{listed}", Held)
        sentences = [sentence for paragraph in sent for sentence in paragraph.sentences]
        for is_opposite, pairs in ((True, answer.opposed), (False, answer.held)):
            for pair in pairs:
                if 0 < pair.rule <= len(lot) and 0 < pair.sentence <= len(sentences):
                    matches[pair.rule - 1][sentences[pair.sentence - 1]] = is_opposite
    return found


def _likeliest(paragraphs: Sequence[Paragraph], rules: Sequence[str], room: int) -> list[Paragraph]:
    """Choose the paragraphs most like any of the rules that fit the room, in their own order.

    Skills are long and seldom bear on a rule, so of them only what plainly shares a rule's subject is sent.
    """
    subjects = [set(subject_of(rule)) for rule in rules]
    promise = {}
    for paragraph in paragraphs:
        subject = set(subject_of(*paragraph.sentences))
        most_shared = max(len(subject & wanted) for wanted in subjects)
        if not paragraph.is_in_skill or most_shared >= TERMS_SHARED_WITH_A_SKILL:
            promise[paragraph] = max(share(subject, wanted) for wanted in subjects)

    def size(paragraph: Paragraph) -> int:
        return sum(min(len(sentence), SENTENCE_CHARS) + NUMBER_CHARS for sentence in paragraph.sentences)

    ranked = sorted(promise, key=promise.__getitem__, reverse=True)
    chosen = set(next(packed((paragraph for paragraph in ranked if size(paragraph) <= room), size, room), []))
    return [paragraph for paragraph in promise if paragraph in chosen]


def _paragraph_lines(paragraphs: Sequence[Paragraph]) -> list[str]:
    """Return a line for each heading, and one for each paragraph with its sentences numbered."""
    numbers = count(1)
    lines = []
    heading = ""
    for paragraph in paragraphs:
        if paragraph.heading != heading:
            heading = paragraph.heading
            lines.append(f"# {as_data(clip(redact(heading), 80))}")
        sentences = [as_data(clip(redact(sentence), SENTENCE_CHARS)) for sentence in paragraph.sentences]
        lines.append(" ".join(f"{next(numbers)} {sentence}" for sentence in sentences))
    return lines


# The cross-check: which mistakes does a note record already?

MOST_ENTRIES = 100


class EntryMatch(Struct):
    mistake: int
    entry: int


class CrossCheck(Struct):
    matches: list[EntryMatch]


def covering_entries(model: Model, incidents: Sequence[Incident], entries: Sequence[str]) -> list[int | None]:
    """Return for each incident the position of the entry that covers it. Of a long note, the last entries are sent."""
    room = (model.room - len(prompts.CROSS_CHECK)) // 2
    last_first = [as_data(clip(one_line(redact(text)), 400)) for text in reversed(entries[-MOST_ENTRIES:])]
    sent = next(packed(last_first, len, room), [])[::-1]
    left_out = len(entries) - len(sent)

    positions: list[int | None] = []
    for lot in packed([_mistake_lines(incident) for incident in incidents], len, room):
        prompt = f"{_tagged('entries', _numbered(sent))}\n{_tagged('mistakes', _numbered(lot))}"
        matches = model.ask(prompts.CROSS_CHECK, prompt, CrossCheck).matches
        covered = {match.mistake: left_out + match.entry - 1 for match in matches if 0 < match.entry <= len(sent)}
        positions += [covered.get(number) for number in range(1, len(lot) + 1)]
    return positions


def _mistake_lines(incident: Incident) -> str:
    lines = [as_data(incident.summary)]
    for said in sorted([*incident.context[:3], *incident.evidence[:2]], key=lambda said: (said.time, said.line)):
        speaker = "user" if said.role == "user" else "agent"
        lines.append(f"  {speaker} {as_data(clip(said.text, 200))}")
    return "\n".join(lines)
