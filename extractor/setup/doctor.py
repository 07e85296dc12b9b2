"""Every check, in the order in which a run needs things. None changes anything, or calls a model unasked."""

import os
import shlex
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from extractor.announce.channels import configured
from extractor.announce.message import SIGNATURE
from extractor.announce.webhooks import PING_FAILED, Channel, Undelivered, is_web_address, ping, send
from extractor.errors import ExtractorError, explained
from extractor.models.faults import LASTING
from extractor.notes.locate import open_notebook
from extractor.notes.safe.files import read_note
from extractor.schedule import alerts, health
from extractor.schedule.health import Level
from extractor.schedule.heartbeat import last_heartbeat
from extractor.schedule.installers.checks import timer_problems
from extractor.schedule.installers.installed import Scheduled, is_installed, platform_in_use, scheduled_job
from extractor.settings import URL_VARIABLES, Settings
from extractor.settings.config import read_config
from extractor.settings.job import Every
from extractor.settings.times import spoken
from extractor.setup.checks import Check
from extractor.setup.judges import check_judge
from extractor.setup.rule_checks import check_rules
from extractor.setup.survey import KINDS, Destination, destinations, survey_logs, survey_vaults, why_unwritable
from extractor.sources import LogError, read_log
from extractor.sources.chosen import chosen_sources, logs_of, no_source
from extractor.store import database, news
from extractor.store.news import ChannelMark
from extractor.transcript.redaction import redact
from extractor.transcript.text import counted, one_line
from extractor.transcript.turns import digest

# Checking the webhooks and the ping URL. Each is named by its setting, never by its address.

TEST_MESSAGE = f"{SIGNATURE}: this is a test. New entries and alerts will arrive here."
_UNTRIED = "is set. `extractor doctor --send-test` tries it."


def check_channels(settings: Settings, send_test: bool) -> Iterator[Check]:
    channels, ping_url = configured(settings), settings.config.announce.ping_url
    for channel, url in channels:
        yield from _webhook(settings, channel, url, send_test)
    if ping_url:
        yield _ping_url(settings, ping_url, send_test)
    if not channels and not ping_url:
        fix = f"Set {_setting('slack_webhook')}; or the same for Discord, or a ping URL."
        if send_test:
            yield Check("problem", "There is no webhook to send a test to.", fix)
        else:
            yield Check("warning", "No webhook or ping URL is set, so a failure reaches nobody by itself.", fix)
    elif channels and settings.job().delivery.mode == "none":
        fix = 'To have entries posted, set `delivery.mode` to "announce".'
        yield Check("warning", "The job file turns announcements off, so the webhooks get only alerts.", fix)


def _setting(key: str) -> str:
    return f"`{key}` under [announce] in the config, or {URL_VARIABLES[key]}"


def _webhook(settings: Settings, channel: Channel, url: str, send_test: bool) -> Iterator[Check]:
    name, replace_it = f"The {channel.name} webhook", f"Copy its URL again into {_setting(channel.setting)}."
    if not is_web_address(url):
        yield Check("problem", f"{name} is not a web address.", replace_it)
        return
    mark, waiting = ChannelMark(digest(url)), 0
    with suppress(ExtractorError, OSError), database.copied(settings.state) as db:  # The store has its own check.
        mark, waiting = news.channel_mark(db, channel.name, mark.address), len(news.waiting_for(db, channel.name))
    told = alerts.read_told(settings.state)
    dead_for_alerts = channel.name in told and told[channel.name].dead == mark.address
    if send_test:
        try:
            send(channel, url, channel.escape(TEST_MESSAGE))
        except Undelivered as error:
            yield Check("problem", error.message, replace_it if error.dead else "Check its URL and the network.")
            return
        if mark.dead or mark.retry_at > time.time():
            with database.opened(settings.state) as db:
                news.save_channel(db, channel.name, ChannelMark(mark.address))
        if dead_for_alerts:
            told[channel.name].dead = ""
            alerts.save_told(settings.state, told)
        yield Check("ok", f"{name} took a test message{', and is in use again' * bool(mark.dead or dead_for_alerts)}.")
    elif mark.dead or dead_for_alerts:
        fix = f"{replace_it} If it works again as it is, run `extractor doctor --send-test`."
        yield Check("problem", mark.dead or f"{name} is dead: it refused an alert.", fix)
    else:
        yield Check("ok", f"{name} {_UNTRIED}")
    if waiting:
        message = f"Not yet delivered to {channel.name}: {counted(waiting, 'item')}."
        yield Check("warning", message, "The next run posts what is waiting, if the webhook works.")


