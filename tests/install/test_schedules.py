"""The timer fires when the job's schedule says, or the schedule is refused."""

import random
import re
from datetime import UTC, datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from extractor.schedule.installers import launchd, systemd
from extractor.schedule.installers.timetable import timetable_of
from extractor.settings.job import Every, OnCron
from tests.install.units import agent, analyze, schedule, snapshot, values, verify_units

MINUTE, HOUR = 60_000, 3_600_000
START = datetime(2031, 4, 10, 7, 7, 7, tzinfo=UTC).timestamp()


def systemd_firings(calendars, count):
    shown = analyze("calendar", f"--base-time=@{START:.0f}", f"--iterations={count}", *calendars)
    times = re.findall(r"(?:Next elapse|Iter\S* #\d+): \w+ (\S+ \S+) UTC", shown)
    return sorted({datetime.fromisoformat(f"{time}Z").timestamp() for time in times})[:count]


def random_cron(seed):
    choose = random.Random(seed).choice
    fields = ["0 */15 5,35 10-50/20 *", "* */4 9-17 3,22 1/6", "* * 1 31 */2 10-20", "* * 1,7 */3", "* * 0 1-5 6,7 */2"]
    return " ".join(choose(field.split()) for field in fields)


@pytest.mark.parametrize("seed", range(12))
def test_systemd_reads_a_cron_expression_as_the_daemon_does(seed):
    job = OnCron(random_cron(seed), tz="Asia/Kathmandu")
    expected = [job.next_after(START, None)]
    while len(expected) < 30:
        expected.append(job.next_after(expected[-1], None))
    assert systemd_firings(systemd.times(timetable_of(job, None)), 30) == expected


@pytest.mark.parametrize("minutes", [1, 5, 45, 60, 90, 160, 240, 720, 1440, 7 * 1440])
def test_an_interval_is_evenly_spaced_also_across_midnight(minutes):
    firings = systemd_firings(systemd.times(timetable_of(Every(minutes * MINUTE), ZoneInfo("UTC"))), 40)
    assert {after - before for before, after in pairwise(firings)} == {minutes * 60}


@pytest.mark.parametrize(
    ("job", "entries"),
    [
        (OnCron("15 * * * *"), [{"Minute": 15}]),
        (OnCron("0 6 1 * 7"), [{"Day": 1, "Hour": 6, "Minute": 0}, {"Weekday": 0, "Hour": 6, "Minute": 0}]),
        (OnCron("5 1 * 2,8 *"), [{"Month": 2, "Hour": 1, "Minute": 5}, {"Month": 8, "Hour": 1, "Minute": 5}]),
        (Every(20 * MINUTE), [{"Minute": 0}, {"Minute": 20}, {"Minute": 40}]),
    ],
)
def test_launchd_gets_an_entry_for_each_time(job, entries):
    assert launchd.times(timetable_of(job, None)) == entries


def test_the_schedules_zone_beats_the_configs_which_beats_the_shells(extractor):
    def installed_zone():
        extractor("install", "--platform", "systemd", env={"TZ": "America/Lima"})
        verify_units()
        return values(".timer", "OnCalendar")[0].removeprefix("Mon,Fri *-*-* 07:45:00 ")

    schedule(extractor, expr="45 7 * * mon,fri")
    assert installed_zone() == "America/Lima"
    extractor.configure("timezone = 'asia/seoul'")
    assert installed_zone() == "Asia/Seoul"
    schedule(extractor, expr="45 7 * * mon,fri", tz="Africa/Nairobi")
    assert installed_zone() == "Africa/Nairobi"


def test_launchd_takes_a_zone_that_keeps_the_machines_time(extractor):
    schedule(extractor, expr="45 7 * * *", tz="Europe/Vienna")
    extractor("install", "--platform", "launchd", env={"TZ": "Europe/Rome"})
    assert agent()["StartCalendarInterval"] == [{"Hour": 7, "Minute": 45}]


@pytest.mark.parametrize(
    ("name", "fields", "reason"),
    [
        ("systemd", {"everyMs": 5 * HOUR}, "5 hours do not divide a day"),
        ("launchd", {"everyMs": 48 * HOUR}, "48 hours do not divide a day"),
        ("systemd", {"everyMs": 90_000}, "90 seconds is not a whole number of minutes"),
        ("systemd", {"expr": "0 9 L * *"}, "no `L` or `#`"),
        ("launchd", {"expr": "0 9 * * 1#2"}, "no `L` or `#`"),
        ("launchd", {"expr": "0 9 * * *", "tz": "Europe/London"}, "not on Europe/London time"),
        ("launchd", {"expr": "0 9 */2 * mon"}, "both a day of the month and a weekday"),
        ("launchd", {"expr": "*/2 1-23 * * 1-5"}, "3,450 launchd entries"),
    ],
)
def test_a_schedule_that_cannot_be_expressed_is_refused_with_the_reason(extractor, managers, name, fields, reason):
    schedule(extractor, **fields)
    before = snapshot()
    error = extractor.json("install", "--platform", name, code=2)
    assert reason in error["message"]
    assert "extractor serve" in error["fix"]
    assert (snapshot(), managers.calls()) == (before, [])
