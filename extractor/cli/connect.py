"""`extractor connect`."""

import click

from extractor.agents.connect import HOOKS, carry_out, connecting, disconnecting
from extractor.agents.known import agents_here
from extractor.cli import options
from extractor.cli.options import Reply, at_terminal, say
from extractor.errors import ExtractorError, UsageError
from extractor.settings import Settings


@click.command()
@click.argument("agents", nargs=-1, metavar="[AGENT]...", type=click.Choice([*HOOKS, "claude"], case_sensitive=False))
@click.option("--print", "--dry-run", "dry_run", is_flag=True, help="Show the changes, and make none.")
@click.option("--remove", is_flag=True, help="Take our hooks out.")
@click.option("--yes", "-y", is_flag=True, help="Ask nothing.")
@options.with_settings()
def connect(settings: Settings, agents: tuple[str, ...], dry_run: bool, remove: bool, yes: bool) -> Reply:
    """Put our hooks into the user-level settings of claude-code, codex or gemini; by default, of all that are here.

    They let a rule's guard stop a shell command, and give a session the approved rules that its folder lacks.
    """
    names = list(dict.fromkeys("claude-code" if name == "claude" else name for name in agents))
    names = names or [name for name in HOOKS if remove or name in agents_here(None)]
    if not names:
        fix = "Name one, as in `extractor connect codex`."
        raise ExtractorError("no_agent", "Neither Claude Code, Codex nor Gemini CLI was found.", fix)
    changes = [disconnecting(name) if remove else connecting(name, settings.state) for name in names]
    notices = [HOOKS[name].notice for name in names if HOOKS[name].notice and not remove]
    rows = [{"agent": each.agent, "path": each.path, "diff": each.diff} for each in changes]
    result = {"agents": rows, "dry_run": dry_run, "remove": remove, "notices": notices}
    if not (due := [change for change in changes if change.new != change.old]):
        outcome = "No hook of ours is there." if remove else f"Connected already: {', '.join(names)}."
        return Reply(result, "\n".join([outcome, *notices]))
    if not options.wants_json():
        say("\n".join(change.diff for change in due))
    if dry_run:
        return Reply(result, "\n".join(["Nothing was changed.", *notices]))
    if not yes:
        _ask()
    for change in due:
        carry_out(change)
    changed = ", ".join(change.agent for change in due)
    outcome = f"Connected {changed}, from the next session on. `extractor connect --remove` undoes it."
    return Reply(result, "\n".join([f"Took our hooks out of {changed}." if remove else outcome, *notices]))


def _ask() -> None:
    if options.wants_json() or not at_terminal():
        raise UsageError("usage", "There is no terminal to ask on, so nothing was changed.", "Add --yes.")
    if not click.confirm("Make these changes?", default=False):
        raise ExtractorError("declined", "Nothing was changed.", "Run this again when you are ready.")


def remove_hooks(dry_run: bool) -> list[str]:
    """What was done, or would be. One agent's broken settings do not keep the others connected."""
    done = []
    for name in HOOKS:
        try:
            if (change := disconnecting(name)).new != change.old:
                if not dry_run:
                    carry_out(change)
                done.append(f"{'Would take' if dry_run else 'Took'} our hooks out of {change.path}.")
        except ExtractorError as error:
            done.append(f"Any hook of ours stays in {name}. {error}")
    return done
