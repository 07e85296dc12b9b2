"""The text of a new note, from a template."""

import re
from datetime import date, timedelta
from functools import cache

from extractor.bundled import bundled
from extractor.notes.moment import ISO_DAY, Language, format_day

_PLACEHOLDER = (
    r"(?i)\{\{ *(date|time|title|note_name|yesterday|tomorrow) *(?:([+-]\d{1,3})([dw]))? *(?::([^{}\n]{1,80}))?\}\}"
)
_TEMPLATER = r"(?s)<%(.*?)(?:%>|\Z)"
_TEMPLATER_DATE = (
    r"(?:tp\.date\.(now|yesterday|tomorrow)|tp\.file\.creation_date|moment\([^()]*\)\.format)"
    r"""\((?:["']([^"']*)["'](?:, *(-?\d{1,3})(?:,[^()]*)?)?)?\)"""
)
_DAYS_AWAY = {"yesterday": -1, "tomorrow": 1}


@cache
def default_template(*, outline: bool) -> str:
    template = bundled("notes_templates/daily.md").read_text(encoding="utf-8")
    if outline:  # Logseq shows the date itself.
        return "".join(f"- {line}\n" for line in template.splitlines() if line.startswith("## "))
    return template


def fill(template: str, day: date, title: str, language: Language | None = None) -> str:
    """`template` with its dates and title filled in. Other Templater code is dropped: only Obsidian can run it."""

    def dated(name: str, shift: int, pattern: str | None) -> str:
        return format_day(day + timedelta(shift + _DAYS_AWAY.get(name, 0)), (pattern or ISO_DAY).strip(), language)

    def templater(match: re.Match[str]) -> str:
        code = match[1].strip("-_ \t\r\n")
        if call := re.fullmatch(_TEMPLATER_DATE, code):
            return dated(call[1], int(call[3] or 0), call[2])
        return title if code == "tp.file.title" else ""

    def placeholder(match: re.Match[str]) -> str:
        name, shift = match[1].lower(), int(match[2] or 0) * (7 if match[3] in ("w", "W") else 1)
        return {"title": title, "note_name": title, "time": ""}.get(name, dated(name, shift, match[4]))

    text = re.sub(_PLACEHOLDER, placeholder, re.sub(_TEMPLATER, templater, template))
    # A script above the front matter leaves blank lines, under which it would no longer be front matter.
    return text.lstrip() if template.startswith("<%") else text


def with_front_matter(note: str, fields: str) -> str:
    """`note` with those of the lines in `fields` whose keys it lacks."""
    missing = "".join(line for line in fields.splitlines(keepends=True) if f"\n{line.partition(':')[0]}:" not in note)
    opening = re.match(r"---\r?\n", note)
    if opening:
        return opening[0] + missing + note[opening.end() :]
    return f"---\n{missing}---\n{note}" if missing else note
