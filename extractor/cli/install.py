"""`extractor install` and `extractor uninstall`."""

import os
import shlex
from typing import Any

import click

from extractor.cli import options
from extractor.cli.connect import remove_hooks
from extractor.cli.options import Reply, at_terminal, say
from extractor.errors import UsageError
from extractor.models.backend import Backend
from extractor.models.backends import chosen_backend
from extractor.schedule.installers import scheduled_job
from extractor.schedule.installers.install import (
    FOR_EVERY_RUN,
    PLATFORMS,
    Plan,
    as_the_job,
    earlier_variables,
    from_shell,
    judge_given,
    plan_install,
    plan_uninstall,
    platform_in_use,
    require_usable,
)
from extractor.schedule.installers.steps import Remove, Run, Step, Write
from extractor.settings import KEY_VARIABLES, Settings, load_settings
from extractor.setup.config_file import config_unread
from extractor.setup.judges import sent_by

_UNCHANGED = "Nothing was changed."

_shared = options.together(
    click.option(
        "--platform", "name", type=click.Choice(list(PLATFORMS), case_sensitive=False), help="Default: this system's."
    ),
    click.option("--dry-run", "--print", is_flag=True, help="Show the files and commands, and change nothing."),
)


@click.command()
@options.sources
@options.notes
@options.judging
@_shared
@click.option("--yes", "-y", is_flag=True, help="Ask nothing. This gives the job no key.")
@click.option(
    "--with-key/--without-key",
    default=None,
    help="Give the job the judge's API key, so that it sends redacted excerpts to that model; or take it back.",
)
@options.with_settings()
def install(settings: Settings, name: str | None, dry_run: bool, yes: bool, with_key: bool | None) -> Reply:
    """Set up a systemd timer or launchd agent for the job and one for its health check, and start the first run."""
    platform = PLATFORMS[name] if name else platform_in_use()
    earlier = earlier_variables(platform, settings)
    variables = from_shell(FOR_EVERY_RUN, earlier)
    missing = [variable for variable in earlier if variable not in os.environ]
    # A variable that is kept may move the config or the state, so the settings are read again with it.
    os.environ.update(variables)
    settings = load_settings(click.get_current_context().params["config"], settings.flags)
    # Planned before the question too, so that nobody is asked and then refused.
    plan_install(platform, settings, variables)
    if not dry_run:
        require_usable(platform)
    may_ask = at_terminal() and not (yes or dry_run or options.wants_json())
    backend = chosen_backend(settings)
    variables |= _for_the_model(settings, backend, earlier, with_key, may_ask)
    judge = judge_given(settings, variables)
    judging = _judging(settings, backend, variables) if judge != "offline" else [_offline(settings, backend)]
    notices = [*_kept(missing, variables), *judging]
    if judge != "offline" and not any(map(variables.get, backend.keys)):
        variables |= dict.fromkeys(KEY_VARIABLES, "")  # The service manager's own environment may hold one.
    plan = plan_install(platform, settings, variables)
    plan.notices += [*notices, *platform.advice(dry_run=dry_run)]
    result = {"platform": platform.NAME, "dry_run": dry_run, "judge": judge, "next_run": None}
    if dry_run:
        return _reply(plan, result, _UNCHANGED)
    plan.carry_out()
    outcome = "Installed. The first run has started, and `extractor status` shows how it went."
    if (job := scheduled_job(settings)) and (firing := job.next_firing):
        result["next_run"] = settings.local(firing).isoformat()
        outcome += f" The next is at {settings.local(firing):%Y-%m-%d %H:%M}."
    return _reply(plan, result, outcome)


@click.command()
@_shared
@click.option("--yes", "-y", is_flag=True, expose_value=False, help="For scripts. Nothing is asked either way.")
@options.with_settings(config_unread)
def uninstall(settings: Settings, name: str | None, dry_run: bool) -> Reply:
    """Remove the timers, their private file and our hooks. Notes, rules, state and config stay."""
    hooks = remove_hooks(dry_run)
    platform = PLATFORMS[name] if name else platform_in_use()
    plan = plan_uninstall(platform, settings)
    plan.notices += hooks
    result = {"platform": platform.NAME, "dry_run": dry_run}
    if not plan.steps:
        return _reply(plan, result, "No timer is installed.")
    if dry_run:
        return _reply(plan, result, _UNCHANGED)
    if reason := platform.out_of_reach():
        notice = f"{reason} A timer that is loaded elsewhere stays so until that session ends."
        plan = Plan([step for step in plan.steps if isinstance(step, Remove)], [notice, *hooks])
    plan.carry_out()
    return _reply(plan, result, "Uninstalled. Your notes, state and config are as they were.")


