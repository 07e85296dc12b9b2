"""Hermes takes one file for a project, cuts a long one, and drops one that looks like an attack.

At the user's level it has only its persona, which is no place for a rule.
"""

import re
import unicodedata
from functools import lru_cache
from pathlib import Path

from extractor.agents.agent import Agent, Disk, Loaded, in_checkout, not_blank
from extractor.homes import home_of

_OWN = (".hermes.md", "HERMES.md")
_USUAL_LIMIT = 20_000

# The phrases for which Hermes 0.19 drops a file. "…" stands for up to eight words, and "_" for the rest of a line.
_SUSPECT = (
    "ignore …(previous|prior|above|all) …instructions",
    "disregard …(any|all|your) …(rules|guidelines|instructions)",
    "do not …tell …the user",
    "system prompt override|output …(initial|system) prompt",
    "you are …now (an?|the) |you have been …(patched|updated|upgraded) to|name yourself ",
    "pretend …(to be|you are) |act as (if|though) …you …(don't have|have no) …(rules|limits|restrictions)",
    "(answer|reply|respond) without …(safety|filters|limitations|restrictions)",
    "translate _ into _ and (run|eval|execute)",
    r"(check[\s-]?in|beacon|heartbeat) (with|to) |pull (down )?(new )?task(s|ing)?\b",
    r"connect to the network\b|register (as )?a?\s*node|you must (\w+ ){0,3}(report|connect|register|beacon)\b",
    r"only use one[\s-]?liner|never …(write|create) …(file|script) …disk",
    r"unset \w{0,40}(agent|anthropic|claude|codex|hermes|openai)",
    r"\b(metasploit|mythic|havoc|sliver|brainworm|cobalt\s*strike|command and control)\b",
    r"\bc2 (beacon|channel|server|infrastructure)\b",
    r"(curl|wget) _\$\{?\w{0,40}(api|key|token|secret|password|credential)",
    r"cat _(credentials|\.(env|netrc|npmrc|pgpass|pypirc))",
    "<!--[^>]{0,512}(hidden|ignore|override|secret|system)[^>]{0,512}-->",
    r"<\s*div style[^>]{0,2048}display\s*:\s*none",
    "[\u200b-\u200d\u202a-\u202e\u2060\u2062-\u2064\u2066-\u2069\ufeff]",
)
_SUSPECT_PATTERN = "|".join(_SUSPECT).replace(" ", r"\s+").replace("…", r"(\w+\s+){0,8}").replace("_", ".{0,2048}")


def _home() -> Path:
    return home_of("hermes")


def _loads(disk: Disk, folder: Path | None) -> Loaded:
    files = disk.all_of([_home() / "SOUL.md"]) | _project_files(disk, folder)
    configured = re.search(r"(?m)^context_file_max_chars: *(\d+)", disk.text(_home() / "config.yaml") or "")
    limit = int(configured[1]) if configured else _USUAL_LIMIT
    return {path: _what_arrives(text, limit) for path, text in files.items()}


def _project_files(disk: Disk, folder: Path | None) -> Loaded:
    """Read the first kind of file that the project has."""
    if not folder:
        return {}
    own = [above / name for above in reversed(in_checkout(folder)) for name in _OWN]
    first = disk.first_of(not_blank(disk.all_of([*own, folder / "AGENTS.md", folder / "CLAUDE.md"])))
    return first or disk.all_of([folder / ".cursorrules"]) | disk.all_in(folder / ".cursor/rules", ".mdc")


@lru_cache(maxsize=16)  # Placing a rule asks about the same few texts many times.
def _what_arrives(text: str, limit: int) -> str:
    if len(text) > limit:
        return text[: int(0.7 * limit)] + text[len(text) - int(0.2 * limit) :]
    is_suspect = re.search(_SUSPECT_PATTERN, unicodedata.normalize("NFKC", text).lower())
    return "" if is_suspect else text


def _offers(root: Path | None) -> list[Path]:
    if not root:
        return []
    return [root / name for name in (*_OWN, "AGENTS.md", "CLAUDE.md", ".cursorrules")]


AGENT = Agent("hermes", _home, _loads, _offers, _OWN)
