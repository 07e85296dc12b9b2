"""`extractor init`."""

import re
import shlex
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from extractor.announce.channels import configured
from extractor.cli import options
from extractor.cli.options import Reply, at_terminal, say
from extractor.errors import ExtractorError, UsageError
from extractor.models.backends import BACKENDS
from extractor.notes.locate import open_notebook
from extractor.settings import Settings, default_config_file, settings_from, settings_without_config
from extractor.settings.config import Config, read_config
from extractor.setup.config_file import change_config, is_written, write_config
from extractor.setup.exam import sit_exam
from extractor.setup.judges import Offer, offers, sent_by
from extractor.setup.survey import KINDS, Survey, Vault, destinations, survey_logs, survey_vaults, why_unwritable
from extractor.transcript.text import one_line

# The question of `init` that decides whether anything goes to a model.


def ask_for_judge(settings: Settings, offers: list[Offer]) -> dict[str, Any]:
    """The config values of the judge that the user picks. The default sends nothing new anywhere."""
    say("\nA model finds about twice as many mistakes as the offline judge, and writes them as plain sentences.")
    say("Redacted excerpts of your sessions, notes and agent instructions would go to:")
    for number, offer in enumerate(offers, 1):
        say(one_line(f"{number}. {offer.judge}: {offer.words}."))
    say(
        f"{len(offers) + 1}. offline: nowhere.\nYour vendor's terms apply to its program; docs/models.md has the links."
    )
    chosen = {offer.judge: offer for offer in reversed(offers)}
    choices: dict[str, Offer | None] = {str(number): offer for number, offer in enumerate([*offers, None], 1)}
    default = settings.config.judge if settings.config.judge in chosen else "offline"
    choices |= chosen | {"y": offers[0], "yes": offers[0], "n": None, "no": None, "offline": None}
    while True:
        if (answer := click.prompt("Which judge?", default=default).strip().lower()) not in choices:
            say("That is not on the list.")
        elif not (choice := choices[answer]):
            return {"judge": "offline"}
        else:
            values = choice.config | ({"model": click.prompt("The model's name").strip()} if choice.needs_model else {})
            say("It is sitting a short exam on invented sessions…")
            try:
                say(sit_exam(settings.with_values(**values)))
            except ExtractorError as error:
                say(str(error))
                if not click.confirm("Use it all the same?", default=False):
                    default = "offline"
                    continue
            return values


# What leaves the machine, in plain words.


def what_leaves(settings: Settings) -> list[str]:
    """Each way out, and whether it is open."""
    model = "The judge is offline, so nothing goes to a model."
    if settings.judge != "offline":
        why = ", since its key is set" * (settings.config.judge == "auto")
        model = f'The judge is `{settings.judge}`{why}: {sent_by(settings)}. judge = "offline" stops it.'
    names = " and ".join(channel.name for channel, _ in configured(settings))
    channels = f"Set: {names}." if names else "None is set."
    return [
        model,
        f"A Slack or Discord webhook gets the new entries, and alerts. {channels}",
        f"A ping URL gets counts, and no text. {'One' if settings.config.announce.ping_url else 'None'} is set.",
        "Otherwise nothing leaves this machine.",
    ]


MOST_ERRORS = 5


