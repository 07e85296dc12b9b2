"""Structured questions to a back end: cached, capped, a few at once, and never past the deadline."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from itertools import islice
from threading import Thread
from typing import Any, Protocol, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from extractor.deadline import within
from extractor.models.backend import TOO_LONG, Answer, Backend, BadAnswer, Fault, Price, Request, Unavailable
from extractor.models.shapes import decoded, schema_of
from extractor.outcome import FIRST_USE
from extractor.settings import Settings
from extractor.transcript.turns import digest

# One call to a back end, on a thread of its own: retried, and never past its time.

ATTEMPTS = 3
LONGEST_WAIT = 20


class Call(Thread):
    result: Answer | Fault

    def __init__(self, backend: Backend, request: Request, reservation: int) -> None:
        super().__init__(daemon=True)
        self.request = request
        self.reservation = reservation
        self.seconds = 0.0
        self._backend = backend
        self.start()

    def run(self) -> None:
        started = time.monotonic()
        end = started + self.request.seconds
        for attempt in range(1, ATTEMPTS + 1):
            self.result = self._attempt(replace(self.request, seconds=end - time.monotonic()))
            if isinstance(self.result, Answer) or self.result.wait is None or attempt == ATTEMPTS:
                break
            wait = self.result.wait or 0.25 * 2**attempt
            if wait > LONGEST_WAIT or time.monotonic() + wait + 1 > end:
                break
            time.sleep(wait)
        self.seconds = time.monotonic() - started

    def _attempt(self, request: Request) -> Answer | Fault:
        try:
            # A little longer than the back end's own limit, so that it can end its program first.
            return within(request.seconds + 0.3, lambda: self._backend.answer(request))
        except Fault as fault:
            return fault
        except TimeoutError:
            return Fault("timeout", served=True)
        except Exception as error:  # Whatever a server or a program says, the run goes on.
            return Fault("error", f"its reply could not be read: {type(error).__name__}", served=True)


# The daily cap: in dollars where the price is known, and in tokens where it is not.


class Ledger(Protocol):
    """Its amounts are dollars if `priced`, else the tokens of calls that have no price."""

    def recall(self, key: str) -> str | None: ...
    def remember(self, answers: dict[str, str]) -> None: ...
    def has_used(self, model: str) -> bool: ...
    def used_today(self, priced: bool) -> float: ...
    def book(self, model: str, input_tokens: int, output_tokens: int, usd: float, cap: float) -> int | None: ...
    def settle(self, reservation: int, input_tokens: int, output_tokens: int, usd: float) -> None: ...


class Cap(Struct, frozen=True):
    limit: float
    price: Price | None

    @classmethod
    def of(cls, backend: Backend, settings: Settings) -> "Cap":
        config = settings.config
        return cls(config.claude.daily_cap_usd if backend.price else config.daily_cap_tokens, backend.price)

    def usd(self, input_tokens: float, output_tokens: float) -> float:
        return (input_tokens * self.price.input + output_tokens * self.price.output) / 1e6 if self.price else 0

    def amount(self, input_tokens: float, output_tokens: float) -> float:
        """How much of the cap a call takes."""
        return self.usd(input_tokens, output_tokens) if self.price else input_tokens + output_tokens

    def left(self, ledger: Ledger) -> float:
        return self.limit - ledger.used_today(bool(self.price))

    def words(self, amount: float) -> str:
        return dollars(amount) if self.price else f"{amount:,.0f} tokens"

    @property
    def fix(self) -> str:
        key = "`daily_cap_usd` under [claude]" if self.price else "`daily_cap_tokens`"
        return f"It goes on tomorrow, or raise {key} in the config."

    def __str__(self) -> str:
        return self.words(self.limit)


def dollars(usd: float) -> str:
    return f"${usd:.{4 if usd < 0.1 and round(usd, 2) != round(usd, 4) else 2}f}"


def what_is_sent(backend: Backend, cap: Cap) -> str:
    return (
        f"redacted excerpts of your sessions, notes and agent instructions go to {backend.destination}, "
        f"{backend.allowance}, for at most {cap} a day"
    )


T = TypeVar("T")

LEAST_OUTPUT = 1500
BYTES_A_TOKEN = 3  # Of ordinary text, rounded down. Two is below even dense text.
SCHEMA_ROOM = 1200


class _Question(Struct):
    position: int
    request: Request
    shape: type
    key: str  # Empty if the answer is not to be cached.
    call: Call | None = None
    outcome: Any = None  # A `shape` or a BadAnswer.


class Model:
    """Prompts must be redacted. Only the thread that asks touches the ledger."""

    def __init__(
        self, backend: Backend, cap: Cap, ledger: Ledger, notify: Callable[[str], None], lack: Unavailable | None = None
    ) -> None:
        self.id, self.name = backend.id, backend.name
        self.recall, self.remember = ledger.recall, ledger.remember
        self.deadline = float("inf")  # On the monotonic clock.
        self._backend, self._cap, self._ledger, self._notify = backend, cap, ledger, notify
        self._fault = lack
        self._is_prepared = False
        self._flying: deque[_Question] = deque()
        self._last_answer_took: float | None = None
        self._shortest_too_long = 10**9

    @property
    def is_unavailable(self) -> bool:
        return self._fault is not None

    @property
    def room(self) -> int:
        """How many characters of system and prompt fit. It shrinks when a prompt proves too long."""
        self._prepare()
        fits = (self._backend.context - self._backend.most_output) * BYTES_A_TOKEN - SCHEMA_ROOM
        return min(fits, self._shortest_too_long * 2 // 3)

    def allow_until(self, deadline: float) -> "Model":
        """Give it more time, which also mends its having run out."""
        self.deadline = deadline
        self._fault = None if self._fault and self._fault.out_of_time else self._fault
        return self

    def forecast(self, input_tokens: int, output_tokens: int) -> str:
        if self._cap.left(self._ledger) <= self._cap.limit / 10:
            return ""
        cost = self._cap.words(self._cap.amount(input_tokens, output_tokens))
        return f"That will take an estimated {cost}. It stops at {self._cap} a day, and later runs go on from there."

    def malformed(self) -> BadAnswer:
        return self._bad_answer(Fault("malformed"))

    def ask(self, system: str, prompt: str, shape: type[T]) -> T:
        """The answer as a `shape`. Raises BadAnswer or Unavailable. The same question is paid for once."""
        ((_, answer),) = self.ask_each(system, [prompt], shape)
        if isinstance(answer, BadAnswer):
            raise answer
        return answer

    def ask_each(
        self, system: str, prompts: Iterable[str], shape: type[T], *, cached: bool = True
    ) -> Generator[tuple[int, T | BadAnswer], None, None]:
        """Each prompt's position and answer, in order. Unavailable is raised after the answers that did come.

        A prompt is taken when the one `at_once` before it has been yielded, so timing never changes what is asked.
        """
        questions = (self._question(n, system, prompt, shape, cached) for n, prompt in enumerate(prompts))
        window: deque[_Question] = deque()
        failed = False
        if self._fault and self._fault.out_of_time:  # The deadline may have been moved since.
            self._fault = None
        try:
            while True:
                window.extend(islice(questions, 0 if failed else self._backend.at_once - len(window)))
                if not window:
                    break
                self._start(window)
                while window[0].outcome is None and self._flying:
                    self._land()
                    self._start(window if window[0].outcome is None else ())
                if (question := window.popleft()).outcome is None:
                    failed = True
                else:
                    yield question.position, question.outcome
        except GeneratorExit:
            while self._flying:  # They are paid for, so their real cost and their answers are kept.
                self._land()
            raise
        if failed and self._fault:
            raise self._fault

    def _question(self, position: int, system: str, prompt: str, shape: type, cached: bool) -> _Question:
        # Half of an emoji, which JSON allows, cannot be sent.
        system, prompt = (text.encode(errors="replace").decode() for text in (system, prompt))
        key = digest(self.id, system, prompt) if cached else ""
        question = _Question(position, Request(system, prompt, schema_of(shape)), shape, key)
        if key and (answer := self.recall(key)):
            question.outcome = decoded(answer, shape)
        return question

    def _start(self, window: Iterable[_Question]) -> None:
        for question in (each for each in window if each.outcome is None and not each.call):
            self._prepare()
            # One call goes alone until an answer has come, so that a bad key or a hang is met once.
            if self._fault or (self._flying and self._last_answer_took is None):
                return
            try:
                question.call = self._call(question.request)
            except Fault as fault:
                self._record(question, fault)
                continue
            if not question.call:
                return
            self._flying.append(question)

    def _prepare(self) -> None:
        if self._is_prepared or self._fault:
            return
        try:
            within(self._seconds_left(), self._backend.prepare)
        except Fault as fault:
            self._fault = self._unavailable(fault)
        except TimeoutError:
            self._fault = self._unavailable(Fault("time" if self._seconds_left() <= 0 else "timeout"))
        except Exception as error:  # Such as a certificate file that is gone. The offline judge can still stand in.
            self._fault = self._unavailable(Fault("network", f"{type(error).__name__}: {error}"))
        self._is_prepared = not self._fault

    def _call(self, request: Request) -> Call | None:
        """A call whose highest possible cost is reserved, or None if those in flight must settle first."""
        if self._seconds_left() <= min(self._last_answer_took or 0, self._backend.longest_call / 2):
            raise Fault("time")
        cap, most_input, most_output = self._cap, request.size // 2 + 500, self._backend.most_output
        if not self._flying:
            affordable = (cap.left(self._ledger) - cap.amount(most_input, 0)) / cap.amount(0, 1)
            most_output = int(min(most_output, max(LEAST_OUTPUT, affordable - 1)))
        is_first = not self._ledger.has_used(self.id)
        usd = cap.usd(most_input, most_output)
        if (reservation := self._ledger.book(self.id, most_input, most_output, usd, cap.limit)) is None:
            if self._flying:
                return None
            raise Fault("cap", str(cap))
        if is_first:
            ending = 'To stop that, set judge = "offline" in the config.'
            self._notify(f"{FIRST_USE}: {what_is_sent(self._backend, cap)}. {ending}")
        return Call(self._backend, replace(request, most_output=most_output, seconds=self._seconds_left()), reservation)

    def _land(self) -> None:
        """Wait for the oldest call in flight, and book it."""
        question = self._flying.popleft()
        call = question.call
        assert call
        call.join()
        if isinstance(result := call.result, Answer):
            self._last_answer_took = call.seconds
            tokens = result.tokens or (call.request.size // BYTES_A_TOKEN, len(result.text) // BYTES_A_TOKEN)
            self._ledger.settle(call.reservation, *tokens, self._cap.usd(*tokens))
            question.outcome = None if result.fault else decoded(result.text, question.shape)
            if question.outcome is None:
                self._record(question, Fault(result.fault or "malformed"))
            elif question.key:
                self.remember({question.key: msgspec.json.encode(question.outcome).decode()})
            return
        if not result.served:  # Otherwise the cost is unknown, and the reservation stands.
            self._ledger.settle(call.reservation, 0, 0, 0)
        was_cut_short = result.kind == "timeout" and self._last_answer_took and self._seconds_left() <= 0
        self._record(question, Fault("time") if was_cut_short else result)

    def _record(self, question: _Question, fault: Fault) -> None:
        if fault.kind == TOO_LONG:
            length = len(question.request.system) + len(question.request.prompt)
            self._shortest_too_long = min(self._shortest_too_long, length)
        if fault.is_outage:
            self._fault = self._fault or self._unavailable(fault)
        else:
            question.outcome = self._bad_answer(fault)

    def _bad_answer(self, fault: Fault) -> BadAnswer:
        return BadAnswer(*fault.explained(self._backend))

    def _unavailable(self, fault: Fault) -> Unavailable:
        code, message, fix = fault.explained(self._backend)
        return Unavailable(code, message, self._cap.fix if fault.kind == "cap" else fix)

    def _seconds_left(self) -> float:
        return min(self._backend.longest_call, self.deadline - time.monotonic())
