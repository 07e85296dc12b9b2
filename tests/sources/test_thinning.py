"""A record that is too large to load is cut down to the fields that are read."""

import json
import random

import pytest

from extractor.sources import thinning

FIELDS = ("rye", "oat")


@pytest.fixture
def thinned(tmp_path):
    def thinned(text):
        path = tmp_path / "record"
        path.write_text(text)
        with path.open("rb") as file:
            return thinning.thinned(file.fileno(), 0, path.stat().st_size, FIELDS)

    return thinned


def any_value(dice, depth):
    kind = dice.randrange(4 if depth else 2)
    if kind == 2:
        return [any_value(dice, depth - 1) for _ in range(dice.randrange(4))]
    if kind == 3:
        return {name: any_value(dice, depth - 1) for name in dice.sample([*FIELDS, "salt", 'a"]'], 3)}
    return "".join(dice.choices('a"\\{],:é\n', k=dice.randrange(6))) if kind else dice.choice([None, True, -1.5])


def needed(pairs):
    return {name: value for name, value in pairs if name in FIELDS}


def test_only_the_needed_fields_are_left_on_their_lines(thinned, monkeypatch):
    monkeypatch.setattr(thinning, "_WINDOW_BYTES", 16)
    monkeypatch.setattr(thinning, "MB", 20)
    dice = random.Random(1)
    for _ in range(200):
        text = json.dumps({"salt": any_value(dice, 6), "rye": any_value(dice, 4)}, indent=dice.choice([None, 1]))
        left = thinned(text)
        assert json.loads(left, object_pairs_hook=needed) == json.loads(text, object_pairs_hook=needed)
        assert (b"salt" in left, left.count(b"\n")) == (False, text.count("\n"))


def test_a_long_string_keeps_its_start_and_its_end(thinned):
    left = json.loads(thinned(json.dumps({"rye": f"Start {'€' * 300_000} end"}, ensure_ascii=False)))["rye"]
    assert (left[:6], left[-4:], len(left) < 100_000) == ("Start ", " end", True)


def test_a_record_that_is_cut_short_stays_unfinished(thinned):
    text = json.dumps({"salt": ["é", {"a": 1}], "rye": "é"})
    for length in range(1, len(text)):
        with pytest.raises(json.JSONDecodeError):
            json.loads(thinned(text[:length]))


@pytest.mark.parametrize("text", ['{"salt":' + "[" * 5_000, json.dumps({"rye": [0] * 500})], ids=["depth", "values"])
def test_what_is_still_past_a_limit_is_refused(thinned, monkeypatch, text):
    monkeypatch.setattr(thinning, "MAX_SNAPSHOT_BYTES", 2_000)
    assert thinned(text) is None
