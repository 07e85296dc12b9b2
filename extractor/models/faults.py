"""What can go wrong in asking a model.

A back end raises a `Fault`. `Model` passes it on as `Unavailable` if no question would get through just now, and as
`BadAnswer` if only this question failed.
"""

import re
from collections.abc import Mapping

from extractor.errors import ExtractorError
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, one_line

TOO_LONG = "model_context_window_exceeded"
_AGAIN = "The next run tries again."

# Each kind of fault, with its message. The back end's name takes the place of the braces.
_BAD_ANSWERS = {
    "refusal": "{} refused to read a passage",
    "max_tokens": "The answer from {} was cut off",
    TOO_LONG: "A prompt was too long for {}",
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
}
_KIND_OF_STATUS = {
    401: "key",
    402: "billing",
    403: "key",
    404: "model",
    413: TOO_LONG,
    429: "rate_limit",
    503: "overloaded",
    529: "overloaded",
}
BAD_REQUEST = (400, 422)

# Services give these three faults no status of their own, and programs pass on only the words.
_SAYS_TOO_LONG = re.compile(r"(?i)(?:prompt|input) is too long|context[ _](?:size|window|length|overflow)")
_SAYS_SPENT = re.compile(
    r"(?i)(?<!not your )(?:spend|usage)[ _]limit|insufficient_quota|credit balance|hit your \w* ?limit"
)
_SAYS_FLAGGED = re.compile(
    r"(?i)invalid[ _]prompt|moderation|(?:cyber|usage|content|content management)[ _]polic|content[ _]filter"
    r"|(?:prompt|input|content|request|message|chat)\b.{0,20}\bflagged"
)

LASTING = tuple(
    f"{prefix}_{kind}"
    for prefix in ("claude", "model")
    for kind in ("key", "login", "billing", "model", "program", "unsafe")
)
"""The codes of faults that no later run mends."""


class Unavailable(ExtractorError):
    """The model cannot be asked anything just now."""

    @property
    def out_of_time(self) -> bool:
        return self.code.endswith("_time")

    @property
    def out_of_allowance(self) -> bool:
        """Whether the daily cap is all that stands in the way."""
        return self.code.endswith("_cap")


class BadAnswer(ExtractorError):
    """This question got no usable answer. Another may."""

    @property
    def too_long(self) -> bool:
        """Whether the prompt, or the answer to it, did not fit. A shorter prompt would."""
        return self.code.endswith((TOO_LONG, "max_tokens"))

    @property
    def refused(self) -> bool:
        """Whether the model, or a filter in front of it, would not read the passage."""
        return self.code.endswith("refusal")


class Fault(Exception):
    """A back end's account of a failure, by a kind from the tables above."""

    def __init__(self, kind: str, detail: str = "", *, served: bool = False, wait: float | None = None) -> None:
        self.kind = kind
        self.detail = clip(one_line(redact(detail[:4000])), 200).rstrip(".")
        self.served = served  # The model may have done the work, so it may be billed.
        self.wait = wait  # Seconds after which another try may succeed; 0 if the server named none.
        self.status = 0

    @classmethod
    def of_status(cls, status: int, said: str, headers: Mapping[str, str] | None = None) -> "Fault":
        """Make one from an HTTP status (0 if unknown) and its words. Only one that is given headers is retried."""
        detail = f"HTTP {status}: {said}".rstrip(": ") if status else said
        if status in (0, 403, 451, *BAD_REQUEST) and _SAYS_FLAGGED.search(said):
            return cls("refusal", detail)
        if _SAYS_SPENT.search(said):
            return cls("billing", detail)
        if status != 429 and _SAYS_TOO_LONG.search(said):
            return cls(TOO_LONG)
        fault = cls(_KIND_OF_STATUS.get(status, "error"), detail)
        fault.status = status
        if headers is not None and (status in (408, 409, 429) or status >= 500):
            asked = headers.get("retry-after", "")
            fault.wait = float(asked) if re.fullmatch(r"\d{1,9}(\.\d+)?", asked) else 0
        return fault

    def as_error(self, name: str, codes: str, fixes: Mapping[str, str]) -> Unavailable | BadAnswer:
        """Put it in words for the user, given a back end's name, the start of its codes, and its own fixes."""
        kind: type[Unavailable | BadAnswer]
        if self.kind in _OUTAGES:
            kind = Unavailable
            words, fix = _OUTAGES[self.kind]
        else:
            kind = BadAnswer
            words, fix = _BAD_ANSWERS[self.kind], "It will be asked again."
        message = words.format(name)
        if self.detail:
            message += f" ({self.detail})"
        return kind(f"{codes}_{self.kind}", f"{message[0].upper()}{message[1:]}.", fixes.get(self.kind, fix))


def login_refused(program: str, gateway: str, how_to_set_key: str) -> Unavailable:
    """Return why a program is not run: it has no key for its gateway, and would send the user's login instead."""
    message = f"{program} is set to use {gateway} and has no key for it here, so it would send its login."
    otherwise = f'If that gateway is meant to get the login, set login_gateway = "{gateway}" in the config.'
    return Unavailable("no_key", message, f"{how_to_set_key} {otherwise}")
