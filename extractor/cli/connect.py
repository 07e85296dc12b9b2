"""`extractor connect`."""

from collections.abc import Sequence
from pathlib import Path

import click

from extractor.agents.connect import HOOKS, SettingsChange, carry_out, plan_connecting, plan_disconnecting
from extractor.agents.hook_check import check_hook, note_connected, note_disconnected
from extractor.agents.known import agents_here
from extractor.cli import options
from extractor.cli.options import Reply, at_terminal, say
from extractor.errors import ExtractorError, UsageError, explained
from extractor.settings import Settings


class Connecting:
    """Connects several agents, or disconnects them. One whose settings fail does not hold up the others."""

    def __init__(self, names: Sequence[str], state: Path, *, remove: bool) -> None:
        self.state = state
        self.remove = remove
        self.changes: list[SettingsChange] = []
        self.failures: dict[str, ExtractorError] = {}
        for name in names:
            try:
                self.changes.append(plan_disconnecting(name) if remove else plan_connecting(name, state))
            except (ExtractorError, OSError) as error:
                self.failures[name] = explained(error)

    @property
    def due(self) -> list[SettingsChange]:
        """The changes that change something, and have not failed."""
        return [change for change in self.changes if change.new != change.old and change.agent not in self.failures]

    def carry_out(self) -> None:
        note = note_disconnected if self.remove else note_connected
        for change in self.changes:
            try:
                if change.new != change.old:
                    carry_out(change)
                note(self.state, change.agent)
            except (ExtractorError, OSError) as error:
                self.failures[change.agent] = explained(error)

    def notices(self) -> list[str]:
        """Say what the user still has to do before each agent runs the hook."""
        if self.remove:
            return []
        notices = []
        for change in self.changes:
            how_to_trust = HOOKS[change.agent].how_to_trust
            fault = check_hook(change.agent, self.state, [], [])
            if how_to_trust and change in self.due:
                notices.append(how_to_trust)
            if fault and fault.kind in ("unreadable", "off", "untrusted") and fault.fix not in notices:
                notices.append(str(fault))
        return notices

    def outcome(self) -> str:
        changed = ", ".join(change.agent for change in self.due)
        if self.remove:
            return f"Took our hooks out of {changed}." if changed else "No hook of ours was taken out."
        if changed:
            return f"Connected {changed}, from the next session on. `extractor connect --remove` undoes it."
        unchanged = ", ".join(change.agent for change in self.changes if change.agent not in self.failures)
        return f"Connected already: {unchanged}." if unchanged else ""

    def raise_failures(self, outcome: str) -> None:
        """Raise one error that names each agent that failed, and says what became of the others."""
        if not self.failures:
            return
        verb = "disconnected" if self.remove else "connected"
        sentences = [f"{name} was not {verb}: {error.message}" for name, error in self.failures.items()]
        fixes = dict.fromkeys(error.fix for error in self.failures.values())
        first = next(iter(self.failures.values()))
        raise ExtractorError(first.code, " ".join([*sentences, outcome]).strip(), " ".join(fixes))


@click.command()
@click.argument("agents", nargs=-1, metavar="[AGENT]...", type=click.Choice([*HOOKS, "claude"], case_sensitive=False))
@click.option("--print", "--dry-run", "dry_run", is_flag=True, help="Show the changes, and make none.")
@click.option("--remove", is_flag=True, help="Take our hooks out.")
@click.option("--yes", "-y", is_flag=True, help="Ask nothing.")
@options.with_settings()
def connect(settings: Settings, agents: tuple[str, ...], dry_run: bool, remove: bool, yes: bool) -> Reply:
    """Put our hooks into the user-level settings of these agents; by default, of all that are here.

    They let a rule's guard stop the agent, and give a session the approved rules that its folder lacks.
    """
    connecting = Connecting(_chosen(agents, remove), settings.state, remove=remove)
    if connecting.due and not options.wants_json():
        say("\n".join(change.diff for change in connecting.due))
    if connecting.due and not (dry_run or yes):
        _ask()
    if not dry_run:
        connecting.carry_out()

    outcome = "Nothing was changed." if dry_run and connecting.due else connecting.outcome()
    notices = connecting.notices()
    connecting.raise_failures(" ".join([outcome, *notices]))
    rows = [{"agent": change.agent, "path": change.path, "diff": change.diff} for change in connecting.changes]
    result = {"agents": rows, "dry_run": dry_run, "remove": remove, "notices": notices}
    return Reply(result, "\n".join([outcome, *notices]))


def _chosen(agents: Sequence[str], remove: bool) -> list[str]:
    if agents:
        return list(dict.fromkeys("claude-code" if name == "claude" else name for name in agents))
    if remove:
        return list(HOOKS)
    names = [name for name in agents_here(None) if name in HOOKS]
    if not names:
        message = f"None of these agents was found: {', '.join(HOOKS)}."
        raise ExtractorError("no_agent", message, "Name one, as in `extractor connect codex`.")
    return names


def _ask() -> None:
    if options.wants_json() or not at_terminal():
        raise UsageError("usage", "There is no terminal to ask on, so nothing was changed.", "Add --yes.")
    if not click.confirm("Make these changes?", default=False):
        raise ExtractorError("declined", "Nothing was changed.", "Run this again when you are ready.")


def remove_hooks(state: Path, dry_run: bool) -> list[str]:
    """Take our hooks out of every agent, and say what was done or would be."""
    connecting = Connecting(list(HOOKS), state, remove=True)
    if not dry_run:
        connecting.carry_out()
    done = [f"{'Would take' if dry_run else 'Took'} our hooks out of {change.path}." for change in connecting.due]
    return done + [f"Any hook of ours stays in {name}. {error}" for name, error in connecting.failures.items()]
