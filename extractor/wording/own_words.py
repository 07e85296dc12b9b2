"""Separating what the human says in a turn from the pages, mails and quotations that they pass on in it.

A reader has already removed what it can tell by shape: code, terminal output and tagged attachments. What is left is
prose, so this goes by how the human introduces it or asks about it, by how pages and letters start and end, and by
whether it sounds like somebody talking to their agent.
"""

import re
from functools import lru_cache

from extractor.wording.cue_files import is_english, languages_of
from extractor.wording.patterns import words_of
from extractor.wording.words import terms

REMARK_CHARS = 300
"""A line that introduces pasted material, or asks about it afterwards, is at most this long."""
_LINES_AHEAD = 100  # How far below a line we look for signs that material starts there.
_FEWEST_PARAGRAPHS = 3  # Of an article that no words introduce.

_QUOTED_LINE = re.compile(r"(?m)^ {0,8}>(?![=<.:_(]).*\n?")
_DELIMITER = re.compile(r'\s*(?:"{3}|\'{3}|[-=*_~]{3,}|</?[a-z]{1,20}>)\s*$')
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\d{1,2}[.)])\s?\S")
_HEADER = re.compile(r"\**[^\W\d_][\w -]{0,14}\**[:：]\**\s*\S")
_SENDER = re.compile(r"(?i)\**(?:from|von|de|от|发件人|差出人)\** ?[:：]")
_FORWARDED = re.compile(
    r"(?i:\W*(?:begin )?(?:forwarded|original) message\W*$|\[forwarded from |on .{8,120}\d.{0,120} wrote:$)"
    r"|(?!You |We )[A-Z][a-z]{1,20}(?: [A-Z][a-z]{1,20})? (?:wrote|writes|says|said):$"
    r"|[A-Z][\w.]{1,20}(?: [A-Z]\w{1,20}){0,2}(?:  +| [—–] | \[)(?:\w+ at )?\d\d?:\d\d(?: ?[AP]M)?\]?$"  # A chat.
)
_NAMES_A_SOURCE = re.compile(r"(?:://\S+|\w\.(?:md|txt|html?|pdf|eml)) ?:$")
_GREETING = re.compile(r"[^\W\d_a-z][\w.]{1,15}(?: [\w.]{1,20}){0,3}[,，]$")
_FOOTER = re.compile(r"(?i)\W*(?:©|\(c\) \d{4}|copyright\W+(?:c\W+)?\d{4}|sent from my )|.*all rights reserved")
_TITLE = re.compile(r"[\w'’-]{1,30}(?: [\w'’-]{1,30}){1,9}")
_COLON = re.compile(r":\s+|：")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")


@lru_cache(maxsize=32)  # A turn is read several times over.
def own_words(text: str) -> str:
    """Return a human turn without the material that was pasted or quoted in it.

    The words that introduce the material stay, and so does a request after it. Where it is not clear that the
    material has ended, the rest counts as material: a lost instruction costs less than a stranger's.
    """
    if "\n" not in text and not _COLON.search(text):
        return text
    lines = _QUOTED_LINE.sub("", text).split("\n")
    kept: list[str] = []
    while lines:
        before, material = _split_at_material(lines)
        kept += before
        lines = _after_material(material)
    return "\n".join(kept).strip()


def _split_at_material(lines: list[str]) -> tuple[list[str], list[str]]:
    """Return the human's lines up to the first pasted material, and all the lines from there on."""
    for index, line in enumerate(lines):
        if not line.strip():
            continue
        following = lines[index + 1 : index + _LINES_AHEAD]
        if _starts_a_mail(line.strip(), following, opens_the_turn=index == 0) or _starts_a_page(line, following):
            return lines[:index], lines[index:]
        if _introduces(line, following) or (index == 0 and _stands_above_an_article(line, following)):
            return lines[: index + 1], lines[index + 1 :]
        colon = _COLON.search(line, 0, REMARK_CHARS)
        if colon and _hands_over(line[: colon.start()], line[colon.end() :]):
            return [*lines[:index], line[: colon.end()]], [line[colon.end() :], *lines[index + 1 :]]
    if not _ends_like_material(lines):
        return lines, []
    opening = lines[0].rstrip()
    is_a_remark = len(opening) <= REMARK_CHARS and opening.endswith(("?", "？", ":", "："))
    start = 1 if is_a_remark else 0
    return lines[:start], lines[start:]


