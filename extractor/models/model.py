"""Structured questions to a back end: cached, capped, a few at once, and never past the deadline."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from itertools import islice
from threading import Thread
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from extractor.deadline import within
from extractor.models.backend import Backend, ModelReply, ModelRequest
from extractor.models.cap import Cap, what_is_sent
from extractor.models.faults import BAD_REQUEST, TOO_LONG, BadAnswer, Fault, Unavailable
from extractor.models.shapes import decoded, schema_of
from extractor.store.ledger import StoredLedger
from extractor.transcript.turns import digest

T = TypeVar("T")

ATTEMPTS = 3
LONGEST_WAIT = 20  # Seconds before another attempt.
LEAST_OUTPUT = 1500  # Tokens that are allowed for an answer when little is left of the cap.
BYTES_A_TOKEN = 3  # Of ordinary text, rounded down. Two is below even dense text.
SCHEMA_ROOM = 1200  # Characters.


class _Call(Thread):
    """One request to a back end, on a thread of its own: retried, and never past its time."""

    result: ModelReply | Fault

    def __init__(self, backend: Backend, request: ModelRequest, reservation: int) -> None:
        super().__init__(daemon=True)
        self.request = request
        self.reservation = reservation  # Its row in the ledger.
        self.seconds = 0.0
        self._backend = backend
        self.start()

    def run(self) -> None:
        started = time.monotonic()
        end = started + self.request.seconds
        for attempt in range(1, ATTEMPTS + 1):
            self.result = self._attempt(replace(self.request, seconds=end - time.monotonic()))
            if isinstance(self.result, ModelReply) or self.result.wait is None or attempt == ATTEMPTS:
                break
            wait = self.result.wait or 0.25 * 2**attempt
            if wait > LONGEST_WAIT or time.monotonic() + wait + 1 > end:
                break
            time.sleep(wait)
        self.seconds = time.monotonic() - started

    def _attempt(self, request: ModelRequest) -> ModelReply | Fault:
        try:
            # A little longer than the back end's own limit, so that it can end its program first.
            return within(request.seconds + 0.3, lambda: self._backend.reply_to(request))
        except Fault as fault:
            return fault
        except TimeoutError:
            return Fault("timeout", served=True)
        except Exception as error:  # Whatever a server or a program says, the run goes on.
            return Fault("error", f"its reply could not be read: {type(error).__name__}", served=True)


class _Question(Struct):
    """One prompt on its way to an answer."""

    position: int
    request: ModelRequest
    shape: type
    check: Callable[[Any], bool] | None
    cache_key: str  # Empty if the answer is not to be cached.
    call: _Call | None = None
    answer: Any = None  # A `shape` or a BadAnswer, once there is one.

    def answer_in(self, text: str) -> Any:
        """Return the answer that `text` holds, or None if it holds none that passes the check."""
        answer = decoded(text, self.shape)
        if answer is None or (self.check and not self.check(answer)):
            return None
        return answer


class Model:
    """Asks a back end for typed answers. Prompts must be redacted, and only the thread that asks uses the ledger."""

    def __init__(
        self, backend: Backend, cap: Cap, ledger: StoredLedger, notify: Callable[[str], None], lack: Unavailable | None
    ) -> None:
        self.id = backend.id
        self.name = backend.name
        self.recall = ledger.recall
        self.remember = ledger.remember
        self.deadline = float("inf")  # On the monotonic clock.
        self._backend = backend
        self._cap = cap
        self._ledger = ledger
        self._notify = notify
        self._outage = lack  # Once there is one, no further call is started.
        self._is_prepared = False
        self._in_flight: deque[_Question] = deque()
        self._last_reply_took: float | None = None  # None until a reply has come.
        self._shortest_too_long = 10**9

    @property
    def is_unavailable(self) -> bool:
        return self._outage is not None

    @property
    def room(self) -> int:
        """How many characters of system and prompt fit. It shrinks when a prompt proves too long."""
        self._prepare()
        fits = (self._backend.context - self._backend.most_output) * BYTES_A_TOKEN - SCHEMA_ROOM
        return min(fits, self._shortest_too_long * 2 // 3)

    def allow_until(self, deadline: float) -> "Model":
        """Move the deadline, so that a model which ran out of time can be asked again."""
        self.deadline = deadline
        self._forget_lack_of_time()
        return self

    def forecast(self, input_tokens: int, output_tokens: int) -> str:
        """Say what so many tokens will take of the cap, or nothing if today's is nearly used up."""
        if self._cap.left(self._ledger) <= self._cap.limit / 10:
            return ""
        cost = self._cap.words(self._cap.amount(input_tokens, output_tokens))
        return f"That will take an estimated {cost}. It stops at {self._cap} a day, and later runs go on from there."

    def malformed(self) -> BadAnswer:
        """Return the error for an answer that fits its schema and still makes no sense."""
        error = self._error_for(Fault("malformed"))
        assert isinstance(error, BadAnswer)
        return error

    def ask(self, system: str, prompt: str, shape: type[T], *, check: Callable[[T], bool] | None = None) -> T:
        """Return the answer as a `shape`. Raises BadAnswer or Unavailable.

        The same question is paid for once. An answer that fails `check` is a bad one, and is not cached.
        """
        ((_, answer),) = self.ask_each(system, [prompt], shape, check=check)
        if isinstance(answer, BadAnswer):
            raise answer
        return answer

    def ask_each(
        self,
        system: str,
        prompts: Iterable[str],
        shape: type[T],
        *,
        cached: bool = True,
        check: Callable[[T], bool] | None = None,
    ) -> Generator[tuple[int, T | BadAnswer], None, None]:
        """Yield each prompt's position and answer, in order. Unavailable is raised after the answers that did come.

        A prompt is taken when the one `at_once` before it has been yielded, so timing never changes what is asked.
        """
        self._forget_lack_of_time()
        questions = (
            self._question(position, system, prompt, shape, cached, check) for position, prompt in enumerate(prompts)
        )
        window = deque(islice(questions, self._backend.at_once))
        is_complete = True
        try:
            while window:
                self._answer_first(window)
                question = window.popleft()
                if question.answer is None:
                    is_complete = False
                else:
                    yield question.position, question.answer
                if is_complete:
                    window.extend(islice(questions, 1))
        except GeneratorExit:
            while self._in_flight:  # They are paid for, so their real cost and their answers are kept.
                self._finish_oldest_call()
            raise
        if not is_complete and self._outage:
            raise self._outage

    def _question(
        self, position: int, system: str, prompt: str, shape: type, cached: bool, check: Callable[[Any], bool] | None
    ) -> _Question:
        """Make a question, which is answered already if the cache has it."""
        # Half of an emoji, which JSON allows, cannot be sent.
        system = system.encode(errors="replace").decode()
        prompt = prompt.encode(errors="replace").decode()
        cache_key = digest(self.id, system, prompt) if cached else ""
        question = _Question(position, ModelRequest(system, prompt, schema_of(shape)), shape, check, cache_key)
        if cached:
            question.answer = question.answer_in(self.recall(cache_key) or "")
        return question

    def _answer_first(self, window: deque[_Question]) -> None:
        """Keep the window's calls going until its first question is answered, or cannot be."""
        self._start_calls(window)
        while window[0].answer is None and self._in_flight:
            self._finish_oldest_call()
            if window[0].answer is None:
                self._start_calls(window)

    def _start_calls(self, window: Iterable[_Question]) -> None:
        for question in window:
            if question.answer is not None or question.call:
                continue
            self._prepare()
            # One call goes alone until a reply has come, so that a bad key or a hang is met once.
            if self._outage or (self._in_flight and self._last_reply_took is None):
                return
            question.call = self._start_call(question.request)
            if not question.call:
                return
            self._in_flight.append(question)

    def _prepare(self) -> None:
        if self._is_prepared or self._outage:
            return
        try:
            within(self._seconds_left(), self._backend.prepare)
            self._is_prepared = True
        except Fault as fault:
            self._stop_for(fault)
        except TimeoutError:
            self._stop_for(Fault("time" if self._seconds_left() <= 0 else "timeout"))
        except Exception as error:  # Such as a certificate file that is gone. The offline judge can still stand in.
            self._stop_for(Fault("network", f"{type(error).__name__}: {error}"))

    def _start_call(self, request: ModelRequest) -> _Call | None:
        """Reserve the most that a call can cost, and start it. Return None if time or the cap does not allow it."""
        if self._seconds_left() <= min(self._last_reply_took or 0, self._backend.longest_call / 2):
            self._stop_for(Fault("time"))
            return None
        most_input = request.size // 2 + 500
        most_output = self._affordable_output(most_input)
        is_first_use = not self._ledger.has_used(self.id)
        usd = self._cap.usd(most_input, most_output)
        reservation = self._ledger.book(self.id, most_input, most_output, usd, self._cap.limit)
        if reservation is None:
            if not self._in_flight:  # Otherwise those calls may yet give back enough of their reservations.
                message = f"Another call to {self.name} could pass the daily cap of {self._cap}."
                self._outage = Unavailable(f"{self._backend.CODES}_cap", message, self._cap.fix)
            return None
        if is_first_use:
            ending = 'To stop that, set judge = "offline" in the config.'
            self._notify(f"A model is judging: {what_is_sent(self._backend, self._cap)}. {ending}")
        request = replace(request, most_output=most_output, seconds=self._seconds_left())
        return _Call(self._backend, request, reservation)

    def _affordable_output(self, input_tokens: int) -> int:
        """Return the longest answer to allow. The day's last calls get less, so that the cap can be used up."""
        if self._in_flight:
            return self._backend.most_output
        left = self._cap.left(self._ledger) - self._cap.amount(input_tokens, 0)
        affordable = int(left / self._cap.amount(0, 1)) - 1
        return min(self._backend.most_output, max(LEAST_OUTPUT, affordable))

    def _finish_oldest_call(self) -> None:
        """Wait for the oldest call in flight, book what it cost, and give its question the result."""
        question = self._in_flight.popleft()
        call = question.call
        assert call
        call.join()
        if isinstance(call.result, ModelReply):
            self._take_reply(question, call, call.result)
        else:
            self._take_fault(question, call, call.result)

    def _take_reply(self, question: _Question, call: _Call, reply: ModelReply) -> None:
        self._last_reply_took = call.seconds
        tokens = reply.tokens or (call.request.size // BYTES_A_TOKEN, len(reply.text) // BYTES_A_TOKEN)
        self._ledger.correct(call.reservation, *tokens, self._cap.usd(*tokens))
        if not reply.fault:
            question.answer = question.answer_in(reply.text)
        if question.answer is None:
            self._fail(question, Fault(reply.fault or "malformed"))
        elif question.cache_key:
            self.remember({question.cache_key: msgspec.json.encode(question.answer).decode()})

    def _take_fault(self, question: _Question, call: _Call, fault: Fault) -> None:
        if not fault.served:  # Otherwise the cost is unknown, and the reservation stands.
            self._ledger.correct(call.reservation, 0, 0, 0)
        has_replied = self._last_reply_took is not None
        if has_replied and fault.kind == "timeout" and self._seconds_left() <= 0:
            fault = Fault("time")  # The model works, and our own deadline cut it short.
        elif has_replied and fault.status in BAD_REQUEST:
            fault = Fault("refusal", fault.detail)  # It took others like it, so this one's text is to blame.
        self._fail(question, fault)

    def _fail(self, question: _Question, fault: Fault) -> None:
        """Give the question a bad answer, or stop asking if the fault is an outage."""
        if fault.kind == TOO_LONG:
            length = len(question.request.system) + len(question.request.prompt)
            self._shortest_too_long = min(self._shortest_too_long, length)
        error = self._error_for(fault)
        if isinstance(error, BadAnswer):
            question.answer = error
        else:
            self._stop_for(fault)

    def _stop_for(self, fault: Fault) -> None:
        """Start no more calls. The first outage is the one to report."""
        if not self._outage:
            error = self._error_for(fault)
            self._outage = Unavailable.of(error.problem)

    def _forget_lack_of_time(self) -> None:
        if self._outage and self._outage.out_of_time:
            self._outage = None

    def _error_for(self, fault: Fault) -> Unavailable | BadAnswer:
        return fault.as_error(self.name, self._backend.CODES, self._backend.FIXES)

    def _seconds_left(self) -> float:
        return min(self._backend.longest_call, self.deadline - time.monotonic())
