"""The `extractor` command. Each command's module is imported only when it runs, so that all of them start fast."""

import gc
import sys
from importlib import import_module

import click

from extractor import __version__

# By group and name: the module that holds the command, and what it does.
GROUPS = {
    "Daily use": {
        "review": ("review", "Settle proposed rules and possible mistakes."),
        "lessons": ("lessons", "Show and settle what waits here, as the skill does in your agent."),
        "rules": ("rules", "List, add, approve, change or take out rules."),
        "list": ("mistakes", "List or search past mistakes."),
        "show": ("mistakes", "Show the evidence for an entry or a proposal."),
        "dismiss": ("mistakes", "Take back entries that are not real mistakes."),
        "status": ("status", "Show recent runs, the next one, coverage and spend."),
        "run-once": ("run_once", "Read new turns, and write missing mistakes into the notes."),
    },
    "Set-up": {
        "init": ("init", "Start here: set everything up, asking at each step."),
        "demo": ("demo", "Run on invented sessions and show what gets written."),
        "connect": ("connect", "Put our hooks and the review skill into your agents."),
        "install": ("install", "Set up the systemd timer or launchd agent."),
        "uninstall": ("install", "Remove the timer, our hooks and the skill."),
        "serve": ("serve", "Run the job on its schedule until stopped."),
        "doctor": ("doctor", "Check everything, and give a fix for each problem."),
        "health": ("health", "Give one line and an exit code, for a monitor."),
    },
    "Analysis": {
        "report": ("report", "Show what recurs, and whether rules worked."),
        "signals": ("signals", "Find friction, preferences, decisions and praise."),
        "friction": ("signals", "Short for `signals --kind friction`."),
        "learn": ("learn", "Draw learnings from whole sessions."),
        "explain": ("explain", "Say why a turn was kept or dropped."),
    },
}
COMMANDS = {name: module for group in GROUPS.values() for name, (module, _) in group.items()}


class Commands(click.Group):
    """Finds each command in its module when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"{__name__}.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, "list_mistakes" if cmd_name == "list" else cmd_name.replace("-", "_"))
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] in ("--json", "--config", "--state"):
            ctx.fail(f"{args[0]} goes after the command's name.")
        if args and args[0] not in COMMANDS and not args[0].startswith("-"):
            from difflib import get_close_matches

            close = get_close_matches(args[0], COMMANDS, 1, 0.5)
            hint = f" Did you mean {close[0]}?" if close else ""
            ctx.fail(f"No such command {args[0]!r}.{hint}")
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, group in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), purpose) for name, (_, purpose) in group.items()])


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="lesson-extractor %(version)s")
def extractor() -> None:
    """Find the mistakes that your AI agents did not write down, and write them into the day's note."""


def main() -> None:
    """Run the command line, and exit."""
    gc.set_threshold(100_000)  # Imports make many objects and little garbage.
    try:
        code = extractor.main(prog_name="extractor", standalone_mode=False)
    except click.Abort:
        code = 130
    except click.ClickException as error:
        from extractor.cli.options import report_bad_usage

        code = report_bad_usage(error)
    gc.freeze()  # So that the interpreter does not search them all once more as it exits.
    sys.exit(code)
