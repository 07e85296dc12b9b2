import json

import pytest

from tests.servers import Chat, Server
from tests.talks import wait_for


@pytest.fixture
def slack(monkeypatch):
    with Chat("text", 4000) as server:
        monkeypatch.setenv("EXTRACTOR_SLACK_WEBHOOK", server.url)
        yield server


@pytest.fixture
def discord(monkeypatch):
    with Chat("content", 2000) as server:
        monkeypatch.setenv("EXTRACTOR_DISCORD_WEBHOOK", f"{server.url}?thread_id=7")
        yield server


@pytest.fixture
def pings(monkeypatch):
    with Server() as server:
        monkeypatch.setenv("EXTRACTOR_PING_URL", f"{server.address}/check")
        yield server


@pytest.fixture
def events(extractor):
    """The records in the structlog file, by event."""

    def read(event):
        lines = (extractor.state / "extractor.log").read_text().splitlines()
        return [record for record in map(json.loads, lines) if record["event"] == event]

    return read


@pytest.fixture
def stuck_worker(extractor, events, slack):
    """Wait until a worker is held up by Slack, and give its process id."""

    def find():
        wait_for(lambda: any(request.status == 0 for request in slack.requests))
        slack.requests.clear()
        run = json.loads((extractor.state / "heartbeat.json").read_text())["run_id"]
        wait_for((extractor.state / "extractor.log").exists)
        return wait_for(lambda: [each["worker"] for each in events("run_started") if each["run_id"] == run])[0]

    return find
