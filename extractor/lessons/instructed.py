"""Lessons that the agents' instructions hold already. If the human still has to say one, it is being ignored."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from extractor.agents import instructions, loaded_files
from extractor.errors import ExtractorError
from extractor.judges.model.filing import held_by
from extractor.lessons.lesson import Lesson
from extractor.models import Model
from extractor.notes.entries import marker
from extractor.outcome import Reporter
from extractor.wording.likeness import holds


def already_instructed(some: Sequence[Lesson], model: Model | None, reporter: Reporter) -> set[str]:
    """The ids of those that every agent which was told them finds in its instructions."""
    read = cache(instructions)
    doubtful = defaultdict(list)
    for lesson in some:
        for text in {read(*reader) for reader in _readers(lesson)}:
            if marker("rule", lesson.id) not in text and not holds(text, lesson.text):
                doubtful[text].append(lesson)
    lacking = set()
    for text, lessons in doubtful.items():
        held: set[str] = set()
        try:
            held = held_by(model, text, [lesson.text for lesson in lessons]) if model and text.strip() else held
        except ExtractorError as fault:
            reporter.fell_back(fault, "The agents' instructions were checked by their words.")
        lacking |= {lesson.id for lesson in lessons if lesson.text not in held}
    return {lesson.id for lesson in some} - lacking


def ignored(lesson: Lesson) -> str:
    """Words for a lesson that is in the instructions and was told all the same, or "" if nothing shows that."""
    files = {file for reader in _readers(lesson) for file in loaded_files(*reader)}
    if files and all(file.stat().st_mtime < lesson.last_told for file in files):
        return "It was in the agent's instructions when you last had to say it, so it is being ignored."
    return (
        "If it was in the agent's instructions when you had to repeat it, it is being ignored." if lesson.recurs else ""
    )


def _readers(lesson: Lesson) -> Iterator[tuple[str, Path | None]]:
    for agent, identity in {(each.session.agent, each.session.identity) for each in lesson.reminders}:
        yield agent, Path(identity) if Path(identity).is_absolute() else None
