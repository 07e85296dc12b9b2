"""The judges that this machine could use, and whether the chosen one works."""

import time
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from extractor.errors import ExtractorError, UsageError
from extractor.models import connect
from extractor.models.backends import BACKENDS, chosen_backend
from extractor.models.model import Cap, what_is_sent
from extractor.schedule.installers import Scheduled
from extractor.schedule.installers.install import as_the_job
from extractor.settings import Settings
from extractor.setup.checks import Check
from extractor.store import database
from extractor.store.ledger import StoredLedger

TRIAL_SECONDS = 120
_TRIAL = (
    "List the mistakes that the agent made in this conversation, each with a summary of one short sentence.",
    'user: "Print the menu on A4."\nagent: "I printed it on A3."\nuser: "I asked for A4."',
)


class _Mistake(Struct):
    summary: str


class _Mistakes(Struct):
    incidents: list[_Mistake]


class Offer(Struct):
    judge: str
    config: dict[str, Any]  # The values that choose it.
    words: str
    needs_model: bool


def with_values(settings: Settings, **values: Any) -> Settings:
    return replace(settings, config=replace(settings.config, **values))


def sent_by(settings: Settings) -> str:
    """What the chosen model gets, where it is, and who pays."""
    backend = chosen_backend(settings)
    return what_is_sent(backend, Cap.of(backend, settings))


def offers(settings: Settings) -> list[Offer]:
    """The one to recommend comes first. No model is asked, and no program is run."""
    found = []
    for judge, kind in BACKENDS.items():
        # One judge's model is no name to give another.
        values = {"judge": judge} | ({} if settings.config.judge in (judge, "auto", "offline") else {"model": ""})
        for more in kind.found(settings):
            backend = kind(with_values(settings, **values | more))
            words = f"{backend.destination}, {backend.allowance}, at most {Cap.of(backend, settings)} a day"
            found.append(Offer(judge, values | more, words, backend.needs_model))
    return found


def try_model(settings: Settings) -> str:
    """Ask it about an invented conversation, and say how that went. Raises ExtractorError if it did not."""
    started = time.monotonic()
    with database.viewed(settings.state) as db:
        model = connect(settings, StoredLedger(db, settings.day(time.time()).isoformat()), lambda _: None)
        if not model:
            raise UsageError("usage", "No model is chosen, so none can be tried.", "`extractor init` offers some.")
        model.deadline = started + TRIAL_SECONDS
        ((_, answer),) = model.ask_each(_TRIAL[0], _TRIAL[1:], _Mistakes, cached=False)
    if isinstance(answer, ExtractorError):
        raise ExtractorError(answer.code, answer.message, "Choose a larger model, or one that can answer in JSON.")
    return f"A test question was answered by {model.name} in {time.monotonic() - started:.1f} s."


def check_judge(settings: Settings, timer: Scheduled | None, try_it: bool) -> Iterator[Check]:
    by_hand, on_timer = settings.judge, timer.judge if timer else settings.judge
    if by_hand == on_timer == "offline":
        why = "as your settings ask" if settings.config.judge == "offline" else "since no model is chosen"
        yield Check("ok", f"The offline judge is used, {why}. `extractor init` offers the models on this machine.")
    if settings.uses_model():
        yield from _check_model(settings, "every run" if by_hand == on_timer else "manual runs only", try_it)
        if on_timer == "offline" and settings.config.judge != "auto":
            yield Check("warning", "The timer's runs judge offline.", "Run `extractor install` again.")
    if timer and on_timer != "offline":
        settings = with_values(settings, judge=on_timer)
        with as_the_job(BACKENDS[on_timer](settings), timer.variables):
            if on_timer != by_hand:
                yield from _check_model(settings, "the timer's runs only", try_it)
            elif problem := next(chosen_backend(settings).problems(), None):
                yield Check("problem", f"For the timer: {problem[0]}", "Mend it, then run `extractor install` again.")


def _check_model(settings: Settings, runs: str, try_it: bool) -> Iterator[Check]:
    backend = chosen_backend(settings)
    cap = Cap.of(backend, settings)
    untried = "" if try_it else " It was not tried; --try-model does that."
    yield Check("ok", f"`{settings.judge}` judges {runs}: {what_is_sent(backend, cap)}.{untried}")
    yield from (Check("problem", *problem) for problem in backend.problems())
    with database.copied(settings.state) as db:
        if cap.left(StoredLedger(db, settings.day(time.time()).isoformat())) <= 0:
            yield Check("warning", f"Today's cap of {cap} is used up, so the offline judge stands in.", cap.fix)
    if try_it:
        yield Check("ok", try_model(settings))
