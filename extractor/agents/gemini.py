"""Gemini CLI loads GEMINI.md, and the files that `context.fileName` names, from each folder of the checkout."""

from pathlib import Path

from extractor.agents.agent import Agent, Disk, Hooks, Loaded, folder_from, in_checkout, json_settings


def _home() -> Path:
    return folder_from("GEMINI_CLI_HOME", "~") / ".gemini"


def _configured(folder: Path | None) -> list[str]:
    for settings in [folder / ".gemini", _home()] if folder else [_home()]:
        match json_settings(settings / "settings.json"):
            case {"context": {"fileName": str(name)}}:
                return [name]
            case {"context": {"fileName": list(names)}}:
                return list(map(str, names))
    return []


def _loads(disk: Disk, folder: Path | None) -> Loaded:
    names = [*_configured(folder), "GEMINI.md"]
    files = disk.with_imports(disk.each(_home() / name for name in names), _home())
    if folders := in_checkout(folder):
        files |= disk.with_imports(disk.each(each / name for each in folders for name in names), folders[0])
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
AGENT = Agent("gemini", _home, _loads, _offers, (".gemini", "GEMINI.md"), _HOOKS)
