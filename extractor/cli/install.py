"""`extractor install` and `extractor uninstall`."""

import os
import shlex
from typing import Any

import click

from extractor.cli import options
from extractor.cli.connect import remove_hooks
from extractor.cli.replies import Reply, at_terminal, say
from extractor.errors import UsageError
from extractor.schedule.installers import scheduled_job
from extractor.schedule.installers.changes import Plan, earlier_variables, plan_install, plan_uninstall, require_usable
from extractor.schedule.installers.installed import PLATFORMS, platform_in_use
from extractor.schedule.installers.plan import Remove, Run, Step, Write
from extractor.schedule.installers.variables import FOR_CLAUDE, FOR_EVERY_RUN, KEY, from_shell
from extractor.settings import Settings, load_settings
from extractor.setup.config_file import config_unread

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
    help="Give the job ANTHROPIC_API_KEY, so that it sends redacted excerpts to Anthropic; or take the key back.",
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
    plan = plan_install(platform, settings, variables)
    if not dry_run:
        require_usable(platform)
    may_ask = at_terminal() and not (yes or dry_run or options.wants_json())
    if for_claude := _consented(settings, earlier, with_key, may_ask):
        variables |= for_claude
        plan = plan_install(platform, settings, variables)
    judge = "anthropic" if for_claude and settings.config.judge != "offline" else "offline"
    plan.notices += [*_kept(missing, variables), _judging(settings, for_claude), *platform.advice(dry_run=dry_run)]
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


def _consented(settings: Settings, earlier: dict[str, str], with_key: bool | None, may_ask: bool) -> dict[str, str]:
    """The key and its server, if the user agrees now or agreed at an earlier install."""
    offered = from_shell(FOR_CLAUDE, earlier)
    if with_key and KEY not in offered:
        raise UsageError("usage", f"--with-key needs {KEY}, which is not set.", "Set it, or leave the flag out.")
    if with_key is False or KEY not in offered:
        return {}
    agreed = {name: earlier[name] for name in FOR_CLAUDE if name in earlier}
    if with_key or offered == agreed:
        return offered
    if not may_ask or settings.config.judge == "offline":
        return agreed
    say(f"{KEY} is set. With it, {_what_is_sent(settings, offered)} Without it, the job judges offline.")
    return offered if click.confirm("Give the scheduled job this key?", default=False) else {}


def _what_is_sent(settings: Settings, for_claude: dict[str, str]) -> str:
    server = " by way of ANTHROPIC_BASE_URL" if "ANTHROPIC_BASE_URL" in for_claude else ""
    cap = settings.config.claude.daily_cap_usd
    return f"the job sends redacted excerpts of your conversations to Anthropic{server}, for at most ${cap:.2f} a day."


def _judging(settings: Settings, for_claude: dict[str, str]) -> str:
    if settings.config.judge == "offline":
        return "The job judges offline, as your settings ask."
    if not for_claude:
        return f"The job judges offline. For Claude, set {KEY} and run `extractor install --with-key`."
    notice = f"Claude is the judge: {_what_is_sent(settings, for_claude)}"
    if from_shell(FOR_CLAUDE, for_claude) != for_claude:
        notice += " It keeps the key and server of the earlier install; `--with-key` gives it this shell's."
    return f"{notice} `extractor install --without-key` ends that."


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
