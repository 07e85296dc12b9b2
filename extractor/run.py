"""The main job.

    logs → turns → exchanges → judge ┬ incidents → cross-check → note ┬ lessons → announce
                                     └ reminders ─────────────────────┘

Each stage leaves its work in the store, and the next takes it from there, so a run can stop anywhere and the next
one carries on.
"""

import time
from collections.abc import Callable
from contextlib import ExitStack

from extractor.agents.hook_check import announce_hook_faults
from extractor.announce.outbox import announce
from extractor.daily_notes import Notebooks
from extractor.errors import ExtractorError
from extractor.lessons.filing import file_reminders
from extractor.lessons.lesson_store import LessonStore
from extractor.lessons.proposals import propose_rules
from extractor.models import Model, lack_of, open_model
from extractor.notes.editor import Editor
from extractor.outcome import Budget, Event, Outcome, Reporter, Request, Stage
from extractor.rules.quick_check import check_rules
from extractor.settings import Settings
from extractor.stages import Run
from extractor.stages.ask import ask_model
from extractor.stages.plan import account_for_sources, plan_reading
from extractor.stages.read import read_logs
from extractor.stages.write import report_findings, write_entries
from extractor.store import database, salvage, usage
from extractor.store.database import Db


def pipeline(db: Db, settings: Settings, request: Request, model: Model | None, reporter: Reporter) -> None:
    """Take all that is new through every stage, and fill in the reporter's outcome."""
    budget = Budget(request.started, settings.timeout(settings.job()))
    lesson_store = LessonStore.of(db, settings)
    projects = lesson_store.projects
    notebooks = Notebooks(db, settings, Editor(request.dry_run))
    run = Run(db, settings, projects, reporter, budget, request.since)

    def model_for(stage: Stage) -> Model | None:
        return model and model.allow_until(budget.end_of(stage))

    plan = plan_reading(db, settings, request, reporter)
    for logs in plan.rounds():
        read_logs(run, logs, for_model=bool(model))

        if model and not ask_model(run, model.allow_until(budget.end_of("judge"))):
            model = None

        write_entries(run, notebooks, model_for("cross-check"))

        file_reminders(lesson_store, model_for("file"), reporter)

        propose_rules(lesson_store, notebooks, model_for("propose"), reporter, budget)

        check_rules(db, settings, dry_run=request.dry_run)
        if not request.dry_run:
            announce_hook_faults(db, settings.state)

        announce(db, settings, projects, reporter, budget.end_of("announce"), dry_run=request.dry_run)

    outcome = reporter.outcome
    outcome.sources = account_for_sources(db, plan)
    report_findings(run, notebooks)
    turns = sum(source.turns for source in outcome.sources)
    usage.add_run(db, usage.PastRun(time.time(), not outcome.warnings, turns))


def run_once(settings: Settings, request: Request, tell: Callable[[Event], None]) -> Outcome:
    """Run the pipeline, and again on a rebuilt store if the first proves damaged. The caller holds the lock."""
    try:
        return _run(settings, request, Reporter(tell))
    except database.DamagedStore as error:
        if request.dry_run:
            raise
        message = f"{error.message} It was set aside as {salvage.rebuild(settings.state).name} and rebuilt."
        reporter = Reporter(tell)
        reporter.warn(ExtractorError(error.code, message, "Entries you deleted may come back."))
        return _run(settings, request, reporter)


def _run(settings: Settings, request: Request, reporter: Reporter) -> Outcome:
    with ExitStack() as stack:
        db = stack.enter_context((database.copied if request.dry_run else database.opened)(settings.state))
        # What a model costs is booked in the real store, even in a dry run.
        real = db
        if request.dry_run and settings.judge != "offline":
            real = stack.enter_context(database.opened(settings.state))
        pipeline(db, settings, request, open_model(real, settings, reporter.notify_once), reporter)
    if lack := lack_of(settings):  # Also when there was nothing to ask.
        reporter.fell_back(lack, "The offline judge stands in.")
    return reporter.outcome