def _ping_url(settings: Settings, url: str, send_test: bool) -> Check:
    if not is_web_address(url):
        return Check("problem", "The ping URL is not a web address.", f"Copy it again into {_setting('ping_url')}.")
    if send_test:
        missed = ping(url, "log", "", {})  # Any other ping would tell the monitor that a run took place.
    else:
        beat = last_heartbeat(settings.state)
        missed = next((problem for problem in beat.warnings if problem.code == PING_FAILED), None) if beat else None
    if missed:
        return Check("problem", f"The ping URL does not work. {missed.message}", missed.fix)
    return Check("ok", "The ping URL took a test, as a log entry." if send_test else f"The ping URL {_UNTRIED}")


# What `doctor` says of the latest sessions in which no human was heard.

LATEST_LOGS = 100


def check_hearing(settings: Settings) -> Iterator[Check]:
    left_out, unheard = defaultdict(list), defaultdict(list)
    for log in logs_of(chosen_sources(settings), [])[-LATEST_LOGS:]:
        with suppress(LogError):  # Another check reports it.
            batch = next(read_log(log, trusted=settings.config.trusted_senders), None)
            place = f"{log.path}#{log.session}".rstrip("#")
            if batch and batch.unheard:
                unheard[batch.session.agent].append(place)
            elif batch and batch.left_out and not any(turn.role == "user" for turn in batch.turns):
                left_out[batch.session.agent, batch.left_out[min(batch.left_out)]].append(place)
    for (agent, reason), places in left_out.items():
        sessions = counted(len(places), "recent session")
        yield Check("ok", f"{agent}: {sessions} left out, because {reason}. The latest is {places[-1]}.")
    for agent, places in unheard.items():
        message = f"{agent}: your own turns are not understood in {counted(len(places), 'recent session')}."
        yield Check("warning", f"{message} The latest is {places[-1]}.", "Upgrade lesson-extractor.")


MOST_UNREADABLE = 10


def examine(manual: Settings, send_test: bool, try_model: bool) -> list[Check]:
    timer = scheduled_job(manual)
    settings = timer.settings if timer else manual
    parts: dict[str, Callable[[], Iterator[Check]]] = {
        "config": lambda: _config(manual),
        "job": lambda: _job(settings),
        "sources": lambda: _sources(settings),
        "sessions": lambda: check_hearing(settings),
        "notes": lambda: _notes(settings),
        "store": lambda: _store(settings.state),
        "rules": lambda: check_rules(settings.state),
        "timer": lambda: _timer(manual, timer),
        "heartbeat": lambda: _heartbeat(settings.state),
        "judge": lambda: check_judge(settings, timer, try_model),
        "channels": lambda: check_channels(settings, send_test),
    }
    checks: dict[str, Check] = {}
    for name, part in parts.items():
        for check in _whatever_happens(part):
            message = one_line(redact(check.message))
            # One fault, such as a broken job file, can stop several checks. It is told once.
            checks.setdefault(message, Check(check.status, message, one_line(redact(check.fix)), name))
    return list(checks.values())


def _whatever_happens(part: Callable[[], Iterator[Check]]) -> Iterator[Check]:
    try:
        yield from part()
    except Exception as error:
        yield Check.of(explained(error))


def _config(settings: Settings) -> Iterator[Check]:
    if not settings.file.exists():
        yield Check("warning", f"There is no {settings.file}, so the defaults apply.", "Run `extractor init`.")
        return
    yield Check("ok", f"{settings.file} is valid.")
    config = read_config(settings.file)
    urls = config.announce
    if (config.secrets or urls.slack_webhook or urls.discord_webhook or urls.ping_url) and (
        settings.file.stat().st_mode & 0o044
    ):
        fix = f"Run `chmod 600 {shlex.quote(str(settings.file))}`."
        yield Check("warning", "The config holds secrets, and other users may read it.", fix)


def _job(settings: Settings) -> Iterator[Check]:
    job = settings.job()
    when = job.schedule
    words = f"every {spoken(when.longest_gap())}" if isinstance(when, Every) else f"on `{when.expr}` {when.tz}".strip()
    yield Check("ok", f"It is to run {words}, for at most {settings.timeout(job):g} s.")


def _sources(settings: Settings) -> Iterator[Check]:
    survey = survey_logs(settings)
    for logs in survey.found:
        yield Check("ok", f"{logs.words(settings)}.")
    # A run passes over a log that can never be read, as long as it has others.
    errors = [
        Check.of(error, "warning" if isinstance(error, LogError) and error.permanent and survey.found else "problem")
        for error in survey.errors
    ]
    errors.sort(key=lambda check: check.status)
    yield from errors[:MOST_UNREADABLE]
    if more := errors[MOST_UNREADABLE:]:
        yield Check(more[0].status, f"{counted(len(more), 'more log')} cannot be read.", "Mend those above first.")
    if not survey.found and not survey.errors:
        fix = "Point --logs, or `logs` in the config, at your agent's sessions, or use the agent once."
        yield Check("problem", no_source(survey.sources).message, fix)
    elif empty := [str(source.root) for source in survey.without_logs if not source.agent]:
        yield Check("warning", f"There are no session logs in {', '.join(empty)}.", "Check the path in the config.")


