"""`extractor connect`."""

from pathlib import Path

import click

from extractor.agents import agents_here
from extractor.agents.connecting import HOOKS, Change, carry_out, connecting, disconnecting
from extractor.cli import options
from extractor.cli.replies import Reply, at_terminal, say
from extractor.errors import ExtractorError, UsageError
from extractor.settings import Settings
from extractor.transcript.redaction import redact

_PURPOSE = "Hooks let a rule's guard stop a command, and give a session the rules that its folder lacks."


@click.command()
@click.argument("agents", nargs=-1, metavar="[AGENT]...", type=click.Choice([*HOOKS, "claude"], case_sensitive=False))
@click.option("--print", "--dry-run", "dry_run", is_flag=True, help="Show the changes, and make none.")
@click.option("--remove", is_flag=True, help="Take our hooks out.")
@click.option("--yes", "-y", is_flag=True, help="Ask nothing.")
@options.with_settings()
def connect(settings: Settings, agents: tuple[str, ...], dry_run: bool, remove: bool, yes: bool) -> Reply:
    """Put our hooks into the user-level settings of claude-code, codex or gemini. Default: those on this machine."""
    names = list(dict.fromkeys("claude-code" if name == "claude" else name for name in agents))
    if not (names := names or (list(HOOKS) if remove else _here())):
        fix = "Name one, as in `extractor connect codex`."
        raise ExtractorError("no_agent", "Neither Claude Code, Codex nor Gemini CLI was found.", fix)
    changes = [(disconnecting if remove else connecting)(name, settings.state) for name in names]
    due = [change for change in changes if change.new != change.old]
    notices = [] if remove else _notices(changes)
    rows = [{"agent": each.agent, "path": each.path, "changed": each in due, "diff": _shown([each])} for each in changes]
    result = {"agents": rows, "dry_run": dry_run, "removed": remove, "notices": notices}
    if not due:
        return Reply(result, "No hook of ours is there." if remove else "\n".join([f"Connected already: {_names(changes)}.", *notices]))
    if not options.wants_json():
        say(_shown(due))
    if dry_run:
        return Reply(result, "Nothing was changed.")
    if not yes and (options.wants_json() or not at_terminal()):
        raise UsageError("usage", "There is no terminal to ask on, so nothing was changed.", "Add --yes.")
    if not (yes or click.confirm("Make these changes?", default=False)):
        raise ExtractorError("declined", "Nothing was changed.", "Run this again when you are ready.")
    for change in due:
        carry_out(change, settings.state)
    return Reply(result, f"Took our hooks out of: {_names(due)}." if remove else _connected(due))


def offer_hooks(state: Path) -> None:
    """Ask a person who is setting things up. A no, or settings that cannot be changed, stop nothing."""
    try:
        due = [change for name in _here() if (change := connecting(name, state)).new != change.old]
        if due and click.confirm(f"{_PURPOSE}\nSee the changes that would connect {_names(due)}?", default=False):
            say(_shown(due))
            if click.confirm("Make these changes?", default=False):
                for change in due:
                    carry_out(change, state)
                say(_connected(due))
    except ExtractorError as error:
        say(f"No hooks were added. {error.message}")


def remove_hooks(state: Path, dry_run: bool) -> dict[str, str]:
    """What was done, or would be, by agent. One agent's broken settings do not keep the others connected."""
    done = {}
    for name in HOOKS:
        try:
            if (change := disconnecting(name, state)).new != change.old:
                if not dry_run:
                    carry_out(change, state)
                done[name] = f"{'Would take' if dry_run else 'Took'} our hooks out of {change.path}."
        except ExtractorError as error:
            done[name] = f"Any hook of ours stays in {name}. {error}"
    return done


def _here() -> list[str]:
    return [name for name in agents_here(None) if name in HOOKS]


def _names(changes: list[Change]) -> str:
    return ", ".join(change.agent for change in changes)


def _shown(changes: list[Change]) -> str:
    return "\n".join(redact(change.diff) for change in changes)


def _notices(changes: list[Change]) -> list[str]:
    return [HOOKS[change.agent].notice for change in changes if HOOKS[change.agent].notice]


def _connected(changes: list[Change]) -> str:
    outcome = f"Connected {_names(changes)}, from the next session on. `extractor connect --remove` undoes it."
    return "\n".join([outcome, *_notices(changes)])
