"""The questions of `init` that decide whether anything goes to a model, and to which."""

import shlex
from pathlib import Path
from typing import Any

import click

from extractor.cli.options import say
from extractor.errors import ExtractorError, UsageError
from extractor.models.backends import chosen_backend
from extractor.settings import Settings
from extractor.settings.config import Config
from extractor.setup.exam import sit_exam
from extractor.setup.judges import Offer, sent_by
from extractor.transcript.text import one_line

OFFLINE = {"judge": "offline"}


def choose_judge(settings: Settings, offers: list[Offer]) -> dict[str, Any]:
    """Let the user pick a judge, and return the config values that choose it. The default sends nothing new."""
    say("\nA model finds more mistakes than the offline judge, and sees what you had to say twice.")
    say("Redacted excerpts of your sessions, notes and agent instructions would go to:")
    for number, offer in enumerate(offers, 1):
        say(one_line(f"{number}. {offer.judge}: {offer.words}."))
    say(f"{len(offers) + 1}. offline: nowhere.")
    say("Your vendor's terms apply to its program; docs/models.md has the links.")

    choices = _choices(offers)
    default = settings.config.judge if settings.config.judge in choices else "offline"
    while True:
        answer = click.prompt("Which judge?", default=default).strip().lower()
        if answer not in choices:
            say("That is not on the list.")
            continue
        values = dict(choices[answer])
        if values == OFFLINE:
            return values
        values |= _ask_for_what_is_missing(settings.with_values(**values))
        if _is_accepted(settings.with_values(**values)):
            return values
        default = "offline"


def confirm_judge(settings: Settings) -> dict[str, Any]:
    """Complete and examine the judge that a flag named, and return the config values to add."""
    values = _ask_for_what_is_missing(settings)
    settings = settings.with_values(**values)
    say(one_line(f"\nWith `{settings.judge}`, {sent_by(settings)}."))
    return values if _is_accepted(settings) else OFFLINE


def command_in(line: str) -> list[str]:
    """Split a command line as a shell would, and make the path of its program absolute. Raises UsageError."""
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise UsageError("usage", f"The command cannot be read: {error}.", "Write it as for a shell.") from error
    if not words or not words[0]:
        raise UsageError("usage", "The command is empty.", "Give one such as `llm --no-log`.")
    return Config(judge_command=words).with_paths_from(Path()).judge_command


def _choices(offers: list[Offer]) -> dict[str, dict[str, Any]]:
    """Return the config values for each answer that is taken: a number, a judge's name, yes or no."""
    choices: dict[str, dict[str, Any]] = {"y": offers[0].config, "yes": offers[0].config}
    for number, offer in enumerate(offers, 1):
        choices[str(number)] = offer.config
        choices.setdefault(offer.judge, offer.config)
    for answer in (str(len(offers) + 1), "offline", "n", "no"):
        choices[answer] = OFFLINE
    return choices


def _ask_for_what_is_missing(settings: Settings) -> dict[str, Any]:
    """Ask for the program, the server or the model's name, if the judge cannot work without."""
    values: dict[str, Any] = {}
    if settings.judge == "command" and not settings.config.judge_command:
        values["judge_command"] = _ask_for_command()
    if settings.judge == "openai" and chosen_backend(settings).lack():
        values["base_url"] = click.prompt("The server's address, such as http://127.0.0.1:11434/v1").strip()
    if chosen_backend(settings.with_values(**values)).needs_model:
        values["model"] = click.prompt("The model's name").strip()
    return values


def _ask_for_command() -> list[str]:
    say("Which command should judge? It must read a prompt on stdin and print JSON, as `llm --no-log` does.")
    while True:
        try:
            return command_in(click.prompt("The command"))
        except UsageError as error:
            say(str(error))


def _is_accepted(settings: Settings) -> bool:
    """Set the model its exam. One that fails is used only if the user insists."""
    say("Setting it a short exam on invented sessions…")
    try:
        say(f"{sit_exam(settings)} We recommend it.")
    except ExtractorError as error:
        say(str(error))
        return click.confirm("Use it all the same?", default=False)
    return True
