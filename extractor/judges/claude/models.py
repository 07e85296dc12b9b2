"""Model names and prices."""

from typing import NamedTuple

ALIASES = {"sonnet": "claude-sonnet-5-6", "haiku": "claude-haiku-5-5", "opus": "claude-opus-5-6"}

# Dollars per million input and output tokens. The first prefix that fits decides. A family's general row is the
# dearest of its recent members, and an unknown model gets the dearest of all, so that the cap errs on the safe side.
_PRICES = [
    ("claude-sonnet-5", 2, 10),
    ("claude-sonnet", 3, 15),
    ("claude-haiku", 1, 5),
    ("claude-opus-5-5", 4, 20),
    ("claude-opus", 5, 25),
    ("", 10, 50),
]


class Model(NamedTuple):
    id: str
    input_price: float
    output_price: float

    @property
    def takes_effort(self) -> bool:
        return not self.id.startswith("claude-haiku-4")

    def cost(self, input_tokens: float, output_tokens: float) -> float:
        return (input_tokens * self.input_price + output_tokens * self.output_price) / 1e6


def model_named(name: str) -> Model:
    """The model for an alias or an id, which may carry OpenClaw's `anthropic/` in front."""
    bare = name.strip().removeprefix("anthropic/")
    model = ALIASES.get(bare.lower(), bare)
    return next(Model(model, *prices) for prefix, *prices in _PRICES if model.startswith(prefix))
