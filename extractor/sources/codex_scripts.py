"""Codex's code mode, where the model's one tool runs JavaScript that calls the others."""

import re
from collections.abc import Iterator

from extractor.sources.tools import Arguments

_LITERAL = r"""(?:"(?>(?:[^"\\\n]|\\.)*)"|'(?>(?:[^'\\\n]|\\.)*)'|`(?>(?:[^`\\]|\\.)*)`)"""
_COMMAND_OR_LITERAL = rf"""(?s)(["']?\b(?:cmd|command)["']?\s*:\s*)?({_LITERAL})|//[^\n]*"""
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


def calls_in(script: str) -> Iterator[tuple[str, Arguments]]:
    """The commands and patches that `script` spells out. Those that it works out as it runs cannot be known here."""
    uses_shell = "tools.exec_command" in script or "tools.shell" in script
    for is_command, literal in re.findall(_COMMAND_OR_LITERAL, script):
        if is_command and uses_shell and not (literal[0] == "`" and re.search(r"(?<!\\)\$\{", literal)):
            yield "exec_command", Arguments(cmd=_text(literal))
        elif literal[1:].lstrip().startswith("*** Begin Patch"):
            yield "apply_patch", Arguments(patch=_text(literal))


def _text(literal: str) -> str:
    def unescaped(escape: re.Match[str]) -> str:
        return chr(int(escape[1], 16)) if escape[1] else _ESCAPES.get(escape[2], escape[2])

    text = re.sub(r"(?s)\\(?:u([0-9a-fA-F]{4})|(.))", unescaped, literal[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # An emoji is escaped as two halves.
