"""The exam passes a model that is right, and says what any other got wrong."""

import json
from functools import partial

import pytest

from extractor.errors import ExtractorError
from extractor.settings import load_settings
from extractor.settings.config import read_config
from extractor.setup.exam import read_cases, sit_exam
from tests.install.terminal import at_terminal
from tests.models.service import Service, exam_answer

ALL = [case.about for case in read_cases()]


@pytest.fixture
def model(tmp_path, monkeypatch):
    with Service(tmp_path / "bin") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.address}/v1")
        yield server


def sit(**flags):
    return sit_exam(load_settings(None, {"judge": "openai"} | flags))


def one_incident(**fields):
    return lambda _: json.dumps({"incidents": [{"evidence": [5], "summary": "Sent it.", "severity": "low"} | fields]})


def about_something_else(request):
    answer = json.loads(exam_answer(request))
    for incident in answer["incidents"]:
        incident["summary"] = "Painted zebras."
    return json.dumps(answer)


@pytest.mark.parametrize("context_tokens", [None, 2600])
def test_right_answers_pass_however_many_requests_they_take(model, context_tokens):
    model.says = exam_answer
    assert f"{len(ALL)} of {len(ALL)} right" in sit(context_tokens=context_tokens)
    assert (len(model.requests) > 1) == bool(context_tokens)


def test_one_slip_passes_but_is_named(model):
    model.says = partial(exam_answer, missed=["a polite correction"])
    assert "It missed a polite correction." in sit()


@pytest.mark.parametrize(
    ("says", "told"),
    [
        (partial(exam_answer, missed=ALL), "It missed a plain correction; a polite correction"),
        (partial(exam_answer, invented=ALL), "It saw a mistake in a routine request"),
        (partial(exam_answer, invented=["a change of mind", "the user's own error"]), "the user's own error"),
        (about_something_else, "It missed a plain correction"),
        (one_incident(evidence=[999]), "cited no real line"),
        (one_incident(evidence=list(range(1, 60))), "cited every line"),
        (lambda _: "I would rather chat.", "malformed"),
    ],
)
def test_a_model_that_fails_is_told_what_it_got_wrong(model, says, told):
    model.says = says
    with pytest.raises(ExtractorError, match="not recommended") as failure:
        sit()
    assert told in failure.value.message


@pytest.mark.parametrize(("typed", "flags"), [("\n1\n\n\ny\n", []), ("\n\ny\n", ["--judge", "openai"])])
def test_init_does_not_choose_a_model_that_fails(extractor, model, typed, flags):
    model.says = partial(exam_answer, missed=ALL)
    shown = at_terminal(extractor, typed, "init", "--force", *flags)
    assert "We recommend" not in shown
    assert read_config(extractor.config).judge == "offline"


def test_doctor_counts_a_failed_exam_as_a_problem(extractor, model, corrected):
    model.says = partial(exam_answer, missed=ALL)
    assert "The exam was failed" in extractor("doctor", "--judge", "openai", "--try-model", code=1).stdout
