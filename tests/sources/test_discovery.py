"""Finding logs: where agents keep them, and under any folder."""

import os
import sqlite3

import pytest

from extractor.sources.agents import discover, identify
from extractor.sources.logs import LogError, Source
from extractor.sources.openclaw_settings import agent_names, openclaw_timezone
from extractor.sources.walk import find_logs
from tests.logs import FORMATS, agent_of, write
from tests.sources.happenings import run_sql
from tests.sources.reading import batches_in, logs_in, turns_in


def discovered():
    return [(source.agent, log.path) for source in discover() for log in find_logs(source) if identify(log)]


def test_an_empty_home_has_no_source():
    assert discover() == []


@pytest.mark.parametrize("format", FORMATS[:-1])
def test_each_agent_is_found_in_its_usual_place(home, format):
    path = write(format, home)
    assert discovered() == [(agent_of(format), str(path))]


@pytest.mark.parametrize(
    ("format", "variable", "inner"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", ".claude"),
        ("codex", "CODEX_HOME", ".codex"),
        ("pi", "PI_CODING_AGENT_DIR", ".pi/agent"),
        ("pi", "PI_CODING_AGENT_SESSION_DIR", ".pi/agent/sessions"),
        ("openclaw", "OPENCLAW_STATE_DIR", ".openclaw"),
        ("openclaw-jsonl", "OPENCLAW_HOME", ""),
        ("gemini", "GEMINI_CLI_HOME", ""),
        ("opencode", "XDG_DATA_HOME", ".local/share"),
        ("opencode", "OPENCODE_DB", ".local/share/opencode/opencode.db"),
        ("hermes", "HERMES_HOME", ".hermes"),
    ],
)
def test_an_agents_own_variable_moves_it(tmp_path, monkeypatch, format, variable, inner):
    elsewhere = tmp_path / "dé jà?#%20"
    path = write(format, elsewhere)
    monkeypatch.setenv(variable, str(elsewhere / inner))
    assert discovered() == [(agent_of(format), str(path))]


@pytest.mark.parametrize(
    ("format", "usual", "other"),
    [
        ("openclaw", ".openclaw", ".openclaw-work"),
        ("openclaw-jsonl", ".openclaw", ".clawdbot"),
        ("codex", ".codex/sessions", ".codex/archived_sessions"),
        ("gemini", ".gemini", ".cache/.gemini"),
        ("opencode", ".local/share/opencode/opencode.db", ".local/share/opencode/opencode-beta.db"),
        ("hermes", ".hermes/state.db", ".hermes/profiles/work/state.db"),
    ],
)
def test_profiles_and_older_places_are_found(home, format, usual, other):
    path = write(format, home)
    os.renames(home / usual, home / other)
    assert discovered() == [(agent_of(format), str(path).replace(usual, other))]


@pytest.mark.parametrize("format", FORMATS)
def test_a_format_is_told_by_content_whatever_the_name(home, tmp_path, format):
    copy = tmp_path / "copies" / ("Export.JSON" if format.endswith("-json") else "Export")
    copy.parent.mkdir()
    copy.write_bytes(write(format, home).read_bytes())
    assert len(turns_in(copy.parent)) == len(turns_in(home)) > 0


def test_copies_and_other_files_are_passed_over(home):
    path = write("pi", home)
    names = ["a.trajectory.jsonl", "a.checkpoint.0f-1.jsonl", "a.jsonl.bak-1", "a.jsonl.migrated", "a.jsonl.tmp"]
    names += ["a.jsonl.superseded-1", "a.orphaned-1.jsonl", "journal.jsonl", "subagents/a.jsonl", "codex-home/a.jsonl"]
    others = {"history.jsonl": '{"ts": 1, "text": "x"}\n', "a.json": "{}", "a.md": "# A", "empty.jsonl": ""}
    for name, text in (dict.fromkeys(names, path.read_text()) | others).items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(text)
    run_sql(home / "other.db", "CREATE TABLE recipes (name);")
    run_sql(home / "openclaw-agent.sqlite", "CREATE TABLE auth (x); PRAGMA user_version = 1;")
    os.mkfifo(home / "pipe.jsonl")
    (home / "loop").symlink_to(home)
    (home / "dangling.txt").symlink_to("nowhere")
    assert [log.path for log in logs_in(home) if identify(log)] == [str(path)]


def test_listing_an_agents_files_opens_none(home, monkeypatch):
    write("claude-code", home)
    [source] = discover()
    monkeypatch.setattr("pathlib.Path.open", None)
    assert len(list(find_logs(source))) == 1


def test_a_missing_path_is_named(home):
    [error] = find_logs(Source("test", home / "gone"))
    assert ("gone" in error.message, error.permanent) == (True, False)


@pytest.mark.parametrize("format", ["openclaw", "opencode", "hermes"])
def test_a_broken_database_is_named(home, format):
    path = write(format, home)
    path.write_bytes(b"This is no database. " * 100)
    [error] = find_logs(Source("test", home))
    assert (error.path, error.permanent) == (str(path), True)


def test_a_locked_database_is_tried_again(home, monkeypatch):
    monkeypatch.setattr("extractor.sources.databases._WAIT_SECONDS", 0)
    path = write("hermes", home)
    agent = sqlite3.connect(path)
    agent.executescript("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE;")
    [error] = find_logs(Source("test", path))
    agent.close()
    assert ("locked" in error.message, error.permanent) == (True, False)
    assert turns_in(path)


@pytest.mark.parametrize(
    ("config", "workspace"),
    [
        ("{agents: {entries: {bakery: {}}}}", ".openclaw/workspace"),
        ("{agents: {list: [{id: 'main', default: true}, {id: 'bakery'}]}}", ".openclaw/workspace-bakery"),
        ("{agents: {defaults: {workspace: '~/w'}, entries: {main: {}, bakery: {}}}}", "w/bakery"),
        ("\ufeff// Mine.\r\n{agents: {$include: 'more.json'},}", "own"),
    ],
)
def test_an_openclaw_agent_has_the_workspace_that_its_config_gives(home, config, workspace):
    path = write("openclaw", home)
    (home / ".openclaw/openclaw.json").write_text(config)
    (home / ".openclaw/more.json").write_text("{entries: {bakery: {workspace: '~/own'}}}")
    assert batches_in(path)[0].session.workspace == str(home / workspace)


def test_openclaws_zone_and_names_are_read(home):
    (home / ".openclaw/workspace").mkdir(parents=True)
    (home / ".openclaw/workspace/IDENTITY.md").write_text("- **Name:** Crumb\n")
    (home / ".openclaw/openclaw.json").write_text("{agents: {defaults: {userTimezone: 'Europe/Lisbon'}}}")
    assert (openclaw_timezone(), agent_names()) == ("Europe/Lisbon", ["Crumb"])


@pytest.mark.parametrize("config", ["{agents: ", "{$include: 'openclaw.json'}"])
def test_a_workspace_is_not_guessed_from_a_broken_config(home, config):
    path = write("openclaw", home)
    (home / ".openclaw/openclaw.json").write_text(config)
    with pytest.raises(LogError, match=r"openclaw\.json"):
        turns_in(path)
