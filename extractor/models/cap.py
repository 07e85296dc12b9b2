"""The daily cap: in dollars where the price is known, and in tokens where it is not."""

from msgspec import Struct

from extractor.models.backend import Backend, Price
from extractor.settings import Settings
from extractor.store.ledger import StoredLedger


class Cap(Struct, frozen=True):
    """The most that a back end may use in a day. Its amounts are dollars if it has a price, and else tokens."""

    limit: float
    price: Price | None

    @classmethod
    def of(cls, backend: Backend, settings: Settings) -> "Cap":
        if backend.price:
            return cls(settings.config.claude.daily_cap_usd, backend.price)
        return cls(settings.config.daily_cap_tokens, None)

    def usd(self, input_tokens: float, output_tokens: float) -> float:
        """Return what a call costs, or 0 if the price is unknown."""
        if not self.price:
            return 0
        return (input_tokens * self.price.input + output_tokens * self.price.output) / 1e6

    def amount(self, input_tokens: float, output_tokens: float) -> float:
        """Return how much of the cap a call takes."""
        if self.price:
            return self.usd(input_tokens, output_tokens)
        return input_tokens + output_tokens

    def left(self, ledger: StoredLedger) -> float:
        """Return how much of the cap remains today."""
        return self.limit - ledger.used_today(bool(self.price))

    def words(self, amount: float) -> str:
        """Write an amount with its unit."""
        return dollars(amount) if self.price else f"{amount:,.0f} tokens"

    @property
    def fix(self) -> str:
        key = "`daily_cap_usd` under [claude]" if self.price else "`daily_cap_tokens`"
        return f"It goes on tomorrow, or raise {key} in the config."

    def __str__(self) -> str:
        return self.words(self.limit)


def dollars(usd: float) -> str:
    """Write an amount in cents, or more finely where a small one would be rounded."""
    if usd < 0.1 and round(usd, 2) != round(usd, 4):
        return f"${usd:.4f}"
    return f"${usd:.2f}"


def where_it_goes(backend: Backend, cap: Cap) -> str:
    """Say who gets the text, who pays, and how much at most."""
    return f"{backend.destination}, {backend.allowance}, for at most {cap} a day"


def what_is_sent(backend: Backend, cap: Cap) -> str:
    """Say what a model is sent, and where that goes."""
    return f"redacted excerpts of your sessions, notes and agent instructions go to {where_it_goes(backend, cap)}"
