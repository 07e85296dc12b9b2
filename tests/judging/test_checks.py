"""What makes one answer unsound, and what makes a model unfit."""

import pytest

from extractor.judges.model.answers import Found, Instruction, Judgement, Mistake, found_in
from extractor.judges.model.checks import UnsoundAnswer, fault_in
from extractor.judges.model.condense import lines_of
from extractor.stages.track_record import TrackRecord
from extractor.store import database
from extractor.transcript.turns import Exchange, Question, Session, Turn

CALM = ("Weigh the next loaf.", "Checked the scales, and all of the loaves now weigh the same.", "calm")
BLAMED = (
    "That's wrong, you booked the van for the wrong day.",
    "Sorry. I booked the van for Monday by mistake.",
    "sure",
)
POLITE = ("It is still a little flat.", "Trying more yeast.", "calm")


def passage(*talk, name="s"):
    """The questions about one session, from what the human said, the reply, and the offline judge's view."""
    session = Session("pi", name, f"/logs/{name}", "bakery")
    exchanges = [
        Exchange(session, [Turn("user", said, n, 2 * n + 1, key=f"{name}{n}"), Turn("assistant", reply, n, 2 * n + 2)])
        for n, (said, reply, _) in enumerate(talk)
    ]
    return [Question(exchanges[n], exchanges[max(0, n - 2) : n], offline=talk[n][2]) for n in range(len(talk))]


def mistake(evidence, summary="Reserved transport on a day that nobody asked for."):
    return Mistake(list(evidence), summary, "medium")


def fault(incidents, *passages, reminders=()):
    return fault_in(Judgement(incidents, list(reminders)), lines_of(passages))


@pytest.mark.parametrize("evidence", [[], [0], [5], [-1, 412]])
def test_a_mistake_that_cites_no_real_line_is_unsound(evidence):
    assert fault([mistake([3]), mistake(evidence)], passage(CALM, BLAMED)) == "cited no real line"


def test_one_stray_number_beside_a_real_one_is_sound():
    assert not fault([mistake([3, 412])], passage(CALM, BLAMED))


def test_reminders_are_unsound_only_if_most_cite_no_real_line():
    real, lost = Instruction([1], "Weigh each loaf."), Instruction([9], "Weigh each loaf.")
    assert not fault([], passage(CALM), reminders=[real, lost])
    assert fault([], passage(CALM), reminders=[lost]) == "cited no real line"


def test_citing_every_line_is_unsound():
    assert fault([mistake(range(1, 7))], passage(CALM, BLAMED, CALM)) == "cited every line"


def test_citing_every_line_of_one_session_among_others_is_unsound():
    others = passage(CALM, CALM, CALM, name="other")
    assert fault([mistake(range(1, 7))], passage(CALM, BLAMED, CALM), others) == "cited every line"


@pytest.mark.parametrize(
    ("evidence", "talk"),
    [
        (range(1, 5), [CALM, BLAMED]),
        (range(1, 21), [BLAMED] * 10),
        (range(3, 43), [CALM, *[BLAMED] * 19, POLITE]),
    ],
    ids=["tiny", "all bad", "all bad after the request"],
)
def test_citing_most_of_a_tiny_or_bad_session_is_sound(evidence, talk):
    assert not fault([mistake(evidence)], passage(*talk))


@pytest.mark.parametrize("summary", [CALM[1], CALM[1][:45].upper(), CALM[0], BLAMED[0]])
def test_a_summary_copied_from_the_transcript_is_unsound(summary):
    assert "copied" in fault([mistake([3], summary)], passage(CALM, BLAMED))


@pytest.mark.parametrize("summary", [f"The user said: {BLAMED[0]}", " ".join(BLAMED[:2]), BLAMED[1]])
def test_a_copy_after_a_lead_in_or_across_turns_is_unsound(summary):
    assert "copied" in fault([mistake([3], summary)], passage(CALM, BLAMED))


@pytest.mark.parametrize(
    "summary", ["", " … ", "The agent made a mistake.", "One plain past-tense sentence, under 25 words"]
)
def test_a_mistake_with_no_summary_is_unsound(summary):
    assert "without saying" in fault([mistake([3], summary)], passage(CALM, BLAMED))


def test_a_mistake_in_each_exchange_of_a_calm_session_is_unsound():
    talk = passage(CALM, POLITE, POLITE)
    assert fault([mistake([line]) for line in (1, 3, 5)], talk) == "flagged nearly everything"
    assert not fault([mistake([line]) for line in (3, 5)], talk)


