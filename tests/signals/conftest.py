from datetime import timedelta

import pytest

from tests.logs import START, write


@pytest.fixture
def talk(extractor):
    """Write a session in which the agent answers each human turn blandly, unless a turn is given as (role, text)."""

    def talk(*turns, session="s1", day=0, format="generic", project="bakery", folder=None):
        conversation = []
        for turn in turns:
            conversation += [("user", turn), ("assistant", "Noted.")] if isinstance(turn, str) else [turn]
        return write(format, folder or extractor.logs, conversation, START + timedelta(days=day), project, session)

    return talk


@pytest.fixture
def signals(extractor):
    return lambda *flags: extractor.json("signals", "--since", "all", *flags)
