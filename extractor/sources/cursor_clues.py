"""What Cursor's transcripts lack, found elsewhere: on this disk, in hooks' scripts and in the editor's store."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from extractor.homes import app_folders
from extractor.sources.databases import connect
from extractor.sources.decoding import ANY, decode_or, dig, listed, seconds, string
from extractor.sources.json5 import read_settings
from extractor.sources.logs import LogError
from extractor.transcript.projects import dashed
from extractor.transcript.repositories import repository_of
from extractor.transcript.turns import digest

_LONGEST_SCRIPT = 100_000


def working_folder(spelling: str, session: str, paths: list[str]) -> str:
    """Return the folder that is `spelling` when it is written with dashes, or "" if nothing tells which that is.

    `paths` are those that the agent's calls named. A transcript that was copied out of its place has no spelling.
    """
    if not spelling:
        repositories = filter(None, map(repository_of, paths))
        return _stored_folder(session) or next((repository.root for repository in repositories), "")
    for path in paths:
        if dashed(path).startswith(spelling):
            for part in map(str, (Path(path), *Path(path).parents)):
                if dashed(part) == spelling:
                    return part
    folders = folders_spelt(spelling)
    if len(folders) == 1:
        return folders[0]
    return _stored_folder(session) or _likeliest(folders)


def _likeliest(folders: tuple[str, ...]) -> str:
    """Choose a repository before any other folder, and then the shortest way down. A tie gives ""."""
    repositories = [folder for folder in folders if os.path.exists(f"{folder}/.git")]  # noqa: PTH110 (it never raises)
    candidates = repositories or folders
    least_depth = min((folder.count("/") for folder in candidates), default=0)
    best = [folder for folder in candidates if folder.count("/") == least_depth]
    return best[0] if len(best) == 1 else ""


@lru_cache(maxsize=1024)
def folders_spelt(spelling: str, parent: str = "/") -> tuple[str, ...]:
    """Return the folders below `parent` whose path from there is `spelling` when it is written with dashes."""
    found: list[str] = []
    with suppress(OSError), os.scandir(parent) as entries:
        for entry in entries:
            name = dashed(entry.name)
            # A name with no Latin letter or digit leaves no trace in the spelling.
            fits = f"{spelling}-".startswith(f"{name}-") if name else not entry.is_symlink()
            if fits and entry.is_dir():
                rest = spelling.removeprefix(name).removeprefix("-")
                if not rest:
                    found.append(entry.path)
                found += folders_spelt(rest, entry.path)
    return tuple(found)


def stop_hooks_text(folders: Iterable[str]) -> str:
    """Return the commands and scripts of the hooks that Cursor runs when a turn ends: the user's, and in `folders`."""
    texts = []
    for root in [Path.home(), *map(Path, folders)]:
        for command in _stop_commands(root):
            texts.append(command)
            for word in command.replace('"', "").replace("'", "").split():
                name = os.path.expanduser(word.replace("$HOME", "~"))  # noqa: PTH111 (it never raises)
                name = name.rpartition("_PROJECT_DIR/")[2]
                texts += [_script(root / name), _script(root / ".cursor" / name)]
    return "\n".join(texts)


def _stop_commands(root: Path) -> Iterator[str]:
    with suppress(ValueError):
        for hook in listed(dig(read_settings(root / ".cursor" / "hooks.json"), "hooks", "stop")):
            yield string(dig(hook, "command"))
    with suppress(ValueError):  # Cursor runs Claude Code's hooks too.
        for group in listed(dig(read_settings(root / ".claude" / "settings.json"), "hooks", "Stop")):
            for hook in listed(dig(group, "hooks")):
                yield string(dig(hook, "command"))


def _script(path: Path) -> str:
    with suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size < _LONGEST_SCRIPT:
            return path.read_text(errors="replace")
    return ""


def _stored_folder(session: str) -> str:
    return string(_stored(f"composerData:{session}", "$.workspaceIdentifier.uri.fsPath"))


def stored_times(session: str) -> dict[str, list[float]]:
    """Return when the editor says that each prompt was sent, by a digest of its text."""
    times: dict[str, list[float]] = {}
    headers = string(_stored(f"composerData:{session}", "$.fullConversationHeadersOnly"))
    for header in listed(decode_or(ANY, headers, None)):
        if dig(header, "type") == 1:
            fields = string(_stored(f"bubbleId:{session}:{dig(header, 'bubbleId')}", "$.text", "$.createdAt"))
            text, created = listed(decode_or(ANY, fields, None)) or (None, None)
            times.setdefault(digest(string(text).strip()), []).append(seconds(created))
    return times


def _stored(key: str, *paths: str) -> object:
    """Look up parts of one row in the editor's store, which is far too large to search. It may well be missing."""
    query = f"SELECT json_extract(CAST(value AS TEXT){', ?' * len(paths)}) FROM cursorDiskKV WHERE key = ?"
    for folder in app_folders("Cursor"):
        with suppress(LogError), connect(str(folder / "User" / "globalStorage" / "state.vscdb")) as database:
            for (value,) in database.execute(query, (*paths, key)):
                return value
    return None
