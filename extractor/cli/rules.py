"""`extractor rules`: its commands, their flags, and what they ask on a terminal."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from msgspec import Struct
from msgspec.structs import replace

from extractor.cli import guard_options, options
from extractor.cli.options import Reply, at_terminal, say
from extractor.cli.rule_changes import Action, change_rule, replay_guard
from extractor.cli.rule_list import list_rules
from extractor.cli.stored import (
    include_repository_rules,
    look_up,
    look_up_lesson,
    mark_approval_shown,
    read_only,
    transaction,
)
from extractor.errors import UsageError
from extractor.lessons import decisions, merging, remarks
from extractor.notes.editor import Editor
from extractor.review import catch_up
from extractor.rules.rulebook import RuleChange
from extractor.rules.wording import as_flag
from extractor.settings import Settings
from extractor.sources.agents import AGENTS
from extractor.store.findings import Finding
from extractor.store.rules import EVERYWHERE


class Prompting(Struct):
    """Whether a change waits for a person's yes, and whether it is only shown."""

    asks: bool
    dry_run: bool = False


_text_flag = click.option("--text", metavar="WORDS", help="Word the rule yourself.")
_change_flags = options.together(
    click.option(
        "--project",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        metavar="DIR",
        help="For this project.",
    ),
    click.option("--everywhere", is_flag=True, help="For all projects, in the agents' user-level files."),
    click.option(
        "--agent",
        "agents",
        multiple=True,
        type=click.Choice(list(AGENTS)),
        help="For this agent. Default: all that are used there.",
    ),
    click.option("--file", type=click.Path(dir_okay=False, path_type=Path), help="Put it in this file."),
    guard_options.flags,
    click.option("--replace", "if_contrary", flag_value="replace", help="Take out a rule that it contradicts."),
    click.option("--keep-both", "if_contrary", flag_value="keep", help="Keep a rule that it contradicts."),
    click.option("--yes", "-y", is_flag=True, help="Ask nothing, even on a terminal."),
    click.option("--dry-run", is_flag=True, help="Show the diff, and write nothing."),
    options.sources,
    options.notes,
)


def with_change_flags(function: Callable[..., Reply]) -> Callable[..., Any]:
    """Add the flags that `add`, `approve` and `edit` share. They arrive as a `RuleChange` and a `Prompting`."""

    @functools.wraps(function)
    def command(settings: Settings, **flags: Any) -> Reply:
        file = flags.pop("file")
        change = RuleChange(
            project=_scope(flags.pop("project"), flags.pop("everywhere")),
            agents=list(flags.pop("agents")),
            file=file.expanduser().absolute() if file else None,
            guard=flags.pop("guard"),
            if_contrary=flags.pop("if_contrary") or "refuse",
        )
        yes = flags.pop("yes")
        dry_run = flags.pop("dry_run")
        asks = at_terminal() and not (yes or dry_run or options.wants_json())
        return function(settings, change, Prompting(asks, dry_run), **flags)

    decorated: Callable[..., Any] = _change_flags(options.with_settings()(guard_options.as_guard(command)))
    return decorated


def _scope(folder: Path | None, everywhere: bool) -> str | None:
    if folder and everywhere:
        raise UsageError("usage", "--project and --everywhere cannot go together.", "Choose one.")
    if everywhere:
        return EVERYWHERE
    return str(folder.expanduser().absolute()) if folder else None


def preview_and_apply(settings: Settings, action: Action, id: str, change: RuleChange, prompting: Prompting) -> Reply:
    """Show a change, ask if a person is there, and make it. The store is not held while the person thinks."""
    shows_first = prompting.asks or prompting.dry_run
    if shows_first and action == "approve":
        with read_only(settings) as lesson_store:
            mark_approval_shown(lesson_store, id)
    preview = change_rule(settings, action, id, change, dry_run=True)
    suggested = None
    if shows_first and not (change.guard or change.drops_guard):
        suggested = preview.lesson.suggested_guard
    guard = change.guard or suggested
    replayed = replay_guard(settings, guard, preview) if guard else None

    paragraphs = [preview.diff]
    if shows_first:
        paragraphs.append("\n".join(preview.result.cautions))
    if suggested:
        offer = f"A guard could back it. {suggested.sentence}\nIts flags: {as_flag(suggested)}"
        paragraphs.append(f"{offer}\n{remarks.replay_remark(preview.lesson)}\n{replayed}")
    elif replayed and shows_first:
        paragraphs.append("\n".join([*preview.guard_lines, str(replayed)]))
    elif replayed:
        paragraphs.append(str(replayed))
    if prompting.dry_run:
        text = _joined([*paragraphs, "Dry run: nothing was written."])
        return Reply(preview.as_json() | {"replay": replayed}, text)

    if prompting.asks:
        say(_joined(paragraphs))
        paragraphs = []
        if suggested and click.confirm("Add this guard?", default=False):
            change = replace(change, guard=suggested)
        if not click.confirm("Go ahead?", default=True):
            return Reply(None, "Nothing was written.")

    changed = change_rule(settings, action, id, change)
    lines = list(changed.result.done if prompting.asks else changed.result.remarks)
    if change.drops_guard:
        lines.append("It has no guard now.")
    lines += changed.closing_lines()
    return Reply(changed.as_json() | {"replay": replayed}, _joined([*paragraphs, "\n".join(lines)]))


