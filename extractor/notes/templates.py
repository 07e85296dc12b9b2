"""Makes the text of a new note from a template: ours, Obsidian's or Templater's."""

import re
from datetime import date, timedelta
from functools import cache

from extractor.bundled import bundled
from extractor.notes.moment import ISO_DAY, Locale, format_day

_PLACEHOLDER = r"""(?ix)
    \{\{\ * (?P<name>date|time|title|note_name|yesterday|tomorrow) \ *
    (?:(?P<shift>[+-]\d{1,3})(?P<unit>[dw]))? \ * (?::(?P<format>[^{}\n]{1,80}))? \}\}
"""
_TEMPLATER_CODE = r"(?s)<%(.*?)(?:%>|\Z)"
_TEMPLATER_DATE = r"""(?x)
    (?:tp\.date\.(?P<name>now|yesterday|tomorrow) | tp\.file\.creation_date | moment\([^()]*\)\.format)
    \( (?:["'](?P<format>[^"']*)["'] (?:,\ *(?P<shift>-?\d{1,3})(?:,[^()]*)?)? )? \)
"""
_DAYS_AWAY = {"yesterday": -1, "tomorrow": 1}


@cache
def default_template(*, outline: bool) -> str:
    """Return our own template. For Logseq it is an outline with no title, since the app shows the date itself."""
    template = bundled("notes_templates/daily.md").read_text(encoding="utf-8")
    if outline:
        return "".join(f"- {line}\n" for line in template.splitlines() if line.startswith("## "))
    return template


def fill(template: str, day: date, title: str, locale: Locale | None = None) -> str:
    """Fill in a template's dates and title. Other Templater code is dropped, since only Obsidian can run it."""

    def dated(name: str, days_later: int, date_format: str | None) -> str:
        meant = day + timedelta(days_later + _DAYS_AWAY.get(name, 0))
        return format_day(meant, (date_format or ISO_DAY).strip(), locale)

    def for_templater(match: re.Match[str]) -> str:
        code = match[1].strip("-_ \t\r\n")
        call = re.fullmatch(_TEMPLATER_DATE, code)
        if call:
            return dated(call["name"], int(call["shift"] or 0), call["format"])
        return title if code == "tp.file.title" else ""

    def for_placeholder(match: re.Match[str]) -> str:
        name = match["name"].lower()
        if name in ("title", "note_name"):
            return title
        if name == "time":
            return ""
        days_in_unit = 7 if match["unit"] in ("w", "W") else 1
        return dated(name, int(match["shift"] or 0) * days_in_unit, match["format"])

    text = re.sub(_PLACEHOLDER, for_placeholder, re.sub(_TEMPLATER_CODE, for_templater, template))
    # A script above the front matter leaves blank lines, under which it would no longer be front matter.
    return text.lstrip() if template.startswith("<%") else text


def with_front_matter(note: str, fields: str) -> str:
    """Add to the note's front matter those lines of `fields` whose keys it lacks."""
    lines = fields.splitlines(keepends=True)
    missing = "".join(line for line in lines if f"\n{line.partition(':')[0]}:" not in note)
    if not missing:
        return note
    opening = re.match(r"---\r?\n", note)
    if opening:
        return opening[0] + missing + note[opening.end() :]
    return f"---\n{missing}---\n{note}"
