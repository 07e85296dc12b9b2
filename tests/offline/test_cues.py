"""The notation of cues, and the cases that each language's file carries."""

from typing import get_args

import pytest

from extractor.wording.cue_files import CUES, Voice, language
from extractor.wording.patterns import PatternSet, words_of
from tests.offline.cases import talk, written

LANGUAGES = sorted(path.stem for path in CUES.glob("*.toml"))


def lines(kind):
    return [line for name in LANGUAGES for line in language(name).file.cases[kind].splitlines()]


def incidents(line):
    speaker, _, text = line.partition(": ")
    return written(talk("Next, please.", "Done.", *([text] if speaker == "human" else ["OK.", text])))


def test_there_are_eight_languages_each_with_cases_of_every_kind():
    assert len(LANGUAGES) == 8
    assert all(language(name).file.cases[kind] for name in LANGUAGES for kind in ("mistake", "nothing", "rule"))


@pytest.mark.parametrize("line", lines("mistake"))
def test_a_plain_mistake_is_written(line):
    assert len(incidents(line)) == 1


@pytest.mark.parametrize("line", lines("nothing"))
def test_a_look_alike_is_not_written(line):
    assert incidents(line) == []


@pytest.mark.parametrize("line", lines("rule"))
def test_a_standing_rule_is_noted(line):
    assert incidents(line)[0].standing_instruction


@pytest.mark.parametrize(
    ("pattern", "matched", "unmatched"),
    [
        ("you forgot|left_out", "So you left out the salt", "You left it"),
        ("you [just] forgot", "You just forgot", "You never forgot"),
        ("you forgot !me", "You forgot it", "You forgot me"),
        ("you ~ wrong", "You got the date wrong", "You said that one of the dates is wrong"),
        ("^ no ,", "No: Friday", "I said no, Friday"),
        ("again $", "It failed again?", "Again it failed"),
        ("ты забы*", "Ты забыла", "Ты не забыла"),
        ("no *aste", "No guardaste", "No guardas"),
        ("that is @bad", "That's off", "That's on"),
        ("你 忘了", "可是你忘了票", "你别忘了票"),
    ],
)
def test_the_notation(pattern, matched, unmatched):
    patterns = PatternSet({"family": pattern}, {"bad": "wrong off"})

    def matches(text):
        words = words_of(text)
        line = f" {' '.join(words)} "
        return any(any(found.starts(line)) for found in patterns.candidates(words, line))

    assert matches(matched)
    assert not matches(unmatched)


@pytest.mark.parametrize("name", LANGUAGES)
@pytest.mark.parametrize("voice", get_args(Voice))
def test_no_table_finds_a_cue_in_nonsense(name, voice):
    assert language(name).cues(voice, ["zzz"]) == {}
