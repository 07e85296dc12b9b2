"""The offline judge's settings and explanations, through the command."""

from pathlib import Path

from tests.talks import DOUBTED, entries, log

OWN_WORDS = [("user", "Plan the week."), ("assistant", "Planned."), ("user", "Yellow card for the gym slot.")]
FORGOTTEN = [
    ("user", "Pack my list."),
    ("assistant", "Packed."),
    ("user", "You forgot the tent."),
    ("assistant", "Added."),
]
LIKELY = [
    ("Why did you put the menu in the footer?", "Moving it to the header."),
    ("I thought the prices were in euros.", "Good catch, converting them."),
    ("Thanks, lovely. Can you add the prices that you skipped?", "Sure, adding them."),
    ("Great, go on.", "The page is up. The menu is on it. So is the map. I forgot to link the hours, though."),
    ("You missed the desserts.", "Added."),
    ("The drinks page is still blank.", "Looking."),
    ("The soup is on there twice.", "You're right. Removing one."),
]


def test_a_phrase_of_the_users_own_marks_a_mistake(extractor):
    log(extractor, [*OWN_WORDS, ("assistant", "Noted.")])
    assert extractor.json("run-once", "--dry-run")["findings"] == []
    extractor.configure("[offline]\nphrases = ['yellow CARD']")
    extractor("run-once")
    assert "gym slot" in entries(extractor)[0]


def test_a_silenced_phrase_marks_nothing(extractor):
    log(extractor, FORGOTTEN)
    assert len(extractor.json("run-once", "--dry-run")["findings"]) == 1
    extractor.configure("[offline]\nsilence = ['you forgot']")
    assert extractor("run-once").stdout == "NO_REPLY\n"


def test_strict_leaves_the_less_certain_for_review(extractor):
    log(extractor)
    for at, (said, reply) in enumerate(LIKELY):
        log(extractor, [*FORGOTTEN[:2], ("user", said), ("assistant", reply)], f"likely{at}")
    usual = extractor.json("run-once", "--dry-run")
    extractor.configure("[offline]\nstrict = true")
    strict = extractor.json("run-once")
    held_back = len(usual["findings"]) - len(strict["findings"])
    assert 0 < held_back < len(usual["findings"])
    assert len(strict["possible"]) == len(usual["possible"]) + held_back


def test_several_turns_about_one_mistake_give_one_entry(extractor):
    log(extractor, [*FORGOTTEN, ("user", "The tent is still missing!"), ("assistant", "My bad, the tent is in now.")])
    (finding,) = extractor.json("run-once")["findings"]
    assert [quote["role"] for quote in finding["evidence"]].count("user") == 2
    assert len(entries(extractor)) == 1


def test_explain_gives_the_reasons_in_words(extractor):
    own_fault = [*FORGOTTEN[:2], ("user", "My bad, I forgot the tent."), ("assistant", "Added.")]
    for talk, verdict, reason in [
        (FORGOTTEN, "kept", "left something out: “You forgot the tent.”"),
        (DOUBTED, "possible", "may be a mistake"),
        (own_fault, "dropped", "takes the blame"),
    ]:
        path = log(extractor, talk, verdict)
        line = next(at for at, text in enumerate(path.read_text().splitlines(), 1) if talk[2][1] in text)
        account = extractor.json("explain", f"{path}:{line}")
        assert account["verdict"] == verdict
        assert reason in " ".join(account["reasons"])


TWO_MISTAKES = [
    *FORGOTTEN[:2],
    ("user", "You forgot the tent, and you also deleted the backups without asking."),
    ("assistant", "My mistake."),
]


def test_two_mistakes_in_one_complaint_give_two_entries_however_often_it_is_read(extractor):
    log(extractor, TWO_MISTAKES)
    extractor("run-once")
    extractor("run-once", "--since", "1d")
    tent, backups = entries(extractor)
    assert "tent" in tent and "post-mortem" not in tent
    assert "backups" in backups and "post-mortem" in backups


def test_a_note_that_has_one_of_two_mistakes_gets_the_other(extractor):
    log(extractor, TWO_MISTAKES)
    note = Path(extractor.json("run-once", "--dry-run")["findings"][0]["note"])
    note.parent.mkdir(exist_ok=True)
    note.write_text("## Mistakes\n- Forgot the tent.\n")
    extractor("run-once")
    (entry,) = entries(extractor)
    assert "backups" in entry
