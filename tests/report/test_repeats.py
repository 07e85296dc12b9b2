"""The report's headline: how often the owner still has to repeat themselves."""

from tests.report.history import LESSONS, history

PNPM, LINTER, *_ = LESSONS


def test_a_first_telling_is_no_repeat(extractor):
    with history(extractor.state) as past:
        past.use(30, 1, lesson=PNPM)
        past.mistake(day=1, lesson=LINTER)
    assert extractor.json("report")["repeats"]["times"] == 0
    assert "No lesson that you had to repeat was found in 30 exchanges" in extractor("report").stdout


def test_a_short_history_gets_one_figure(extractor):
    with history(extractor.state) as past:
        for day in (0, 7, 15):
            past.use(20, 1, day, lesson=PNPM)
    assert (
        extractor.json("report")["repeats"]["words"]
        == "You had to repeat yourself 2 times in 60 exchanges: 3.3 per 100."
    )


def test_a_long_history_sets_its_last_two_weeks_apart(extractor):
    with history(extractor.state) as past:
        for day in (0, 1, 2):
            past.use(20, 1, day, lesson=PNPM)
        past.exchanges(40, day=42)
    words = extractor.json("report")["repeats"]["words"]
    assert words.endswith("2 times in 100 exchanges: 2.0 per 100. Since 31 Mar 2026: not once in 40 exchanges.")


def test_too_few_exchanges_get_no_rate(extractor):
    with history(extractor.state) as past:
        for day in (0, 1):
            past.use(3, 1, day, lesson=PNPM)
    repeats = extractor.json("report")["repeats"]
    assert (repeats["times"], repeats["per_100"]) == (1, None)
