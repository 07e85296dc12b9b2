"""What a back end is: a prompt and a schema in, an answer out."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

import msgspec
from msgspec import Struct

from extractor.errors import ExtractorError
from extractor.settings import Settings
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, one_line
from extractor.transcript.turns import PROMPT_SIGNATURE

CLAUDE_ALIASES = {"sonnet": "claude-sonnet-5-6", "haiku": "claude-haiku-5-5", "opus": "claude-opus-5-6"}


class Request(Struct, frozen=True):
    system: str
    prompt: str
    schema: dict[str, Any]
    most_output: int = 0  # In tokens.
    seconds: float = 0

    @property
    def schema_text(self) -> str:
        return msgspec.json.encode(self.schema).decode()

    @property
    def system_with_schema(self) -> str:
        """For a model that nothing holds to the schema."""
        return f"{self.system}\n\nAnswer with one JSON object that fits this schema, and no more: {self.schema_text}"

    @property
    def signed_prompt(self) -> str:
        """For a program, which may log its prompt, or obey one that starts with a slash."""
        return f"{PROMPT_SIGNATURE}\n{self.prompt}"

    @property
    def size(self) -> int:
        """In bytes."""
        return len(f"{self.system}{self.prompt}{self.schema_text}".encode())


class Answer(Struct, frozen=True):
    text: str
    tokens: tuple[int, int] | None = None  # In and out, if the back end is told.
    fault: str = ""  # The kind of fault, if the model stopped short.


class Price(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    output: float


class Backend(ABC):
    """Making one is cheap, and neither starts nor sends anything."""

    JUDGE: ClassVar[str]
    CODES: ClassVar[str] = "model"  # How its error codes start.
    FIXES: ClassVar[dict[str, str]] = {}  # By kind of fault, where it knows better than the general advice.
    VARIABLES: ClassVar[tuple[str, ...]] = ()  # What a timer needs from the shell, besides the keys.

    id: str  # Tells its answers from another model's.
    name: str  # For messages.
    destination: str  # Who gets the text.
    allowance: str  # Who pays.
    keys: tuple[str, ...] = ()  # Variables that a timer gets only with the user's consent.
    needs_key = False
    needs_model = False  # None is named, and it has no default.
    price: Price | None = None
    at_once = 1
    context = 100_000  # In tokens.
    longest_call = 120.0

    @property
    def most_output(self) -> int:
        """In tokens. A model's thinking spends from this too."""
        return min(6000, self.context // 4)

    @abstractmethod
    def __init__(self, settings: Settings) -> None: ...

    @abstractmethod
    def answer(self, request: Request) -> Answer:
        """Raises Fault. It is called from several threads at once."""

    def prepare(self) -> None:  # noqa: B027 (not all have something to prepare)
        """The slow work before the first answer, which costs nothing. Raises Fault."""

    def problems(self) -> Iterator[tuple[str, str]]:
        """What is plainly wrong with its set-up, and the fix, without asking it anything."""
        return iter(())

    @classmethod
    def found(cls, settings: Settings) -> list[dict[str, Any]]:
        """For each way in which this machine could use it, the config values that this needs besides `judge`."""
        return []


def other_vendors_model(settings: Settings) -> str:
    """The model that the user named, if any. A job file names one of Claude's by default, which is no choice."""
    job = settings.job().payload.model
    name = (settings.config.model or ("" if re.match(r"(?i)\s*(anthropic/|claude-)", job) else job)).strip()
    return "" if name.lower() in CLAUDE_ALIASES else name


def tokens_in(usage: Any, input_name: str, output_name: str) -> tuple[int, int] | None:
    """The two counts in a reply's account of its usage, unless they are missing or make no sense."""
    sent, received = (usage.get(name) if isinstance(usage, dict) else None for name in (input_name, output_name))
    if isinstance(sent, int) and isinstance(received, int) and 0 < sent < 10**9 and 0 <= received < 10**9:
        return sent, received
    return None


# What can go wrong in asking a model, and whose fault it is.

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