@click.command()
@options.sources
@click.option("--notes", metavar="DIR", help="Keep the notes here. OpenClaw agents still use their own workspaces.")
@options.judge
@options.model
@click.option("--yes", "-y", is_flag=True, help="Ask nothing. This confirms a lone vault, and chooses no model.")
@click.option("--force", is_flag=True, help="Write an existing config anew, keeping its values and a copy of it.")
@options.with_settings(settings_without_config)
def init(given: Settings, yes: bool, force: bool) -> Reply:
    """Find your agents, notes and models, and write a commented config."""
    if not yes and (options.wants_json() or not at_terminal()):
        raise UsageError("usage", "There is no terminal to ask on, so nothing was written.", "Add --yes.")
    keep = is_written(given.file) and not force
    config = _starting_point(given, force)
    if "notes" in given.flags:
        _require_usable(config.notes)
    if "state" in given.flags and (reason := why_unwritable(given.state)):
        raise UsageError("usage", f"The state cannot be kept there: {reason}", "Choose another folder.")
    survey, vaults = survey_logs(_settings(config, given)), survey_vaults()
    models = offers(_settings(config, given))
    found = _found(survey, vaults, _settings(config, given))
    usable = [vault for vault in vaults if not vault.problem]
    outcome = f"Kept {given.file} as it is; --force writes it anew." if keep else f"Wrote {given.file}."
    if not yes:
        say("\n".join(found))
        found = []
        if not keep:
            config = _asked(config, given, usable, models)
        elif models and _settings(config, given).judge == "offline":
            config, outcome = _with_model(config, given, models) or (config, outcome)
    elif not (keep or config.notes) and len(vaults) == len(usable) == 1:
        config.notes = str(usable[0].path)
    backup = None if keep else write_config(given.file, config)
    settings = _settings(config, given)
    trial = _trial(settings) if "judge" in given.flags and settings.config.judge in BACKENDS else []
    found += _section("Models", trial or _unchosen(settings, models if yes else [], bool(models)))
    result = {
        "config": given.file,
        "written": not keep,
        "backup": backup,
        "sources": survey.found,
        "warnings": [error.as_json() for error in survey.errors],
        "vaults": vaults,
        "judge": settings.judge,
        "models": models,
        "trial": trial,
        "notes": destinations(settings),
        "state": settings.state,
        "privacy": what_leaves(settings),
        "next": list(_next_commands(settings)),
    }
    outcome += f" The earlier one is now {backup}." if backup else ""
    return Reply(result, "\n".join([*found, *_summary(settings, bool(usable), outcome)]))


def _starting_point(given: Settings, force: bool) -> Config:
    """The config that is there, if any, with the flags laid over it. The environment is never written down."""
    flags = {key: getattr(given.config, key) for key in given.flags}
    if not is_written(given.file):
        return Config(**flags)
    try:
        config = read_config(given.file)
    except ExtractorError as error:
        if not force:
            fix = f"{error.fix} Or add --force, which starts afresh and keeps a copy."
            raise UsageError(error.code, error.message, fix) from error
        config = Config()
    if not force and (changed := [key for key, value in flags.items() if value != getattr(config, key)]):
        message = f"{given.file} exists, and has other values for: {', '.join(changed)}. It was not changed."
        raise UsageError("config_exists", message, "Edit it, or add --force, which keeps its other values and a copy.")
    return replace(config, **flags)


def _settings(config: Config, given: Settings) -> Settings:
    """What a later run with no flags will see."""
    # A copy of the table, since the environment is laid over it in place.
    return settings_from(replace(config, announce=replace(config.announce)), given.file, {})


def _require_usable(folder: str) -> None:
    if reason := why_unwritable(open_notebook(Path(folder)).folder):
        raise UsageError("usage", f"Notes cannot be kept there: {reason}", "Choose another folder.")


def _asked(config: Config, given: Settings, vaults: list[Vault], models: list[Offer]) -> Config:
    if "notes" not in given.flags:
        config.notes = _ask_for_notes(config.notes, given, vaults)
    if models and "judge" not in given.flags:
        config = replace(config, **ask_for_judge(_settings(config, given), models))
    if not click.confirm(f"\nWrite {one_line(str(given.file))}?", default=True):
        raise ExtractorError("declined", "Nothing was written.", "Run `extractor init` again when you are ready.")
    say("")
    return config


def _with_model(config: Config, given: Settings, models: list[Offer]) -> tuple[Config, str] | None:
    """A config that exists is changed only to choose a model, and only in the lines that do."""
    values = ask_for_judge(_settings(config, given), models)
    say("")
    if values["judge"] == "offline":
        return None
    change_config(given.file, values)
    return replace(config, **values), f"Set {' and '.join(f'`{key}`' for key in values)} in {given.file}."


def _trial(settings: Settings) -> list[str]:
    try:
        return [sit_exam(settings)]
    except ExtractorError as error:
        return [f"{error}"]