def _notes(settings: Settings) -> Iterator[Check]:
    for destination in destinations(settings):
        yield from _whatever_happens(lambda: _notebook(settings, destination))  # noqa: B023 (called at once)
    if not settings.config.notes and (vaults := survey_vaults()):
        paths = ", ".join(str(vault.path) for vault in vaults)
        yield Check("ok", f"Found, but not written to unless `notes` in the config names it: {paths}.")


def _notebook(settings: Settings, destination: Destination) -> Iterator[Check]:
    notebook = open_notebook(destination.folder, workspace=destination.is_workspace)
    note = notebook.note_for(settings.day(time.time()))
    fix = "Make it a folder that you can write to, or name another as `notes` in the config."
    if reason := why_unwritable(note.parent) or why_unwritable(notebook.side_folder):
        yield Check("problem", f"Entries cannot be written: {reason}", fix)
    elif read_note(note) is not None and not (os.access(note, os.W_OK) and note.stat().st_mode & 0o222):
        yield Check("problem", f"{note} is read-only.", f"Run `chmod u+w {shlex.quote(str(note))}`.")
    elif not destination.folder.exists() and destination.folder != settings.own_notes:
        fix = "The first entry creates it. If it should be there, check the path and that its disk is mounted."
        yield Check("warning", f"{destination.folder} does not exist.", fix)
    else:
        yield Check("ok", f"Today's note is {note} ({KINDS[notebook.kind]}).")
    if notebook.template and read_note(notebook.template) is None:
        fix = "Choose it again in Obsidian. Until then a new note gets the extractor's own headings."
        yield Check("warning", f"The daily-note template {notebook.template} does not exist.", fix)


def _store(state: Path) -> Iterator[Check]:
    path = state / database.FILE
    if reason := why_unwritable(state):
        fix = "Make it a folder that you can write to, or name another as `state` in the config."
        yield Check("problem", f"The state cannot be kept: {reason}", fix)
    elif not path.exists():
        yield Check("ok", f"The first run creates {path}.")
    elif not os.access(path, os.R_OK | os.W_OK):
        yield Check("problem", f"{path} is not yours to write.", "Check its owner; a run with sudo may have made it.")
    else:
        with database.copied(state) as db:
            (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
        fix = "Move it aside. The next run starts a new one, in which entries that you deleted may come back."
        yield Check("ok", f"{path} is sound.") if verdict == "ok" else Check("problem", f"{path} is damaged.", fix)


def _timer(settings: Settings, timer: Scheduled | None) -> Iterator[Check]:
    if not is_installed():
        fix = "Run `extractor install`, unless `extractor serve` or cron runs the job."
        yield Check("warning", "No timer is installed.", fix)
        return
    problems = timer_problems(settings)
    yield from map(Check.of, problems)
    if not problems and timer and timer.next_firing:
        platform = platform_in_use()
        yield Check("ok", f"{platform.NAME} runs the job next at {settings.local(timer.next_firing):%Y-%m-%d %H:%M}.")
        for advice in platform.advice(dry_run=False):
            yield Check.of(advice, "warning")


def _heartbeat(state: Path) -> Iterator[Check]:
    verdict, beat = health.check(state) if state.is_dir() else (None, None)
    if verdict and not beat and verdict != health.NEVER_RUN:
        yield Check("problem", " ".join(verdict.reasons), "Then `extractor run-once` writes it anew.")
    elif not verdict or not beat:
        yield Check("warning", "It has never run.", "Run `extractor run-once`, or `extractor install`.")
    elif verdict.level == Level.OK:
        yield Check("ok", " ".join(verdict.reasons))
    else:
        fixes = [problem.fix for problem in beat.warnings[:1] if not beat.error and "doctor" not in problem.fix]
        fix = " ".join([*fixes, "`extractor run-once` tries again, and `extractor status` shows the recent runs."])
        lasting = any(problem.code in LASTING for problem in beat.warnings) or any(
            source.blind_runs >= health.BLIND_RUNS for source in beat.sources
        )
        is_problem = lasting or verdict.level != Level.WARNING
        yield Check("problem" if is_problem else "warning", " ".join(verdict.reasons), fix)
