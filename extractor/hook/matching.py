"""Whether a command or an edited file is one that a guard names. This catches slips, and is no security boundary."""

import re
from functools import lru_cache

from extractor.hook.commands import PACKAGE_MANAGERS, SHELLS, Command, commands_run, program_of, short_flags
from extractor.hook.shell import words_of

_TAKE_NO_VALUE = {"-q", "-s", "-v", "-y", "-P", "--quiet", "--silent", "--verbose", "--offline", "--yes", "--help"}

# Programs whose arguments only mention a command or a file, and do not run it.
_ONLY_MENTION = frozenset(
    """
    echo printf grep egrep fgrep rg ag ack cat bat head tail less more sed awk jq wc sort diff tee ls tree find fd
    stat file du nl which type command whereis man cd pushd mkdir touch cp mv rm ln chmod test [ [[ for case export
    alias ps pgrep pkill killall curl wget vi vim nano code open git gh glab jj
    """.split()  # noqa: SIM905
)
_ASK_ABOUT_IT = ("--help", "--version")
_INSTALLERS = {*PACKAGE_MANAGERS, "npm", "pip", "pip3", "pipx", "uv", "poetry", "cargo", "gem", "go", "brew", "apt-get"}
_FETCH_IT = ("install", "i", "uninstall", "add", "remove", "update", "upgrade", "show", "why")
_BEFORE_A_SCRIPT = ("-c", "-lc", "--run", "--command")

_PHRASE_END = r"""[`'"“”‘’,;()]|[.:!?](?:\s|$)"""
_LONGEST_RUNNER = 5  # Words, as in `uv run --frozen python -m`.

# Where agents keep plans, memory and temporary files. A checkout may hold such a folder.
_AGENTS_OWN_FOLDERS = (
    "/.claude/plans/",
    "/.claude/projects/",
    "/.claude/memory/",
    "/.claude/agent-memory",
    "/.codex/memories/",
    "/.gemini/tmp/",
    "/.copilot/session-state/",
    "/.cursor/plans/",
    "/.cursor/projects/",
    "/.git/",
)


def is_command(wanted: list[str], command: Command) -> bool:
    """Tell whether `command` has the wanted program, its flags in any place, and its other words in order."""
    if program_of(wanted) not in command.programs:
        return False
    program = "/" + wanted[0].removeprefix("./").lstrip("/")
    return any(f"/{words[0]}".endswith(program) and _has_arguments(wanted[1:], words[1:]) for words in command.layers)


def is_guarded(wanted: list[str], command: Command, rule_text: str) -> bool:
    """Tell whether `command` is the wanted one, and not in the form that its rule asks for."""
    if not is_command(wanted, command):
        return False
    if len(command.layers) == 1:
        return True
    return not any(is_command(words_of(form), command) for form in forms_asked_for(" ".join(wanted), rule_text))


def forms_asked_for(guarded: str, rule_text: str) -> list[str]:
    """Return `uv run pytest` for a guard on `pytest`, if its rule sets the one against the other by naming both."""
    forms = forms_named(guarded, rule_text)
    return [form for form in forms if form != guarded] if guarded in forms else []


@lru_cache(maxsize=1000)
def forms_named(guarded: str, rule_text: str) -> list[str]:
    """Return each way in which a rule's words give the guarded command: behind a runner, or alone."""
    wanted = guarded.split()
    forms = []
    for phrase in re.split(_PHRASE_END, rule_text):
        words = phrase.split()
        for start in range(len(words)):
            if words[start : start + len(wanted)] == wanted:
                runner = _runner_at_end(words[:start], wanted)
                forms.append(" ".join([*runner, guarded]))
    return list(dict.fromkeys(forms))


def _runner_at_end(words: list[str], wanted: list[str]) -> list[str]:
    """Return the last of these words, if they make a runner that would start the wanted command."""
    for start in range(max(0, len(words) - _LONGEST_RUNNER), len(words)):
        commands = commands_run(" ".join([*words[start:], *wanted]))
        if commands and commands[0].layers[0][0] == words[start] and wanted in commands[0].layers[1:]:
            return words[start:]
    return []


