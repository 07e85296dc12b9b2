"""The main job.

    logs → turns → exchanges → judge ┬ incidents → cross-check → note ┬ lessons → announce
                                     └ reminders ─────────────────────┘

Each stage leaves its work in the store, and the next takes it from there. So a run can stop anywhere, and the next
one carries on.
"""

import time
from collections.abc import Callable
from contextlib import ExitStack

from extractor.agents.hook_check import announce_hook_faults
from extractor.announce.outbox import announce
from extractor.errors import ExtractorError
from extractor.hook import notices
from extractor.outcome import Budget, Event, Outcome, Reporter, Request, Stage
from extractor.rules.quick_check import check_rules
from extractor.settings import Settings
from extractor.stages import Run
from extractor.stages.plan import Plan, account_for_sources, plan_reading
from extractor.store import database, projects, usage
from extractor.store.database import Db
from extractor.store.unfinished import has_unfinished_work


def pipeline(run: Run, plan: Plan, ledger: Db) -> None:
    """Take the planned logs, and whatever earlier runs left, through every stage. A model's costs go into `ledger`."""
    # Imported here, since most runs find nothing to do, and loading these would take longer than all the rest.
    from extractor.daily_notes import Notebooks
    from extractor.lessons.filing import file_and_vet
    from extractor.lessons.lesson_store import LessonStore
    from extractor.lessons.proposals import propose_rules
    from extractor.models import Model, open_model
    from extractor.notes.editor import Editor
    from extractor.stages.ask import ask_model
    from extractor.stages.read import read_logs
    from extractor.stages.write import report_findings, write_entries

    notebooks = Notebooks(run.db, run.settings, Editor(run.dry_run))
    lesson_store = LessonStore(run.db, run.settings, run.projects)
    model = open_model(ledger, run.settings, run.reporter.notify_once)

    def model_for(stage: Stage) -> Model | None:
        return model.allow_until(run.budget.end_of(stage)) if model else None

    for logs in plan.rounds():
        read_logs(run, logs, for_model=run.settings.judge != "offline")
        if model:
            is_up_to_the_job = ask_model(run, model.allow_until(run.budget.end_of("judge")))
            if not is_up_to_the_job:
                model = None
        write_entries(run, notebooks, model_for("cross-check"))
        file_and_vet(lesson_store, model_for("file"), run.reporter, run.postponed)
        propose_rules(lesson_store, notebooks, model_for("propose"), run.reporter, run.budget)
        check_and_announce(run)
    report_findings(run, notebooks)
    tell_hook_what_waits(run)


def check_and_announce(run: Run) -> None:
    """Do what is due even when no log has changed: check on the rules and the hooks, and announce all news."""
    check_rules(run.db, run.settings, dry_run=run.dry_run)
    if not run.dry_run:
        announce_hook_faults(run.db, run.settings.state)
    announce(run.db, run.settings, run.projects, run.reporter, run.budget.end_of("announce"), dry_run=run.dry_run)


def tell_hook_what_waits(run: Run) -> None:
    """Publish the lines that the hook may show to the human. A changed config may bear on `pending-rules.md` too."""
    from extractor.agenda import publish_notices
    from extractor.lessons.lesson_store import LessonStore
    from extractor.lessons.proposals import rewrite_pending_files

    if run.dry_run:
        return
    run.db.commit()
    with run.db:
        run.db.execute("BEGIN IMMEDIATE")  # So that an older list never replaces that of a command.
        lesson_store = LessonStore(run.db, run.settings, run.projects)
        if notices.has_changed_since_published(str(run.settings.file), str(run.settings.state)):
            rewrite_pending_files(lesson_store)
        publish_notices(lesson_store)


def run_once(settings: Settings, request: Request, tell: Callable[[Event], None]) -> Outcome:
    """Do one run, and do it again on a rebuilt store if the first proves damaged. The caller holds the lock."""
    try:
        return _run(settings, request, Reporter(tell))
    except database.DamagedStore as error:
        if request.dry_run:
            raise
        from extractor.store.salvage import rebuild

        message = f"{error.message} It was set aside as {rebuild(settings.state).name} and rebuilt."
        reporter = Reporter(tell)
        reporter.warn(ExtractorError(error.code, message, "Entries you deleted may come back."))
        return _run(settings, request, reporter)


def _run(settings: Settings, request: Request, reporter: Reporter) -> Outcome:
    """Open the store, plan the run, do what there is to do, and record that it ran."""
    has_model = settings.judge != "offline"
    with ExitStack() as stack:
        open_store = database.copied if request.dry_run else database.opened
        db = stack.enter_context(open_store(settings.state))
        ledger = db
        if request.dry_run and has_model:  # What a model costs is booked in the real store, even in a dry run.
            ledger = stack.enter_context(database.opened(settings.state))
        budget = Budget(request.started, settings.timeout(settings.job()))
        run = Run(db, settings, projects.load(db), reporter, budget, request.since, request.dry_run)

        plan = plan_reading(run, request.floors)
        if plan.tasks or has_unfinished_work(db, has_model=has_model):
            pipeline(run, plan, ledger)
        else:
            check_and_announce(run)
            if notices.are_stale(str(settings.state)):
                tell_hook_what_waits(run)

        outcome = reporter.outcome
        outcome.sources = account_for_sources(run, plan)
        turns = sum(source.turns for source in outcome.sources)
        usage.add_run(db, usage.PastRun(time.time(), complete=not outcome.warnings, turns=turns))
    if has_model:
        _warn_if_model_cannot_be_asked(settings, reporter)
    return outcome


def _warn_if_model_cannot_be_asked(settings: Settings, reporter: Reporter) -> None:
    """Warn of a missing key or the like, also in a run that had nothing to ask."""
    from extractor.models import lack_of

    lack = lack_of(settings)
    if lack:
        reporter.fell_back(lack, "The offline judge stands in.")
