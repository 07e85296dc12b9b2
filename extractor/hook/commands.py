"""What a script runs, and in which folders: through runners and wrappers, and after `cd`."""

import os

from extractor.hook.shell import simple_commands

KEYWORDS = {"!", "{", "if", "then", "elif", "else", "while", "until", "do"}
SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "fish"}

# Programs that run the rest of their words, each with those of its flags that take a value.
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D --user --group",
    "doas": "-u",
    "env": "-u -C --unset --chdir",
    "xargs": "-I -n -P -L -d -a",
    **dict.fromkeys(["timeout", "gtimeout"], "-s -k --signal --kill-after"),
    "xvfb-run": "-n -s --server-args",
    "watch": "-n --interval",
    "nice": "-n",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "dotenv": "-e -f -v",
    "npx": "-p --package -w --workspace",
    "bunx": "-p --package",
    "pnpx": "--package",
    "uvx": "--from --with -p --python",
    **dict.fromkeys(["command", "builtin", "exec", "time", "nohup", "setsid", "caffeinate"], ""),
    **dict.fromkeys(["corepack", "cross-env", "rtk"], ""),
}
# Programs that run the rest of their words after a sub-command. In that, `*` stands for any one word.
_RUNNERS = {
    "uv": ["run", "tool run"],
    "npm": ["exec", "x"],
    "pnpm": ["exec", "dlx"],
    "yarn": ["exec", "dlx", "run", "workspace * exec", "workspace * run", "workspace *"],
    "direnv": ["exec *"],
    "bun": ["x", "run"],
    "mise": ["exec", "x"],
    "nix": ["develop * -c", "develop * --command", "shell * -c", "shell * --command", "develop", "shell"],
    "rtk": ["proxy", "err", "test", "summary"],
    **{name: ["exec"] for name in ("bundle", "composer", "asdf", "pyenv", "rbenv", "nvm", "fnm")},
    **{name: ["run"] for name in ("poetry", "pipenv", "pipx", "pdm", "hatch", "rye", "pixi")},
    **{name: ["run"] for name in ("conda", "mamba", "micromamba")},
    **{name: ["run"] for name in ("coverage", "devbox", "volta", "op", "doppler", "dotenvx", "dotenv")},
}
_RUNNERS_VALUE_FLAGS = (
    "-C --dir --cwd --prefix --directory --project -F --filter --workspace -p --package --python --from --spec "
    "--with --with-requirements --with-editable --extra --group --env-file -n --name -e "
    "--only-group --no-group --index --index-url --extra-index-url --source --rcfile"
)
# These also run a project's programs by name alone, as in `pnpm prisma`, unless the name is a command of their own.
PACKAGE_MANAGERS = {"pnpm", "yarn", "bun"}
_THEIR_OWN_COMMANDS = {"install", "rm", "ls", "link", "unlink", "test", "env", "patch", "init", "info"}

_FOLDER_FLAGS = {
    "git": ["-C", "--work-tree"],
    "make": ["-C", "--directory"],
    "env": ["-C", "--chdir"],
    "npm": ["-C", "--prefix"],
    "pnpm": ["-C", "--dir"],
    "yarn": ["--cwd"],
    "bun": ["--cwd"],
    "uv": ["--directory"],
    "poetry": ["-C", "--directory"],
    "go": ["-C"],
    "cargo": ["-C"],
}

# These limits keep the work in proportion to a script's length.
_MOST_LAYERS = 12
_MOST_INNER_SCRIPTS = 4
_LONGEST_PATH = 1000


class Command:
    """One simple command."""

    def __init__(self, layers: list[list[str]], folder: str) -> None:
        self.layers = layers  # Its words, and then those of what it runs in turn: `sudo rm x`, then `rm x`.
        self.folder = folder
        self.operator = ""  # What joins it to the next command, such as `&&`.
        self.may_fail_script = False  # Whether the script's exit code can be this command's.
        self.programs = [program_of(words) for words in layers]
        self.text = " ".join(layers[0])


def commands_run(script: str, folder: str = "/") -> list[Command]:
    """Return the commands of a script that starts in `folder`, in their order."""
    commands = _commands_run(script, folder, {"HOME": os.path.expanduser("~")}, nesting=0)
    _mark_last_chain(commands)
    return commands


def _mark_last_chain(commands: list[Command]) -> None:
    """Mark the commands that `&&` joins at the script's end. A pipe hides the failure of all but its last one."""
    for command in reversed(commands):
        if command.operator in (";", "\n", "&", "||") and command is not commands[-1]:
            return
        command.may_fail_script = command.operator not in ("|", "|&")


def _commands_run(script: str, start: str, variables: dict[str, str], nesting: int) -> list[Command]:
    commands: list[Command] = []
    shells = [(start, start)]  # For each open sub-shell: its folder, and the one before that.
    for depth, words, operator in simple_commands(script):
        del shells[depth + 1 :]
        shells += [shells[-1]] * (depth + 1 - len(shells))
        layers = _layers_of(words)
        if not layers or layers[0][0] == "export":
            for assignment in filter(is_assignment, words):
                name, value = assignment.split("=", 1)
                variables[name] = value
        if not layers:
            if commands and not commands[-1].operator:  # The operator follows a sub-shell.
                commands[-1].operator = operator
            continue
        folder, previous = shells[-1]
        if layers[-1][0] in ("cd", "pushd", "popd"):
            shells[-1] = (_folder_after_cd(layers[-1], folder, previous, variables), folder)
        for path in _folders_named(layers):
            folder = _resolved(path, folder, variables)
        commands.append(Command(layers, folder))
        inner_script = _inner_script(layers[-1])
        if inner_script and nesting < _MOST_INNER_SCRIPTS:
            commands += _commands_run(inner_script, folder, variables, nesting + 1)
        commands[-1].operator = operator
    return commands


