"""What a command prints: text for a person, or one JSON envelope."""

import sys
from collections.abc import Callable
from typing import Any

import click
import msgspec

from extractor.errors import ExtractorError, UsageError
from extractor.transcript.text import visible

UNKNOWN = 3
"""What `health` exits with when it cannot tell. Monitors read 1 and 2 as verdicts."""


class Reply(msgspec.Struct):
    result: Any  # Whatever msgspec can encode.
    text: str | Callable[[], None]  # For a person: plain text, or a function that prints it.
    exit_code: int = 0


def say(text: str, *, err: bool = False) -> None:
    """Print text that may come from a log, with nothing in it that a terminal would obey."""
    click.echo(visible(text), err=err)


def at_terminal() -> bool:
    """Whether there is a person to ask."""
    return sys.stdin.isatty() and sys.stdout.isatty()


def print_reply(command: str, reply: Reply, as_json: bool) -> int:
    if as_json:
        click.echo(msgspec.json.encode({"ok": True, "command": command, "result": reply.result}, enc_hook=str))
    elif callable(reply.text):
        reply.text()
    elif reply.text:
        say(reply.text)
    return reply.exit_code


def print_error(command: str, error: ExtractorError, as_json: bool) -> int:
    from extractor.transcript.redaction import redact

    details = {name: visible(redact(text)) for name, text in error.as_json().items()}
    if as_json:
        click.echo(msgspec.json.encode({"ok": False, "command": command, "error": details}))
    else:
        say(f"Error: {details['message']}\n{details['fix']}", err=True)
    return UNKNOWN if command == "health" else error.exit_code


def command_name(context: click.Context | None) -> str:
    return context.command_path.partition(" ")[2] if context else ""


def report_bad_usage(error: click.ClickException) -> int:
    if isinstance(error, click.exceptions.NoArgsIsHelpError):
        error.show()
        return error.exit_code
    # Some of click's errors, such as a flag with no value, do not know their command.
    context = getattr(error, "ctx", None)
    command = command_name(context) if context else " ".join(sys.argv[1:2])
    fix = f"See `{' '.join(['extractor', *command.split(), '--help'])}`."
    return print_error(command, UsageError("usage", error.format_message(), fix), "--json" in sys.argv)
