"""One call to a back end, on a thread of its own: retried, and never past its time."""

import time
from threading import Thread

from msgspec.structs import replace

from extractor.deadline import within
from extractor.models.backend import Answer, Backend, Request
from extractor.models.faults import Fault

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