def _starts_a_mail(line: str, following: list[str], opens_the_turn: bool) -> bool:
    """Tell whether a mail starts on this line: with its headers, or with a greeting that has a signature below."""
    if _FORWARDED.match(line) or "hails" in _cues(line[:REMARK_CHARS]):
        return True
    headers = [header for header in [line, *following[:1]] if _HEADER.match(header)]
    if len(headers) == 2 and any(_SENDER.match(header) for header in headers):
        return True
    # A greeting that opens the turn may be meant for the agent.
    return not opens_the_turn and " " in line and bool(_GREETING.match(line)) and _signature_end(following) > 0


def _starts_a_page(line: str, following: list[str]) -> bool:
    """Tell whether `line` is a title, with several paragraphs on its subject in which nobody talks to the agent."""
    if not _TITLE.fullmatch(line.strip()) or not _is_title(line):
        return False
    body, _ = _split_at_request(following)
    paragraphs = [paragraph for paragraph in body if paragraph.strip()]
    if len(paragraphs) < 2 or _LIST_ITEM.match(paragraphs[0]) or not paragraphs[0].rstrip().endswith("."):
        return False
    is_on_its_subject = not set(terms(line)).isdisjoint(terms(paragraphs[0]))
    return is_on_its_subject and not _is_talk([line, *paragraphs[:2]])


def _introduces(line: str, following: list[str]) -> bool:
    """Tell whether `line` announces that the lines after it were written by someone else."""
    line = line.rstrip()
    first = next((later for later in following if later.strip()), "")
    has_colon = line.endswith((":", "："))
    if not first or (len(line) > REMARK_CHARS and not has_colon):
        return False
    cues = _cues(_SENTENCE_END.split(line[-REMARK_CHARS:])[-1] if has_colon else line)
    if _NAMES_A_SOURCE.search(line[-REMARK_CHARS:]):
        cues |= {"points"}
    if not cues & {"presents", "asks_about", "points", "asks_opinion"}:
        return False
    if _DELIMITER.match(first) or (has_colon and cues & {"presents", "asks_about"}):
        return True
    # With less to go by, the material must look the part. A list or a lower-case start is the human typing on.
    if _LIST_ITEM.match(first) or first[0].islower():
        return False
    if "presents" in cues:
        return True
    is_long = _paragraph_count(following) > 1
    if line.endswith("."):
        return is_long and "asks_about" in cues
    if "asks_about" in cues or ("points" in cues and is_long):
        return True
    return "asks_opinion" in cues and (_is_a_text(following) or (is_long and _is_title(first)))


def _stands_above_an_article(line: str, following: list[str]) -> bool:
    """Tell whether `line`, whatever it says, is a remark above paragraphs that describe something else to anyone."""
    body, _ = _split_at_request(following)
    paragraphs = [paragraph for paragraph in body if paragraph.strip()]
    if len(line) > REMARK_CHARS or len(paragraphs) < _FEWEST_PARAGRAPHS or _paragraph_count(body) < len(paragraphs):
        return False
    opening = paragraphs[0]
    if "claims" in _cues(line) or _is_talk(paragraphs) or any(map(_LIST_ITEM.match, paragraphs)):
        return False
    describes = _sentence_count([opening]) > 1 and "orders" not in _cues(opening)
    return describes and set(terms(line)).isdisjoint(terms(opening))


def _hands_over(words: str, rest: str) -> bool:
    """Tell whether the `words` before a colon pass on the `rest` of their line, as in "The mail says: …"."""
    if " " not in rest.strip() and rest.isascii():
        return False  # Only an address or a file's name follows.
    return bool(_cues(_SENTENCE_END.split(words)[-1]) & {"presents", "asks_about"})


