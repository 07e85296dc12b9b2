"""`doctor`'s checks, in the order in which a run needs things. None changes anything or calls a model unasked."""

import os
import shlex
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from extractor.bundled import bundled
from extractor.errors import ExtractorError, explained
from extractor.judges.model.checks import UNFIT
from extractor.models.faults import LASTING
from extractor.notes.locate import open_notebook
from extractor.notes.safe.files import read_note
from extractor.schedule import health
from extractor.schedule.health import Level
from extractor.schedule.installers.checks import timer_problems
from extractor.schedule.installers.installed import Scheduled, is_installed, platform_in_use, scheduled_job
from extractor.settings import JOB_FILE, Settings
from extractor.settings.config import read_config
from extractor.settings.job import Every
from extractor.settings.times import spoken
from extractor.setup.channel_checks import check_channels
from extractor.setup.checks import Check
from extractor.setup.judges import check_judge
from extractor.setup.rule_checks import check_rules
from extractor.setup.survey import KINDS, Destination, destinations, survey_logs, survey_vaults, why_unwritable
from extractor.sources.agents import read_log
from extractor.sources.chosen import chosen_sources, logs_of, no_source
from extractor.sources.logs import LogError
from extractor.store import database
from extractor.transcript.redaction import redact_message
from extractor.transcript.text import counted, one_line

LATEST_LOGS = 100
MOST_UNREADABLE = 10


def run_checks(manual: Settings, send_test: bool, try_model: bool) -> list[Check]:
    """Run every check. Where there is a timer, most go by its settings, since it makes most of the runs."""
    timer = scheduled_job(manual)
    settings = timer.settings if timer else manual
    parts: dict[str, Callable[[], Iterator[Check]]] = {
        "config": lambda: _check_config(manual),
        "job": lambda: _check_job(settings),
        "sources": lambda: _check_sources(settings),
        "sessions": lambda: _check_sessions(settings),
        "notes": lambda: _check_notes(settings),
        "store": lambda: _check_store(settings.state),
        "rules": lambda: check_rules(settings.state),
        "timer": lambda: _check_timer(manual, timer),
        "heartbeat": lambda: _check_heartbeat(settings.state),
        "judge": lambda: check_judge(_with_usable_job(settings), timer, try_model),
        "channels": lambda: check_channels(settings, send_test),
    }
    checks: dict[str, Check] = {}
    for name, part in parts.items():
        for check in _whatever_happens(part):
            message = one_line(redact_message(check.message))
            # One fault, such as a broken job file, can stop several checks. It is told once.
            checks.setdefault(message, Check(check.status, message, one_line(redact_message(check.fix)), name))
    return list(checks.values())


def _whatever_happens(part: Callable[[], Iterator[Check]]) -> Iterator[Check]:
    """Yield a part's checks, and then any error that ended it as one more."""
    try:
        yield from part()
    except Exception as error:
        yield Check.of(explained(error))


def _with_usable_job(settings: Settings) -> Settings:
    """Put the default job in place of a broken one, which has its own check and must not hide the judge's faults."""
    try:
        settings.job()
    except ExtractorError:
        return settings.with_values(job=str(bundled(JOB_FILE)))
    return settings


def _check_config(settings: Settings) -> Iterator[Check]:
    if not settings.file.exists():
        yield Check("warning", f"There is no {settings.file}, so the defaults apply.", "Run `extractor init`.")
        return
    yield Check("ok", f"{settings.file} is valid.")
    config = read_config(settings.file)
    urls = config.announce
    has_secrets = config.secrets or urls.slack_webhook or urls.discord_webhook or urls.ping_url
    if has_secrets and settings.file.stat().st_mode & 0o044:
        fix = f"Run `chmod 600 {shlex.quote(str(settings.file))}`."
        yield Check("warning", "The config holds secrets, and other users may read it.", fix)


def _check_job(settings: Settings) -> Iterator[Check]:
    job = settings.job()
    if isinstance(job.schedule, Every):
        words = f"every {spoken(job.schedule.longest_gap())}"
    else:
        words = f"on `{job.schedule.expr}` {job.schedule.tz}".strip()
    yield Check("ok", f"It is to run {words}, for at most {settings.timeout(job):g} s.")


def _check_sources(settings: Settings) -> Iterator[Check]:
    """Say what each source holds, and which logs cannot be read."""
    survey = survey_logs(settings)
    for logs in survey.found:
        yield Check("ok", f"{logs.words(settings)}.")
    errors = []
    for error in survey.errors:
        # A run passes over a log that can never be read, as long as it has others.
        is_passed_over = isinstance(error, LogError) and error.permanent and survey.found
        errors.append(Check.of(error, "warning" if is_passed_over else "problem"))
    errors.sort(key=lambda check: check.status != "problem")
    yield from errors[:MOST_UNREADABLE]
    more = errors[MOST_UNREADABLE:]
    if more:
        yield Check(more[0].status, f"{counted(len(more), 'more log')} cannot be read.", "Mend those above first.")

    named_but_empty = ", ".join(str(source.root) for source in survey.without_logs if not source.agent)
    if not survey.found and not survey.errors:
        fix = "Point --logs, or `logs` in the config, at your agent's sessions, or use the agent once."
        yield Check("problem", no_source(survey.sources).message, fix)
    elif named_but_empty:
        yield Check("warning", f"There are no session logs in {named_but_empty}.", "Check the path in the config.")


