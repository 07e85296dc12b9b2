"""`extractor install` and `extractor uninstall`."""

import os
import shlex
from functools import partial
from typing import Any

import click

from extractor.cli import options
from extractor.cli.connect import remove_hooks
from extractor.cli.options import Reply, at_terminal, say
from extractor.models import require_judge
from extractor.models.backends import chosen_backend
from extractor.schedule.heartbeat import has_read
from extractor.schedule.installers.install import (
    InstallPlan,
    earlier_variables,
    plan_install,
    plan_uninstall,
    require_usable,
)
from extractor.schedule.installers.installed import PLATFORMS, platform_in_use, scheduled_job
from extractor.schedule.installers.steps import Remove, Run, Step, Write
from extractor.schedule.installers.variables import FOR_EVERY_RUN, Access, for_the_model, from_shell
from extractor.settings import Settings, load_settings, settings_without_config
from extractor.settings.variables import as_the_timer
from extractor.setup.judges import sent_by

_UNCHANGED = "Nothing was changed."
_FIRST_RUN = "Reading starts four hours back. For earlier sessions, run `extractor run-once --since 30d`."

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
    not_in_shell = [name for name in earlier if name not in os.environ]
    variables = from_shell(FOR_EVERY_RUN, earlier)
    # A variable that is kept may move the config or the state, so the settings are read again with it.
    os.environ.update(variables)
    settings = load_settings(click.get_current_context().params["config"], settings.flags)
    # Planned before the question too, so that nobody is asked and then refused.
    plan_install(platform, settings, variables, offline=True)
    if not dry_run:
        require_usable(platform)

    may_ask = at_terminal() and not (yes or dry_run or options.wants_json())
    for_model = for_the_model(settings, earlier, with_key, partial(_agrees, settings, may_ask))
    if for_model is None:
        judge, notices = "offline", [_why_offline(settings)]
    else:
        variables |= for_model
        judge, notices = _describe_judge(settings, variables)
    plan = plan_install(platform, settings, variables, offline=for_model is None)
    kept = ", ".join(name for name in not_in_shell if variables.get(name))
    if kept:
        plan.notices.append(f"Kept from the earlier install: {kept}. To drop one, set it to nothing and install again.")
    plan.notices += [*notices, *map(str, platform.advice(dry_run=dry_run))]

    result = {"platform": platform.NAME, "dry_run": dry_run, "judge": judge, "next_run": None}
    if dry_run:
        return _reply(plan, result, _UNCHANGED)
    if not has_read(settings.state):
        plan.notices.insert(0, _FIRST_RUN)
    plan.carry_out()
    outcome = "Installed. The first run has started, and `extractor status` shows how it went."
    job = scheduled_job(settings)
    if job and job.next_firing:
        next_run = settings.local(job.next_firing)
        result["next_run"] = next_run.isoformat()
        outcome += f" The next is at {next_run:%Y-%m-%d %H:%M}."
    return _reply(plan, result, outcome)


@click.command()
@_shared
@click.option("--yes", "-y", is_flag=True, expose_value=False, help="For scripts. Nothing is asked either way.")
@options.with_settings(settings_without_config)
def uninstall(settings: Settings, name: str | None, dry_run: bool) -> Reply:
    """Remove the timers, their private file and our hooks. Notes, rules, state and config stay."""
    hooks = remove_hooks(settings.state, dry_run)
    platform = PLATFORMS[name] if name else platform_in_use()
    plan = plan_uninstall(platform, settings)
    plan.notices += hooks
    result = {"platform": platform.NAME, "dry_run": dry_run}
    if not plan.steps:
        return _reply(plan, result, "No timer is installed.")
    if dry_run:
        return _reply(plan, result, _UNCHANGED)
    reason = platform.out_of_reach()
    if reason:
        notice = f"{reason} A timer that is loaded elsewhere stays so until that session ends."
        plan = InstallPlan([step for step in plan.steps if isinstance(step, Remove)], [notice, *hooks])
    plan.carry_out()
    return _reply(plan, result, "Uninstalled. Your notes, state and config are as they were.")


def _agrees(settings: Settings, may_ask: bool, offered: Access) -> bool:
    """Ask whether the timer may have this shell's key, after saying what that means."""
    if not may_ask:
        return False
    meaning = f"Found {' and '.join(offered.keys)}. With it, {sent_by(settings)}."
    if offered.backend.needs_key:
        meaning += " Without it, the job judges offline."
    say(meaning)
    return click.confirm("Give the scheduled job this key?", default=False)


def _why_offline(settings: Settings) -> str:
    if settings.config.judge == "offline":
        return "The job judges offline, as your settings ask."
    backend = chosen_backend(settings)
    if settings.judge == "offline" or not backend.keys:
        return "The job judges offline. For a model, choose one with `extractor init`, and install again."
    return f"The job judges offline. For {backend.name}, set {backend.keys[0]} and run `extractor install --with-key`."


def _describe_judge(settings: Settings, variables: dict[str, str]) -> tuple[str, list[str]]:
    """Return the job's judge, and notices of what it sends where. Raises UsageError if it could never be asked."""
    in_shell = Access(settings)
    with as_the_timer(variables):
        require_judge(settings)  # Better refused now than at every run.
        judge = settings.judge
        in_job = Access(settings)
        notice = f"The judge is `{judge}`: {sent_by(settings)}."
        problems = [str(problem) for problem in in_job.backend.problems()]
    if in_job.keys and not in_shell.values.items() <= in_job.values.items():
        notice += " It keeps the key and server of the earlier install; `--with-key` gives it this shell's."
    if in_job.keys:
        notice += " `extractor install --without-key` takes the key back."
    return judge, [notice, *problems]


def _reply(plan: InstallPlan, result: dict[str, Any], outcome: str) -> Reply:
    """List the steps that were taken, or would be, then the outcome and the notices."""
    result = result | {
        "files": [{"path": step.path, "text": step.shown} for step in plan.steps if isinstance(step, Write)],
        "removed": [step.path for step in plan.steps if isinstance(step, Remove)],
        "commands": [step.command for step in plan.steps if isinstance(step, Run)],
        "notices": plan.notices,
    }
    describe = _as_planned if result["dry_run"] else _as_done
    lines = filter(None, map(describe, plan.steps))
    return Reply(result, "\n".join([*lines, outcome, *plan.notices]))


def _as_planned(step: Step) -> str:
    if isinstance(step, Write):
        readers = ", readable only by you" if step.private else ""
        return f"Would write {step.path}{readers}:\n{step.shown}"
    if isinstance(step, Remove):
        return f"Would remove {step.path}"
    return f"Would run {shlex.join(step.command)}"


def _as_done(step: Step) -> str:
    if isinstance(step, Write):
        return f"Wrote {step.path}"
    if isinstance(step, Remove):
        return f"Removed {step.path}"
    return ""
