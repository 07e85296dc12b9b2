"""What all commands share: how they print a reply or an error, their common flags, and their settings."""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click
import msgspec

from extractor.errors import ExtractorError, UsageError, explained
from extractor.settings import Settings, load_settings, settings_without_config
from extractor.settings.config import Config, JudgeName
from extractor.settings.variables import read_variables, use_variables
from extractor.transcript.redaction import redact_known, redact_message
from extractor.transcript.text import visible

UNKNOWN = 3
"""What `health` exits with when it cannot tell. Monitors read 1 and 2 as verdicts."""


class Reply(msgspec.Struct):
    """What a command has to say, both for `--json` and for a person."""

    result: Any  # Whatever msgspec can encode.
    text: str | Callable[[], None]  # For a person: plain text, or a function that prints it.
    exit_code: int = 0


def say(text: str, *, err: bool = False) -> None:
    """Print text that may come from a log, with no listed secret in it and nothing that a terminal would obey."""
    click.echo(redact_known(visible(text)), err=err)


def as_json_line(value: Any) -> bytes:
    """Encode what a command prints as JSON, with no listed secret in any of its strings."""
    return msgspec.json.encode(_without_secrets(msgspec.to_builtins(value, enc_hook=str)))


def _without_secrets(value: Any) -> Any:
    if isinstance(value, str):
        return redact_known(value)
    if isinstance(value, dict):
        return {name: _without_secrets(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_secrets(item) for item in value]
    return value


def at_terminal() -> bool:
    """Tell whether there is a person to ask."""
    return sys.stdin.isatty() and sys.stdout.isatty()


def print_reply(command: str, reply: Reply, as_json: bool) -> int:
    """Print a reply as text or as one JSON envelope, and return the exit code."""
    if as_json:
        click.echo(as_json_line({"ok": True, "command": command, "result": reply.result}))
    elif callable(reply.text):
        reply.text()
    elif reply.text:
        say(reply.text)
    return reply.exit_code


def print_error(command: str, error: ExtractorError, as_json: bool) -> int:
    """Print an error as text or as one JSON envelope, and return the exit code."""
    details = {name: visible(redact_message(text)) for name, text in msgspec.structs.asdict(error.problem).items()}
    if as_json:
        click.echo(msgspec.json.encode({"ok": False, "command": command, "error": details}))
    else:
        say(f"Error: {details['message']}\n{details['fix']}", err=True)
    return UNKNOWN if command == "health" else error.exit_code


def command_name(context: click.Context | None) -> str:
    return context.command_path.partition(" ")[2] if context else ""


def report_bad_usage(error: click.ClickException) -> int:
    """Print one of click's errors in the form of ours, and return the exit code."""
    if isinstance(error, click.exceptions.NoArgsIsHelpError):
        error.show()
        return error.exit_code
    # Some of click's errors, such as a flag with no value, do not know their command.
    context = getattr(error, "ctx", None)
    command = command_name(context) if context else " ".join(sys.argv[1:2])
    fix = f"See `{' '.join(['extractor', *command.split(), '--help'])}`."
    return print_error(command, UsageError("usage", error.format_message(), fix), "--json" in sys.argv)


Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*decorators: Decorator) -> Decorator:
    """Make one decorator of several, as if they were written in this order."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


timezone = click.option("--timezone", metavar="NAME", help="Count days in this zone, such as Europe/Oslo.")
sources = together(
    click.option("--logs", multiple=True, metavar="PATH", help="Read this file or folder, not the usual places."),
    timezone,
)
since = click.option("--since", metavar="WHEN", help="Read this span: 4h, 14d, 2026-12-01 or all.")
logs = together(sources, since)
notes = click.option("--notes", metavar="DIR", help="Use the notes in this folder, for every agent.")
model = click.option("--model", metavar="M", help="The model, by a name that the judge knows.")
job = click.option("--job", metavar="FILE", help="Use this job file.")
judge = click.option(
    "--judge",
    type=click.Choice(get_args(JudgeName), case_sensitive=False),
    help="auto means anthropic when its API key is set, else offline.",
)
judging = together(
    judge,
    model,
    click.option("--timeout", type=click.FloatRange(0, 86_400, min_open=True), metavar="S", help="Seconds for a run."),
    job,
)
environment = click.option(
    "--environment", metavar="FILE", help="Take environment variables from this JSON file, as written by install."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON envelope.")
_common = together(
    click.option("--config", type=click.Path(path_type=Path), metavar="FILE", help="Use this TOML config."),
    click.option("--state", metavar="DIR", help="Keep learning.db, the heartbeat and the log here."),
    as_json,
)


def wants_json() -> bool:
    return bool(click.get_current_context().params["as_json"])


def replying(function: Callable[..., Reply]) -> Callable[..., int]:
    """Print the reply or the error, as text or JSON. No traceback reaches the user."""

    @functools.wraps(function)
    def command(as_json: bool, **arguments: Any) -> int:
        name = command_name(click.get_current_context())
        try:
            return print_reply(name, function(**arguments), as_json)
        except (click.Abort, click.ClickException, BrokenPipeError):
            raise
        except Exception as error:
            return print_error(name, explained(error), as_json)

    return command


Load = Callable[[Path | None, dict[str, Any]], Settings]


def with_settings(load: Load = load_settings) -> Callable[[Callable[..., Reply]], Callable[..., Any]]:
    """Add `--config`, `--state` and `--json`, and pass the settings first. Flags named like config keys go in them."""

    def decorate(function: Callable[..., Reply]) -> Callable[..., Any]:
        @functools.wraps(function)
        def command(config: Path | None, environment: str | None = None, **arguments: Any) -> Reply:
            flags = _take_flags(arguments)
            return function(_settings(load, config, environment, flags), **arguments)

        return _common(replying(command))

    return decorate


def with_settings_or_error(function: Callable[..., Reply]) -> Callable[..., Any]:
    """Do as `with_settings`, for a command that has work to do even if they cannot be read.

    It is passed the settings and None, or else the flags alone and the error.
    """

    @functools.wraps(function)
    def command(config: Path | None, environment: str | None = None, **arguments: Any) -> Reply:
        flags = _take_flags(arguments)
        try:
            settings = _settings(load_settings, config, environment, flags)
        except ExtractorError as error:
            return function(_settings(settings_without_config, config, None, flags), error, **arguments)
        return function(settings, None, **arguments)

    return _common(replying(command))


def _take_flags(arguments: dict[str, Any]) -> dict[str, Any]:
    """Remove the arguments that are named like config keys, and return those that were given."""
    flags = {key: arguments.pop(key) for key in Config.__struct_fields__ if key in arguments}
    for key, value in flags.items():
        if value == "" or (key == "logs" and "" in value):
            raise UsageError("usage", f"--{key} is empty.", "Give it a value, or leave it out.")
    return {key: value for key, value in flags.items() if value}


def _settings(load: Load, config: Path | None, environment: str | None, flags: dict[str, Any]) -> Settings:
    if environment:
        use_variables(read_variables(Path(environment)))
    settings = load(config, flags)
    if settings.secrets:
        from extractor.transcript.redaction import always_redact

        always_redact(settings.secrets)
    return settings