def _unchosen(settings: Settings, models: list[Offer], has_any: bool) -> list[str]:
    if settings.judge != "offline":
        return []
    if not has_any:
        return ["None found. A model finds about twice as many mistakes; docs/models.md says how to get one."]
    rows = [f"{offer.judge} would send redacted excerpts to {offer.words}." for offer in models]
    return rows and [
        *rows,
        f"None was chosen. Try `extractor init --yes --force --judge {models[0].judge}`.",
    ]


def _ask_for_notes(current: str, given: Settings, vaults: list[Vault]) -> str:
    folders = list(dict.fromkeys([*filter(None, [current]), *(str(vault.path) for vault in vaults), ""]))
    choices = {str(number): folder for number, folder in enumerate(folders, 1)}
    say("Where should entries go? A note is only ever added to.")
    for number, folder in choices.items():
        say(one_line(f"{number}. {folder or f'A folder of their own: {given.own_notes}'}"))
    while True:
        default = "1" if current or len(vaults) == 1 else str(len(choices))
        answer: str = click.prompt("A number, or the path of another folder", default=default).strip()
        if answer in choices:
            return choices[answer]
        answer = re.sub(r"\\(.)", r"\1", answer.strip("'\""))  # As a terminal writes a folder that is dropped on it.
        try:
            if not answer.startswith(("/", "~", "./", "../")):  # So that a stray "y" does not become a folder.
                raise UsageError("usage", "That is not on the list.", "A path starts with /, ~ or ./")
            _require_usable(folder := Config(notes=answer).with_paths_from(Path()).notes)
        except ExtractorError as error:
            say(str(error))
        else:
            return folder


def _section(title: str, rows: list[str]) -> list[str]:
    return [title, *(f"  {one_line(row)}" for row in rows), ""] if rows else []


def _found(survey: Survey, vaults: list[Vault], settings: Settings) -> list[str]:
    agents = [logs.words(settings) for logs in survey.found] + [str(error) for error in survey.errors[:MOST_ERRORS]]
    agents += [f"No sessions yet in {source.root}" for source in survey.without_logs]
    nothing = "None found. Each run looks again; for logs in another place, set `logs` in the config."
    notes = [f"OpenClaw workspace: {each.folder}" for each in destinations(settings) if each.is_workspace]
    notes += [
        f"Cannot use {vault.path}: {vault.problem}" if vault.problem else f"{KINDS[vault.kind]}: {vault.path}"
        for vault in vaults
    ]
    return [*_section("Agents", agents or [nothing]), *_section("Notes", notes or ["No vault or workspace found."])]


def _summary(settings: Settings, has_vault: bool, outcome: str) -> list[str]:
    rest, *workspaces = destinations(settings)
    where = [f"{'Every other agent' if workspaces else 'Every agent'}: {rest.folder}"]
    where[0] += "" if rest.folder.is_dir() else " (not there yet; it will be created)"
    where[:0] = ["Each OpenClaw agent: its own workspace"] * bool(workspaces)
    where += ["No vault is written to. To use one, set `notes` in the config."] * (
        has_vault and not settings.config.notes
    )
    commands = [line for command, why in _next_commands(settings).items() for line in (f"  # {why}", f"  {command}")]
    return [
        *_section("Where entries go", where),
        *_section("What leaves this machine", what_leaves(settings)),
        outcome,
        "",
        "Next",
        *commands,
    ]


def _next_commands(settings: Settings) -> dict[str, str]:
    config = "" if settings.file == default_config_file() else f" --config {shlex.quote(str(settings.file))}"
    # A key that merely happens to be set is not spent on a try.
    offline = " --judge offline" if settings.judge not in ("offline", settings.config.judge) else ""
    return {
        f"extractor doctor{config}": "Check everything.",
        f"extractor run-once --dry-run --since 7d{offline}{config}": "Try it on the last week; this writes nothing.",
        f"extractor install{config}": "Run it on a schedule.",
        f"extractor connect{config}": "Let your rules stop commands and reach new worktrees; this asks first.",
    }
