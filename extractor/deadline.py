"""A limit on the whole of a network call.

HTTP clients time each read, so a server that answers one byte at a time never trips them.
"""

from collections.abc import Callable
from threading import Thread
from typing import TypeVar

T = TypeVar("T")


def within(seconds: float, call: Callable[[], T]) -> T:
    """Return what `call` returns, or raise TimeoutError. A call that overruns is left to die with the process."""
    results: list[T] = []
    errors: list[Exception] = []

    def attempt() -> None:
        try:
            results.append(call())
        except Exception as error:
            errors.append(error)

    thread = Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(max(0, seconds))
    if results:
        return results[0]
    raise errors[0] if errors else TimeoutError(f"no answer in {seconds:.0f} s")
