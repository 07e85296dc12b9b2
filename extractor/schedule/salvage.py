"""Reading just enough of a broken config to send the alert about it."""

import re
from contextlib import suppress
from difflib import get_close_matches

import msgspec

from extractor.announce.channels import CHANNELS
from extractor.settings import Settings, settings_from
from extractor.settings.config import Announce, Config

_ASSIGNMENT = re.compile(r"""#.*|([\w-]+)["']?[ \t]*=[ \t]*(?:"([^"\n]*)|'([^'\n]*)|([^\s{]*))""")


def salvaged(unread: Settings) -> Settings:
    """With the webhooks and the state folder of a config that is not valid, even if theirs is the misspelt key."""
    values: dict[str, str] = {}
    with suppress(OSError):
        found = _ASSIGNMENT.findall(unread.file.read_text("utf-8", errors="replace"))
        values = {key.lower(): "".join(value) for key, *value in reversed(found)}

    def value_of(key: str) -> str:
        return "".join(values[close] for close in get_close_matches(key, values, n=1, cutoff=0.8))

    announce = msgspec.convert({each.setting: value_of(each.setting) for each in CHANNELS}, Announce)
    config = Config(state=value_of("state"), announce=announce).with_paths_from(unread.file.parent)
    return settings_from(config, unread.file, unread.flags)
