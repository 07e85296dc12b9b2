"""What every back end offers: a prompt and a schema go in, and a reply comes out."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import msgspec
from msgspec import Struct

from extractor.errors import ExtractorError
from extractor.models.faults import Unavailable
from extractor.settings import Settings
from extractor.transcript.turns import PROMPT_SIGNATURE

CLAUDE_ALIASES = {"sonnet": "claude-sonnet-5-6", "haiku": "claude-haiku-5-5", "opus": "claude-opus-5-6"}


class ModelRequest(Struct, frozen=True):
    """One prompt, with the schema and the limits of its answer."""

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
        """The system prompt for a model that nothing holds to the schema."""
        return f"{self.system}\n\nAnswer with one JSON object that fits this schema, and no more: {self.schema_text}"

    @property
    def signed_prompt(self) -> str:
        """The prompt for a program, which may log it, or obey one that starts with a slash."""
        return f"{PROMPT_SIGNATURE}\n{self.prompt}"

    @property
    def size(self) -> int:
        """The number of bytes that are sent."""
        return len(f"{self.system}{self.prompt}{self.schema_text}".encode())


class ModelReply(Struct, frozen=True):
    """What the model wrote, not yet checked against the schema."""

    text: str
    tokens: tuple[int, int] | None = None  # In and out, if the back end is told.
    fault: str = ""  # The kind of fault, if the model stopped short.


class Price(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    output: float


class Backend(ABC):
    """One way to reach a model. Making one is cheap, and neither starts nor sends anything."""

    JUDGE: ClassVar[str]  # Its name in the config.
    CODES: ClassVar[str] = "model"  # How its error codes start.
    FIXES: ClassVar[dict[str, str]] = {}  # By kind of fault, where it knows better than the general advice.

    id: str  # Tells its answers from another model's.
    name: str  # For messages.
    destination: str  # Who gets the text.
    allowance: str  # Who pays.

    # The environment variables that it reads. A timer gets the keys and the addresses together, or neither.
    keys: tuple[str, ...] = ()  # Credentials, which a timer gets only with the user's consent.
    addresses: tuple[str, ...] = ()  # Those that say where requests go.
    variables: tuple[str, ...] = ()  # The rest, such as PATH.

    needs_key = False  # Without one of `keys` it would fail, or send another credential to this address.
    needs_model = False  # No model is named, and it has no default.
    price: Price | None = None
    at_once = 1
    context = 100_000  # In tokens.
    longest_call = 120.0

    @abstractmethod
    def __init__(self, settings: Settings) -> None: ...

    @classmethod
    def found(cls, settings: Settings) -> list[dict[str, Any]]:
        """List the ways in which this machine could use it, each as the config values that go with `judge`."""
        return []

    @property
    def most_output(self) -> int:
        """The longest answer, in tokens. A model's thinking spends from this too."""
        return min(6000, self.context // 4)

    def lack(self) -> Unavailable | None:
        """Return what forbids asking it anything, such as a missing key."""
        return None

    def problems(self) -> Iterator[ExtractorError]:
        """Yield what else is plainly wrong with its set-up, without asking it anything."""
        return iter(())

    def find_destination(self) -> None:  # noqa: B027 (most know it from the start)
        """Correct `destination` and `allowance` where only the server knows them. No model is asked."""

    def prepare(self) -> None:  # noqa: B027 (not all have something to prepare)
        """Do the slow work before the first reply, which costs nothing. Raises Fault."""

    @abstractmethod
    def reply_to(self, request: ModelRequest) -> ModelReply:
        """Ask the model once. Raises Fault. Several threads call this at once."""


def other_vendors_model(settings: Settings) -> str:
    """Return the model that the user named, unless it is the Claude model that a job file names by default."""
    name = settings.config.model.strip()
    if not name:
        name = settings.job().payload.model.strip()
        if re.match(r"(?i)anthropic/|claude-", name):
            return ""
    return "" if name.lower() in CLAUDE_ALIASES else name


def claude_model(settings: Settings) -> str:
    """Return the name or alias of the chosen Claude model."""
    return settings.model(settings.job()).strip().removeprefix("anthropic/")


def tokens_in(usage: Any, input_name: str, output_name: str) -> tuple[int, int] | None:
    """Return the two counts in a reply's account of its usage, unless they are missing or make no sense."""
    if not isinstance(usage, dict):
        return None
    sent, received = usage.get(input_name), usage.get(output_name)
    if isinstance(sent, int) and isinstance(received, int) and 0 < sent < 10**9 and 0 <= received < 10**9:
        return sent, received
    return None
