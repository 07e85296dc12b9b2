"""`extractor lessons settle`: carries out the human's answer to one item of the agenda."""

from pathlib import Path
from typing import Literal

import click

from extractor import review
from extractor.agenda import LATER, Item, agenda, put_off
from extractor.cli import options
from extractor.cli.options import Reply
from extractor.cli.rule_changes import change_rule
from extractor.cli.stored import read_only, transaction
from extractor.errors import ExtractorError, UsageError
from extractor.lessons.lesson import ALL_PROJECTS, Lesson
from extractor.lessons.lesson_store import LessonStore
from extractor.rules.rulebook import RuleChange
from extractor.settings import Settings
from extractor.store.rules import EVERYWHERE

_SHOW_AGAIN = "Run `extractor lessons waiting` again, show the user what it prints, and ask."


@click.command()
@click.argument("key")
@click.argument("answer", type=click.Choice(["yes", "no", "later"], case_sensitive=False))
@click.option("--text", metavar="WORDS", help="With yes: the user's own wording.")
@click.option("--everywhere", is_flag=True, help="With yes: for all projects.")
@click.option("--project", metavar="P", help="With yes: only for this project, by its folder or its name.")
@click.option("--with-guard", is_flag=True, help="With yes: add the guard that was on offer.")
@click.option("--replace", "if_contrary", flag_value="replace", help="With yes: take out what it contradicts.")
@click.option("--keep-both", "if_contrary", flag_value="keep", help="With yes: keep what it contradicts.")
@options.notes
@options.with_settings()
def settle(
    settings: Settings,
    key: str,
    answer: str,
    text: str | None,
    everywhere: bool,
    project: str | None,
    with_guard: bool,
    if_contrary: Literal["replace", "keep"] | None,
) -> Reply:
    """Carry out the user's ANSWER to the item with this KEY. A yes writes the words and scope that were shown."""
    if answer != "yes" and (text is not None or everywhere or project or with_guard or if_contrary):
        raise UsageError("usage", f"“{answer}” takes no flags, so nothing was done.", "Leave them out, or answer yes.")
    if everywhere and project:
        raise UsageError("usage", "--project and --everywhere cannot go together.", "Choose one.")
    if answer != "yes":
        return _decline(settings, key, for_good=answer == "no")

    with read_only(settings) as lesson_store:
        item = _item_with(lesson_store, key)
        lesson_store.mark_shown([item.lesson])
        change = RuleChange(text=text, project=EVERYWHERE if everywhere else _folder(lesson_store, item, project))
    change.if_contrary = if_contrary or _as_was_shown(item.lesson, change)
    if with_guard:
        change.guard = item.lesson.suggested_guard
        if not change.guard:
            fix = f"Ask the user whether they want the rule without one. {_own_guard_remark(item)}"
            raise UsageError("no_guard", "No guard is on offer for this, so nothing was written.", fix)
    is_narrowed = bool(project) and item.lesson.project == ALL_PROJECTS
    if item.kind in ("written", "came_back") and text is None and not (with_guard or everywhere or is_narrowed):
        about_guard = "Or ask whether they want the guard (--with-guard)."
        if not item.lesson.suggested_guard:
            about_guard = _own_guard_remark(item)
        fix = f"Ask the user for other words (--text). {about_guard}"
        raise UsageError("usage", "The agents have these words already, so a plain yes would change nothing.", fix)

    changed = change_rule(settings, "edit" if item.kind == "came_back" else "approve", item.lesson.id, change)
    if not changed.result.rule.guard:  # A guard that the user has just passed over is not offered again.
        changed.guard_lines = []
    lines = [f"The rule reads: {changed.lesson.text}", *changed.result.remarks, *changed.closing_lines()]
    return Reply(changed.as_json(), "\n".join(lines))


def _own_guard_remark(item: Item) -> str:
    command = f"extractor rules {'edit' if item.lesson.rule else 'approve'} {item.lesson.id}"
    return f"If they name a command to stop, `{command} --block COMMAND --yes` adds that guard."


def _decline(settings: Settings, key: str, *, for_good: bool) -> Reply:
    with transaction(settings) as lesson_store:
        item = _item_with(lesson_store, key)
        if not for_good:
            put_off(lesson_store, item, LATER)
            message = f"Put off for a week: {item.lesson.text}"
        elif item.is_about_rule:
            put_off(lesson_store, item, float("inf"))
            message = f"Left as it is. To take the rule back: extractor rules undo {item.lesson.id}"
        else:
            review.dismiss(lesson_store, item.lesson, keep_candidate=True)
            message = f"Rejected, and not to be proposed again: {item.lesson.text}"
        return Reply(lesson_store.get(item.lesson.id).as_json(), message)


def _item_with(lesson_store: LessonStore, key: str) -> Item:
    """Return the item that has this key. Raise if it is gone, or is no longer as it was shown."""
    key = key.strip().lower()
    id, _, seal = key.partition("-")
    if not seal:
        raise UsageError("usage", f"{key!r} is not a whole key, so nothing was done.", _SHOW_AGAIN)
    for item in agenda(lesson_store):
        if item.key == key:
            return item
        if item.lesson.id == id:
            message = f"{id} has changed since it was shown, so nothing was done."
            raise ExtractorError("changed_since_shown", message, _SHOW_AGAIN)
    raise ExtractorError("not_found", f"Nothing with the key {key!r} waits. It may be settled already.", _SHOW_AGAIN)


def _folder(lesson_store: LessonStore, item: Item, named: str | None) -> str | None:
    """Return the folder whose project gets the rule, or None for the scope that was shown.

    Of several clones of that project, the one in which the user works gets the line.
    """
    if named is None:
        is_here = item.lesson.project != ALL_PROJECTS and lesson_store.projects.of(Path.cwd()) == item.lesson.project
        return str(Path.cwd()) if is_here else None
    for project in item.lesson.projects:
        if project.name == named:
            return project.root
    folder = Path(named).expanduser().absolute()
    if not folder.is_dir():
        names = ", ".join(project.name for project in item.lesson.projects)
        raise UsageError("usage", f"{named!r} is no folder or project.", f"Give a folder, or one of these: {names}.")
    return str(folder)


def _as_was_shown(lesson: Lesson, change: RuleChange) -> Literal["replace", "keep", "refuse"]:
    """Return what the listing said would become of a line that says the opposite. What it did not show is refused."""
    scope = lesson.project.root if change.project is None else change.project
    if any(line.gives_way_in(scope) for line in lesson.instruction_lines):
        return "replace"
    return "keep" if any(line.kind == "opposite" for line in lesson.instruction_lines) else "refuse"
