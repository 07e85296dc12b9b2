"""The command that a lesson's wording is tied to. Only English is read."""

import re

_PROGRAMS = (
    "git|gh|npm|npx|pnpm|yarn|bun|pip3?|uv|poetry|conda|python3?|pytest|cargo|docker(?:-compose)?|kubectl|helm|"
    "terraform|sudo|rm|sed|grep|curl|wget|brew|apt(?:-get)?|mvn|gradle|jest|eslint|prettier|tsc|p?kill(?:all)?"
)
_NOT_A_WORD_OF_IT = (
    "a|an|the|and|or|but|to|in|on|for|with|without|when|unless|until|before|after|if|as|at|from|by|of|is|it|that|this|"
    "here|there|again|any\\w*|\\w+ly|commands?|instead|since|because|so|yourself|use|ever|please"
)
_FORBIDS = r"(?:never|do not|don['’]t|avoid|stop|must not|should not)(?: ever)?"
_FORBIDDEN = re.compile(
    rf"(?:\b{_FORBIDS} (?:(?:use|using|run|running|call|calling) )?|\b(?:not|instead of|rather than) (?:with |using )?)"
    r"(?:a |the )?(?:bare |plain |raw )?"
    rf"(?:`(?P<quoted>[^`]+)`"
    rf"|(?P<bare>(?:{_PROGRAMS})(?: (?!(?:{_NOT_A_WORD_OF_IT})\b)[\w:=-]+){{0,3}})(?![\w/-]|\.\w))"
    r"(?P<rest>(?:(?![.;] ).)*)",
    re.IGNORECASE,
)
_HAS_EXCEPTIONS = re.compile(
    r"\b(?:unless|until|without|before|except|when|while|if|for|on|to|against)\b", re.IGNORECASE
)
# Deeds that go by another name than their command.
_DEEDS = {
    rf"{_FORBIDS} force[- ]push": "git push --force",
    rf"{_FORBIDS} amend": "git commit --amend",
    rf"{_FORBIDS} (?:\w+ )?(?:with )?`?--no-verify": "git commit --no-verify",
    r"(?=.*\b(?:PRs?|pull requests?)\b).*\b(?:never|not|don['’]t)\b(?: \w+){0,5} drafts?": "gh pr create --draft",
}
_PULL_REQUEST = r"(?:PR|pull request)s?"
_MOMENTS = {
    "git commit": r"commit(?:s|ting)?",
    "git push": r"push(?:es|ing)?",
    "gh pr merge": rf"merg(?:e|ing)(?: \w+)? {_PULL_REQUEST}",
    "gh pr create": _PULL_REQUEST,
    "gh release create": r"releas(?:e|ing)",
    "npm publish": r"publish(?:ing)? to npm",
}
_LEADS_TO_A_MOMENT = (
    r"(?:\b(?:before|when|whenever|after|prior to)\b(?: [\w'’,-]+){0,6}?|\b(?:every|each)"
    rf"|(?:^|[.;] )(?:always |only |{_FORBIDS} )(?:open |create )?(?:an? )?|^(?:open|create)?)"
)


def command_to_block(text: str) -> str:
    """A command that the lesson forbids outright."""
    for pattern, command in _DEEDS.items():
        if (found := re.search(rf"\b{pattern}(.*)", text, re.IGNORECASE)) and not _HAS_EXCEPTIONS.search(found[1]):
            return command
    found = _FORBIDDEN.search(text)
    return _command(found) if found and not _HAS_EXCEPTIONS.search(found["rest"]) else ""


def command_to_remind_at(text: str) -> str:
    """A command that the lesson forbids only at times, or the first of commit, push and the like that it bears on."""
    if (found := _FORBIDDEN.search(text)) and (command := _command(found)):
        return command
    for command, moment in _MOMENTS.items():
        if re.search(rf"{_LEADS_TO_A_MOMENT} ?\b(?:git )?{moment}\b", text.replace("`", ""), re.IGNORECASE):
            return command
    return ""


def _command(found: re.Match[str]) -> str:
    """Backticks also hold code and file names, so they need a known program, a flag or the verb "run"."""
    quoted = found["quoted"] or ""
    is_command = re.match(rf"(?:{_PROGRAMS})(?: |$)|[\w./-]+ (?:[\w-]+ )*-", quoted) or re.search(
        r"\brun\w* `", found[0]
    )
    return quoted if quoted and is_command else (found["bare"] or "").lower()