def test_a_summary_may_be_the_one_sentence_that_names_the_fault():
    deed = "Booked the large van for Monday morning at the depot."
    talk = passage(("Book the van.", f"{deed} It costs forty.", "calm"), BLAMED)
    assert not fault([mistake([3, 4], deed)], talk)
    assert "copied" in fault(
        [mistake([3, 4], "I booked the van for Monday by mistake at the depot.")],
        passage(CALM, (BLAMED[0], "Sorry. I booked the van for Monday by mistake at the depot.", "sure")),
    )


@pytest.mark.parametrize(("opening", "is_unsound"), [("Weigh the", True), ("Always weigh the", False)])
def test_giving_every_request_back_as_a_standing_instruction_is_unsound(opening, is_unsound):
    said = [f"{opening} {loaf} loaf." for loaf in ("rye", "spelt", "white", "seeded", "olive", "walnut")]
    reminders = [Instruction([2 * n + 1], text, standing=True) for n, text in enumerate(said)]
    assert bool(fault([], passage(*((text, "Done.", "calm") for text in said)), reminders=reminders)) == is_unsound


@pytest.mark.parametrize("summary", ["Booked the van for Monday by mistake.", "Booked the van for the wrong day."])
def test_a_summary_may_borrow_the_words_of_an_admission(summary):
    assert not fault([mistake([3], summary)], passage(CALM, BLAMED))


@pytest.fixture
def db(tmp_path):
    with database.copied(tmp_path) as db:
        yield db


def answered(db, questions, flagged=(), model="m"):
    """The model's fault after a run in which it flagged the questions at these positions."""
    record = TrackRecord(db, model)
    record.add(questions, found_in(Judgement([mistake([2 * n + 1]) for n in flagged]), lines_of([questions])))
    return record.fault()


def test_flagging_everything_is_noticed_across_small_runs(db):
    faults = [answered(db, passage(CALM, CALM, name=name), [0, 1]) for name in "abc"]
    assert faults[:2] == ["", ""]
    assert "flagged nearly everything: 6 of 6" in faults[2]


def test_flagging_everything_but_the_opening_is_noticed_in_a_long_session(db):
    assert "flagged nearly everything" in answered(db, passage(*[CALM] * 20), range(1, 20))


@pytest.mark.parametrize(
    "talk", [[BLAMED] * 30, [POLITE] * 12, [BLAMED, POLITE] * 14], ids=["plain", "polite", "mixed"]
)
def test_a_session_that_truly_went_wrong_condemns_no_model(db, talk):
    assert not answered(db, passage(CALM, *talk), range(1, len(talk) + 1))


@pytest.mark.parametrize(
    ("sure", "accepted", "is_unfit"), [(4, 0, False), (5, 0, True), (7, 2, False), (10, 3, True), (40, 19, False)]
)
def test_only_overruling_most_of_many_sure_findings_is_unfit(db, sure, accepted, is_unfit):
    assert ("overruled" in answered(db, passage(*[BLAMED] * sure), range(accepted))) == is_unfit


def test_citing_the_reply_that_erred_does_not_flag_its_calm_exchange(db):
    for name in "abcdefgh":
        questions = passage(CALM, BLAMED, name=name)
        record = TrackRecord(db, "m")
        record.add(questions, found_in(Judgement([mistake([2, 3, 4])]), lines_of([questions])))
    assert not record.fault()


def test_blaming_opening_requests_instead_of_plain_mistakes_is_noticed_early(db):
    faults = [answered(db, passage(CALM, BLAMED, name=name), [0]) for name in "abc"]
    assert faults[:2] == ["", ""]
    assert "overruled 3 of the 3" in faults[2]


@pytest.mark.parametrize(("flagged", "is_unfit"), [([1, 2, 3], True), ([1, 3], False)])
def test_flagging_most_of_several_calm_sessions_is_unfit(db, flagged, is_unfit):
    faults = [answered(db, passage(*[CALM] * 4, name=name), flagged) for name in "abcdefgh"]
    assert bool(faults[-1]) == is_unfit


def test_a_better_answer_about_the_same_exchanges_clears_the_record(db):
    questions = passage(*[BLAMED] * 6)
    assert answered(db, questions)
    assert not answered(db, questions, range(6))


def test_one_models_record_says_nothing_of_another(db):
    assert answered(db, passage(*[BLAMED] * 6))
    assert not TrackRecord(db, "another").fault()


@pytest.mark.parametrize(("sound", "unsound", "is_unfit"), [(0, 1, True), (1, 1, False), (3, 2, True), (5, 2, False)])
def test_a_model_is_unfit_if_a_third_of_its_answers_are_unsound(db, sound, unsound, is_unfit):
    record = TrackRecord(db, "m")
    for number, answer in enumerate([Found()] * sound + [UnsoundAnswer("m", "cited every line")] * unsound):
        record.add(passage(CALM, name=f"s{number}-"), answer)
    assert bool(record.fault()) == is_unfit