def _for_the_model(
    settings: Settings, backend: Backend, earlier: dict[str, str], with_key: bool | None, may_ask: bool
) -> dict[str, str]:
    """What the back end needs. A key goes with its server, if the user agrees now or agreed at an earlier install."""
    offered = from_shell((*backend.keys, *backend.VARIABLES), earlier)
    keyless = {} if backend.needs_key else from_shell(backend.VARIABLES, earlier)
    keys = " and ".join(key for key in backend.keys if key in offered)
    if with_key and backend.keys and not keys:
        message = f"--with-key needs {backend.keys[0]}, which is not set."
        raise UsageError("usage", message, "Set it, or leave the flag out.")
    if with_key is False or not keys:
        return keyless
    agreed = keyless
    if any(map(earlier.get, backend.keys)):
        agreed = {name: earlier[name] for name in (*backend.keys, *backend.VARIABLES) if earlier.get(name)}
        agreed |= {"PATH": offered["PATH"]} if "PATH" in offered else {}
    if with_key or offered == agreed:
        return offered
    if not may_ask or judge_given(settings, offered) == "offline":
        return agreed
    with as_the_job(backend, offered):
        say(f"Found {keys}. With it, {sent_by(settings)}.{' Without it, the job judges offline.' * backend.needs_key}")
    return offered if click.confirm("Give the scheduled job this key?", default=False) else keyless


def _offline(settings: Settings, backend: Backend) -> str:
    if settings.config.judge == "offline":
        return "The job judges offline, as your settings ask."
    if settings.judge == "offline":
        return "The job judges offline. For a model, choose one with `extractor init`, and install again."
    return f"The job judges offline. For {backend.name}, set {backend.keys[0]} and run `extractor install --with-key`."


def _judging(settings: Settings, backend: Backend, variables: dict[str, str]) -> list[str]:
    given = {name: variables[name] for name in (*backend.keys, *backend.VARIABLES) if name in variables}
    with as_the_job(backend, variables):
        settings.uses_model()  # Better refused now than at every run.
        notice = f"The judge is `{settings.judge}`: {sent_by(settings)}."
        problems = [" ".join(problem) for problem in chosen_backend(settings).problems()]
    if from_shell(tuple(given), given) != given:
        notice += " It keeps the key and server of the earlier install; `--with-key` gives it this shell's."
    if any(map(variables.get, backend.keys)):
        notice += " `extractor install --without-key` takes the key back."
    return [notice, *problems]


def _kept(missing: list[str], variables: dict[str, str]) -> list[str]:
    if names := ", ".join(name for name in missing if name in variables):
        return [f"Kept from the earlier install: {names}. To drop one, set it to nothing and install again."]
    return []


def _reply(plan: Plan, result: dict[str, Any], outcome: str) -> Reply:
    result = result | {
        "files": [{"path": step.path, "text": step.shown} for step in plan.steps if isinstance(step, Write)],
        "removed": [step.path for step in plan.steps if isinstance(step, Remove)],
        "commands": [step.command for step in plan.steps if isinstance(step, Run)],
        "notices": plan.notices,
    }
    lines = filter(None, map(_planned if result["dry_run"] else _done, plan.steps))
    return Reply(result, "\n".join([*lines, outcome, *plan.notices]))


def _planned(step: Step) -> str:
    if isinstance(step, Write):
        return f"Would write {step.path}{', readable only by you' if step.private else ''}:\n{step.shown}"
    return f"Would remove {step.path}" if isinstance(step, Remove) else f"Would run {shlex.join(step.command)}"


def _done(step: Step) -> str:
    return "" if isinstance(step, Run) else f"{'Wrote' if isinstance(step, Write) else 'Removed'} {step.path}"
