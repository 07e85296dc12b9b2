"""The lines of a Codex rollout."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from extractor.sources.decoding import CONTENT, NULL, decode, dig, seconds, text_of
from extractor.sources.tools import ToolInput

_ADDED_BLOCK = r"\s*(?:# AGENTS\.md instructions|</?(?:skill|image|permissions|[a-z]+_\w+)\b)"
_WITHOUT_TURN = (
    rb'\{"timestamp":"[^"]{0,40}",(?:"ordinal":\d{1,9},)?"type":"(?:compacted"|(?:event_msg|response_item)","payload":'
    rb'\{"type":"(?:reasoning"|\w{1,30}_end"|\w{1,20}_call_output","call_id":"[^"]{0,80}","output":"'
    rb"(?:Chunk ID: \w{1,20}\\nWall time: [\d.]{1,20} seconds\\n)?(?:Process exited with code|Exit code:) 0\\n))"
)


class Payload(Struct, gc=False):
    """The fields of every kind of payload and item. Anything that can be long stays undecoded."""

    type: str = ""
    id: Any = None
    role: Any = None
    message: Raw = NULL
    content: Raw = NULL
    item: "Payload | None" = None
    turn_id: Any = None
    reason: Any = None
    labels: Any = field(default=None, name="internal_chat_message_metadata_passthrough")
    # Tools.
    name: Any = None
    tool: Any = None
    call_id: Any = None
    arguments: ToolInput = None
    input: ToolInput = None
    action: ToolInput = None
    command: Any = None
    changes: dict[str, Raw] | list[Raw] | None = None
    status: Any = None
    exit_code: Any = None
    output: Raw = NULL
    aggregated_output: Raw = NULL
    # The session.
    cwd: Any = None
    git: Any = None
    source: Any = None
    thread_source: Any = None
    originator: Any = None
    forked_from_id: Any = None
    history_base: Any = None
    subagent_history_start_ordinal: Any = None


class Line(Struct, gc=False):
    type: str = ""
    timestamp: Any = None
    payload: Payload | None = None
    ordinal: Any = None
    record_type: Any = None
    id: Any = None


LINE = Decoder(Line)
BARE = Decoder(Payload)


@cache
def without_turn() -> Callable[[bytes], object]:
    """Matches the start of a line that holds no turn: bookkeeping, or the output of a command that succeeded."""
    return re.compile(_WITHOUT_TURN).match


def time_in(uuid: str) -> float:
    """When a version 7 UUID was made; 0 for any other id."""
    match = re.match(r"([0-9a-f]{8})-([0-9a-f]{4})-7", uuid)
    return seconds(int(match[1] + match[2], 16)) if match else 0.0


def script_error(output: Raw) -> str:
    """Why a script failed, or why a hook denied a call."""
    if not re.search(rb'"(?:Script failed|Command blocked by)', memoryview(output)[:60]):
        return ""
    return text_of(output).rpartition("Script error:")[2].strip()


def typed_blocks(item: Payload) -> str:
    """The text of a user's response item, without the blocks that Codex added."""
    content = decode(CONTENT, item.content)
    texts = [text_of(block) for block in (content if isinstance(content, list) else [content])]
    kinds = dig(item.labels, "content_item_kinds")
    if isinstance(kinds, list) and len(kinds) == len(texts):
        texts = [text for text, kind in zip(texts, kinds, strict=True) if kind in ("user.text", "unknown")]
    return "\n".join(text for text in texts if text and not re.match(_ADDED_BLOCK, text))
