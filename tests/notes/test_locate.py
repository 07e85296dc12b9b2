"""Which file is a day's note, and what a new one holds."""

import json
from datetime import date

import pytest

from extractor.notes.apps import discover_vaults
from extractor.notes.editor import Editor
from extractor.notes.errors import NoteError
from extractor.notes.headings import Section
from extractor.notes.insert import insert, remove
from extractor.notes.locate import open_notebook
from extractor.notes.moment import format_day
from extractor.notes.sections import recorded_entries
from extractor.notes.templates import fill

DAY = date(2026, 5, 3)
CORE, PERIODIC = ".obsidian/daily-notes.json", ".obsidian/plugins/periodic-notes/data.json"
JOURNALS = ".obsidian/plugins/journals/data.json"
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


def core(name_format):
    return {CORE: {"folder": "Days", "format": name_format}}


def journals(**settings):
    return {JOURNALS: {"journals": {"Year": {"write": {"type": "year"}}, "Shop": {"name": "Shop", **settings}}}}


SETS = [{"id": name, "day": {"enabled": True, "folder": name, "format": "YYYYMMDD"}} for name in ("Home", "Work")]
DAILY = {"write": {"type": "day"}, "folder": "Log/{{date:YYYY}}", "dateFormat": "DD.MM.YY"}


# DAY is a Sunday. Each row has the settings, some earlier notes, and the note that the app makes for DAY.
@pytest.mark.parametrize(
    ("settings", "earlier", "note"),
    [
        (core("YYYY-MM-DD_dddd"), ["Days/2026-05-01_星期五.md"], "Days/2026-05-03_星期日.md"),
        (core("YYYY-MM-DD ddd"), ["Days/2026-05-01 Fr..md", "Days/2026-05-01 Fri.md"], "Days/2026-05-03 So..md"),
        (core("YYYY/MMMM/D"), ["Days/2026/Ma\u0308rz/9.md", "Days/2026/April/30.md"], "Days/2026/Mai/3.md"),
        (core("YYYY-MM-DD dddd"), ["Days/2026-04-27 mandag.md"], "Days/2026-05-03 søndag.md"),
        (core("D MMMM YYYY"), ["Days/28 апреля 2025.md"], "Days/3 мая 2026.md"),
        (core("dddd Do MMM YY"), ["Days/vendredi 1er mai 26.md"], "Days/dimanche 3 mai 26.md"),
        (core("YYYY-MM-DD"), ["Days/٢٠٢٦-٠٥-٠١.md"], "Days/٢٠٢٦-٠٥-٠٣.md"),
        (core("gggg/[W]ww/YYYY-MM-DD"), ["Days/2026/W17/2026-04-26.md"], "Days/2026/W18/2026-05-03.md"),
        (core("gggg/[W]ww/dddd"), ["Days/2026/W18/Freitag.md"], "Days/2026/W18/Sonntag.md"),
        ({PERIODIC: {"calendarSets": SETS, "activeCalendarSet": "Work"}}, ["2026-05-02.md"], "Work/20260503.md"),
        (journals(**DAILY, nameTemplate="{{journal_name}} {{date}}"), [], "Log/2026/Shop 03.05.26.md"),
        (journals(rootFolder="J", day={"enabled": True, "folder": "Day", "dateFormat": ""}), [], "J/Day/2026-05-03.md"),
        (journals(**DAILY) | core(""), ["Log/2025/01.01.25.md", "Days/2026-05-01.md"], "Days/2026-05-03.md"),
        ({".obsidian/app.json": {}}, ["01 Daily/2026-05-01.md", "Calls/2026-05-02.md"], "01 Daily/2026-05-03.md"),
        ({}, ["2026/04-April/2026-04-30 Thursday.md"], "2026/05-May/2026-05-03 Sunday.md"),
        ({"logseq/config.edn": "{:preferred-format :org}"}, [], "journals/2026_05_03.org"),
        ({}, ["2026-05-01.org"], "2026-05-03.org"),
        ({}, ["04-29-2026.markdown"], "05-03-2026.markdown"),
        ({}, ["2026-05-02-oven.md", "2025/2025-12-30.md", "2026-04-01.md"], "2026-05-03.md"),
    ],
)
def test_a_note_gets_the_name_that_its_app_would_give_it(tmp_path, settings, earlier, note):
    one, other = make(tmp_path / "one", settings | dict.fromkeys(earlier, "")), make(tmp_path / "other", settings)
    assert open_notebook(one).note_for(DAY) == one / note
    assert open_notebook(make(other, {note: ""})).note_for(DAY) == other / note


