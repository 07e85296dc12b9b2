"""Cuts a shell script into its simple commands, in time that is in proportion to its length."""

import re

DEEPEST = 50
"""Brackets that are nested deeper than this are no script, and reading ends there."""

_OPERATOR = r"(?P<space>[ \t\r]+|#[^\n]*)|(?P<redirection>\d*(?:<<<|<<-?|&>>?|[<>]+[&|]?))|&&|\|[|&]|[\n;&|()]"
_PLAIN = r"""[^ \t\r\n;&|()<>'"`$\\]+"""
_PLAIN_IN_QUOTES = r'[^"`$\\]+'
_WORD_ENDS = " \t\r\n;&|()<>"
_SPECIAL = frozenset("\n;&|()<>'\"`$\\#")

SimpleCommand = tuple[int, list[str], str]
"""The number of sub-shells around a command, its words without their quotes, and the operator that follows it."""


def simple_commands(script: str) -> list[SimpleCommand]:
    """Return a script's commands in their order.

    Commands in `$(…)` count, since the shell runs them. Comments, redirections and here-documents do not.
    A command with no words comes before each sub-shell, so that two in a row can be told apart.
    """
    reader = _Reader(script)
    reader.read_commands(depth=0, until="")
    return reader.commands


def words_of(command: str) -> list[str]:
    """Return the words of one plain command."""
    if _SPECIAL.isdisjoint(command):
        return command.split()
    return next((words for _, words, _ in simple_commands(command) if words), [])


class _Reader:
    def __init__(self, script: str) -> None:
        # Compiled here, since most events have no script.
        self._operator = re.compile(_OPERATOR)
        self._plain = re.compile(_PLAIN)
        self._plain_in_quotes = re.compile(_PLAIN_IN_QUOTES)
        self.script = script
        self.position = 0
        self.commands: list[SimpleCommand] = []
        self.document_ends: list[str] = []  # The last lines of the here-documents that start on the next line.

    def read_commands(self, depth: int, until: str) -> None:
        """Read to the character `until`, or to the script's end."""
        words: list[str] = []
        redirection = ""
        while self.position < len(self.script):
            if self.script[self.position] == until:
                self.position += 1
                break
            operator = self._operator.match(self.script, self.position)
            if not operator:
                self._add_word(words, redirection, depth, until)
                redirection = ""
                continue
            self.position = operator.end()
            if operator.lastgroup == "redirection":
                redirection = operator[0].lstrip("0123456789")
            elif operator.lastgroup != "space":
                self.commands.append((depth, words, operator[0]))
                words, redirection = [], ""
                if operator[0] == "(":
                    self._read_brackets(depth)
                elif operator[0] == "\n":
                    self._skip_documents()
        self.commands.append((depth, words, ""))

    def _add_word(self, words: list[str], redirection: str, depth: int, until: str) -> None:
        is_quoted = self.script[self.position] in "'\""
        word = self._read_word(depth, until)
        if redirection in ("<<", "<<-"):
            self.document_ends.append(word)
        elif not redirection and (word or is_quoted):
            # In `-m "--force"` the second word is text. A space in front keeps it from passing for a flag.
            is_text = is_quoted and word.startswith("-") and words and words[-1].startswith("-")
            words.append(f" {word}" if is_text else word)

    def _read_brackets(self, depth: int) -> None:
        is_array = self.script.endswith("=(", 0, self.position)
        count = len(self.commands)
        self._read_sub_shell(depth, ")")
        if is_array:
            del self.commands[count:]

    def _read_sub_shell(self, depth: int, until: str) -> None:
        if depth == DEEPEST:
            self.position = len(self.script)
            return
        self.commands.append((depth, [], ""))
        self.read_commands(depth + 1, until)

    def _skip_documents(self) -> None:
        for last_line in self.document_ends:
            while self.position < len(self.script):
                if self._read_through("\n").strip() == last_line:
                    break
        self.document_ends = []

    def _read_word(self, depth: int, until: str) -> str:
        pieces = []
        in_quotes = False
        while self.position < len(self.script):
            plain = (self._plain_in_quotes if in_quotes else self._plain).match(self.script, self.position)
            character = self.script[self.position]
            if plain:
                pieces.append(plain[0])
                self.position = plain.end()
            elif not in_quotes and (character in _WORD_ENDS or character == until):
                break
            elif character == '"':
                in_quotes = not in_quotes
                self.position += 1
            else:
                pieces.append(self._read_special(depth, in_quotes))
        return "".join(pieces)

    def _read_special(self, depth: int, in_quotes: bool) -> str:
        """Read an escape, a text in single quotes or an expansion. What only the shell can know becomes "$"."""
        if self._take("\\"):
            self.position += 1
            return self.script[self.position - 1 : self.position].strip("\n")
        if self._take("'"):
            return self._read_through("'")
        if not in_quotes and self._take("$'"):
            return self._read_with_escapes()
        if self._take("${"):
            return "${" + self._read_through("}") + "}"
        if self._take("$(("):
            self._read_through("))")
        elif self._take("$("):
            self._read_sub_shell(depth, ")")
        elif self._take("`"):
            self._read_sub_shell(depth, "`")
        else:
            self.position += 1
        return "$"

    def _read_with_escapes(self) -> str:
        start = self.position
        while self.position < len(self.script) and self.script[self.position] != "'":
            self.position += 2 if self.script[self.position] == "\\" else 1
        self.position += 1
        return self.script[start : self.position - 1]

    def _take(self, text: str) -> bool:
        """Move past `text` if it comes next."""
        if not self.script.startswith(text, self.position):
            return False
        self.position += len(text)
        return True

    def _read_through(self, closing: str) -> str:
        """Return the text before the next `closing`, and move past both."""
        end = self.script.find(closing, self.position)
        if end < 0:
            end = len(self.script)
        text = self.script[self.position : end]
        self.position = end + len(closing)
        return text
