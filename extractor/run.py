"""The main job: logs → turns → exchanges → judge → incidents → cross-check → note → lessons → announce.

Each stage leaves its work in the store, and the next takes it from there, so a run can stop anywhere and the next
one carries on. Stages with nothing to do are not even imported: most runs are quiet.
"""

import time
from collections.abc import Callable
from contextlib import ExitStack

from extractor.announce.outbox import announce
from extractor.errors import ExtractorError
from extractor.outcome import Event, Outcome, Request
from extractor.settings import Settings
from extractor.stages.context import Run, connect_claude
from extractor.stages.planning import account_for_sources, plan_reading
from extractor.stages.reading import read
from extractor.stages.reporting import report_findings
from extractor.store import database, findings, usage


def pipeline(run: Run) -> None:
    plan = plan_reading(run)
    for logs in plan.rounds():
        read(run, logs)
        if run.claude:
            from extractor.stages.asking import ask_claude

            ask_claude(run, run.claude)
        write_and_follow(run)
        if run.settings.config.announce.weekly_digest:
            from extractor.lessons.digest import queue_digest

            queue_digest(run)
        announce(run)
    account_for_sources(run, plan)
    report_findings(run)
    turns = sum(source.turns for source in run.outcome.sources)
    usage.add_run(run.db, usage.PastRun(time.time(), not run.outcome.warnings, turns))


def write_and_follow(run: Run) -> None:
    if run.request.since is not None:
        from extractor.stages.writing import follow_new_folder

        follow_new_folder(run)
    if unwritten := findings.with_status(run.db, "new", "writing"):
        from extractor.stages.writing import write_entries

        write_entries(run, unwritten)
    if settled := findings.not_followed(run.db):
        from extractor.lessons.follow import draw_lessons

        draw_lessons(run, settled)


def run_once(settings: Settings, request: Request, tell: Callable[[Event], None]) -> Outcome:
    """Run the pipeline, and again on a rebuilt store if the first proves damaged. The caller holds the lock."""
    try:
        return _run(settings, request, tell)
    except database.DamagedStore as error:
        if request.dry_run:
            raise
        message = f"{error.message} It was set aside as {database.rebuild(settings.state).name} and rebuilt."
        return _run(settings, request, tell, ExtractorError(error.code, message, "Entries you deleted may come back."))


def _run(settings: Settings, request: Request, tell: Callable[[Event], None], *warnings: ExtractorError) -> Outcome:
    with ExitStack() as stack:
        db = stack.enter_context((database.copied if request.dry_run else database.opened)(settings.state))
        run = Run(settings, db, request, tell)
        run.announces = True
        for warning in warnings:
            run.warn(warning)
        if settings.uses_model():
            books = stack.enter_context(database.opened(settings.state)) if request.dry_run else db
            run.claude = connect_claude(settings, run.job, books, run.notify)
        pipeline(run)
        return run.outcome