def is_assignment(word: str) -> bool:
    return "=" in word and word.partition("=")[0].isidentifier()


def program_of(words: list[str]) -> str:
    return words[0].rpartition("/")[2]


def _layers_of(words: list[str]) -> list[list[str]]:
    layers: list[list[str]] = []
    while words and len(layers) < _MOST_LAYERS:
        start = 0
        while start < len(words) and (words[start] in KEYWORDS or is_assignment(words[start])):
            start += 1
        words = words[start:]
        if words:
            layers.append(words)
            words = _wrapped(program_of(words), words[1:])
    return layers


def _wrapped(program: str, arguments: list[str]) -> list[str]:
    """Return the command that a runner or wrapper starts, or no words if `program` starts none."""
    if program in SHELLS:
        return [] if arguments and arguments[0].startswith("-") else arguments
    if program.rstrip("0123456789.") == "python":
        return _run_by_python(arguments)
    if program == "find" and "-exec" in arguments:
        return arguments[arguments.index("-exec") + 1 :]
    if program == "command" and arguments[:1] in (["-v"], ["-V"]):
        return []
    if program in _RUNNERS:
        rest = _without_flags(arguments, _RUNNERS_VALUE_FLAGS)
        for sub_command in map(str.split, _RUNNERS[program]):
            if _starts_with(rest, sub_command):
                return _without_version(_without_flags(rest[len(sub_command) :], _RUNNERS_VALUE_FLAGS))
        if program in PACKAGE_MANAGERS and rest and rest[0] not in _THEIR_OWN_COMMANDS:
            return rest
    if program in _WRAPPERS:
        return _without_version(_without_flags(arguments, _WRAPPERS[program]))
    return []


def _starts_with(words: list[str], sub_command: list[str]) -> bool:
    if len(words) < len(sub_command):
        return False
    return all(wanted in (word, "*") for wanted, word in zip(sub_command, words, strict=False))


def _run_by_python(arguments: list[str]) -> list[str]:
    """Return the module or the file that Python is given, with its arguments."""
    position = 0
    while position < len(arguments) and arguments[position].startswith("-"):
        if arguments[position] in ("-c", "-"):
            return []
        if arguments[position].startswith("-m"):
            module = arguments[position].removeprefix("-m").split()
            return module + arguments[position + 1 :]
        position += 2 if arguments[position] in ("-W", "-X") else 1
    return arguments[position:]


def _without_flags(arguments: list[str], value_flags: str) -> list[str]:
    """Drop the flags that come before a wrapped command, with their values, and a number such as a time limit."""
    take_a_value = value_flags.split()
    position = 0
    while position < len(arguments):
        word = arguments[position]
        is_before_dashes = arguments[position + 1 : position + 2] == ["--"] and "@" in word  # `mise x node@22 -- …`
        if not (word.startswith("-") or word[:1].isdigit() or is_before_dashes):
            break
        position += 2 if word in take_a_value else 1
    return arguments[position:]


def _without_version(words: list[str]) -> list[str]:
    """Turn `prisma@latest migrate` into `prisma migrate`, and `ruff==0.9` into `ruff`."""
    for mark in ("@", "=="):
        if words and mark in program_of(words):
            return [words[0].rpartition(mark)[0], *words[1:]]
    return words


def _inner_script(words: list[str]) -> str:
    """Return the script that is handed to `sh -c` or to `eval`."""
    if words[0] == "eval":
        return " ".join(words[1:])
    if program_of(words) in SHELLS:
        words = [word for word in words if word != "--"]
        for position, flag in enumerate(words[:-1]):
            if "c" in short_flags(flag):
                return words[position + 1]
    return ""


def short_flags(word: str) -> list[str]:
    """Return the letters of short flags that are written together, as in `-rf`."""
    if word.startswith("-") and word[1:].isalpha() and len(word) <= 5:
        return list(word[1:])
    return []


def _folder_after_cd(words: list[str], folder: str, previous: str, variables: dict[str, str]) -> str:
    if words[0] == "popd" or words[1:] == ["-"]:
        return previous
    paths = [word for word in words[1:] if not word.startswith("-")]
    return _resolved(paths[0] if paths else "~", folder, variables)


def _folders_named(layers: list[list[str]]) -> list[str]:
    """Return the values of flags such as `git -C`."""
    folders = []
    for words, wrapped in zip(layers, [*layers[1:], []], strict=True):
        flags = _FOLDER_FLAGS.get(program_of(words))
        if not flags:
            continue
        for position in range(len(words) - len(wrapped)):
            flag, _, value = words[position].partition("=")
            if flag in flags:
                folders += [value] if value else words[position + 1 : position + 2]
    return folders


def _resolved(path: str, folder: str, variables: dict[str, str]) -> str:
    """Return where `path` leads from `folder`. If only the shell can tell, take it to stay there."""
    first, slash, rest = path.partition("/")
    if first in ("$PWD", "${PWD}"):
        path = rest
    elif first.startswith("$"):
        path = variables.get(first.strip("${}"), first)[: _LONGEST_PATH + 1] + slash + rest
    if path.partition("/")[0] == "~":
        path = variables["HOME"] + path[1:]
    if "$" in path or "\0" in path or len(folder) + len(path) > _LONGEST_PATH:
        return folder
    return os.path.normpath(os.path.join(folder, path))
