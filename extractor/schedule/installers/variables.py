"""Which of the shell's variables the timer gets, in its private file."""

import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from extractor.errors import UsageError
from extractor.homes import HOMES
from extractor.models.backend import Backend
from extractor.models.backends import chosen_backend
from extractor.schedule.installers.steps import Write
from extractor.settings import KEY_VARIABLES, URL_VARIABLES, Settings, variable
from extractor.settings.variables import as_the_timer
from extractor.transcript.redaction import MASK

FILE_NAME = "lesson-extractor.env.json"

FOR_SOURCES = (
    *(home.variable for home in HOMES.values() if home.variable),
    *("OPENCLAW_HOME", "OPENCLAW_PROFILE", "OPENCLAW_CONFIG_PATH", "OPENCLAW_WORKSPACE_DIR", "CLAWDBOT_STATE_DIR"),
    *("OPENCODE_DB", "OPENCODE_CONFIG_DIR", "XDG_DATA_HOME", "PI_CODING_AGENT_SESSION_DIR"),
)
"""Each moves an agent's logs."""

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_NOT_SECRET = (
    *("HOME", "TZ", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *FOR_SOURCES,
)
FOR_EVERY_RUN = (*URL_VARIABLES.values(), *_PROXIES, *map(str.lower, _PROXIES), *_NOT_SECRET)


def from_shell(names: Iterable[str], earlier: dict[str, str]) -> dict[str, str]:
    """Return the shell's values. One that it lacks stays as it was, and one that it sets to nothing is dropped."""
    values = {name: os.environ.get(name, earlier.get(name, "")).strip() for name in names}
    return {name: value for name, value in values.items() if value}


class Access:
    """How one environment reaches the model: its addresses and its keys.

    They are never mixed with those of another. A key must not go to another address, and an address that has lost its
    key may be sent the user's login.
    """

    def __init__(self, settings: Settings) -> None:
        self.backend: Backend = chosen_backend(settings)
        self.values = from_shell((*self.backend.keys, *self.backend.addresses), {})
        self.keys = [key for key in self.backend.keys if key in self.values]
        self.is_offline = settings.judge == "offline" or (self.backend.needs_key and not self.keys)

    def as_variables(self) -> dict[str, str] | None:
        """Return its variables, with an empty one for each that it lacks. None means that the job judges offline."""
        if self.is_offline:
            return None
        # The service manager's own environment may hold any of these.
        return dict.fromkeys((*KEY_VARIABLES, *self.backend.keys, *self.backend.addresses), "") | self.values

    def without_keys(self) -> dict[str, str] | None:
        """Return the same with no key, or None if its address must not be used without one."""
        variables = self.as_variables()
        if variables is None or self.backend.needs_key:
            return None
        return variables | dict.fromkeys(self.keys, "")


def for_the_model(
    settings: Settings, earlier: dict[str, str], with_key: bool | None, agrees: Callable[[Access], bool]
) -> dict[str, str] | None:
    """Return the variables with which the job reaches its model, or None if it is to judge offline.

    It gets a key only if the user agreed at an earlier install, passes `with_key`, or `agrees` now.
    """
    offered = Access(settings)
    with as_the_timer(earlier):
        kept = Access(settings)
    is_dropped = any(name in os.environ and not variable(name) for name in kept.values)
    if not is_dropped and kept.values and offered.values.items() <= kept.values.items():
        offered = kept  # This shell has nothing new.
    if with_key and offered.backend.needs_key and not offered.keys:
        message = f"--with-key needs {offered.backend.keys[0]}, which is not set."
        raise UsageError("usage", message, "Set it, or leave the flag out.")

    if with_key is False:
        variables = offered.without_keys()
    elif with_key or offered is kept or (offered.keys and not offered.is_offline and agrees(offered)):
        variables = offered.as_variables()
    elif kept.keys and not is_dropped:
        variables = kept.as_variables()
    else:
        variables = offered.without_keys()
    if variables is None:
        return None
    variables |= from_shell(offered.backend.variables, earlier)
    if "PATH" in variables:
        variables["PATH"] = _lasting_path(variables["PATH"])
    return variables


def _lasting_path(path: str) -> str:
    """Follow each linked folder of a PATH with its target, and drop relative ones.

    Version managers such as fnm make a link for each shell, which a restart removes. The link stays first, since
    others are moved at each upgrade.
    """
    folders = [folder for folder in path.split(os.pathsep) if folder.startswith("/")]
    lasting = []
    for folder in folders:
        lasting.append(folder)
        target = os.path.realpath(folder)
        if target not in folders:
            lasting.append(target)
    return os.pathsep.join(dict.fromkeys(lasting))


def private_file(path: Path, variables: dict[str, str]) -> Write:
    """Return the step that writes the variables. A preview shows only those that are no secret."""
    shown = dict(variables)
    for name, value in variables.items():
        if value and name not in (*_NOT_SECRET, "PATH"):
            shown[name] = MASK
    return Write(path, _as_json(variables), private=True, masked=_as_json(shown))


def _as_json(variables: dict[str, str]) -> str:
    return json.dumps(variables, indent=2, ensure_ascii=False) + "\n"
