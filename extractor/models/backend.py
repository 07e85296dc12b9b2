"""What a back end is: a prompt and a schema in, an answer out."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import msgspec
from msgspec import Struct

from extractor.settings import Settings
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
