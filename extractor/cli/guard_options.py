"""The flags that describe a guard, for each command that takes one."""

import functools
from collections.abc import Callable
from typing import Any

import click

from extractor.cli import options
from extractor.cli.options import Reply
from extractor.hook.language import AT_FINISH, BLOCK, CONDITIONS, REMIND, Parts
from extractor.rules.guards import checked_guard


def _repeatable(name: str, metavar: str, help: str) -> options.Decorator:
    return click.option(name, multiple=True, metavar=metavar, help=help)


flags = options.together(
    _repeatable("--block", "COMMAND", "Deny this shell command. It catches slips, and is no security boundary."),
    _repeatable("--remind", "COMMAND", "Hold this command back once in each session, with the rule."),
    click.option("--at-finish", is_flag=True, help="Hold the agent back once in each session, as it ends its turn."),
    _repeatable("--after-run", "COMMAND", "Act only once the agent has run this."),
    _repeatable("--after-edit", "GLOB", "Act only once the agent has edited such a file."),
    _repeatable("--unless-ran", "COMMAND", "Do not act if the agent has run this since."),
    _repeatable("--unless-edited", "GLOB", "Do not act if the agent has edited such a file."),
    _repeatable("--containing", "TEXT", "Act only if the command, or the final reply, has this text."),
)


def as_guard(function: Callable[..., Reply]) -> Callable[..., Reply]:
    """Turn the values of `flags` into the one argument `guard`, which is None if no such flag was given.

    Put this below `options.with_settings()`, which reports its errors, and `flags` above that.
    """

    @functools.wraps(function)
    def command(*arguments: Any, **given: Any) -> Reply:
        parts: Parts = {}
        if given.pop("at_finish"):
            parts[AT_FINISH] = []
        for name in (BLOCK, REMIND, *CONDITIONS):
            values = given.pop(name.replace("-", "_"))
            if values:
                parts[name] = list(values)
        return function(*arguments, guard=checked_guard(parts) if parts else None, **given)

    return command
