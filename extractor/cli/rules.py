"""`extractor rules`."""

import functools
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import Any

import click
from msgspec import Struct
from msgspec.structs import asdict, replace

from extractor.agents.connect import HOOKS, connected
from extractor.cli import mistakes, options
from extractor.cli.options import Reply, at_terminal, say
from extractor.cli.stored import look_up, look_up_lesson, read_only, standing, transaction
from extractor.errors import ExtractorError, UsageError
from extractor.lessons import decisions, filing
from extractor.lessons.lesson import ALL_PROJECTS, LACKS, Lesson, LessonStore
from extractor.lessons.proposals import ignored
from extractor.notes.editor import Editor
from extractor.review import catch_up
from extractor.rules.guards import Replay, checked, replay
from extractor.rules.rulebook import RuleChange, RuleResult, as_flag, tokens_of
from extractor.settings import Settings
from extractor.sources import AGENTS
from extractor.sources.chosen import chosen_sources, whole_sessions
from extractor.store import cursors, database
from extractor.store.findings import Finding
from extractor.store.rules import EVERYWHERE, Guard, Rule
from extractor.transcript.redaction import redact
from extractor.transcript.text import counted
from extractor.wording.likeness import contradicts, overlaps

# What `rules add`, `approve` and `edit` share: their flags, and showing a change before it is made.

Act = Callable[[LessonStore, Editor, Lesson, RuleChange], RuleResult]
Find = Callable[[LessonStore], Lesson]


class Prompting(Struct):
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
        wishes = RuleChange(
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
            settings,
            wishes,
            Prompting(at_terminal() and not (yes or dry_run or options.wants_json()), dry_run),
            **given,
        )

    decorated: Callable[..., Any] = _flags(options.with_settings()(command))
    return decorated


def preview_and_apply(settings: Settings, find: Find, act: Act, wishes: RuleChange, manner: Prompting) -> Reply:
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
        with transaction(settings) as lesson_store:
            done = act(lesson_store, Editor(), find(lesson_store), _placed(lesson_store, wishes))
            lesson = lesson_store.get(done.rule.id)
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


def _rehearse(settings: Settings, find: Find, act: Act, wishes: RuleChange) -> tuple[Lesson, RuleResult, str]:
    with database.copied(settings.state) as db:
        lesson_store, editor = LessonStore.of(db, settings), Editor(dry_run=True)
        done = act(lesson_store, editor, find(lesson_store), _placed(lesson_store, wishes))
        return lesson_store.get(done.rule.id), done, editor.diff()


def _placed(lesson_store: LessonStore, wishes: RuleChange) -> RuleChange:
    """A sub-folder or a worktree stands for its project."""
    return replace(wishes, project=wishes.project and lesson_store.projects.of(Path(wishes.project)).root)


