"""What stands above the back ends: calls in flight, the cap, retries, and reading an answer."""

import json
import random
import threading
from typing import Literal

import pytest
from msgspec import Struct

from extractor.models import Unavailable, todays_ledger
from extractor.models.shapes import decoded
from extractor.settings import load_settings
from extractor.settings.config import Claude
from extractor.store.ledger import StoredLedger, spend
from tests.models.conftest import Numbers
from tests.models.service import numbers_in, prompt_of
from tests.servers import Response, api_error, message

PROMPTS = [f"#{n}" for n in range(17)]


def test_after_a_first_answer_eight_calls_are_in_flight_at_once(model_for, service):
    together = threading.Barrier(8, timeout=30)

    def says(request):
        if prompt_of(request) != "#0":
            together.wait()
        return numbers_in(request)

    service.says = says
    assert [answer.numbers for _, answer in model_for("anthropic").ask_each("", PROMPTS, Numbers)] == [
        [n] for n in range(17)
    ]


def test_each_prompt_is_taken_at_a_fixed_distance_from_the_answers(model_for):
    answered = []
    prompts = (f"#{len(answered)}" for _ in range(12))
    for _, answer in model_for("anthropic").ask_each("", prompts, Numbers, cached=False):
        answered += answer.numbers
    assert answered == [0] * 8 + [1, 2, 3, 4]


def test_an_outage_is_raised_after_every_answer_that_was_paid_for(model_for, service):
    service.says = lambda request: api_error(401) if prompt_of(request) == "#3" else numbers_in(request)
    positions = []
    with pytest.raises(Unavailable):
        for position, _ in model_for("anthropic").ask_each("", PROMPTS, Numbers):
            positions.append(position)
    paid = sorted(int(prompt_of(request)[1:]) for request in service.requests if request.status == 200)
    assert positions == paid == [0, 1, 2, *range(4, 11)]


def test_closing_early_settles_and_keeps_what_was_in_flight(model_for, service, db):
    model = model_for("anthropic")
    answers = model.ask_each("", PROMPTS, Numbers)
    assert [next(answers)[0], next(answers)[0]] == [0, 1]
    answers.close()
    assert (spend(db).calls, spend(db).output_tokens) == (9, 900)
    assert (model.ask("", "#8", Numbers).numbers, len(service.requests)) == ([8], 9)


def test_reservations_in_flight_refuse_no_work_that_fits_under_the_cap(model_for, db):
    assert len(list(model_for("anthropic", claude=Claude(0.1)).ask_each("", PROMPTS, Numbers))) == 17
    assert spend(db).usd == 0.051


def test_the_cap_holds_when_every_answer_costs_all_that_it_may(model_for, service, db):
    def dearest(request):
        reply = message(numbers_in(request), input_tokens=500)
        reply.body["usage"]["output_tokens"] = request.body["max_tokens"]
        return reply

    service.says = dearest
    model = model_for("anthropic", claude=Claude(0.4))
    assert "$0.12" in model.forecast(10_000, 10_000)
    with pytest.raises(Unavailable, match=r"daily cap of \$0.40"):
        list(model.ask_each("", PROMPTS, Numbers))
    assert 0.38 < spend(db).usd <= 0.4
    assert model.forecast(10_000, 10_000) == ""


def test_neither_a_day_to_come_nor_priced_tokens_count_against_today(model_for, db):
    StoredLedger(db, "2999-04-09").book("any", 999_999, 0, 0, 10**6)
    StoredLedger(db, "2999-04-09").book("any", 0, 0, 1, 1)
    todays_ledger(db, load_settings(None, {})).book("any", 999_999, 0, 0.1, 1)
    assert [model_for(judge).ask("", "#1", Numbers).numbers for judge in ("anthropic", "openai")] == [[1], [1]]


@pytest.mark.parametrize("judge", ["anthropic", "openai"])
def test_a_brief_overload_is_retried_and_booked_once(judge, model_for, service, db):
    service.script = [api_error(529, **{"retry-after": 0.01}), api_error(429, **{"retry-after": 0.01})]
    assert model_for(judge).ask("", "#1", Numbers).numbers == [1]
    assert (len(service.requests), spend(db).calls) == (3, 1)


