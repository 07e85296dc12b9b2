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

    with Claude(incidents=incidents) as server:
        server.verdict = {}
        yield server
