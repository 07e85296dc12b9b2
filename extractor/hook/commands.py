"""Whether a script runs the command that a guard names. It catches slips, and is no security boundary."""

import re
from itertools import pairwise

# Cutting a shell script into its simple commands, leaving out comments, redirections and here-documents.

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


_KEYWORDS = {"!", "{", "if", "then", "elif", "else", "while", "until", "do"}
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "fish"}
# Programs that run the rest of their words, each with those of its flags that take a value.
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D --user --group",
    "doas": "-u",
    "env": "-u -C --unset --chdir",
    "xargs": "-I -n -P -L -d -a",
    "timeout": "-s -k --signal --kill-after",
    "nice": "-n",
    **dict.fromkeys(["command", "exec", "time", "nohup", "stdbuf", "caffeinate"], ""),
}
_TAKE_NO_VALUE = {"-q", "-s", "-v", "-y", "-P", "--quiet", "--silent", "--verbose", "--offline", "--yes", "--help"}


def commands_run(script: str) -> list[list[str]]:
    """The words of all that `script` runs. `sudo rm x` is there both as itself and as `rm x`."""
    commands = []
    for words in simple_commands(script):
        while words:
            if words[0] in _KEYWORDS or is_assignment(words[0]):
                words = words[1:]
                continue
            commands.append(words)
            program = words[0].rpartition("/")[2]
            commands += commands_run(_inner_script(program, words[1:]))
            words = _wrapped(program, words[1:])
    return commands


def is_assignment(word: str) -> bool:
    return "=" in word and word.partition("=")[0].isidentifier()


def _inner_script(program: str, arguments: list[str]) -> str:
    if program in _SHELLS:
        return next((script for flag, script in pairwise(arguments) if "c" in _letters(flag)), "")
    return " ".join(arguments) if program == "eval" else ""


def _wrapped(program: str, arguments: list[str]) -> list[str]:
    if program in _SHELLS and arguments and not arguments[0].startswith("-"):
        return arguments
    if program not in _WRAPPERS or (program == "command" and arguments[:1] in (["-v"], ["-V"])):
        return []
    while arguments and (arguments[0].startswith("-") or arguments[0][:1].isdigit()):
        arguments = arguments[2 if arguments[0] in _WRAPPERS[program].split() else 1 :]
    return arguments


def matches(guard: list[str], commands: list[list[str]]) -> bool:
    """Whether one of `commands` has the guard's program, its flags in any place, and its other words in order."""
    program = "/" + guard[0].removeprefix("./").lstrip("/")
    return any(f"/{words[0]}".endswith(program) and _has(guard[1:], words[1:]) for words in commands)


def _has(wanted: list[str], arguments: list[str]) -> bool:
    wanted, arguments = _parts(wanted), _parts(arguments)
    flags = {each for word in arguments if word.startswith("-") for each in (word, *_letters(word))}
    if not all(flags.issuperset(_letters(word) or [word]) for word in wanted if word.startswith("-")):
        return False
    plain, rest = [word for word in wanted if not word.startswith("-")], iter(arguments)
    return not plain or (_comes_first(plain[0], arguments) and all(word in rest for word in plain))


def _parts(words: list[str]) -> list[str]:
    """`--tag=x` is the same as `--tag x`, and `build/` as `build`."""
    return [part.rstrip("/") for word in words for part in (word.split("=", 1) if word.startswith("-") else [word])]


def _comes_first(wanted: str, arguments: list[str]) -> bool:
    """Only flags and their values may come before a sub-command: `git stash push` is no `git push`."""
    may_be_value = False
    for word in arguments:
        if word == wanted:
            return True
        if not (may_be_value or word.startswith(("-", "+"))):
            return False
        may_be_value = word.startswith("-") and word not in _TAKE_NO_VALUE and not word.startswith("--no-")
    return False


def _letters(word: str) -> list[str]:
    """Those of short flags that are written together, as in `-rf`."""
    return list(word[1:]) if word.startswith("-") and word[1:].isalpha() and len(word) <= 5 else []
