"""What can go wrong in asking a model, and whose fault it is."""

import re
from collections.abc import Mapping

from extractor.errors import ExtractorError
from extractor.models.backend import Backend
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, one_line

_AGAIN = "The next run tries again."
_BAD_ANSWERS = {
    "refusal": "{} refused to read a passage",
    "max_tokens": "The answer from {} was cut off",
    "model_context_window_exceeded": "A prompt was too long for {}",
    "malformed": "The answer from {} was malformed",
}
_OUTAGES = {
    "key": ("{} rejected the API key", "Check the key and its permissions."),
    "login": ("{} is not logged in", "Log in to it again."),
    "billing": ("The account behind {} has reached its spending or usage limit", "Raise it, or wait until it resets."),
    "model": ("{} does not know the model", "Check `model` in the config, or --model."),
    "address": ("The reply did not come from {}", "Check the address."),
    "network": ("Cannot reach {}", "Check the network and the address."),
    "program": ("{} cannot be run", "Install it, or mend PATH. For the timer, then run `extractor install` again."),
    "unsafe": ("This version of {} cannot be run without its tools and files", "Update it, or choose another judge."),
    "rate_limit": ("The rate limit of {} was reached", _AGAIN),
    "overloaded": ("{} is overloaded", _AGAIN),
    "timeout": ("{} timed out: no answer came in time", f"{_AGAIN} If the model is merely slow, raise `timeout`."),
    "error": ("{} answered with an error", _AGAIN),
    "time": ("The run had no time left for {}", "Later runs go on from here."),
    "cap": ("Another call to {0} could pass the daily cap of {1}", ""),
}
_STATUSES = {401: "key", 402: "billing", 403: "key", 404: "model", 429: "rate_limit", 503: "overloaded"}
_STATUSES |= {413: "model_context_window_exceeded", 529: "overloaded"}
_LASTING = ("key", "login", "billing", "model", "program", "unsafe")
_TOO_LONG = re.compile(r"(?i)(?:prompt|input) is too long|context[ _](?:size|window|length|overflow)")
_SPENT = re.compile(r"(?i)(?<!not your )(?:spend|usage)[ _]limit|insufficient_quota|credit balance|hit your \w* ?limit")

TOO_LONG = "model_context_window_exceeded"
LASTING = tuple(f"{prefix}_{kind}" for prefix in ("claude", "model") for kind in _LASTING)
"""The codes of faults that no later run mends."""


class Unavailable(ExtractorError):
    """The model cannot be asked anything just now."""

    @property
    def out_of_time(self) -> bool:
        return self.code.endswith("_time")


class BadAnswer(ExtractorError):
    """This question got no usable answer. Another may."""

    @property
    def too_long(self) -> bool:
        """The prompt, or the answer to it, did not fit. A shorter prompt would."""
        return self.code.endswith((TOO_LONG, "max_tokens"))

    @property
    def refused(self) -> bool:
        return self.code.endswith("refusal")


class Fault(Exception):
    """A back end's account of a failure, by a kind from the tables above."""

    def __init__(self, kind: str, detail: str = "", *, served: bool = False, wait: float | None = None) -> None:
        self.kind = kind
        self.detail = clip(one_line(redact(detail[:4000])), 200).rstrip(".")
        self.served = served  # The model may have done the work, so it may be billed.
        self.wait = wait  # Seconds after which another try may succeed; 0 if the server named none.

    @classmethod
    def of_status(cls, status: int, said: str, headers: Mapping[str, str] | None = None) -> "Fault":
        """From an HTTP status, 0 if unknown, and the words with it. Given the headers too, it may be retried."""
        detail = f"HTTP {status}: {said}".rstrip(": ") if status else said
        # An account's spending limit arrives as a 400 or a 429, and is neither a bad question nor a rate limit.
        if _SPENT.search(said):
            return cls("billing", detail)
        if status != 429 and _TOO_LONG.search(said):
            return cls(TOO_LONG)
        fault = cls(_STATUSES.get(status, "error"), detail)
        if headers is not None and (status in (408, 409, 429) or status >= 500):
            asked = headers.get("retry-after", "")
            fault.wait = float(asked) if re.fullmatch(r"\d{1,9}(\.\d+)?", asked) else 0
        return fault

    @property
    def is_outage(self) -> bool:
        """Or else only this question failed."""
        return self.kind in _OUTAGES

    def explained(self, backend: Backend) -> tuple[str, str, str]:
        """An error's code, message and fix."""
        words, fix = _OUTAGES.get(self.kind) or (_BAD_ANSWERS[self.kind], "It will be asked again.")
        aside = f" ({self.detail})" if self.detail and "{1}" not in words else ""
        message = f"{words.format(backend.name, self.detail)}{aside}."
        return f"{backend.CODES}_{self.kind}", message[0].upper() + message[1:], backend.FIXES.get(self.kind, fix)
