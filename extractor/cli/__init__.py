"""The `extractor` command. Each command's module is imported only when it runs, so that all of them start fast."""

import sys
from importlib import import_module

import click

from extractor import __version__

# name: (module, what it does)
COMMANDS = {
    "demo": ("demo", "Run on invented sessions and show what gets written."),
    "init": ("init", "Find your agents and notes, and write the config."),
    "doctor": ("doctor", "Check everything, and give a fix for each problem."),
    "run-once": ("run_once", "Read new turns, and write missing mistakes into the notes."),
    "install": ("install", "Set up the systemd timer or launchd agent."),
    "uninstall": ("install", "Remove the systemd timer or launchd agent, and our hooks."),
    "serve": ("serve", "Run the job on its schedule until stopped."),
    "health": ("health", "One line and an exit code, for a monitor."),
    "status": ("status", "Recent runs, the next one, coverage and spend."),
    "list": ("mistakes", "List or search past mistakes."),
    "show": ("mistakes", "Show the evidence for an entry or a proposal."),
    "explain": ("explain", "Say why a turn was kept or dropped."),
    "review": ("review", "Settle possible mistakes and proposed rules."),
    "dismiss": ("mistakes", "Take back entries that are not real mistakes."),
    "signals": ("signals", "Find friction, preferences, decisions and praise."),
    "friction": ("signals", "Short for `signals --kind friction`."),
    "learn": ("learn", "Draw learnings from whole sessions."),
    "rules": ("rules", "List, add, approve, change or take out rules."),
    "connect": ("connect", "Put our hooks into your agents, for guards and worktrees."),
    "report": ("report", "What recurs, and whether rules worked."),
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"{__name__}.{COMMANDS[cmd_name][0]}")
        command: click.Command = getattr(module, "list_mistakes" if cmd_name == "list" else cmd_name.replace("-", "_"))
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] in ("--json", "--config", "--state"):
            ctx.fail(f"{args[0]} goes after the command's name.")
        if args and args[0] not in COMMANDS and not args[0].startswith("-"):
            from difflib import get_close_matches

            close = get_close_matches(args[0], COMMANDS, 1, 0.5)
            ctx.fail(f"No such command {args[0]!r}.{f' Did you mean {close[0]}?' if close else ''}")
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, purpose) for name, (_, purpose) in COMMANDS.items()])


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="lesson-extractor %(version)s")
def extractor() -> None:
    """Find the mistakes that your AI agents did not write down, and write them into the day's note."""


def main() -> None:
    try:
        code = extractor.main(prog_name="extractor", standalone_mode=False)
    except click.Abort:
        code = 130
    except click.ClickException as error:
        from extractor.cli.options import report_bad_usage

        code = report_bad_usage(error)
    sys.exit(code)
