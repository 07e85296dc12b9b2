"""The text of a new note, from a template."""

import re
from datetime import date, timedelta
from functools import cache

from extractor.bundled import bundled
from extractor.notes.moment import format_day

ISO_DAY = "YYYY-MM-DD"

_PLACEHOLDER = r"(?i)\{\{ *(date|time|title|yesterday|tomorrow) *(?:([+-]\d{1,3})([dw]))? *(?::([^{}\n]{1,80}))?\}\}"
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


def fill(template: str, day: date, title: str) -> str:
    """`template` with its dates and title filled in. Other Templater code is dropped: only Obsidian can run it."""
    text = re.sub(_TEMPLATER, lambda match: _templater(match[1].strip("-_ \t\r\n"), day, title), template)
    text = re.sub(_PLACEHOLDER, lambda match: _placeholder(match, day, title), text)
    # A script above the front matter leaves blank lines, under which it would no longer be front matter.
    return text.lstrip() if template.startswith("<%") else text


def _placeholder(match: re.Match[str], day: date, title: str) -> str:
    name = match[1].lower()
    if name == "title":
        return title
    if name == "time":
        return ""
    shift = int(match[2] or 0) * (7 if match[3] in ("w", "W") else 1) + _DAYS_AWAY.get(name, 0)
    return _at_midnight(day + timedelta(shift), match[4])


def _templater(code: str, day: date, title: str) -> str:
    if code == "tp.file.title":
        return title
    if call := re.fullmatch(_TEMPLATER_DATE, code):
        return _at_midnight(day + timedelta(int(call[3] or 0) + _DAYS_AWAY.get(call[1], 0)), call[2])
    return ""


def _at_midnight(day: date, pattern: str | None) -> str:
    """A note is made for a day and not a moment, so any time of day in `pattern` is the day's start."""
    clock = {"H": "00", "h": "12", "m": "00", "s": "00", "A": "AM", "a": "am"}
    pattern = re.sub(r"\[[^\[\]]*\]|([Hhms])\1?|\b[Aa]\b", lambda m: clock.get(m[0][0], m[0]), pattern or ISO_DAY)
    return format_day(day, pattern.strip())
