import re

import pytest

from tests.judging.transcripts import lines_with
from tests.servers import Claude


@pytest.fixture
def claude():
    """It takes any new line with the word "oat" or "wholesale one" for a mistake, and `verdict` overrides its words."""

    def incidents(prompt):
        said = {"summary": "Ordered dairy milk.", "lesson": "Check the shopping list.", "severity": "Medium"}
        evidence = lines_with(r"\b(?:oat|wholesale one)\b", prompt)
        return [said | {"evidence": evidence} | server.verdict] if evidence else []

    def each_on_its_own(prompt):
        numbers = re.findall(r"^(\d+) ", prompt, re.MULTILINE)
        return [{"items": [int(number)], "text": ""} for number in numbers]

    with Claude(incidents=incidents, groups=each_on_its_own) as server:
        server.verdict = {}
        yield server
