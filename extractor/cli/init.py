"""`extractor init`."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click
from msgspec import Struct
from msgspec.structs import replace

from extractor.announce.channels import configured
from extractor.cli import options
from extractor.cli.choose_judge import OFFLINE, choose_judge, command_in, confirm_judge
from extractor.cli.first_steps import STEPS, FirstStep, as_typed, step_for_this_machine, walk_through
from extractor.cli.options import Reply, at_terminal, say
from extractor.errors import ExtractorError, UsageError
from extractor.models.backends import BACKENDS, chosen_backend
from extractor.notes.locate import open_notebook
from extractor.settings import Settings, load_settings, settings_from, settings_without_config
from extractor.settings.config import Config, read_config
from extractor.setup.config_file import change_config, is_written, write_config
from extractor.setup.exam import sit_exam
from extractor.setup.judges import Offer, offers, sent_by
from extractor.setup.survey import KINDS, Survey, Vault, destinations, survey_logs, survey_vaults, why_unwritable
from extractor.transcript.text import one_line

MOST_ERRORS = 5
NO_MODEL = "None found. A model finds more than the offline judge; docs/models.md says how to get one."


class Machine(Struct):
    """What was found on this machine."""

    logs: Survey
    vaults: list[Vault]
    models: list[Offer]

    @property
    def usable_vaults(self) -> list[Vault]:
        return [vault for vault in self.vaults if not vault.problem]


@click.command()
@options.sources
@click.option("--notes", metavar="DIR", help="Keep the notes here. OpenClaw agents still use their own workspaces.")
@options.judge
@options.model
@click.option("--judge-command", "command", metavar="LINE", help="The program for `--judge command`, in quotes.")
@click.option("--yes", "-y", is_flag=True, help="Only write the config. It confirms a lone vault, and picks no model.")
@click.option("--force", is_flag=True, help="Write an existing config anew, keeping its values and a copy of it.")
@options.with_settings(settings_without_config)
def init(given: Settings, command: str | None, yes: bool, force: bool) -> Reply:
    """Set everything up, asking at each step.

    It finds your agents and notes, examines a model, reads the last 30 days, shows the first proposed rules, connects
    your agents and installs the timer.
    """
    if not yes and (options.wants_json() or not at_terminal()):
        raise UsageError("usage", "There is no terminal to ask on, so nothing was written.", "Add --yes.")
    flags = {key: getattr(given.config, key) for key in given.flags}
    if command is not None:
        flags = {"judge": "command"} | flags | {"judge_command": command_in(command)}
    keeps_file = is_written(given.file) and not force
    config = _starting_config(given.file, flags, force)
    if "notes" in flags:
        _require_usable(config.notes)
    if "state" in flags and why_unwritable(given.state):
        message = f"The state cannot be kept there: {why_unwritable(given.state)}"
        raise UsageError("usage", message, "Choose another folder.")

    settings = settings_from(config, given.file, {})
    machine = Machine(survey_logs(settings), survey_vaults(), offers(settings))
    if yes:
        return _init_unasked(config, given.file, flags, machine, keeps_file)
    return _init_by_asking(config, given.file, flags, machine, keeps_file)


def _starting_config(file: Path, flags: dict[str, Any], force: bool) -> Config:
    """Return the config that is there, if any, with the flags laid over it. The environment is never written down."""
    if not is_written(file):
        return Config(**flags)
    try:
        config = read_config(file)
    except ExtractorError as error:
        if not force:
            fix = f"{error.fix} Or add --force, which starts afresh and keeps a copy."
            raise UsageError(error.code, error.message, fix) from error
        config = Config()
    changed = [key for key, value in flags.items() if value != getattr(config, key)]
    if changed and not force:
        message = f"{file} exists, and has other values for: {', '.join(changed)}. It was not changed."
        raise UsageError("config_exists", message, "Edit it, or add --force, which keeps its other values and a copy.")
    return replace(config, **flags)


def _require_usable(folder: str) -> None:
    reason = why_unwritable(open_notebook(Path(folder)).folder)
    if reason:
        raise UsageError("usage", f"Notes cannot be kept there: {reason}", "Choose another folder.")


def _init_unasked(config: Config, file: Path, flags: dict[str, Any], machine: Machine, keeps_file: bool) -> Reply:
    """Write the config, and list the commands that do the rest."""
    if not keeps_file and not config.notes and len(machine.vaults) == len(machine.usable_vaults) == 1:
        config.notes = str(machine.vaults[0].path)
    settings = settings_from(config, file, {})
    is_model_named = flags.get("judge") in BACKENDS
    if is_model_named:
        _require_complete(settings)
    backup = None if keeps_file else write_config(file, config)
    trial = [_exam_result(settings)] if is_model_named else []

    next_commands = _next_commands(settings, STEPS)
    result = {
        "config": file,
        "written": not keeps_file,
        "backup": backup,
        "sources": machine.logs.found,
        "warnings": [error.problem for error in machine.logs.errors],
        "vaults": machine.vaults,
        "judge": settings.judge,
        "models": machine.models,
        "trial": trial,
        "notes": destinations(settings),
        "state": settings.state,
        "privacy": _what_leaves(settings),
        "next": list(next_commands),
    }
    lines = [
        *_what_was_found(machine, settings),
        *_section("Models", trial or _unchosen_models(settings, machine.models)),
        *_what_was_chosen(machine, settings),
        _kept(file) if keeps_file else _wrote(file, backup),
        *_next_section(next_commands),
    ]
    return Reply(result, "\n".join(lines))


def _require_complete(settings: Settings) -> None:
    """Refuse to write a config with which the judge could never work."""
    if settings.judge == "command" and not settings.config.judge_command:
        fix = 'Name it, as in --judge-command "llm --no-log".'
        raise UsageError("usage", "The judge `command` needs a `judge_command`, so nothing was written.", fix)
    backend = chosen_backend(settings)
    if backend.needs_model and not backend.lack():
        raise UsageError("usage", f"No model is named for {backend.name}, so nothing was written.", "Add --model.")
    if settings.judge == "command":
        problem = next(backend.problems(), None)
        if problem:
            raise UsageError("usage", f"{problem.message} Nothing was written.", problem.fix)


def _exam_result(settings: Settings) -> str:
    try:
        return sit_exam(settings)
    except ExtractorError as error:
        return str(error)


def _init_by_asking(config: Config, file: Path, flags: dict[str, Any], machine: Machine, keeps_file: bool) -> Reply:
    """Ask for the config, and then offer each of the first steps."""
    settings = settings_from(config, file, {})
    lines = _what_was_found(machine, settings)
    if not machine.models and settings.judge == "offline":
        lines += _section("Models", [NO_MODEL])
    say("\n".join(lines))

    if not keeps_file and "notes" not in flags:
        config.notes = _ask_for_notes(settings, machine.usable_vaults)
    values: dict[str, Any] = {}
    if flags.get("judge") in BACKENDS:
        values = confirm_judge(settings)
    elif machine.models and "judge" not in flags and (not keeps_file or settings.judge == "offline"):
        values = choose_judge(settings, machine.models)
    if keeps_file and values == OFFLINE and settings.judge == "offline":
        values = {}
    config = replace(config, **values)
    say("\n".join(["", *_what_was_chosen(machine, settings_from(config, file, {}))]))

    if keeps_file and values:  # A config that exists is changed only in the lines that choose a model.
        change_config(file, values)
        say(f"Set {' and '.join(f'`{key}`' for key in values)} in {file}.")
    elif keeps_file:
        say(_kept(file))
    elif click.confirm(f"Write {one_line(str(file))}?", default=True):
        say(_wrote(file, write_config(file, config)))
    else:
        raise ExtractorError("declined", "Nothing was written.", "Run `extractor init` again when you are ready.")

    settings = load_settings(file, {})
    left = walk_through(settings)
    return Reply(None, "\n".join(_next_section(_next_commands(settings, left))))


def _ask_for_notes(settings: Settings, vaults: list[Vault]) -> str:
    """Ask where entries should go. An empty answer stands for a folder of our own."""
    current = settings.config.notes
    folders = [str(vault.path) for vault in vaults if str(vault.path) != current]
    if current:
        folders.insert(0, current)
    choices = {str(number): folder for number, folder in enumerate([*folders, ""], 1)}
    say("Where should entries go? A note is only ever added to.")
    for number, folder in choices.items():
        say(one_line(f"{number}. {folder or f'A folder of their own: {settings.own_notes}'}"))
    default = "1" if current or len(vaults) == 1 else str(len(choices))
    while True:
        answer: str = click.prompt("A number, or the path of another folder", default=default).strip()
        if answer in choices:
            return choices[answer]
        try:
            return _typed_folder(answer)
        except ExtractorError as error:
            say(str(error))


def _typed_folder(answer: str) -> str:
    """Return the absolute path of a folder that was typed, or dropped on the terminal. Raises if it will not do."""
    path = re.sub(r"\\(.)", r"\1", answer.strip("'\""))
    if not path.startswith(("/", "~", "./", "../")):  # So that a stray "y" does not become a folder.
        raise UsageError("usage", "That is not on the list.", "A path starts with /, ~ or ./")
    folder = Config(notes=path).with_paths_from(Path()).notes
    _require_usable(folder)
    return folder


def _section(title: str, rows: list[str]) -> list[str]:
    if not rows:
        return []
    return [title, *(f"  {one_line(row)}" for row in rows), ""]


def _what_was_found(machine: Machine, settings: Settings) -> list[str]:
    agents = [logs.words(settings) for logs in machine.logs.found]
    agents += [str(error) for error in machine.logs.errors[:MOST_ERRORS]]
    agents += [f"No sessions yet in {source.root}" for source in machine.logs.without_logs]
    no_agent = "None found. Each run looks again; for logs in another place, set `logs` in the config."
    notes = [f"OpenClaw workspace: {place.folder}" for place in destinations(settings) if place.is_workspace]
    for vault in machine.vaults:
        if vault.problem:
            notes.append(f"Cannot use {vault.path}: {vault.problem}")
        else:
            notes.append(f"{KINDS[vault.kind]}: {vault.path}")
    return _section("Agents", agents or [no_agent]) + _section("Notes", notes or ["No vault or workspace found."])


def _unchosen_models(settings: Settings, models: list[Offer]) -> list[str]:
    if settings.judge != "offline":
        return []
    if not models:
        return [NO_MODEL]
    rows = [f"{offer.judge} would send redacted excerpts to {offer.words}." for offer in models]
    return [*rows, f"None was chosen. `{as_typed('init', settings)}` on a terminal examines the one that you pick."]


def _what_was_chosen(machine: Machine, settings: Settings) -> list[str]:
    rest, *workspaces = destinations(settings)
    folder = str(rest.folder)
    if not rest.folder.is_dir():
        folder += " (not there yet; it will be created)"
    if workspaces:
        where = ["Each OpenClaw agent: its own workspace", f"Every other agent: {folder}"]
    else:
        where = [f"Every agent: {folder}"]
    if machine.usable_vaults and not settings.config.notes:
        where.append("No vault is written to. To use one, set `notes` in the config.")
    return _section("Where entries go", where) + _section("What leaves this machine", _what_leaves(settings))


def _what_leaves(settings: Settings) -> list[str]:
    """Name each way out of the machine, and whether it is open."""
    model = "The judge is offline, so nothing goes to a model."
    if settings.judge != "offline":
        why = ", since its key is set" if settings.config.judge == "auto" else ""
        model = f'The judge is `{settings.judge}`{why}: {sent_by(settings)}. judge = "offline" stops it.'
    names = " and ".join(channel.name for channel, _ in configured(settings))
    channels = f"Set: {names}." if names else "None is set."
    ping_url = "One is set." if settings.config.announce.ping_url else "None is set."
    return [
        model,
        f"A Slack or Discord webhook gets the new entries, and alerts. {channels}",
        f"A ping URL gets counts, and no text. {ping_url}",
        "Otherwise nothing leaves this machine.",
    ]


def _kept(file: Path) -> str:
    return f"Kept {file} as it is; --force writes it anew."


def _wrote(file: Path, backup: Path | None) -> str:
    return f"Wrote {file}. The earlier one is now {backup}." if backup else f"Wrote {file}."


def _next_commands(settings: Settings, steps: Iterable[FirstStep]) -> dict[str, str]:
    """Return each command that is still to run, with its purpose."""
    commands = {as_typed(step.command, settings): step.purpose for step in map(step_for_this_machine, steps)}
    return commands | {as_typed("doctor", settings): "Check everything, now or later."}


def _next_section(commands: dict[str, str]) -> list[str]:
    lines = ["", "Next"]
    for command, purpose in commands.items():
        lines += [f"  # {purpose}", f"  {command}"]
    return lines
