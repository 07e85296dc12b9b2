"""The guard that a lesson's wording suggests. Only English is read."""

import re

from extractor.errors import UsageError
from extractor.rules.guards import checked_guard
from extractor.store.guards import Guard

_PROGRAMS = (
    "git|gh|npm|npx|pnpm|yarn|bun|pip3?|uv|poetry|conda|python3?|pytest|cargo|docker(?:-compose)?|kubectl|helm|"
    "terraform|sudo|rm|sed|grep|curl|wget|brew|apt(?:-get)?|mvn|gradle|jest|eslint|prettier|tsc|p?kill(?:all)?|[a-z]+-cli"
)
_SMALL_WORDS = (
    "an?|the|and|or|but|to|in|on|for|with|without|when|unless|until|before|after|if|as|at|from|by|of|is|it|that|this|"
    r"them|your|here|there|again|any\w*|\w+ly|instead|since|because|so|yourself|use|run|ever|please|must|should"
)
_FORBIDS = r"(?:never|do not|don['’]t|avoid|stop|must not|should not)(?: ever)?"
_FORBIDDEN = re.compile(
    rf"(?i:\b{_FORBIDS} (?:(?:use|using|run|running|call|calling) )?"
    r"|\b(?:not|never|instead of|rather than) (?:with |using |running )?)(?:a |the )?(?:bare |plain |raw )?"
    rf"(?:`(?P<quoted>[^`]+)`|(?P<bare>(?:{_PROGRAMS})(?: (?!(?:{_SMALL_WORDS}|commands?)\b)[\w:=-]+| \.(?!\w)){{0,3}})"
    r"(?![\w/-]|\.\w))(?P<rest>.*)"
)
_AT_TIMES = re.compile(r"\b(?:unless|until|without|before|except|when|while|if)\b", re.IGNORECASE)
_IN_PLACES = re.compile(r"[^.;,]*\b(?:for|on|to|against|inside|outside|in(?! (?:this|the) (?:repo|project)))\b")
# Deeds that go by another name than their command.
_DEEDS = {
    rf"{_FORBIDS} force[- ]push": "git push --force",
    rf"{_FORBIDS} amend": "git commit --amend",
    rf"{_FORBIDS} (?:(?!push)\w+ ){{0,3}}`?--no-verify": "git commit --no-verify",
    r"(?=.*\b(?:PRs?|pull requests?)\b).*\b(?:never|not|don['’]t)\b(?: \w+){0,5} drafts?": "gh pr create --draft",
}
_PULL_REQUEST = r"(?:PR|pull request)s?"
_MOMENTS = {
    "git commit": r"commit(?:s|ting)?",
    "git push": r"push(?:es|ing)?",
    "gh pr merge": rf"merg(?:e|ing)(?: \w+)? {_PULL_REQUEST}",
    "gh pr create": _PULL_REQUEST,
    "npm publish": r"publish(?:ing)? to npm",
    "gh release create": r"releas(?:e|ing)",
}
_LEADS_IN = (
    r"(?:\b(?:before|when|whenever|after|prior to)\b(?: [\w'’,-]+){0,6}? |\b(?:every|each|conventional) "
    rf"|(?:^|[.;] )(?:always |only |{_FORBIDS} )?(?:(?:open|create|write|keep|sign) )?(?:an? )?)(?:git )?"
)
# What may follow, so that a push notification or a release branch is not taken for the deed.
_LEADS_OUT = rf"(?=$| ?[^\w -]| (?:{_SMALL_WORDS}|only|changes|code|work|straight)\b)"
_ITS_TEXT = r"(?:message|title|description|body)"


def command_to_block(text: str) -> str:
    """A command that the lesson forbids outright."""
    command, rest = _forbidden(text)
    return "" if _AT_TIMES.search(text) or _IN_PLACES.match(rest) else command


def command_to_remind_at(text: str) -> str:
    """A command that the lesson forbids only at times, or the first of commit, push and the like that it bears on."""
    plain = text.replace("`", "")
    named = (
        command
        for command, deed in _MOMENTS.items()
        if re.search(rf"{_LEADS_IN}{deed}{_LEADS_OUT}|\b{_FORBIDS} {deed}\b|\b{deed} {_ITS_TEXT}", plain, re.I)
    )
    return _forbidden(text)[0] or next(named, "")


def _forbidden(text: str) -> tuple[str, str]:
    """The command, and the words after it."""
    for pattern, command in _DEEDS.items():
        if found := re.search(rf"\b{pattern}(.*)", text, re.IGNORECASE):
            return command, found[1]
    if not (found := _FORBIDDEN.search(text)):
        return "", ""
    # Backticks also hold code and file names, so they need a known program, a flag or the verb "run".
    quoted = found["quoted"] or ""
    looks_it = re.match(rf"(?:{_PROGRAMS})(?: |$)|[\w./-]+ (?:[\w-]+ )*--?\w", quoted)
    is_run = re.search(r"\brun(?:ning)? `", text[: found.start("rest")], re.IGNORECASE)
    return found["bare"] or (quoted if looks_it or is_run else ""), found["rest"]


def suggested(text: str) -> Guard | None:
    """The guard for a lesson that is tied to a command."""
    try:
        if command := command_to_block(text):
            return checked_guard({"block": [command]})
        return checked_guard({"remind": [command]}) if (command := command_to_remind_at(text)) else None
    except UsageError:
        return None
