"""A new user's way through each back end, from `init` to the note."""

import json
import re

import pytest

from tests import logs
from tests.install.terminal import at_terminal
from tests.models.service import JUDGES, exam_answer, prompt_of, schema_of
from tests.servers import api_error
from tests.talks import entries, log

POLITE = [
    ("user", "Order the milk."),
    ("assistant", "I ordered two litres."),
    ("user", "We have oat in this house."),
    ("assistant", "Ordering that now."),
]


def judged(request):
    answer = dict.fromkeys(schema_of(request)["properties"], ())
    if "incidents" in answer and (lines := re.findall(r"(?m)^(\d+) .*\boat\b", prompt_of(request))):
        answer["incidents"] = [{"evidence": list(map(int, lines)), "summary": "Ordered dairy milk.", "severity": "low"}]
    return json.dumps(answer)


@pytest.mark.parametrize("judge", JUDGES)
def test_from_init_to_a_plain_sentence_by_way_of_an_outage(extractor, service, judge):
    service.says, shell = exam_answer, service.offer(judge)
    assert "was passed by" in at_terminal(extractor, "\n1\ny\n", "init", "--force", env=shell)
    service.says = judged
    log(extractor, POLITE)
    log(extractor, logs.CORRECTED, "s2")

    service.always = api_error(429, "Slow down.", **{"retry-after": 3600})
    assert "The offline judge stood in" in extractor("run-once", env=shell).stdout
    assert "Slow down" in extractor("health", code=1).stdout
    assert len(entries(extractor)) == 1

    service.always = None
    extractor("run-once", env=shell)
    assert ["Ordered dairy milk." in entry for entry in entries(extractor)].count(True) == 1
    done = extractor("run-once", env=shell)
    assert (done.stdout, done.stderr) == ("NO_REPLY\n", "")