def _has_arguments(wanted: list[str], arguments: list[str]) -> bool:
    wanted = _normalised(wanted)
    arguments = _normalised(arguments)
    flags = {word for word in arguments if word.startswith("-")}
    letters = {letter for flag in flags for letter in short_flags(flag)}
    for word in wanted:
        has_its_letters = short_flags(word) and letters.issuperset(short_flags(word))
        if word.startswith("-") and word not in flags and not has_its_letters:
            return False
    plain = [word for word in wanted if not word.startswith("-")]
    if plain and not _comes_first(plain[0], arguments):
        return False
    remaining = iter(arguments)
    return all(word in remaining for word in plain)


def _normalised(words: list[str]) -> list[str]:
    """Write `--tag=x` as `--tag x`, and `build/` as `build`."""
    pieces = []
    for word in words:
        pieces += word.split("=", 1) if word.startswith("-") else [word]
    return [piece.rstrip("/") for piece in pieces]


def _comes_first(sub_command: str, arguments: list[str]) -> bool:
    """Tell whether only flags and their values come before a sub-command: `git stash push` is no `git push`."""
    may_be_value = False
    for word in arguments:
        if word == sub_command:
            return True
        if not (may_be_value or word.startswith(("-", "+"))):
            return False
        may_be_value = word.startswith("-") and word not in _TAKE_NO_VALUE and not word.startswith("--no-")
    return False


def resembles(wanted: list[str], command: Command) -> bool:
    """Tell whether `command` counts as a run of `wanted`, whose words may be parts of its words, in order.

    So `pytest --cov` accepts `uv run pytest --cov=src`, but not `echo pytest --cov`.
    """
    if program_of(wanted) not in command.text:
        return False
    if any(word in _ASK_ABOUT_IT and word not in wanted for word in command.layers[-1]):
        return False
    if is_command(wanted, command):
        return True
    program = command.programs[-1]
    is_projects_script = not PACKAGE_MANAGERS.isdisjoint(command.programs)  # `bun run test`
    if program in _ONLY_MENTION and program != program_of(wanted) and not is_projects_script:
        return False
    text = " ".join(_without_prose(command))
    position = 0
    for word in wanted:
        word = word.removeprefix("./")
        position = text.find(word, position)
        if position < 0:
            return False
        position += len(word)
    only_fetches = any(word in _FETCH_IT and word not in wanted for word in text[:position].split())
    return not only_fetches or _INSTALLERS.isdisjoint(command.programs)


def _without_prose(command: Command) -> list[str]:
    """Leave out the arguments with a space, such as a commit's message, unless they are a script for a container."""
    words = command.layers[0]
    program = command.programs[-1]
    passes_scripts_on = program not in SHELLS and not program.startswith("python")
    kept = words[:1]
    for position in range(1, len(words)):
        is_script = passes_scripts_on and (program == "ssh" or words[position - 1] in _BEFORE_A_SCRIPT)
        if is_script or len(words[position].split(maxsplit=1)) < 2:
            kept.append(words[position])
    return kept


def path_in_project(path: str, top: str) -> str:
    """Return an edited file's path below the top of its project, or "" if it is not part of the work."""
    prefix = top.rstrip("/") + "/"
    if not path.startswith(prefix) or any(folder in path for folder in _AGENTS_OWN_FOLDERS):
        return ""
    return path.removeprefix(prefix)


@lru_cache(maxsize=1000)  # Many guards share a glob.
def matches_glob(glob: str, path: str) -> bool:
    """Tell whether a file, or a folder above it, fits `glob`: at any depth, unless `glob` starts with a slash."""
    start = glob.find("{")
    end = glob.find("}", start)
    if 0 <= start < end:
        choices = glob[start + 1 : end].split(",")
        return any(matches_glob(glob[:start] + choice + glob[end + 1 :], path) for choice in choices)
    names = path.split("/")
    # The positions in `names` that the patterns so far can have led to.
    positions = [0] if glob.startswith(("/", "./")) else list(range(len(names)))
    for pattern in glob.split("/"):
        if pattern == "**":
            positions = list(range(positions[0], len(names)))
        elif pattern not in ("", "."):
            positions = [at + 1 for at in positions if at < len(names) and _matches_name(pattern, names[at])]
        if not positions:
            return False
    return True


def _matches_name(pattern: str, name: str) -> bool:
    if pattern == name:
        return True
    # Compiling a pattern is slow, so the usual one, with a single star, does without.
    start, star, end = pattern.partition("*")
    if "*" not in end and "?" not in pattern and "[" not in pattern:
        return bool(star) and name.startswith(start) and name[len(start) :].endswith(end)
    from fnmatch import fnmatchcase

    return fnmatchcase(name, pattern)
