"""The daily cap: in dollars where the price is known, and in tokens where it is not."""

from typing import Protocol

from msgspec import Struct

from extractor.models.backend import Backend, Price
from extractor.settings import Settings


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