@pytest.mark.parametrize("judge", ["anthropic", "openai"])
def test_a_reply_that_breaks_off_is_booked_in_full_and_not_tried_again(judge, model_for, service, db):
    service.always = Response(body={"content": []}, headers={"Content-Length": 5000})
    with pytest.raises(Unavailable):
        model_for(judge).ask("", "#1", Numbers)
    assert (len(service.requests), spend(db).output_tokens > 1000) == (1, True)


ODD = [
    None,
    7,
    "text",
    [],
    [None],
    {},
    {"type": "text", "text": None},
    [{"type": "text", "text": None}],
    [{"message": 3}],
]


@pytest.mark.parametrize("judge", ["anthropic", "openai"])
def test_no_odd_reply_is_more_than_a_fault(judge, model_for, service):
    chance = random.Random(1)
    bodies = [{key: chance.choice(ODD) for key in ("content", "choices", "usage", "error")} for _ in range(12)]
    for body in ["<html>Sign in</html>", "", "{", [1], *bodies]:
        service.always = Response(body=body)
        model = model_for(judge)
        with pytest.raises(Exception, match=r"[Tt]he server at|Claude at") as fault:
            model.ask("", "#1", Numbers)
        assert fault.value.fix


class Item(Struct):
    size: Literal["small", "XL"]
    name: str = ""


class Basket(Struct):
    items: list[Item]


@pytest.mark.parametrize(
    "wrapped",
    [
        lambda text: f"Sure! {{like so}}\n```json\n{text}\n```\nAnything else?",
        lambda text: f'<think>Perhaps {{"items": []}}</think>{text}',
        lambda text: f'{{"items": []}} On second thought: {text}',
        lambda text: json.dumps({"ok": True, "outputs": [{"text": f"```\n{text}\n```"}]}, indent=2),
    ],
)
def test_an_answer_is_found_inside_prose_thinking_or_an_envelope(wrapped):
    text = json.dumps({"items": [{"size": " xl", "name": "two\nlines {", "more": 1}, {"size": "Small"}]})
    assert decoded(wrapped(text), Basket) == Basket([Item("XL", "two lines {"), Item("small")])


@pytest.mark.parametrize(
    "aside", ['\nWith none, I would have said {"items": []}.', '\n(Not {"items": [{"size": "small"}]})']
)
def test_an_aside_does_not_replace_the_answer(aside):
    assert decoded('{"items": [{"size": "XL"}]}' + aside, Basket) == Basket([Item("XL")])


@pytest.mark.parametrize("between", [" Or else ", "\nOr else:\n"])
def test_an_empty_answer_beside_a_full_one_is_no_answer(between):
    assert decoded('{"items": [{"size": "XL"}]}' + between + '{"items": []}', Basket) is None


def test_no_part_of_an_answer_passes_for_one():
    text = json.dumps({"items": [{"size": "XL", "name": "a {} b"}, {"size": "small"}]})
    assert [end for end in range(len(text)) if decoded(text[:end], Basket)] == []
    assert decoded('<think>{"items": []}', Basket) is None
    assert decoded('{"a":' * 100_000, Basket) is None


def test_time_that_ran_out_is_no_fault_once_the_deadline_is_moved(model_for):
    model = model_for("openai")
    model.deadline = 0
    with pytest.raises(Unavailable, match="no time left"):
        model.ask("", "#1", Numbers)
    model.deadline = float("inf")
    assert model.ask("", "#1", Numbers).numbers == [1]


@pytest.mark.parametrize("judge", ["anthropic", "openai"])
@pytest.mark.parametrize(
    ("name", "value"), [("{}_API_KEY", "“key”"), ("{}_BASE_URL", "127.0.0.1:9"), ("{}_BASE_URL", "http://[")]
)
def test_a_bad_setting_is_an_outage_that_costs_nothing(judge, name, value, model_for, service, db, monkeypatch):
    monkeypatch.setenv(name.format(judge.upper()), value)
    with pytest.raises(Unavailable, match=name.format(judge.upper())):
        model_for(judge).ask("", "#1", Numbers)
    assert (service.requests, spend(db).output_tokens) == ([], 0)