@pytest.mark.parametrize(
    ("settings", "note"),
    [
        (core("YYYY-MM-DD dddd"), "Days/2026-05-03 Jumapili.md"),
        (core("YYYY-MM-DD"), "Days/Archive/2026/2026-05-03.md"),
        (core("YYYY-MM-DD"), "Days/2026_05_03.md"),
        (core("YYYY-MM-DD HH.mm"), "Days/2026-05-03 08.15.md"),
        (journals(**DAILY, nameTemplate="Day {{index}} {{date}}"), "Log/2026/Day 412 03.05.26.md"),
    ],
)
def test_a_note_whose_name_could_not_be_foreseen_is_found(tmp_path, settings, note):
    assert open_notebook(make(tmp_path, settings | {note: ""})).note_for(DAY) == tmp_path / note


@pytest.mark.parametrize(
    ("files", "code"),
    [
        (core("YYYY-MM-DD dddd") | {"Days/2026-05-01 Ijumaa.md": ""}, "note_name_unknown"),
        (core("YYYY-MM-DD MMMM") | {"Days/2026-03-01 marzo.md": ""}, "note_name_unknown"),
        (journals(**DAILY, nameTemplate="Day {{index}}"), "note_name_unknown"),
        ({".2026-05-03.md.icloud": ""}, "note_in_cloud"),
    ],
)
def test_a_note_is_refused_where_it_might_be_a_twin(tmp_path, files, code):
    notebook = open_notebook(make(tmp_path, files))
    with pytest.raises(NoteError, match=str(tmp_path)) as refusal:
        notebook.note_for(DAY)
    assert refusal.value.code == code


def new_note_in_a_german_journal(vault):
    settings = journals(**DAILY, nameTemplate="{{date}} {{date:dddd}}", templates=["Form.md"])
    make(vault, settings | {"Log/2026/01.05.26 Freitag.md": "", "Form.md": "---\ntags: day\n---\n# {{date:MMMM}}\n"})
    return open_notebook(vault).new_note(DAY).decode()


def test_a_new_note_is_in_the_vaults_language(tmp_path):
    assert new_note_in_a_german_journal(tmp_path).endswith("---\n# Mai\n")


def test_a_new_note_has_the_fields_that_its_plugin_knows_it_by(tmp_path):
    fields = '---\njournal: "Shop"\njournal-date: 2026-05-03\ntags: day\n---\n'
    assert new_note_in_a_german_journal(tmp_path).startswith(fields)


@pytest.mark.parametrize(
    "note",
    [
        "«* Mistakes / Lessons\n** X\n»",
        "#+title: Sunday\n* Dentist\nAt ten.«\n* Mistakes / Lessons\n** X»",
        "* Shop\n** Lessons\n*** Sift\n:PROPERTIES:\n:id: 1\n:END:\n«*** X\n»** Orders\n",
    ],
)
def test_an_org_day_gets_headlines_that_can_be_read_and_removed(tmp_path, note):
    notebook = open_notebook(make(tmp_path, {"logseq/config.edn": '{:preferred-format "Org"}'}))
    above, added, below = (part.encode() for part in note.replace("»", "«").split("«"))
    written = notebook.with_lines(DAY, above + below or None, Section.MISTAKES, ["X"])
    assert written == above + added + below and recorded_entries(written)[-1].text == "X"
    assert remove(written, "X", made_heading=True) == above + below


def test_a_folder_that_is_away_is_never_made_anew(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    notebook = open_notebook(folder, must_exist=True)
    folder.rmdir()
    for step in (
        lambda: open_notebook(folder, must_exist=True),
        lambda: Editor().update(notebook.note_for(DAY), lambda _: notebook.new_note(DAY)),
        lambda: Editor().update(folder / "postmortems/a.md", lambda _: b"text", within=notebook.required_folder),
    ):
        with pytest.raises(NoteError) as refusal:
            step()
        assert refusal.value.code == "notes_away" and not folder.exists()


@pytest.mark.parametrize("template", ["", "Form"])
def test_a_replaced_note_is_told_from_one_whose_entry_was_deleted(tmp_path, template):
    files = {CORE: {"template": template}, "Form.md": "## Plan\n", ".obsidian/community-plugins.json": ["dataview"]}
    assert not open_notebook(make(tmp_path, files)).may_replace_new_notes
    notebook = open_notebook(make(tmp_path, {".obsidian/community-plugins.json": ["templater-obsidian"]}))
    ours = insert(notebook.new_note(DAY), Section.MISTAKES, ["Salted twice"])
    assert notebook.may_replace_new_notes and notebook.looks_replaced(DAY, b"# 2026-05-03\n## Plan\n")
    assert not notebook.looks_replaced(DAY, ours.replace(b"- Salted twice", b"") + b"- Order flour\n")


def test_related_notes_leave_out_saved_chats_and_unreadable_files(tmp_path):
    files = {"-oven": "## Lessons", "-0915": "# Session: 2026-05-03 09:15", "-wide": "a\0b\0", "1": ""}
    make(tmp_path / "memory", {f"2026-05-03{slug}.md": text for slug, text in files.items()})
    notebook = open_notebook(tmp_path, workspace=True)
    assert [path.name for path in notebook.related(DAY)] == ["2026-05-03-oven.md"]
    assert notebook.side_folder == tmp_path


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
