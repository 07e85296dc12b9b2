"""The text of our own lines: inert markdown, and the markers that identify them."""

import re

from extractor.transcript.redaction import MASK, redact_known
from extractor.transcript.text import one_line

ENTRY_MARKER = "lesson"  # Ends the entry for a mistake.
CANDIDATE_MARKER = "candidate"  # Ends a lesson's line under Lesson Candidates.

# What markdown, Obsidian, Logseq or an agent would act on. Each match is the one character to disarm.
_ACTIVE = r"""
    \\(?=[!-/:-@\[-`{-~]|$|https?://)
  | [`$]
  | <(?!=?\ ) | (?<=--)> | &(?=\#?\w{1,32}(?:;|$))  # HTML, comments, Templater, entities
  | \[(?=[\[^]) | (?<=[\[\]!^])\[ | (?<=[\](])\(    # links, images, wiki links, footnotes, block references
  | (?<=\w):(?=//) | (?<=\bwww)\.                   # bare addresses
  | (?<!\ )\* | \*(?!\ ) | (?<!\ )_(?!_{0,8}[^\W_]) # emphasis; an underscore before a letter cannot close it
  | (?<!\w)[\#@](?!\ ) | (?<=\ )\^(?=\w)            # tags, file imports, block ids
  | (?<=%)% | (?<=\{)\{ | (?<=:): | (?<=\^)\^       # comments, macros, properties, highlights
  | (?<=~)~ | ~(?=~) | (?<==)=(?!\ ) | (?<![ =!])=(?==)
"""
_TOKEN = rf"""
    (?<![`\\])`(?P<code>[^`]{{1,400}})`(?!`)
  | (?<![`\w])(?P<address>https?://[\w./:?=&%+~\#@-]{{0,400}}[\w/])(?![`\w])
  | {_ACTIVE}
"""
# Plugins run inline code that opens in these ways, and other tools do not stop at backticks.
_ACTIVE_IN_CODE = r"^\s*(?:\$?=|(?:dice|button|dv)\b)|[<@]|-->|\[\[|\]\(|\(\(|\{\{|%%|::|[A-Z]\["
# At the start of a line, these would open a list, a quote or a heading.
_OPENS_BLOCK = rf"^(?:\d{{1,9}}(?=[.)](?: |$))|(?=[-+>#\[])(?!{re.escape(MASK)}(?!:)|--?\w))"
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}


def escape(text: str) -> str:
    """Return `text` as one line of markdown that shows those words and does nothing else. Listed secrets are masked."""
    line = re.sub(_TOKEN, _disarm, one_line(redact_known(text)), flags=re.VERBOSE)
    return re.sub(_OPENS_BLOCK, r"\g<0>\\", line)


def _disarm(match: re.Match[str]) -> str:
    """Return code or an address in backticks if it is harmless there. Anything else is escaped."""
    code = match["code"] or match["address"]
    if not code:
        return _disarm_character(match)
    if re.search(_ACTIVE_IN_CODE, code):
        return re.sub(_ACTIVE, _disarm_character, match[0], flags=re.VERBOSE)
    return f"`{code}`"


def _disarm_character(match: re.Match[str]) -> str:
    return _ENTITIES.get(match[0], "\\" + match[0])


def marker(kind: str, id: str) -> str:
    """Return the comment that ends one of our lines, and lets a later run find it wherever it was moved."""
    return f"<!-- {kind}:{id} -->"
