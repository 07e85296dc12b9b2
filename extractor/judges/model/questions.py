"""The questions that a model answers besides judging: filing, vetting and the cross-check."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from extractor.judges.model import prompts
from extractor.judges.model.condense import as_data, packed
from extractor.models import Model
from extractor.transcript.incidents import Evidence, Incident, Reminder
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, one_line
from extractor.wording.likeness import likeness

# Asking a model which reminders teach the same lesson, and which lessons are worth a rule or are one already.

MOST_INSTRUCTIONS = 24_000  # Characters.
QUOTES = 4
QUOTE_CHARS = 220


class Group(Struct):
    """Its numbers count from 1, through the lessons and on through the new reminders."""

    items: list[int]
    text: str
    lasting: bool = True
    local: bool = False
    contradicts: int = 0


class Filing(Struct):
    groups: list[Group]


class Held(Struct):
    held: list[int]


def lesson_line(text: str, other_project: str) -> str:
    return as_data(text) + (f" [{as_data(clip(other_project, 40))}]" if other_project else "")


def reminder_line(reminder: Reminder) -> str:
    marks = {
        "standing": reminder.is_standing,
        "severe": reminder.is_severe_correction,
        "mistake": reminder.origin == "incident",
    }
    return as_data(reminder.guidance) + next((f" ({mark})" for mark, applies in marks.items() if applies), "")


def groups_among(model: Model, lessons: Sequence[str], new: Sequence[str]) -> list[Group]:
    """`lessons` and `new` are lines."""
    lines = [f"{number} {line}" for number, line in enumerate([*lessons, *new], 1)]
    prompt = "\n".join(["<lessons>", *lines[: len(lessons)], "</lessons>", "<new>", *lines[len(lessons) :], "</new>"])
    return _checked(model.ask(prompts.FILING, prompt, Filing), len(lines))


def case_for(text: str, told: str, evidence: Sequence[Evidence]) -> str:
    said = (f"  {one.role} {as_data(clip(one.text, QUOTE_CHARS))}" for one in evidence[-QUOTES:])
    return "\n".join([f"{as_data(text)} {told}", *said])


def vetted(model: Model, cases: Sequence[str]) -> list[Group]:
    """Filing sees only each reminder's gist. Here a lesson is held against the words that it came from."""
    prompt = "\n".join(["<lessons>", *(f"{number} {case}" for number, case in enumerate(cases, 1)), "</lessons>"])
    return _checked(model.ask(prompts.VETTING, prompt, Filing), len(cases))


def _checked(filing: Filing, count: int) -> list[Group]:
    """Every number is one that was shown, and is in one group at most."""
    free = set(range(1, count + 1))
    groups = []
    for group in filing.groups:
        if items := sorted(free.intersection(group.items)):
            free.difference_update(items)
            contrary = group.contradicts if 0 < group.contradicts <= count else 0
            groups.append(replace(group, items=items, contradicts=contrary))
    return groups


def held_by(model: Model, instructions: str, rules: Sequence[str]) -> set[str]:
    """Those of `rules` that `instructions` hold. Of long instructions, the lines most like a rule are sent."""
    room = model.room - len(prompts.INSTRUCTED)
    lines = list(dict.fromkeys(filter(None, (clip(one_line(line), 600) for line in redact(instructions).splitlines()))))
    held: set[str] = set()
    for some in packed(rules, len, room // 4):
        ranked = sorted(lines, key=lambda line: -max(likeness(line, rule) for rule in some))
        sent = set(next(packed(ranked, len, min(MOST_INSTRUCTIONS, room // 2)), []))
        listed = (f"{number} {as_data(rule)}" for number, rule in enumerate(some, 1))
        quoted = (as_data(line) for line in lines if line in sent)
        prompt = "\n".join(["<instructions>", *quoted, "</instructions>", "<rules>", *listed, "</rules>"])
        held |= {
            some[number - 1] for number in model.ask(prompts.INSTRUCTED, prompt, Held).held if 0 < number <= len(some)
        }
    return held


# Asking a model which incidents a note's entries already cover.

MOST_ENTRIES = 100


class Match(Struct):
    mistake: int
    entry: int


class Answer(Struct):
    matches: list[Match]


def covering_entries(model: Model, incidents: Sequence[Incident], entries: Sequence[str]) -> list[int | None]:
    """For each incident, the position of the entry that covers it. The model sees the last entries, as the newest."""
    lines = [as_data(clip(one_line(redact(text)), 400)) for text in entries[-MOST_ENTRIES:]]
    room = (model.room - len(prompts.CROSS_CHECK)) // 2
    lines = next(packed(lines[::-1], len, room), [])[::-1]
    listed = [f"{number} {line}" for number, line in enumerate(lines, 1)]
    places: list[int | None] = []
    for some in packed([_told(incident) for incident in incidents], len, room):
        told = [f"{number} {text}" for number, text in enumerate(some, 1)]
        prompt = "\n".join(["<entries>", *listed, "</entries>", "<mistakes>", *told, "</mistakes>"])
        matches = model.ask(prompts.CROSS_CHECK, prompt, Answer).matches
        found = {
            each.mistake: len(entries) - len(lines) + each.entry - 1 for each in matches if 0 < each.entry <= len(lines)
        }
        places += [found.get(number) for number in range(1, len(some) + 1)]
    return places


def _told(incident: Incident) -> str:
    said = sorted([*incident.context[:3], *incident.evidence[:2]], key=lambda one: (one.time, one.line))
    quotes = [f"  {'user' if one.role == 'user' else 'agent'} {as_data(clip(one.text, 200))}" for one in said]
    return "\n".join([as_data(incident.summary), *quotes])