def _joined(paragraphs: list[str]) -> str:
    return "\n\n".join(filter(None, paragraphs))


@click.group(commands=[list_rules])
def rules() -> None:
    """List, add, approve, change or take out rules."""


@rules.command()
@click.argument("text")
@with_change_flags
def add(settings: Settings, change: RuleChange, prompting: Prompting, text: str) -> Reply:
    """Add a rule of your own, with --project or --everywhere."""
    return preview_and_apply(settings, "add", "", replace(change, text=text), prompting)


@rules.command()
@click.argument("id")
@_text_flag
@with_change_flags
def approve(settings: Settings, change: RuleChange, prompting: Prompting, id: str, text: str | None) -> Reply:
    """Make a rule of a proposal, or of any other lesson or entry. On a terminal you can reword it first."""
    return approve_rule(settings, id, replace(change, text=text), prompting, rewords=prompting.asks and text is None)


def approve_rule(settings: Settings, id: str, change: RuleChange, prompting: Prompting, *, rewords: bool) -> Reply:
    """Approve a lesson or an entry. With `rewords`, first let the person edit its wording."""
    if rewords:
        with read_only(settings) as lesson_store:
            found = look_up(lesson_store, id)
        proposed = (
            (found.incident.advice or found.incident.standing_instruction)
            if isinstance(found, Finding)
            else found.guidance
        )
        change = replace(change, text=click.prompt("Wording", default=proposed or None))
    return preview_and_apply(settings, "approve", id, change, prompting)


@rules.command()
@click.argument("id")
@click.argument("words", metavar="[TEXT]", required=False)
@_text_flag
@click.option("--no-guard", is_flag=True, help="Take its guard away.")
@with_change_flags
def edit(
    settings: Settings,
    change: RuleChange,
    prompting: Prompting,
    id: str,
    words: str | None,
    text: str | None,
    no_guard: bool,
) -> Reply:
    """Reword a rule, change its guard, move it, or extend it to another agent."""
    change = replace(change, text=words if text is None else text, drops_guard=no_guard)
    if change == RuleChange():
        if not prompting.asks:
            raise UsageError("usage", "Nothing was asked to change.", "See `extractor rules edit --help`.")
        with read_only(settings) as lesson_store:
            wording = look_up_lesson(lesson_store, id).text
        change.text = click.prompt("Wording", default=wording)
    return preview_and_apply(settings, "edit", id, change, prompting)


@rules.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@options.notes
@options.with_settings()
def reject(settings: Settings, ids: tuple[str, ...]) -> Reply:
    """Turn proposals down for good."""
    with transaction(settings) as lesson_store:
        lines = [decisions.reject(lesson_store, look_up_lesson(lesson_store, id)) for id in ids]
        rows = [look_up_lesson(lesson_store, id).as_json() for id in ids]
    return Reply(rows[0] | {"rejected": rows}, "\n".join(lines))


@rules.command()
@click.argument("id")
@click.option("--yes", "-y", is_flag=True, hidden=True, expose_value=False)
@options.notes
@options.with_settings()
def undo(settings: Settings, id: str) -> Reply:
    """Take a rule out of its files, and end it on every branch. An edited line stays."""
    with transaction(settings) as lesson_store:
        include_repository_rules(lesson_store)
        lesson = look_up_lesson(lesson_store, id)
        lines = decisions.undo(lesson_store, Editor(), lesson)
        return Reply(lesson_store.get(lesson.id).as_json(), "\n".join(lines))


@rules.command()
@click.argument("id")
@click.argument("other")
@options.notes
@options.with_settings()
def merge(settings: Settings, id: str, other: str) -> Reply:
    """Make one lesson of two that say the same."""
    with transaction(settings) as lesson_store:
        first = look_up_lesson(lesson_store, id)
        second = look_up_lesson(lesson_store, other)
        kept = merging.first_among([first, second])
        gone = second if kept is first else first
        if gone.id == kept.id or gone.rule:
            message = "They are one lesson already, or both are rules."
            raise UsageError("rule_state", message, "Undo one of two rules first.")
        merging.merge(lesson_store.db, kept.id, gone.id)
        catch_up(lesson_store, only={kept.id, gone.id})
        merged = lesson_store.get(kept.id)
    return Reply(merged.as_json(), f"{merged.id}  {merged.words()}")


@rules.command()
@click.argument("id")
@click.argument("places", metavar="PATH:LINE...", nargs=-1, required=True)
@options.notes
@options.with_settings()
def split(settings: Settings, id: str, places: tuple[str, ...]) -> Reply:
    """Move some of a lesson's evidence, named as `extractor show` gives it, to a lesson of its own."""
    with transaction(settings) as lesson_store:
        lesson = look_up_lesson(lesson_store, id)
        leaving = [
            reminder
            for reminder in lesson.occurrences
            if any(evidence.place.endswith(places) for evidence in reminder.evidence)
        ]
        new_id = merging.split(lesson_store.db, lesson, leaving)
        catch_up(lesson_store, only={lesson.id, new_id})
        parts = [lesson_store.get(lesson.id), lesson_store.get(new_id)]
    lines = [f"{part.id}  {part.words()}" for part in parts]
    return Reply({"lessons": [part.as_json() for part in parts]}, "\n".join(lines))
