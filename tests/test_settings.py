"""The config, the job file, and times as users write them."""

import random
import time
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

import pytest

from extractor.errors import UsageError
from extractor.settings import is_listed, load_settings
from extractor.settings.job import Every, OnCron, read_job
from extractor.settings.times import parse_duration, parse_since, zone_named

JOB = """{"name": "lesson-extractor",
 "schedule": {"kind": "every", "everyMs": 14400000},  // four hours
 "sessionTarget": "isolated",
 "payload": {"kind": "agentTurn", "model": "haiku", "timeoutSeconds": 200, "message": "See https://x.test/ /* é */"},
 "delivery": {"mode": "announce"}}
"""
EVERY = '{"kind": "every", "everyMs": 14400000}'


@pytest.fixture
def saved(tmp_path):
    def save(text, name="config.toml", encoding="utf-8"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


def refusal(function, *arguments):
    with pytest.raises(UsageError) as caught:
        function(*arguments)
    assert caught.value.fix
    return caught.value.message


@pytest.mark.parametrize(
    ("toml", "said"),
    [
        ("note = 'x'", "`note` is not a known key (did you mean `notes`?)"),
        ("ping_url = 'x'", "`ping_url` is not a known key (it belongs under [announce])"),
        ("[claude]\nnotes = 'x'", "`claude.notes` is not a known key (it belongs above the first [table])"),
        ("judge = 'OFFLINE'", "`judge`: 'OFFLINE' is not one of"),
        ("timeout = '30'", "`timeout`: expected a number, got text in quotes"),
        ("timeout = 0", "`timeout`: expected a number > 0"),
        ("[claude]\ndaily_cap_usd = nan", "`claude.daily_cap_usd`: expected a number >= 0"),
        ("[offline]\nstrict = 'yes'", "`offline.strict`: expected true or false"),
        ("secrets = [' ']", "`secrets`: expected text that is not blank"),
        ("announce = true", "`announce`: expected a table"),
        ('notes = "a\\u0000"', "`notes`: it holds a NUL"),
        ("timezone = 'Mars/Tharsis'", "`timezone`: 'Mars/Tharsis' is not a time zone"),
        ('\nnotes = "C:\\Users"', "line 2"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("#" * (1 << 20) + "\n", "larger than 1 MB"),
    ],
    ids=lambda text: text[:24],
)
def test_a_config_error_names_the_file_and_the_key(saved, toml, said):
    message = refusal(load_settings, path := saved(toml), {})
    assert str(path) in message
    assert said in message


def test_every_config_error_comes_at_once_and_the_command_exits_2(extractor):
    extractor.configure("modle = 1\n[announce]\nslack_webhook = ['quietowl']")
    message = extractor.json("run-once", code=2)["message"]
    assert all(words in message for words in (str(extractor.config), "`modle`", "`announce.slack_webhook`"))
    assert "quietowl" not in message


def test_only_a_config_that_is_named_has_to_exist(tmp_path):
    assert load_settings(None, {}).config.judge == "auto"
    assert "Cannot read" in refusal(load_settings, tmp_path / "gone.toml", {})


def test_files_as_windows_saves_them_are_read_or_the_cause_is_named(saved):
    assert load_settings(saved("\ufeffmodel = 'é'\r\nlogs = '/a'\r\n"), {}).config.logs == ["/a"]
    assert read_job(saved("\ufeff" + JOB.replace("\n", "\r\n"), "a.jsonc")) == read_job(saved(JOB, "b.jsonc"))
    assert "not UTF-8" in refusal(load_settings, saved("model = 'é'", encoding="utf-16"), {})


def test_paths_start_from_the_config_and_those_of_flags_from_here(saved, tmp_path, home, monkeypatch):
    monkeypatch.chdir(home)
    config = load_settings(saved("notes = '../n'\nlogs = ['~/l']", "etc/c.toml"), {"state": "s"}).config
    assert (config.notes, config.logs, config.state) == (f"{tmp_path}/n", [f"{home}/l"], f"{home}/s")


def test_flags_beat_the_config_which_beats_the_job_file_which_beats_the_bundled_one(saved):
    def chosen(toml, **flags):
        settings = load_settings(saved(toml), flags)
        return settings.model(settings.job()), settings.timeout(settings.job())

    assert chosen("") == ("sonnet", 300)
    saved(JOB, "schedules/lesson-extractor.jsonc")
    assert chosen("") == ("haiku", 200)
    saved(JOB.replace("200", "150"), "named.jsonc")
    assert chosen("job = 'named.jsonc'") == ("haiku", 150)
    assert chosen("model = 'opus'\ntimeout = 9") == ("opus", 9)
    assert chosen("model = 'opus'\ntimeout = 9", timeout=5) == ("opus", 5)


def test_the_environment_beats_the_config_unless_it_is_empty(saved, monkeypatch):
    monkeypatch.setenv("EXTRACTOR_SLACK_WEBHOOK", " shell\n")
    monkeypatch.setenv("EXTRACTOR_PING_URL", "")
    announce = load_settings(saved("[announce]\nslack_webhook = 'file'\nping_url = 'file'"), {}).config.announce
    assert (announce.slack_webhook, announce.ping_url) == ("shell", "file")


def test_a_project_is_listed_by_name_wildcard_or_folder(home):
    assert is_listed(["Client-*"], "client-a")
    assert is_listed(["~/private"], "diary", f"{home}/private/diary")
    assert not is_listed(["~/private", "diar"], "diary", f"{home}/private-not/diary")


def test_an_openclaw_job_works_as_it_stands(saved):
    job = read_job(saved(JOB, "job.jsonc"))
    assert (job.schedule, job.delivery.mode) == (Every(14_400_000), "announce")
    assert job.payload.message == "See https://x.test/ /* é */"

    cron = '{"kind": "cron", "expr": "0 9 * * 1-5", "tz": "Asia/Tokyo", "staggerMs": 0}, "enabled": true, "state": {}'
    text = JOB.replace(EVERY, cron).replace('"announce"', '"none", "to": "x",').replace("200", "null")
    job = read_job(saved(text, "job.jsonc"))
    assert (job.schedule, job.delivery.mode) == (OnCron("0 9 * * 1-5", "Asia/Tokyo"), "none")
    assert (job.payload.timeout_seconds, job.schedule.longest_gap()) == (300, 3 * 86_400)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"delivery"', '"delivry"', "did you mean `delivery`"),
        ("timeoutSeconds", "timeout_seconds", "did you mean `timeoutSeconds`"),
        (EVERY, '{"kind": "cron", "expr": "@daily", "timezone": "UTC"}', "did you mean `tz`"),
        (EVERY, '{"kind": "at"}', "`schedule.kind`: invalid value 'at' (use every or cron)"),
        (EVERY, '{"kind": "cron", "expr": "0 0 30 2 *"}', "bad day-of-month"),
        (EVERY, '{"kind": "cron", "expr": "@daily", "tz": "Mars"}', "not a time zone"),
        ("14400000", "0", "`schedule.everyMs`"),
        ('"announce"', '"webhook"', "use announce or none"),
        ('"isolated"', "isolated", "line 3"),
        (JOB, "", "it is empty"),
        (JOB, "[" * 5000, "not JSON"),
    ],
    ids=lambda text: text[:16],
)
def test_a_job_error_names_the_file_and_the_cause(saved, old, new, said):
    message = refusal(read_job, path := saved(JOB.replace(old, new), "job.jsonc"))
    assert str(path) in message
    assert said in message


