"""The files that ship with the program: `deploy/`, `examples/`, `notes_templates/` and `schedules/`."""

from pathlib import Path


def bundled(name: str) -> Path:
    """Return the path of a shipped file. A wheel keeps them inside the package, and a checkout beside it."""
    package = Path(__file__).parent
    in_wheel = package / "_bundled"
    return (in_wheel if in_wheel.is_dir() else package.parent) / name
