"""Gemini CLI loads GEMINI.md, and the files that `context.fileName` names, from each folder of the checkout."""

from pathlib import Path

from extractor.agents.agent import Agent, Disk, Hooks, Loaded, folder_from, in_checkout, json_settings, shared_skills


def _home() -> Path:
    return folder_from("GEMINI_CLI_HOME", "~") / ".gemini"


def _configured(folder: Path | None) -> list[str]:
    """Return the file names that the project's settings give, or else the user's."""
    places = [folder / ".gemini", _home()] if folder else [_home()]
    for place in places:
        match json_settings(place / "settings.json"):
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


def _why_idle() -> str:
    match json_settings(_home() / "settings.json"):
        case {"hooksConfig": {"enabled": False}}:
            return "Set `hooksConfig.enabled` to true in Gemini CLI's settings."
    return ""


_HOOKS = Hooks("settings.json", "BeforeTool", "run_shell_command", 10_000, _why_idle)
AGENT = Agent("gemini", _home, _loads, _offers, (".gemini", "GEMINI.md"), _HOOKS, skills=shared_skills)
