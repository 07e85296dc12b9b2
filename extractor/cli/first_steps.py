"""What follows the config in `init`: reading the past, the first proposals, connecting, and the timer."""

import shlex
import time
from collections.abc import Callable
from typing import NamedTuple

import click

from extractor.agents.known import agents_here
from extractor.cli.connect import CONNECTABLE, Connecting
from extractor.cli.options import say
from extractor.cli.progress import ProgressDisplay
from extractor.cli.review_dialog import ask_about_proposals
from extractor.cli.run_once import NO_REPLY, describe
from extractor.cli.stored import read_only
from extractor.errors import ExtractorError
from extractor.judges.model.judge import INPUT_TOKENS_EACH, OUTPUT_TOKENS_EACH
from extractor.models import open_model, require_judge
from extractor.schedule.heartbeat import has_read
from extractor.schedule.installers.install import require_usable
from extractor.schedule.installers.installed import is_installed, platform_in_use
from extractor.schedule.supervisor import supervise
from extractor.settings import Settings, default_config_file
from extractor.settings.times import DAY, HOUR
from extractor.setup.survey import size_of_past
from extractor.store import database
from extractor.transcript.text import counted, one_line

PAST_DAYS = 30
MOST_PROPOSALS = 5
LONGEST_READING = HOUR  # The user is watching, and can stop it.


class FirstStep(NamedTuple):
    """A step that `init` offers. `offer` returns whether the step is done, or has nothing to do."""

    command: str  # For a user who takes it later.
    purpose: str
    offer: Callable[[Settings], bool]


def walk_through(settings: Settings) -> list[FirstStep]:
    """Offer each step in turn, and return those that are still to do. One that fails does not end the others."""
    left = []
    for step in STEPS:
        try:
            is_done = step.offer(settings)
        except ExtractorError as error:
            say(f"\n{error}")
            is_done = False
        if not is_done:
            left.append(step)
    return left


def step_for_this_machine(step: FirstStep) -> FirstStep:
    """Return the step, or what takes the timer's place on a machine that has no service manager."""
    if step is INSTALL and platform_in_use().out_of_reach():
        return step._replace(command="serve", purpose="Run it on a schedule, for as long as this command runs.")
    return step


def as_typed(command: str, settings: Settings) -> str:
    """Write one of our commands so that it uses this config."""
    if settings.file == default_config_file():
        return f"extractor {command}"
    return f"extractor {command} --config {shlex.quote(str(settings.file))}"


def _read_the_past(settings: Settings) -> bool:
    span, since = f"the last {PAST_DAYS} days", time.time() - PAST_DAYS * DAY
    sessions, exchanges = size_of_past(settings, since)
    if not sessions:
        span, since = "your older sessions", 0
        sessions, exchanges = size_of_past(settings, since)
    if not sessions:
        return True
    require_judge(settings)
    size = f"{counted(exchanges, 'exchange')} in {counted(sessions, 'session')}"
    if since:
        say(f"\nThe last {PAST_DAYS} days hold {size}.")
    else:
        say(f"\nThe last {PAST_DAYS} days hold no session. Before them there are {size}.")
    say(_estimate(settings, exchanges))
    if not click.confirm(f"Read {span}, and write each mistake into its day's note?", default=True):
        return False
    timeout = max(LONGEST_READING, settings.timeout(settings.job()))
    with ProgressDisplay() as display:
        outcome = supervise(settings.with_values(timeout=timeout), since, False, display.show)
    text = describe(outcome)
    say("Nothing was missing from your notes." if text == NO_REPLY else text)
    return True


def _estimate(settings: Settings, exchanges: int) -> str:
    """Say what it will cost to judge so many exchanges."""
    with database.viewed(settings.state) as db:
        model = open_model(db, settings)
        if not model:
            return "The offline judge reads them at no cost, in an estimated minute or less."
        forecast = model.forecast(exchanges * INPUT_TOKENS_EACH, exchanges * OUTPUT_TOKENS_EACH)
    forecast = forecast or "Today's cap is nearly used up, so later runs will do most of it."
    return f"They would be read by {model.name}. {forecast} You can stop it with Ctrl-C, and lose nothing."


def _settle_proposals(settings: Settings) -> bool:
    waiting = _proposals_waiting(settings)
    if not waiting:
        if has_read(settings.state):
            say("\nNo proposed rule is waiting. `extractor rules list` shows the lessons that may become one.")
        return True
    say(f"\nWhat you had to tell your agents has given {counted(waiting, 'proposed rule')}.")
    if click.confirm("Look at the best ones now?", default=True):
        say(ask_about_proposals(settings, MOST_PROPOSALS))
    return not _proposals_waiting(settings)


def _proposals_waiting(settings: Settings) -> int:
    with read_only(settings) as lesson_store:
        return len(lesson_store.for_review())


def _connect(settings: Settings) -> bool:
    agents = [name for name in agents_here(None) if name in CONNECTABLE]
    connecting = Connecting(agents, settings.state, remove=False, config=settings.file)
    if connecting.changed_agents:
        say("\nA connected agent shows you proposals as it starts, lets you settle them there, and obeys guards.")
        say(f"`{as_typed('connect --print', settings)}` shows these changes in full:")
        for change in connecting.due:
            say(one_line(f"- Our hooks, in {change.path}"))
        for folder in dict.fromkeys(change.folder for change in connecting.skills.values()):
            say(one_line(f"- Our skill, in {folder}"))
        if not click.confirm(f"Connect {', '.join(connecting.changed_agents)}?", default=True):
            return False
        connecting.carry_out()
        say("\n".join([connecting.outcome(), *connecting.notices()]))
    connecting.raise_failures("")
    return bool(agents)


def _install_timer(settings: Settings) -> bool:
    platform = platform_in_use()
    require_usable(platform)
    question = f"Install a {platform.NAME} timer, so that new sessions are read without you?"
    if is_installed():
        question = "A timer is installed. Install it again, so that it has these settings?"
    if not click.confirm(f"\n{question}", default=True):
        return is_installed()
    # As if the user had typed it, so that it asks about the key and prints its own reply.
    extractor = click.get_current_context().find_root().command
    exit_code = extractor.main(["install", "--config", str(settings.file)], "extractor", standalone_mode=False)
    return not exit_code


INSTALL = FirstStep("install", "Run it on a schedule.", _install_timer)
STEPS = (
    FirstStep(f"run-once --since {PAST_DAYS}d", "Write past mistakes into your notes.", _read_the_past),
    FirstStep("review", "Settle the proposed rules.", _settle_proposals),
    FirstStep("connect", "Settle proposals inside your agents, and let guards act; this asks first.", _connect),
    INSTALL,
)