def test_cron_counts_weekdays_from_sunday_and_takes_names():
    def days(expression):
        firings = OnCron(expression).firings(datetime(2031, 1, 1, tzinfo=UTC))
        return [f"{moment:%b %a}" for moment in islice(firings, 15)]

    assert days("0 0 * JAN,jul FRI-Sun") == days("0 0 * 1,7 0,5-6") == days("0 0 * 1/6 5-7")
    assert days("0 0 * 1,7 5-0") == ["Jan Fri", "Jan Sat", "Jan Sun"] * 4 + ["Jan Fri", "Jul Fri", "Jul Sat"]
    assert days("@weekly") == days("0 0 * * sun-sun")


@pytest.mark.parametrize("expression", ["", "* * * * * *", "60 * * * *", "*/0 * * * *", "5-1 * * * *", "* * 0 * *"])
def test_a_bad_cron_expression_is_refused(expression):
    with pytest.raises(ValueError, match=r"five fields|bad minute|bad day"):
        OnCron(expression)


def random_field(chance, lowest, highest):
    """Its text, and the values that it stands for."""
    first, last = sorted(chance.sample(range(lowest, highest + 1), 2))
    step = chance.randint(1, 5)
    return chance.choice(
        [
            ("*", range(lowest, highest + 1)),
            (f"*/{step}", range(lowest, highest + 1, step)),
            (f"{first},{last}", (first, last)),
            (f"{first}-{last}/{step}", range(first, last + 1, step)),
        ]
    )