def _replay(settings: Settings, guard: Guard, project: str) -> Replay:
    """Over the logs that a run would read, and any that one has read."""
    with read_only(settings) as lesson_store:
        read_before = [mark.path for mark in cursors.log_marks(lesson_store.db).values() if mark.agent]
    if "logs" not in settings.flags:
        folders = [str(source.root) for source in chosen_sources(settings)]
        settings = replace(settings, config=replace(settings.config, logs=[*folders, *read_before]))
    sessions = (
        each
        for each in whole_sessions(settings, lesson_store.projects, 0, [])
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


# `extractor rules list`.

Row = dict[str, Any]

_HEADINGS = {
    "proposed": "Proposed (`extractor rules approve ID`, or `reject ID`)",
    "approved": "Approved",
    "deleted": "Deleted by hand (`extractor rules approve ID` puts one back, and `undo ID` retires it)",
    "stated": "Not proposed, because the agent's instructions say it already",
    "held": "Held back until told again, or for what is lacking (`extractor rules approve ID --text WORDS` adds one)",
    "rejected": "Rejected",
}


@click.command("list")
@mistakes.project
@options.notes
@options.with_settings()
def list_rules(settings: Settings, project: str | None) -> Reply:
    """List proposals, rules with their effect and cost, and held-back lessons; what was told most often first."""
    with read_only(settings) as lesson_store:
        found = [lesson for lesson in lesson_store.notable() if lesson_store.bears_on(lesson, project)]
        rows = {lesson.id: _row(lesson_store, lesson) for lesson in found}
        typo = mistakes.no_such(lesson_store, project)
    in_force = [lesson for lesson in found if rows[lesson.id]["status"] == "approved"]
    _compare(in_force, rows)
    found.sort(key=lambda lesson: list(_HEADINGS).index(rows[lesson.id]["status"]))
    lines = []
    for status, heading in _HEADINGS.items():
        listed = [rows[lesson.id] | {"told": lesson.told} for lesson in found if rows[lesson.id]["status"] == status]
        lines += ["", f"{heading}:"] * bool(listed)
        for row in listed:
            lines.append(f"  {row['id']}  [{row['tag']}] {row['text']} ({row['project']}) {row['told']}")
            lines += [" " * 12 + remark for remark in row["remarks"]]
    costs: Counter[str] = Counter()
    for lesson in in_force:
        costs[rows[lesson.id]["project"]] += rows[lesson.id]["tokens"]
    if costs:
        each = ", ".join(f"{counted(tokens, 'token')} ({name})" for name, tokens in costs.most_common())
        lines += ["", f"Each request carries about {each}."]
    nothing = "No lessons yet. One is listed when you state a rule, or have to say something twice."
    return Reply(
        {"rules": [rows[lesson.id] for lesson in found], "tokens": costs.total()},
        "\n".join([*typo, *lines[1:]]) or nothing,
    )


def _row(lesson_store: LessonStore, lesson: Lesson) -> Row:
    row: Row = lesson.as_json() | {"effect": None, "tokens": tokens_of(lesson.id, lesson.text), "overlaps": []}
    row["remarks"] = [f"Lacks {LACKS[need]}." for need in row["lacks"] if need != "recurrence"]
    row["remarks"] += [f"It replaces {rule.id}: “{redact(rule.text)}”" for rule in lesson.replaces]
    if lesson.rule:
        now = standing(lesson_store, lesson, lesson.rule)
        files = [f"In {redact(file.path)}" for file in lesson.rule.files if redact(file.path) not in now.hand_edits]
        tokens = tokens_of(lesson.id, now.text) if now.status == "approved" else 0
        row |= asdict(now) | {"tokens": tokens, "remarks": [*files, *now.remarks, str(now.effect)]}
    elif lesson.status == "stated" and (words := ignored(lesson)):
        row |= {"ignored": True, "remarks": [words]}
    effect = row["effect"]
    if (guard := lesson.suggested_guard) and (not effect or effect.verdict == "recurred"):
        row["remarks"].append(f"A guard could back it: {as_flag(guard)}")
    return row


def _compare(in_force: list[Lesson], rows: dict[str, Row]) -> None:
    """Long instruction files make agents worse, so point out rules that one could stand for, or that clash."""
    for one, other in combinations(in_force, 2):
        if one.project == other.project or ALL_PROJECTS in (one.project, other.project):
            a, b = rows[one.id], rows[other.id]
            if contradicts(a["text"], b["text"]):
                b["remarks"].append(f"It contradicts {one.id}.")
            elif overlaps(a["text"], b["text"]):
                a["overlaps"].append(other.id)
                b["overlaps"].append(one.id)
                b["remarks"].append(f"It overlaps {one.id}; one rule may do for both.")


_text = click.option("--text", metavar="WORDS", help="Word the rule yourself.")


@click.group(commands=[list_rules])
def rules() -> None:
    """List, add, approve, change or take out rules."""


@rules.command()
@click.argument("text")
@with_wishes
def add(settings: Settings, wishes: RuleChange, manner: Prompting, text: str) -> Reply:
    """Add a rule of your own, with --project or --everywhere."""
    if (project := wishes.project) is None:
        raise UsageError("usage", "Where is the rule to hold?", "Add `--project .` for this project, or --everywhere.")

    def find(lesson_store: LessonStore) -> Lesson:
        return decisions.own_lesson(lesson_store, text, project and lesson_store.projects.of(Path(project)).root)

    return preview_and_apply(settings, find, decisions.approve, replace(wishes, text=text), manner)


@rules.command()
@click.argument("id")
@_text
@with_wishes
def approve(settings: Settings, wishes: RuleChange, manner: Prompting, id: str, text: str | None) -> Reply:
    """Make a rule of a proposal, or of any other lesson or entry. On a terminal you can reword it first."""
    return approve_rule(settings, id, replace(wishes, text=text), manner, rewords=manner.asks and text is None)


def approve_rule(settings: Settings, id: str, wishes: RuleChange, manner: Prompting, *, rewords: bool) -> Reply:
    def find(lesson_store: LessonStore) -> Lesson:
        found = look_up(lesson_store, id)
        return decisions.lesson_of(lesson_store, found) if isinstance(found, Finding) else found

    if rewords:
        with read_only(settings) as lesson_store:
            found = look_up(lesson_store, id)
        proposed = found.incident.lesson or found.incident.rule if isinstance(found, Finding) else found.guidance
        wishes = replace(wishes, text=click.prompt("Wording", default=proposed or None))
    return preview_and_apply(settings, find, decisions.approve, wishes, manner)


@rules.command()
@click.argument("id")
@click.argument("words", metavar="[TEXT]", required=False)
@_text
@click.option("--no-guard", is_flag=True, help="Take its guard away.")
@with_wishes
def edit(
    settings: Settings,
    wishes: RuleChange,
    manner: Prompting,
    id: str,
    words: str | None,
    text: str | None,
    no_guard: bool,
) -> Reply:
    """Reword a rule, change its guard, move it, or extend it to another agent."""
    wishes = replace(wishes, text=words if text is None else text, drops_guard=no_guard)
    if wishes == RuleChange():
        if not manner.asks:
            raise UsageError("usage", "Nothing was asked to change.", "See `extractor rules edit --help`.")
        with read_only(settings) as lesson_store:
            wishes.text = click.prompt("Wording", default=look_up_lesson(lesson_store, id).text)
    return preview_and_apply(
        settings, lambda lesson_store: look_up_lesson(lesson_store, id), decisions.edit, wishes, manner
    )


@rules.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@options.notes
@options.with_settings()
def reject(settings: Settings, ids: tuple[str, ...]) -> Reply:
    """Turn proposals down for good."""
    with transaction(settings) as lesson_store:
        words = [decisions.reject(lesson_store, look_up_lesson(lesson_store, id)) for id in ids]
        rows = [look_up_lesson(lesson_store, id).as_json() for id in ids]
    return Reply(rows[0] | {"rejected": rows}, "\n".join(words))


@rules.command()
@click.argument("id")
@click.option("--yes", "-y", is_flag=True, hidden=True, expose_value=False)
@options.notes
@options.with_settings()
def undo(settings: Settings, id: str) -> Reply:
    """Take a rule out of its files, with any heading or file that was made for it. An edited line stays."""
    with transaction(settings) as lesson_store:
        words = decisions.undo(lesson_store, Editor(), lesson := look_up_lesson(lesson_store, id))
        return Reply(lesson_store.get(lesson.id).as_json(), "\n".join(words))


@rules.command()
@click.argument("id")
@click.argument("other")
@options.notes
@options.with_settings()
def merge(settings: Settings, id: str, other: str) -> Reply:
    """Make one lesson of two that say the same."""
    with transaction(settings) as lesson_store:
        both = [look_up_lesson(lesson_store, each) for each in (id, other)]
        kept = filing.first_among(both)
        gone = both[both[0] is kept]
        if gone.id == kept.id or gone.rule:
            raise UsageError(
                "rule_state", "They are one lesson already, or both are rules.", "Undo one of two rules first."
            )
        filing.merge(lesson_store.db, kept.id, gone.id)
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
        leaving = [each for each in lesson.reminders if any(one.place.endswith(places) for one in each.evidence)]
        ids = [lesson.id, filing.split(lesson_store.db, lesson, leaving)]
        catch_up(lesson_store, only=set(ids))
        parts = [lesson_store.get(each) for each in ids]
    return Reply(
        {"lessons": [each.as_json() for each in parts]}, "\n".join(f"{each.id}  {each.words()}" for each in parts)
    )
