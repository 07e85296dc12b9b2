"""`extractor report`, in the terminal and as JSON."""

import json
import stat
import time

import pytest

from tests.logs import CORRECTED, UNEVENTFUL, write
from tests.report.history import DAY, LESSONS, busy, history


def counts(series):
    return series["mistakes"], series["exchanges"], series["per_100"]


def names(group):
    return [series["name"] for series in group]


def test_a_run_is_reported(extractor):
    write("codex", extractor.logs, CORRECTED)
    write("codex", extractor.logs, UNEVENTFUL, project="florist", session="s2", start=time.time() - DAY)
    extractor("run-once", "--since", "all")
    report = extractor.json("report")
    assert counts(report["total"]) == (1, 4, None)
    assert names(report["projects"]) == ["bakery", "florist"]
    assert "retail list" in report["latest"][0]["evidence"][0]["text"]
    assert (report["coverage"]["runs"], report["coverage"]["gaps"]) == (1, [])
    # A folder finds even a project that has no mistakes.
    assert counts(extractor.json("report", "--project", "/srv/florist")["total"]) == (0, 1, None)


def test_with_no_data_it_says_what_to_run_and_creates_no_store(extractor):
    assert "extractor run-once" in extractor("report").stdout
    assert not extractor.state.exists()


def test_only_added_and_documented_findings_are_mistakes(extractor):
    with history(extractor.state) as past:
        past.use(200, 9)
        past.use(0, 3, status="documented")
        for status in ("dismissed", "possible", "new"):
            past.mistake(status=status)
    total = extractor.json("report")["total"]
    assert (*counts(total), total["documented_share"]) == (12, 200, 6.0, 0.25)
    assert "12 mistakes found in 200 exchanges: 6.0 per 100." in extractor("report").stdout


def test_too_little_data_gives_no_rate_share_or_trend(extractor):
    with history(extractor.state) as past:
        past.use(10, 3, status="documented")
        past.use(9, 0, day=1)
    report, text = extractor.json("report"), extractor("report").stdout
    assert (report["total"]["per_100"], report["total"]["documented_share"]) == (None, None)
    assert "too few exchanges for a rate" in text and "Too little data" in text and "%" not in text


@pytest.mark.parametrize(
    ("before", "after", "later_judge", "verdict"),
    [
        (40, 10, "offline", "fewer"),
        (10, 40, "offline", "more"),
        (20, 14, "offline", "unclear"),
        (9, 0, "offline", "too_little_data"),
        (10, 40, "claude", "not_comparable"),
    ],
)
def test_a_trend_is_named_only_when_nothing_else_explains_it(extractor, before, after, later_judge, verdict):
    with history(extractor.state) as past:
        past.use(300, before)
        past.use(300, after, day=9, judge=later_judge)
    assert extractor.json("report")["trend"]["verdict"] == verdict


@pytest.mark.parametrize(
    ("days", "daily", "step", "periods"), [(7, 30, "day", 7), (28, 5, "week", 4), (500, 1, "month", 17)]
)
def test_periods_frame_the_data_and_are_long_enough_for_a_rate(extractor, days, daily, step, periods):
    with history(extractor.state) as past:
        for day in range(days):
            past.exchanges(daily, day)
    total = extractor.json("report")["total"]
    assert (total["step"], len(total["periods"])) == (step, periods)
    assert sum(period["exchanges"] for period in total["periods"]) == days * daily


def test_each_project_and_agent_has_its_own_rate(extractor):
    with history(extractor.state) as past:
        past.use(50, 5, project="bakery", agent="codex")
        past.use(50, 1, project="florist", agent="codex")
        past.use(150, 1, project="florist", agent="openclaw")
    report = extractor.json("report")
    rates = {series["name"]: series["per_100"] for series in report["projects"] + report["agents"]}
    assert rates == {"bakery": 10.0, "florist": 1.0, "codex": 6.0, "openclaw": 0.67}


def test_since_and_project_narrow_both_mistakes_and_exchanges(extractor):
    with history(extractor.state) as past:
        past.use(40, 2, lesson=LESSONS[0])
        past.use(25, 1, day=5, lesson=LESSONS[0])
        past.use(75, 1, day=5, project="florist")
    later = extractor.json("report", "--since", "2026-03-05")
    assert (counts(later["total"]), later["recurring"]) == ((2, 100, 2.0), [])
    assert counts(extractor.json("report", "--project", "BAK*")["total"]) == (3, 65, 4.62)
    assert "fits these filters" in extractor("report", "--project", "butcher").stdout
    assert extractor.json("report", "--since", "soon", code=2)["code"] == "usage"


@pytest.mark.parametrize("pattern", ["clinic", "cli*", "/srv/clinic"])
def test_an_excluded_project_appears_nowhere(extractor, pattern):
    with history(extractor.state) as past:
        past.use(30, 1)
        past.use(30, 2, project="clinic", lesson=LESSONS[0], postmortem="/notes/a.md")
        past.propose(past.mistake(project="clinic", lesson=LESSONS[0]))
        past.approve(past.mistake(project="clinic", lesson=LESSONS[1]), LESSONS[1], day=1)
    extractor.configure(f"exclude_projects = ['{pattern}']")
    report = extractor.json("report")
    assert counts(report["total"])[:2] == (1, 30)
    assert "clinic" not in json.dumps(report)


