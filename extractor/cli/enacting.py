"""What `rules add`, `approve` and `edit` share: their flags, and showing a change before it is made."""

import functools
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from msgspec import Struct
from msgspec.structs import replace

from extractor.agents.connecting import HOOKS, connected
from extractor.cli import options
from extractor.cli.replies import Reply, at_terminal, say
from extractor.cli.stored import deciding, looking
from extractor.errors import ExtractorError, UsageError
from extractor.lessons.lesson import Lesson
from extractor.lessons.library import Library
from extractor.notes.editor import Editor
from extractor.rules.changing import Done, Wishes
from extractor.rules.guards import checked
from extractor.rules.replay import Replay, replay
from extractor.rules.wording import as_flag
from extractor.settings import Settings
from extractor.sources import AGENTS
from extractor.sources.chosen import chosen_sources, whole_sessions
from extractor.store import cursors, database
from extractor.store.rules import EVERYWHERE, Guard, Rule

Act = Callable[[Library, Editor, Lesson, Wishes], Done]
Find = Callable[[Library], Lesson]


class Manner(Struct):
    asks: bool
    dry_run: bool = False


_flags = options.together(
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
    click.option("--file", type=click.Path(dir_okay=False, path_type=Path), help="Add it to this file."),
    click.option(
        "--block", metavar="COMMAND", help="Deny this shell command. It catches slips, and is no security boundary."
    ),
    click.option("--remind", metavar="COMMAND", help="Hold this command back once in each session, with the rule."),
    click.option("--replace", "if_contrary", flag_value="replace", help="Take out a rule that it contradicts."),
    click.option("--keep-both", "if_contrary", flag_value="keep", help="Keep a rule that it contradicts."),
    click.option("--yes", "-y", is_flag=True, help="Ask nothing, even on a terminal."),
    click.option("--dry-run", is_flag=True, help="Show the diff, and write nothing."),
    options.sources,
    options.notes,
)


def with_wishes(function: Callable[..., Reply]) -> Callable[..., Any]:
    """Add the flags, which arrive as the second and third argument."""

    @functools.wraps(function)
    def command(settings: Settings, **given: Any) -> Reply:
        folder, everywhere, block, remind, file = (
            given.pop(name) for name in ("project", "everywhere", "block", "remind", "file")
        )
        if (folder and everywhere) or None not in (block, remind):
            both = "--project and --everywhere" if folder and everywhere else "--block and --remind"
            raise UsageError("usage", f"{both} cannot go together.", "Choose one.")
        wishes = Wishes(
            project=EVERYWHERE if everywhere else folder and str(folder.expanduser().absolute()),
            agents=list(given.pop("agents")),
            file=file and file.expanduser().absolute(),
            guard=checked("block", block)
            if block is not None
            else None
            if remind is None
            else checked("remind", remind),
            if_contrary=given.pop("if_contrary") or "refuse",
        )
        yes, dry_run = given.pop("yes"), given.pop("dry_run")
        return function(
            settings, wishes, Manner(at_terminal() and not (yes or dry_run or options.wants_json()), dry_run), **given
        )

    decorated: Callable[..., Any] = _flags(options.with_settings()(command))
    return decorated


def enact(settings: Settings, find: Find, act: Act, wishes: Wishes, manner: Manner) -> Reply:
    """Rehearse, ask, and then do it. Nothing is held while a person thinks."""
    lesson, done, diff = _rehearse(settings, find, act, wishes)
    offers = (manner.asks or manner.dry_run) and not (wishes.drops_guard or wishes.guard)
    suggested = lesson.suggested_guard if offers else None
    replayed = _replay(settings, guard, lesson.project.root) if (guard := wishes.guard or suggested) else None
    cautions = "\n".join(each for each in done.remarks if each.startswith("It ") and (manner.asks or manner.dry_run))
    offer = f"A guard could back it: {as_flag(suggested)}\n" if suggested else ""
    shown = "\n\n".join(filter(None, [diff, cautions, f"{offer}{replayed or ''}"]))
    if manner.asks:
        say(shown)
        if suggested and click.confirm(f"Add the guard {as_flag(suggested)}?", default=False):
            wishes = replace(wishes, guard=suggested)
        if not click.confirm("Go ahead?", default=True):
            return Reply(None, "Nothing was written.")
    if manner.dry_run:
        words = ["Dry run: nothing was written."]
    else:
        with deciding(settings) as library:
            done = act(library, Editor(), find(library), _placed(library, wishes))
            lesson = library.get(done.rule.id)
        words = [
            *(each for each in done.remarks if each not in cautions),
            *(["It has no guard now."] if wishes.drops_guard else _guard_words(done.rule, lesson)),
            f"To take it out: extractor rules undo {lesson.id}",
        ]
    result = {
        "diff": diff,
        "dry_run": manner.dry_run,
        "remarks": done.remarks,
        "unreached": done.unreached,
        "replay": replayed,
    }
    return Reply(lesson.as_json() | result, "\n".join(words if manner.asks or not shown else [shown, "", *words]))


def _rehearse(settings: Settings, find: Find, act: Act, wishes: Wishes) -> tuple[Lesson, Done, str]:
    with database.copied(settings.state) as db:
        library, editor = Library.of(db, settings), Editor(dry_run=True)
        done = act(library, editor, find(library), _placed(library, wishes))
        return library.get(done.rule.id), done, editor.diff()


def _placed(library: Library, wishes: Wishes) -> Wishes:
    """A sub-folder or a worktree stands for its project."""
    return replace(wishes, project=wishes.project and library.projects.of(Path(wishes.project)).root)


def _replay(settings: Settings, guard: Guard, project: str) -> Replay:
    """Over the logs that a run would read, and any that one has read."""
    with looking(settings) as library:
        read_before = [mark.path for mark in cursors.log_marks(library.db).values() if mark.agent]
    if "logs" not in settings.flags:
        folders = [str(source.root) for source in chosen_sources(settings)]
        settings = replace(settings, config=replace(settings.config, logs=[*folders, *read_before]))
    sessions = (
        each
        for each in whole_sessions(settings, library.projects, 0, [])
        if project in (EVERYWHERE, each[0].session.identity)
    )
    try:
        return replay(guard, ([turn for exchange in session for turn in exchange.turns] for session in sessions))
    except ExtractorError:  # There are no logs.
        return Replay()


def _hook_state(agent: str) -> str:
    if agent not in HOOKS:
        return f"cannot act in {agent}, which has no hook"
    with suppress(ExtractorError):  # `connect` says what is wrong with its settings.
        if connected(agent):
            is_idle = HOOKS[agent].why_idle()
            return f"does nothing in {agent} yet (`extractor doctor` says why)" if is_idle else f"acts in {agent}"
    return f"does nothing in {agent} until you run `extractor connect {agent}`"


def _guard_words(rule: Rule, lesson: Lesson) -> list[str]:
    if rule.guard:
        states = "; ".join(map(_hook_state, sorted(rule.agents))) or "needs `extractor connect`"
        return [f"Its guard, {as_flag(rule.guard)}, {states}."]
    suggested = lesson.suggested_guard
    return [f"A guard could back it: extractor rules edit {lesson.id} {as_flag(suggested)}"] if suggested else []
