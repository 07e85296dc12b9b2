"""Whether a script runs the command that a guard names. It catches slips, and is no security boundary."""

from itertools import pairwise

from extractor.hook.shell import simple_commands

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
