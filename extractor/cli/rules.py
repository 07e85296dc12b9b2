"""`extractor rules`."""

from pathlib import Path

import click
from msgspec.structs import replace

from extractor import settling
from extractor.cli import options
from extractor.cli.enacting import Manner, enact, with_wishes
from extractor.cli.replies import Reply
from extractor.cli.rule_list import list_rules
from extractor.cli.stored import deciding, look_up, look_up_lesson, looking
from extractor.errors import UsageError
from extractor.lessons import changes
from extractor.lessons import deciding as decide
from extractor.lessons.lesson import Lesson
from extractor.lessons.library import Library
from extractor.notes.editor import Editor
from extractor.rules.changing import Wishes
from extractor.settings import Settings
from extractor.store.findings import Finding

_text = click.option("--text", metavar="WORDS", help="Word the rule yourself.")


@click.group(commands=[list_rules])
def rules() -> None:
    """List, add, approve, change or take out rules."""


@rules.command()
@click.argument("text")
@with_wishes
def add(settings: Settings, wishes: Wishes, manner: Manner, text: str) -> Reply:
    """Add a rule of your own, with --project or --everywhere."""
    if (project := wishes.project) is None:
        raise UsageError("usage", "Where is the rule to hold?", "Add `--project .` for this project, or --everywhere.")

    def find(library: Library) -> Lesson:
        return decide.own_lesson(library, text, project and library.projects.of(Path(project)).root)

    return enact(settings, find, decide.approve, replace(wishes, text=text), manner)


@rules.command()
@click.argument("id")
@_text
@with_wishes
def approve(settings: Settings, wishes: Wishes, manner: Manner, id: str, text: str | None) -> Reply:
    """Make a rule of a proposal, or of any other lesson or entry. On a terminal you can reword it first."""
    return approve_rule(settings, id, replace(wishes, text=text), manner, rewords=manner.asks and text is None)


def approve_rule(settings: Settings, id: str, wishes: Wishes, manner: Manner, *, rewords: bool) -> Reply:
    def find(library: Library) -> Lesson:
        found = look_up(library, id)
        return decide.lesson_of(library, found) if isinstance(found, Finding) else found

    if rewords:
        with looking(settings) as library:
            found = look_up(library, id)
        proposed = found.incident.lesson or found.incident.rule if isinstance(found, Finding) else found.guidance
        wishes = replace(wishes, text=click.prompt("Wording", default=proposed or None))
    return enact(settings, find, decide.approve, wishes, manner)


@rules.command()
@click.argument("id")
@click.argument("words", metavar="[TEXT]", required=False)
@_text
@click.option("--no-guard", is_flag=True, help="Take its guard away.")
@with_wishes
def edit(
    settings: Settings, wishes: Wishes, manner: Manner, id: str, words: str | None, text: str | None, no_guard: bool
) -> Reply:
    """Reword a rule, change its guard, move it, or extend it to another agent."""
    wishes = replace(wishes, text=words if text is None else text, drops_guard=no_guard)
    if wishes == Wishes():
        if not manner.asks:
            raise UsageError("usage", "Nothing was asked to change.", "See `extractor rules edit --help`.")
        with looking(settings) as library:
            wishes.text = click.prompt("Wording", default=look_up_lesson(library, id).text)
    return enact(settings, lambda library: look_up_lesson(library, id), decide.edit, wishes, manner)


@rules.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@options.notes
@options.with_settings()
def reject(settings: Settings, ids: tuple[str, ...]) -> Reply:
    """Turn proposals down for good."""
    with deciding(settings) as library:
        words = [decide.reject(library, look_up_lesson(library, id)) for id in ids]
        rows = [look_up_lesson(library, id).as_json() for id in ids]
    return Reply(rows[0] | {"rejected": rows}, "\n".join(words))


@rules.command()
@click.argument("id")
@click.option("--yes", "-y", is_flag=True, hidden=True, expose_value=False)
@options.notes
@options.with_settings()
def undo(settings: Settings, id: str) -> Reply:
    """Take a rule out of its files, with any heading or file that was made for it. An edited line stays."""
    with deciding(settings) as library:
        words = decide.undo(library, Editor(), lesson := look_up_lesson(library, id))
        return Reply(library.get(lesson.id).as_json(), "\n".join(words))


@rules.command()
@click.argument("id")
@click.argument("other")
@options.notes
@options.with_settings()
def merge(settings: Settings, id: str, other: str) -> Reply:
    """Make one lesson of two that say the same."""
    with deciding(settings) as library:
        both = [look_up_lesson(library, each) for each in (id, other)]
        kept = changes.first_among(both)
        gone = both[both[0] is kept]
        if gone.id == kept.id or gone.rule:
            raise UsageError(
                "rule_state", "They are one lesson already, or both are rules.", "Undo one of two rules first."
            )
        changes.merge(library.db, kept.id, gone.id)
        settling.catch_up(library, only={kept.id, gone.id})
        merged = library.get(kept.id)
    return Reply(merged.as_json(), f"{merged.id}  {merged.words()}")


@rules.command()
@click.argument("id")
@click.argument("places", metavar="PATH:LINE...", nargs=-1, required=True)
@options.notes
@options.with_settings()
def split(settings: Settings, id: str, places: tuple[str, ...]) -> Reply:
    """Move some of a lesson's evidence, named as `extractor show` gives it, to a lesson of its own."""
    with deciding(settings) as library:
        lesson = look_up_lesson(library, id)
        leaving = [each for each in lesson.reminders if any(one.place.endswith(places) for one in each.evidence)]
        ids = [lesson.id, changes.split(library.db, lesson, leaving)]
        settling.catch_up(library, only=set(ids))
        parts = [library.get(each) for each in ids]
    return Reply(
        {"lessons": [each.as_json() for each in parts]}, "\n".join(f"{each.id}  {each.words()}" for each in parts)
    )
