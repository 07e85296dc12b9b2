"""The judges that this machine could use, and whether the chosen one works."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from extractor.errors import ExtractorError
from extractor.models import todays_ledger
from extractor.models.backends import BACKENDS, chosen_backend
from extractor.models.cap import Cap, what_is_sent, where_it_goes
from extractor.schedule.installers.installed import Scheduled
from extractor.settings import Settings
from extractor.settings.variables import as_the_timer
from extractor.setup.checks import Check
from extractor.setup.exam import sit_exam
from extractor.store import database


class Offer(Struct):
    """One model that the user could choose."""

    judge: str
    config: dict[str, Any]  # The values that choose it.
    words: str  # Who gets the text, and who pays.
    needs_model: bool  # The user has to name one.


def offers(settings: Settings) -> list[Offer]:
    """List the models on this machine, the likeliest to be good first. None is asked, and no program is run."""
    found = []
    for judge, backend_type in BACKENDS.items():
        for more_values in backend_type.found(settings):
            values: dict[str, Any] = {"judge": judge}
            if settings.config.model and settings.config.judge not in (judge, "auto", "offline"):
                values["model"] = ""  # One judge's model is no name to give another.
            values |= more_values
            backend = backend_type(settings.with_values(**values))
            backend.find_destination()
            found.append(Offer(judge, values, where_it_goes(backend, Cap.of(backend, settings)), backend.needs_model))
    return found


def sent_by(settings: Settings) -> str:
    """Say what the chosen model gets, where it is, and who pays."""
    backend = chosen_backend(settings)
    backend.find_destination()
    return what_is_sent(backend, Cap.of(backend, settings))


def check_judge(settings: Settings, timer: Scheduled | None, with_exam: bool) -> Iterator[Check]:
    """Check the judge of manual runs, and then the timer's in the timer's own environment."""
    by_hand = settings.judge
    on_timer = timer.judge if timer else by_hand
    if by_hand == on_timer == "offline":
        why = "as your settings ask" if settings.config.judge == "offline" else "since no model is chosen"
        yield Check("ok", f"The offline judge is used, {why}. `extractor init` offers the models on this machine.")
        return

    runs = "every run" if by_hand == on_timer else "manual runs only"
    timer_checks: list[Check] = []
    if timer and on_timer != "offline":
        destination = chosen_backend(settings).destination
        timer_settings = settings.with_values(judge=on_timer)
        with as_the_timer(timer.variables):
            if by_hand == on_timer and chosen_backend(timer_settings).destination == destination:
                timer_checks = [_for_the_timer(problem) for problem in _problems(timer_settings)]
            else:
                runs = "manual runs only"
                timer_checks = list(_check_model(timer_settings, "the timer's runs only", with_exam))
    elif timer and settings.config.judge != "auto":
        timer_checks = [Check("warning", "The timer's runs judge offline.", "Run `extractor install` again.")]
    if by_hand != "offline":
        yield from _check_model(settings, runs, with_exam)
    yield from timer_checks


def _problems(settings: Settings) -> list[ExtractorError]:
    """List what is wrong with the chosen model's set-up, without asking it."""
    backend = chosen_backend(settings)
    lack = backend.lack()
    return [lack] if lack else list(backend.problems())


def _for_the_timer(problem: ExtractorError) -> Check:
    return Check("problem", f"For the timer: {problem.message}", f"{problem.fix} Then run `extractor install` again.")


def _check_model(settings: Settings, runs: str, with_exam: bool) -> Iterator[Check]:
    backend = chosen_backend(settings)
    if not backend.lack():
        untried = "" if with_exam else " It was not tried; --try-model does that."
        yield Check("ok", f"`{settings.judge}` judges {runs}: {sent_by(settings)}.{untried}")
    yield from map(Check.of, _problems(settings))
    cap = Cap.of(backend, settings)
    with database.copied(settings.state) as db:
        left = cap.left(todays_ledger(db, settings))
    if left <= 0:
        yield Check("warning", f"Today's cap of {cap} is used up, so the offline judge stands in.", cap.fix)
    if with_exam:
        try:
            yield Check("ok", sit_exam(settings))
        except ExtractorError as error:
            yield Check.of(error)