def test_cron_fires_at_the_first_minute_that_matches():
    chance, zone = random.Random(1), ZoneInfo("Asia/Kathmandu")
    for _ in range(100):
        fields = [random_field(chance, *limits) for limits in ((0, 59), (0, 23), (1, 31), (0, 6))]
        (minute, hour, day, weekday), (minutes, hours, days, weekdays) = zip(*fields, strict=True)
        both = all if "*" in day + weekday else any
        start = chance.uniform(1.7e9, 1.9e9)
        moment = datetime.fromtimestamp(start // 60 * 60 + 60, zone)
        while True:
            in_hour = both([moment.day in days, int(f"{moment:%w}") in weekdays]) and moment.hour in hours
            if in_hour and moment.minute in minutes:
                break
            moment += timedelta(minutes=1 if in_hour else 60 - moment.minute)
        assert OnCron(f"{minute} {hour} {day} * {weekday}", zone.key).next_after(start, None) == moment.timestamp()


@pytest.mark.parametrize("start", [datetime(2031, 3, 27, tzinfo=UTC), datetime(2031, 10, 23, tzinfo=UTC)])
def test_a_daily_run_happens_once_on_the_day_that_the_clocks_change(start):
    job, times = OnCron("30 2 * * *", "Europe/Oslo"), [start.timestamp()]
    while len(times) < 8:
        times.append(job.next_after(times[-1], None))
    assert all(23 * 3600 <= after - before <= 25 * 3600 for before, after in pairwise(times[1:]))


def test_a_duration_is_the_sum_of_its_parts_however_they_are_spelt():
    chance = random.Random(2)
    units = {"s": 1, " sec": 1, "m": 60, " minutes": 60, "H": 3600, " hours": 3600, "d": 86_400, " weeks": 604_800}
    for _ in range(300):
        parts = [(chance.randint(1, 400) / 4, chance.choice(list(units))) for _ in range(chance.randint(1, 3))]
        text = chance.choice(["", " "]).join(f"{number:g}{unit}" for number, unit in parts)
        assert parse_duration(text) == sum(number * units[unit] for number, unit in parts)


@pytest.mark.parametrize("text", ["", "4", "-4h", "1mo", "2 months", "500ms", "1y", "1,5h", "01/02/2026", "2026-13-01"])
def test_a_time_that_is_ambiguous_or_impossible_is_refused(text):
    assert "is not a time" in refusal(parse_since, text, None)


def test_since_takes_a_span_a_local_date_or_all():
    assert parse_since("ALL", None) == parse_since("9999w", None) == 0
    assert parse_since("2d", None) == pytest.approx(time.time() - 2 * 86_400, abs=60)
    assert parse_since("2024-12-01", zone_named("asia/tokyo")) == parse_since("2024-11-30T15:00Z", None)
    assert "future" in refusal(parse_since, "2999-01-01", None)


def test_any_text_is_a_time_or_a_clear_error():
    chance = random.Random(4)
    pieces = [*"0159*/-,. :hdTZ+²٣\0", "2024-", "0001-01-01", "mon", "../", "Europe", " * * * *"]
    for _ in range(1500):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 5)))
        for read, error in ((OnCron, ValueError), (lambda text: parse_since(text, UTC) >= 0, UsageError)):
            try:
                assert read(text)
            except error as caught:
                assert "invalid literal" not in str(caught)
