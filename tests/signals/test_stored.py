"""`signals` also shows what runs have stored, so that it agrees with `report`."""

import pytest

POLITE = "Hm, the wholesale list is where that went."
SLIP = [("user", "Add the rye to the retail list."), ("assistant", "Added.")]
ADMITTED = ("assistant", "You're right, my mistake. I edited the wrong list.")


@pytest.fixture
def run(extractor):
    return lambda: extractor.json("run-once", "--since", "all")["findings"]


def test_a_correction_that_no_cue_finds_is_shown_once_a_run_has_it(talk, run, signals):
    path = talk(*SLIP, ("user", POLITE), ADMITTED)
    assert signals()["hits"] == []
    [finding] = run()
    [hit] = signals()["hits"]
    assert (hit["kind"], hit["text"], hit["path"], hit["line"]) == ("correction", POLITE, str(path), 3)
    assert hit["finding"] == finding["id"]


def test_a_turn_that_both_find_is_one_hit(talk, run, signals):
    talk(*SLIP, ("user", "That's wrong. From now on, always check the list."), ADMITTED)
    before = [hit["kind"] for hit in signals()["hits"]]
    run()
    assert [hit["kind"] for hit in signals()["hits"]] == before == ["correction", "preference"]


def test_a_dismissed_mistake_is_no_correction(extractor, talk, run, signals):
    talk(*SLIP, ("user", "That's wrong, I said retail."), ADMITTED)
    extractor("dismiss", run()[0]["id"])
    assert signals()["hits"] == []


def test_stored_hits_outlast_their_logs(talk, run, signals):
    path = talk(*SLIP, ("user", "That's wrong. From now on, always check the list."), ADMITTED)
    run()
    path.unlink()
    result = signals()
    assert [hit["kind"] for hit in result["hits"]] == ["correction", "preference"]
    assert [warning["code"] for warning in result["warnings"]] == ["no_source"]


def test_the_filters_hold_for_stored_hits(extractor, talk, run, signals):
    talk(*SLIP, ("user", POLITE), ADMITTED)
    other = talk("Hello.", session="s2", day=1)
    run()
    for flags in (("--project", "mill"), ("--source", "codex"), ("--logs", other), ("--since", "1d")):
        assert signals(*flags)["hits"] == []
    extractor.configure("exclude_projects = ['bakery']")
    assert signals()["hits"] == []


def test_a_mistake_that_only_the_agent_spoke_of_is_counted_apart(talk, run, signals):
    talk(*SLIP, ("user", "Next."), ("assistant", "I made a mistake earlier: I deleted the price list. I am sorry."))
    assert len(run()) == 1
    result = signals()
    assert (result["hits"], result["only_admitted"]) == ([], 1)


def test_the_table_has_one_row_for_a_turn(extractor, talk):
    path = talk("That's wrong. Revert it. From now on, ask before you rename things.")
    shown = extractor("signals", "--since", "all").stdout
    assert shown.count(f"{path}:1") == shown.count("Revert it.") == 1
    assert "correction, repair, preference" in shown


def test_the_table_shows_a_logs_whole_path(extractor, talk):
    path = talk("You forgot the rye.", session="3dd8cff5-4fac-47fa-8ca2-bd0529cc27f8")
    assert f"{path}:1" in extractor("signals", "--since", "all").stdout


def test_a_project_can_be_named_by_the_folder_that_one_is_in(extractor, home, talk):
    (home / "shop/.git").mkdir(parents=True)
    (home / "shop/src").mkdir()
    talk("You forgot the rye.", format="claude-code", project=str(home / "shop"))
    talk("You forgot the salt.", format="claude-code", session="s2", day=1)
    result = extractor.json("signals", "--since", "all", "--project", ".", cwd=home / "shop/src")
    assert [hit["text"] for hit in result["hits"]] == ["You forgot the rye."]