def _ends_like_material(lines: list[str]) -> bool:
    """Tell whether material that nothing introduced gives itself away, by its footer or by a request after it."""
    if any(_FOOTER.match(line[:REMARK_CHARS]) for line in lines[1:]):
        return True
    body, request = _split_at_request(lines)
    if not request or len(lines) == 1:
        return False
    cues = _cues(" ".join(request))
    if "asks_about" in cues and _sentence_count(body) > 1:
        return True
    if "asks_opinion" in cues and _is_a_text(body):
        return True
    return _signature_end(body) > 0 or (_is_title(lines[0]) and _sentence_count(body) > 1)


def _after_material(lines: list[str]) -> list[str]:
    """Return the lines that follow the material with which `lines` start."""
    written = [index for index, line in enumerate(lines) if line.strip()]
    if written and _DELIMITER.match(lines[written[0]]):
        opening = lines[written[0]].strip().replace("<", "</")
        closings = [index for index in written[1:] if lines[index].strip() == opening]
        if closings:
            return lines[closings[-1] + 1 :]
    body, last = _split_at_last_paragraph(lines)
    if body and last and not last[0].replace(".", "").startswith("PS"):
        has_ended = _signature_end(body) == len(body) or _FOOTER.match(body[-1]) or _DELIMITER.match(body[-1])
        if has_ended and sum(map(len, last)) <= REMARK_CHARS:
            return last
    return _split_at_request(lines)[1]


def _split_at_last_paragraph(lines: list[str]) -> tuple[list[str], list[str]]:
    """Return the lines before the last paragraph, and its own. Where no line is blank, it is the last line."""
    text = "\n".join(line.rstrip() for line in lines).strip()
    body, _, last = text.rpartition("\n\n" if "\n\n" in text else "\n")
    return body.rstrip().splitlines(), last.splitlines()


def _split_at_request(lines: list[str]) -> tuple[list[str], list[str]]:
    """Return the lines before a short closing request about them, and that request, which is empty if there is none."""
    body, last = _split_at_last_paragraph(lines)
    sentences = [sentence for line in last for sentence in _SENTENCE_END.split(line[-REMARK_CHARS:])]
    for index, sentence in enumerate(sentences):
        request = sentences[index:]
        is_short = sum(map(len, request)) < REMARK_CHARS
        if is_short and (body or index) and _cues(sentence) & {"asks_about", "asks_opinion", "points"}:
            return [*body, *sentences[:index]], request
    return lines, []


def _is_a_text(lines: list[str]) -> bool:
    """Tell whether `lines` are several sentences that could have been written for anyone."""
    return _sentence_count(lines) > 1 and not _is_talk(lines)


def _is_talk(lines: list[str]) -> bool:
    """Tell whether somebody speaks of themselves or to the agent in `lines`, or starts one in lower case."""
    return any(line[:1].islower() or "talks" in _cues(line[:REMARK_CHARS]) for line in lines[:_LINES_AHEAD])


def _signature_end(lines: list[str]) -> int:
    """Return how many lines lead up to the end of a signature such as "Regards,⏎Sam", or 0 if there is none."""
    for index in range(1, len(lines) - 1):
        name = lines[index + 1].strip()
        if _GREETING.match(lines[index].strip()) and name[:1].isupper() and len(name.split()) <= 3:
            return index + 2
    return 0


def _is_title(line: str) -> bool:
    """Tell whether `line` names a subject, and is neither a remark without its full stop nor the human's heading."""
    if line.startswith("# "):
        return True
    return line[:1].isupper() and bool(_TITLE.fullmatch(line.strip())) and not _cues(line) & {"remarks", "claims"}


def _sentence_count(lines: list[str]) -> int:
    return sum(len(_SENTENCE_END.split(line.strip())) for line in lines if line.strip())


def _paragraph_count(lines: list[str]) -> int:
    return len(re.split(r"\n\s*\n", "\n".join(lines).strip()))


@lru_cache(maxsize=512)
def _cues(remark: str) -> frozenset[str]:
    """Return the families of the cue files' `quoting` table that any sentence of `remark` shows."""
    found: set[str] = set()
    for sentence in _SENTENCE_END.split(remark):
        words = words_of(sentence)
        for language in languages_of(words, is_english(remark), widely=True):
            found.update(language.cues("quoting", words))
    return frozenset(found)
