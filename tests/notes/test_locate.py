"""Which file is a day's note, and what a new one holds."""

import json
from datetime import date

import pytest

from extractor.notes.errors import NoteError
from extractor.notes.locate import discover_vaults, open_notebook
from extractor.notes.moment import format_day
from extractor.notes.templates import fill

DAY = date(2026, 5, 3)
CORE, PERIODIC = ".obsidian/daily-notes.json", ".obsidian/plugins/periodic-notes/data.json"
EDN = ';; :journals-directory "x"\n:journal/file-name-format "yyyyMMdd"'
ON = {CORE: {"folder": "Core"}, PERIODIC: {"daily": {"folder": "Days", "format": "", "enabled": True}}}


def make(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return root


@pytest.mark.parametrize(
    ("files", "given", "note"),
    [
        ({}, "new", "new/2026-05-03.md"),
        ({"2026-05-03.MD": ""}, "", "2026-05-03.MD"),
        ({"SOUL.md": "", "memory/2026-05-03-oven.md": ""}, "", "memory/2026-05-03.md"),
        ({"SOUL.md": "", "memory/daily/2026-05-01.md": ""}, "", "memory/daily/2026-05-03.md"),
        ({"SOUL.md": "", "memory/archive/2026-05/2026-05-03.md": ""}, "memory", "memory/archive/2026-05/2026-05-03.md"),
        ({".obsidian/app.json": {}}, "", "2026-05-03.md"),
        ({CORE: '\ufeff{"folder": "/Log/",\r\n"format": null}'}, "", "Log/2026-05-03.md"),
        ({CORE: {"folder": "Log", "format": "YYYY/[W]ww/MMM Do"}}, "Log", "Log/2026/W19/May 3rd.md"),
        ({CORE: {"folder": "Log", "format": "DD.MM"}}, "Agents", "Agents/2026-05-03.md"),
        (ON, "", "Days/2026-05-03.md"),
        (ON | {".obsidian/community-plugins.json": []}, "", "Core/2026-05-03.md"),
        (ON | {PERIODIC: {"daily": {"folder": "Days"}}}, "", "Core/2026-05-03.md"),
        ({"logseq/config.edn": '{:journal/page-title-format "EEE do"}'}, "journals", "journals/2026_05_03.md"),
        ({"logseq/config.edn": EDN}, "", "journals/20260503.md"),
    ],
)
def test_the_day_s_note_is_found(tmp_path, files, given, note):
    assert open_notebook(make(tmp_path, files) / given).note_for(DAY) == tmp_path / note


def test_related_notes_leave_out_saved_chats_and_unreadable_files(tmp_path):
    files = {"-oven": "## Lessons", "-0915": "# Session: 2026-05-03 09:15", "-wide": "a\0b\0", "1": ""}
    make(tmp_path / "memory", {f"2026-05-03{slug}.md": text for slug, text in files.items()})
    notebook = open_notebook(tmp_path, workspace=True)
    assert [path.name for path in notebook.related(DAY)] == ["2026-05-03-oven.md"]
    assert notebook.extras == tmp_path


@pytest.mark.parametrize("settings", ["{not json", {"folder": "../out"}, {"format": "[..]/YYYY"}, {"folder": 3}])
def test_bad_settings_are_named(tmp_path, settings):
    with pytest.raises(NoteError, match=str(tmp_path)):
        open_notebook(make(tmp_path, {CORE: settings}))


@pytest.mark.parametrize("name", ["Forms/Day", "Forms/Day.md"])
def test_a_new_note_comes_from_the_user_s_template(tmp_path, name):
    make(tmp_path, {CORE: {"template": name}, "Forms/Day.md": "\ufeff# {{title}}\r\n"})
    assert open_notebook(tmp_path).new_note(DAY) == b"# 2026-05-03\r\n"


def test_without_a_template_ours_is_used(tmp_path):
    vault = make(tmp_path / "vault", {CORE: {"template": "Gone"}})
    graph = make(tmp_path / "graph", {"logseq/config.edn": "{}"})
    assert open_notebook(vault).new_note(DAY).startswith(b"# 2026-05-03\n\n## Key Events\n")
    assert open_notebook(graph).new_note(DAY).startswith(b"- ## Key Events\n- ## What Worked")


@pytest.mark.parametrize(
    ("template", "note"),
    [
        ("{{date:dddd, MMMM D}} {{ yesterday }} {{date+1w:DD}}", "Sunday, May 3 2026-05-02 10"),
        ('<% tp.file.title %> [[<% tp.date.now("YYYY-MM-DD", -1) %>]]', "T [[2026-05-02]]"),
        ("<%*\nawait tp.file.move('x')\n-%>\n---\na: <% tp.web.quote() %>\n---", "---\na: \n---"),
    ],
)
def test_templates_leave_no_code_behind(template, note):
    assert fill(template, DAY, "T") == note


@pytest.mark.parametrize(
    ("day", "pattern", "name"),
    [
        (DAY, "YYYY/MM-MMMM/YYYY-MM-DD-dddd", "2026/05-May/2026-05-03-Sunday"),
        (date(2026, 12, 28), "gggg-[w]ww GGGG-[W]WW", "2027-w01 2026-W53"),
        (date(2026, 1, 11), "YY [Q]Q Do ddd DDDD", "26 Q1 11th Sun 011"),
    ],
)
def test_names_follow_moment_js(day, pattern, name):
    assert format_day(day, pattern) == name


def test_vaults_are_discovered(home, tmp_path):
    far = make(tmp_path / "far", {CORE: {}})
    listed = {"vaults": {"a": {"path": str(far)}, "b": {"path": "/gone"}}}
    make(home, {".config/obsidian/obsidian.json": listed, "Documents/Graph/logseq/config.edn": ""})
    assert discover_vaults() == [far, home / "Documents/Graph"]