def test_recurrence_needs_separate_sessions_or_days(extractor):
    with history(extractor.state) as past:
        past.use(0, 4, lesson=LESSONS[0], session="one")
        past.use(0, 2, lesson=LESSONS[1])
        past.use(0, 3, lesson=LESSONS[2])
    recurring = extractor.json("report")["recurring"]
    assert [(each["text"], each["times"]) for each in recurring] == [(LESSONS[2], 3), (LESSONS[1], 2)]


def test_rules_that_need_attention_come_first(extractor):
    with history(extractor.state) as past:
        for lesson, days in zip(LESSONS, (4, 2, 1), strict=False):
            ids = [past.mistake(day, lesson=lesson) for day in range(days)]
            past.approve(ids[0], lesson, day=5)
        for day in range(6, 36):
            past.exchanges(5, day)
        past.mistake(day=9, lesson=LESSONS[1])
    verdicts = [(rule["lesson"]["text"], rule["effect"]["verdict"]) for rule in extractor.json("report")["rules"]]
    assert verdicts == [(LESSONS[1], "recurred"), (LESSONS[0], "stopped"), (LESSONS[2], "too_little_data")]
    assert "After: told on 0 of 30 days, in 0 of 30 sessions." in extractor("report").stdout


def test_proposals_are_listed_with_the_ways_to_settle_them(extractor):
    with history(extractor.state) as past:
        proposal = past.mistake(lesson=LESSONS[3])
        past.propose(proposal)
    text = extractor("report").stdout
    assert text.index("review lessons") < text.index(f"extractor rules approve {proposal}")


def test_the_terminal_report_fits_80_columns_and_keeps_a_path_whole(extractor):
    path = "/notes of mine/postmortems/" + "long-" * 20 + "name.md"
    busy(extractor.state, days=120, projects=3)
    with history(extractor.state, time.time()) as past:
        past.use(30, 2, project="a-long-name-" * 9, lesson="Sift the flour twice, " * 9, postmortem=path)
    wide = [line.strip() for line in extractor("report").stdout.splitlines() if len(line) > 80]
    assert wide == [path, path]


def gaps(extractor, *arguments):
    found = extractor.json("report", *arguments)["coverage"]["gaps"]
    return [(round(gap["seconds"] / 3600), gap["caught_up"]) for gap in found]


def test_a_gap_that_was_caught_up_is_still_a_gap(extractor):
    with history(extractor.state) as past:
        past.runs(43, 39, 9, 4, 0)
    assert gaps(extractor) == [(30, True)]
    assert gaps(extractor, "--since", "20h") == [(11, True)]
    assert "Warning" not in extractor("report").stdout


def test_it_warns_when_runs_have_stopped_or_not_caught_up(extractor):
    with history(extractor.state) as past:
        past.runs(50)
    assert gaps(extractor) == [(50, False)]
    with history(extractor.state) as past:
        past.runs(0, complete=False)
    assert gaps(extractor) == [(50, False)]
    assert "mistakes may be missing" in " ".join(extractor("report").stdout.split())


def test_gaps_are_measured_against_the_job_that_ran(extractor, tmp_path):
    job = tmp_path / "daily.jsonc"
    job.write_text('{"schedule": {"kind": "cron", "expr": "0 3 * * *"}}')
    write("codex", extractor.logs, UNEVENTFUL)
    extractor("run-once", "--job", job)
    with history(extractor.state) as past:
        past.runs(96, 48, 24)
    assert gaps(extractor) == [(48, True)]


def test_transcript_text_stays_text_in_a_terminal(extractor):
    hostile = "[red]x[/red] \x1b[2J\x1b]0;title\x07\u202e\r\nCoverage"
    with history(extractor.state) as past:
        past.propose(past.mistake(project=hostile, lesson=f"Use tabs {hostile}", postmortem=hostile))
    text = extractor("report", env={"FORCE_COLOR": "1"}).stdout
    assert "Use tabs [red]x[/red]" in text
    assert all(line.isprintable() for line in text.split("\n"))
    assert text.count("\nCoverage") == 1


def test_secrets_stay_out_of_every_form(extractor, tmp_path):
    secret = "opensesame42"
    with history(extractor.state) as past:
        id = past.mistake(project=secret, lesson=f"Log in with {secret}.", path=f"/{secret}", postmortem=f"/{secret}")
        past.approve(id, f"Never type {secret}.", day=1, file=f"/{secret}/AGENTS.md")
    extractor.configure(f"secrets = ['{secret}']")
    shown = extractor("report").stdout + extractor("report", "--json", "--html", tmp_path / "r.html").stdout
    assert secret not in shown + (tmp_path / "r.html").read_text()


def test_the_page_is_private_and_replaces_only_a_report(extractor, tmp_path):
    page, note = tmp_path / "report.html", tmp_path / "2026-03-02.md"
    assert extractor.json("report", "--html", page)["html"] == str(page)
    assert stat.S_IMODE(page.stat().st_mode) == 0o600
    page.chmod(0o644)
    extractor("report", "--html", page)
    assert stat.S_IMODE(page.stat().st_mode) == 0o600
    note.write_text("Mine.")
    assert "is not a report" in extractor("report", "--html", note, code=2).stderr
    assert note.read_text() == "Mine."
    assert "No such file" in extractor("report", "--html", tmp_path / "absent" / "r.html", code=1).stderr


def test_a_year_stays_small_and_says_what_it_left_out(extractor, tmp_path):
    busy(extractor.state, days=365, projects=40)
    page = tmp_path / "report.html"
    assert len(extractor.json("report", "--html", page)["projects"]) == 40
    assert page.stat().st_size < 300_000 and "12 of 40" in page.read_text()
    text = extractor("report").stdout
    assert len(text.splitlines()) < 120 and "and 32 more" in text
