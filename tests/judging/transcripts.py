"""What the tests of the model judge share."""

import re

POLITE = [
    ("user", "Order the milk."),
    ("tool", "cat list-with-private-things.txt"),
    ("assistant", "I ordered two litres."),
    ("user", "We have oat in this house."),
    ("assistant", "Ordering that now."),
]


def lines_with(word, prompt):
    """The numbers of the lines that are asked about and hold `word`."""
    return [int(number) for number in re.findall(rf"^(\d+) .*{word}", prompt.partition("new:")[2], re.MULTILINE)]
