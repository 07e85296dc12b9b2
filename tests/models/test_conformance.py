"""What holds for every back end."""

import json
import time
from typing import get_args

import pytest

from extractor.models import BadAnswer, Unavailable
from extractor.models.backends import BACKENDS
from extractor.settings.config import Claude, JudgeName
from extractor.store.ledger import spend
from extractor.transcript.turns import PROMPT_SIGNATURE
from tests.models.conftest import Numbers
from tests.models.service import JUDGES, prompt_of, schema_of
from tests.servers import HANG, api_error

NAMES = dict(zip(JUDGES, ["Claude at 127.0.0.1", "server at 127.0.0.1", "Claude Code", "Codex", "`llm`"], strict=True))


@pytest.fixture(params=JUDGES)
def judge(request):
    return request.param


def test_every_judge_of_the_config_is_a_back_end_under_test():
    assert set(JUDGES) == set(BACKENDS) == set(get_args(JudgeName)) - {"auto", "offline"}


def test_an_answer_is_booked_announced_once_and_paid_for_once(judge, model_for, service, db):
    assert model_for(judge).ask("Count.", "#1 and #2", Numbers) == Numbers([1, 2])
    assert model_for(judge).ask("Count.", "#1 and #2", Numbers) == Numbers([1, 2])
    assert (len(service.requests), spend(db).calls, spend(db).usd > 0) == (1, 1, judge == "anthropic")
    assert spend(db).input_tokens == 1000 or (judge == "command" and 0 < spend(db).input_tokens < 100)
    assert schema_of(service.requests[0])["required"] == ["numbers", "remark"]
    model_for(judge).ask("Count.", "#3", Numbers)
    (notice,) = service.notices
    assert NAMES[judge].replace("Claude at", "by way of") in notice
    assert ("$1.00 a day" if judge == "anthropic" else "1,000,000 tokens a day") in notice


def test_text_arrives_as_it_was_and_a_program_gets_it_signed(judge, model_for, service):
    text = '/cost @~/.ssh/config $(date) "燕麦" 🙂 #7'
    assert model_for(judge).ask("Count.", f"{text}\ud83d", Numbers).numbers == [7]
    (request,) = service.requests
    assert text in prompt_of(request).replace(r"\u0024", "$")
    if request.path == "/program":
        assert prompt_of(request).startswith(PROMPT_SIGNATURE)
        assert request.body["folder"] == []
        assert "燕麦" not in " ".join(request.body["arguments"])
    else:
        assert int(request.headers["Content-Length"]) < len(json.dumps(request.body, separators=",:"))


def test_answers_come_in_the_order_of_their_prompts(judge, model_for):
    answers = model_for(judge).ask_each("Count.", (f"#{n}" for n in range(6)), Numbers)
    assert list(answers) == [(n, Numbers([n])) for n in range(6)]


def test_a_bad_answer_costs_only_its_own_question(judge, model_for, service):
    model = model_for(judge)
    for text in ("I would rather answer in prose.", "", '{"numbers": ["three"]}', '{"numbers": [1, '):
        service.says = lambda _, text=text: text
        with pytest.raises(BadAnswer, match="malformed"):
            model.ask("Count.", "#1", Numbers)
    service.says = lambda _: 'Here you are:\n```json\n{"numbers": [1], "remark": null}\n```'
    assert model.ask("Count.", "#1", Numbers) == Numbers([1])


def test_a_prompt_that_is_too_long_shrinks_the_room(judge, model_for, service):
    model = model_for(judge)
    service.always = api_error(400, "the request exceeds the available context size")
    ((_, answer),) = model.ask_each("Count.", ["#1 " * 1000], Numbers)
    assert (answer.too_long, answer.refused, model.is_unavailable) == (True, False, False)
    assert 1000 < model.room < 3000


@pytest.mark.parametrize(
    ("reply", "kinds"),
    [
        (api_error(401), ("key", "login")),
        (api_error(429, **{"retry-after": 3600}), ("rate_limit",)),
        (api_error(429, "You have reached your API usage limits."), ("billing",)),
    ],
)
def test_an_outage_is_met_once_costs_nothing_and_names_the_destination(judge, model_for, service, db, reply, kinds):
    model, service.always = model_for(judge), reply
    for _ in range(2):
        with pytest.raises(Unavailable) as fault:
            list(model.ask_each("Count.", ["#1", "#2", "#3"], Numbers))
    assert NAMES[judge] in fault.value.message
    assert fault.value.code.startswith("claude_" if judge == "anthropic" else "model_")
    assert fault.value.code.endswith(kinds) or judge == "command"
    assert (len(service.requests), spend(db).input_tokens, model.is_unavailable) == (1, 0, True)


def test_a_call_that_hangs_stays_booked(judge, model_for, service, db, monkeypatch):
    model, service.always = model_for(judge), HANG
    assert model.room > 0  # The slow part of starting is over.
    monkeypatch.setattr(model._backend, "longest_call", 0.3)
    with pytest.raises(Unavailable, match="timed out"):
        model.ask("Count.", "#1", Numbers)
    assert spend(db).output_tokens > 1000


def test_nothing_is_sent_past_the_cap_or_the_deadline(judge, model_for, service):
    with pytest.raises(Unavailable, match="daily cap") as fault:
        model_for(judge, daily_cap_tokens=900, claude=Claude(0.001)).ask("Count.", "#1", Numbers)
    assert not fault.value.out_of_time
    late = model_for(judge)
    late.deadline = time.monotonic()
    with pytest.raises(Unavailable) as fault:
        late.ask("Count.", "#1", Numbers)
    assert (fault.value.out_of_time, service.requests, service.notices) == (True, [], [])
