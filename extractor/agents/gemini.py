"""Gemini CLI loads GEMINI.md, and the files that `context.fileName` names, from each folder of the checkout."""

from pathlib import Path

from extractor.agents.agent import Agent, Disk, Hooks, Loaded, in_checkout, json_settings, shared_skills
from extractor.homes import home_of
from extractor.hook import MODULE
from extractor.hook.lines import read_text


def _home() -> Path:
    return home_of("gemini")


def _configured(folder: Path | None) -> list[str]:
    """Return the file names that the project's settings give, or else the user's."""
    places = [folder / ".gemini", _home()] if folder else [_home()]
    for place in places:
        file = place / "settings.json"
        if "fileName" not in (read_text(str(file)) or ""):  # Loading the parser would slow each session's start.
            continue
        match json_settings(file):
            case {"context": {"fileName": str(name)}}:
                return [name]
            case {"context": {"fileName": list(names)}}:
                return [str(name) for name in names]
    return []


def _loads(disk: Disk, folder: Path | None) -> Loaded:
    names = [*_configured(folder), "GEMINI.md"]
    files = disk.with_imports(disk.all_of(_home() / name for name in names), _home())
    folders = in_checkout(folder)
    if folders:
        files |= disk.with_imports(disk.all_of(above / name for above in folders for name in names), folders[0])
    return files


def _offers(root: Path | None) -> list[Path]:
    # Older versions load the configured names instead of GEMINI.md.
    return [(root or _home()) / name for name in _configured(root) or ["GEMINI.md"]]


def _how_to_switch_on(settings: Path, folder: Path | None) -> str:
    file = folder / ".gemini/settings.json" if folder else settings
    match json_settings(file).get("hooksConfig"):
        case {"enabled": False}:
            return f"Set `hooksConfig.enabled` to true in {file}."
        case {"disabled": list(commands)} if MODULE in str(commands):
            return f"Take our hook out of `hooksConfig.disabled` in {file}."
    return ""


_HOOKS = Hooks(
    file="settings.json",
    shells=("run_shell_command",),
    editors=("write_file", "replace"),
    before_tool="BeforeTool",
    after_tool=("AfterTool",),
    after_edit="AfterTool",
    finish="AfterAgent",
    timeout=10_000,
    takes_comments=True,
    how_to_switch_on=_how_to_switch_on,
)


def _is_watched(_log: str) -> bool:
    """Gemini CLI prints the line for a script too, and does not tell a hook of one."""
    return True


AGENT = Agent(
    "gemini", _home, _loads, _offers, (".gemini", "GEMINI.md"), _HOOKS, skills=shared_skills, is_watched=_is_watched
)
