"""Cutting a shell script into its simple commands, leaving out comments, redirections and here-documents."""

import re

_TOKEN = re.compile(
    r"(?P<space>[ \t\r]+)|(?P<comment>#[^\n]*)|(?P<redirection>\d*(?:<<<|<<-?|&>>?|[<>]+[&|]?))|(?P<end>[\n;&|()])"
)
_PIECE = re.compile(r"""\$'(?:\\.|[^'])*'|'[^']*'?|\$\(\(.*?\)\)|\$\{[^}]*\}|\$\(|\\.|[\w./=-]+|.""", re.DOTALL)


def simple_commands(script: str) -> list[list[str]]:
    """The words of each command, without their quotes. Those in `$(…)` count, since the shell runs them."""
    reader = _Reader(script)
    try:
        reader.read(until="")
    except RecursionError:  # Hundreds of open brackets are no script.
        return []
    return reader.commands


class _Reader:
    def __init__(self, script: str) -> None:
        self.script, self.at = script, 0
        self.commands: list[list[str]] = []
        self.documents: list[str] = []  # The words that end the here-documents which start on the next line.

    def read(self, until: str) -> None:
        words: list[str] = []
        redirection = ""
        while self.at < len(self.script):
            if self.script[self.at] == until:
                self.at += 1
                break
            if not (token := _TOKEN.match(self.script, self.at)):
                self._take_word(words, redirection, until)
                redirection = ""
                continue
            self.at = token.end()
            if token.lastgroup == "redirection":
                redirection = token[0].lstrip("0123456789")
            elif token.lastgroup == "end":
                self._end(words, token[0])
                words, redirection = [], ""
        self.commands.append(words)

    def _take_word(self, words: list[str], redirection: str, until: str) -> None:
        is_quoted = self.script[self.at] in "'\""
        word = self._word(until)
        if redirection in ("<<", "<<-"):
            self.documents.append(word)
        elif not redirection and (word or is_quoted):
            is_text = is_quoted and word.startswith("-") and words and words[-1].startswith("-")  # -m "--force"
            words.append(f" {word}" if is_text else word)

    def _end(self, words: list[str], mark: str) -> None:
        self.commands.append(words)
        if mark == "(":
            is_array, count = self.script.endswith("=(", 0, self.at), len(self.commands)
            self.read(until=")")
            if is_array:
                del self.commands[count:]
        while mark == "\n" and self.documents and self.at < len(self.script):
            end = self.script.find("\n", self.at) + 1 or len(self.script)
            if self.script[self.at : end].strip() == self.documents[0]:
                del self.documents[0]
            self.at = end

    def _word(self, until: str) -> str:
        pieces, in_quotes = [], False
        while match := _PIECE.match(self.script, self.at):
            piece = match[0]
            if not in_quotes and piece in f" \t\r\n;&|()<>{until}":
                break
            if in_quotes and piece.startswith(("'", "$'")):
                piece = piece[0]
            self.at += len(piece)
            if piece == '"':
                in_quotes = not in_quotes
            elif piece in ("$(", "`"):
                self.read(until=")" if piece == "$(" else "`")
                pieces.append("$")
            elif piece.startswith("\\"):
                pieces.append(piece[1:].strip("\n"))
            else:
                pieces.append(piece if in_quotes else piece.removeprefix("$" * piece.startswith("$'")).strip("'"))
        return "".join(pieces)