def _check_sessions(settings: Settings) -> Iterator[Check]:
    """Name the latest sessions in which no human was heard, whether by design or because the format has changed."""
    left_out = defaultdict(list)
    not_understood = defaultdict(list)
    for log in logs_of(chosen_sources(settings), [])[-LATEST_LOGS:]:
        batch = None
        with suppress(LogError):  # The check of the sources reports it.
            batch = next(read_log(log, trusted=settings.config.trusted_senders), None)
        if not batch:
            continue
        place = f"{log.path}#{log.session}".rstrip("#")
        if batch.unheard:
            not_understood[batch.session.agent].append(place)
        elif batch.left_out and not any(turn.role == "user" for turn in batch.turns):
            first_reason = batch.left_out[min(batch.left_out)]
            left_out[batch.session.agent, first_reason].append(place)
    for (agent, reason), places in left_out.items():
        sessions = counted(len(places), "recent session")
        yield Check("ok", f"{agent}: {sessions} left out, because {reason}. The latest is {places[-1]}.")
    for agent, places in not_understood.items():
        message = f"{agent}: your own turns are not understood in {counted(len(places), 'recent session')}."
        yield Check("warning", f"{message} The latest is {places[-1]}.", "Upgrade lesson-extractor.")


def _check_notes(settings: Settings) -> Iterator[Check]:
    for destination in destinations(settings):
        yield from _whatever_happens(partial(_check_notebook, settings, destination))
    vaults = [] if settings.config.notes else survey_vaults()
    if vaults:
        paths = ", ".join(str(vault.path) for vault in vaults)
        yield Check("ok", f"Found, but not written to unless `notes` in the config names it: {paths}.")


def _check_notebook(settings: Settings, destination: Destination) -> Iterator[Check]:
    """Check that today's note can be written in this folder."""
    notebook = open_notebook(destination.folder, workspace=destination.is_workspace)
    note = notebook.note_for(settings.day(time.time()))
    fix = "Make it a folder that you can write to, or name another as `notes` in the config."
    reason = why_unwritable(note.parent) or why_unwritable(notebook.side_folder)
    if reason:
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


def _check_store(state: Path) -> Iterator[Check]:
    path = state / database.FILE
    reason = why_unwritable(state)
    if reason:
        fix = "Make it a folder that you can write to, or name another as `state` in the config."
        yield Check("problem", f"The state cannot be kept: {reason}", fix)
    elif not path.exists():
        yield Check("ok", f"The first run creates {path}.")
    elif not os.access(path, os.R_OK | os.W_OK):
        yield Check("problem", f"{path} is not yours to write.", "Check its owner; a run with sudo may have made it.")
    else:
        with database.copied(state) as db:
            (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
        if verdict == "ok":
            yield Check("ok", f"{path} is sound.")
        else:
            fix = "Move it aside. The next run starts a new one, in which entries that you deleted may come back."
            yield Check("problem", f"{path} is damaged.", fix)


def _check_timer(settings: Settings, timer: Scheduled | None) -> Iterator[Check]:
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


def _check_heartbeat(state: Path) -> Iterator[Check]:
    """Pass on the job's health. A warning counts as a problem if no later run will mend it."""
    verdict, beat = health.check(state) if state.is_dir() else (health.NEVER_RUN, None)
    reasons = " ".join(verdict.reasons)
    if verdict == health.NEVER_RUN:
        yield Check("warning", "It has never run.", "Run `extractor run-once`, or `extractor install`.")
    elif not beat:
        yield Check("problem", reasons, "Then `extractor run-once` writes it anew.")
    elif verdict.level == Level.OK:
        yield Check("ok", reasons)
    else:
        fix = "`extractor run-once` tries again, and `extractor status` shows the recent runs."
        if beat.warnings and not beat.error and beat.warnings[0].code not in health.UNDELIVERED:
            fix = f"{beat.warnings[0].fix} {fix}"
        has_lasting_fault = any(problem.code in (*LASTING, UNFIT) for problem in beat.warnings)
        is_blind = any(source.blind_runs >= health.BLIND_RUNS for source in beat.sources)
        is_problem = has_lasting_fault or is_blind or verdict.level != Level.WARNING
        yield Check("problem" if is_problem else "warning", reasons, fix)
