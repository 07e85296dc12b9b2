"""OpenClaw's chat messages: who sent one, and what is left of it without the wrappers."""

import re
from collections.abc import Collection, Iterator
from itertools import takewhile
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from extractor.sources.authors import is_trusted
from extractor.sources.decoding import ANY, decode_or, dig, string

# The agent's answer to a notice carries on the human's work; its answer to a machine's prompt does not.
_NOTICES = ("[OpenClaw exec completion]", "Continue the OpenClaw runtime event.", "[System Message]")
_NOTICE_TOOLS = ("subagent_announce", "exec", "exec-event")
_MACHINE_PROMPTS = (
    *("[OpenClaw heartbeat poll]", "[OpenClaw cron wake]", "[OpenClaw session event]", "[cron:"),
    *("[Inter-session message]", "[Subagent Context]", "[Subagent Task]", "A new session was started via /new or"),
    *("Read HEARTBEAT.md if it exists", "Pre-compaction memory flush.", "A scheduled reminder has been triggered"),
)
_UNATTENDED_KEY = r"(?:agent:[^:]+:)?(?:cron|subagent|acp|hook|internal-session-effects):|.*:heartbeat$"

_CHANNELS = "WebChat|WhatsApp|Telegram|Signal|Slack|Discord|Google Chat|iMessage|Teams|Matrix|Zalo|BlueBubbles"
_ENVELOPE = (
    rf"\[(?:(?:{_CHANNELS}) (?P<sender>[^\]\n]{{1,300}})"
    r"|[^\]\n]{0,200}\d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\]\n]{0,40})\](?!\()\s*"
)
_AFTER_SENDER = r" (?:\+\d+[smhd]\b|id:|\(@|(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) \d|\d{4}-\d)"
_BLOCK_HEADER = r"[^\n]{1,120}(?:⟦openclaw:ctx⟧|\(untrusted[^\n]{0,120}\):)\s*$"
_TRAILERS = ("Context: ⟦openclaw:ctx⟧", "Untrusted context (metadata")
_SYSTEM_LINE = r"System(?: \(untrusted\))?: \[|\[message_id: [^\]]*\]\s*$|To send an image back, prefer"
_MEDIA = r"\[media attached[^\]\n]{0,1000}\]"
_SKILL_COMMAND = r'Use the "[^"\n]{1,100}" skill for this request\.\s*(?:User input:\s*)?'
_VOICE_NOTE = r"(?m)^\[Audio transcript \([^)\n]{0,80}\)\]: (.*)$"
# Older releases describe each attachment under a heading. A sound's transcript is the human's, a description is not.
_DESCRIBED_MEDIA = r"(?m)^(\[(?:Audio|Image|Video)(?: \d+/\d+)?\]|User text:|Transcript:|Description:)$\n?"
_LONGEST_ALL_CLEAR = 312
_FENCED_OFF = {
    "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>": "<<<END_OPENCLAW_INTERNAL_CONTEXT",
    "<<<EXTERNAL_UNTRUSTED_CONTENT": "<<<END_EXTERNAL_UNTRUSTED_CONTENT",
    "[Replying to ": "[/Replying]",
}


class Sender(Struct):
    name: str = ""
    ids: tuple[str, ...] = ()
    owner: bool | None = None
    bot: bool = False
    in_group: bool = False


class Post(Struct):
    """One person's message in a chat."""

    text: str
    sender: Sender


class Room(Struct):
    """What is known of a session apart from its messages."""

    unattended: bool = False
    group: bool = False
    owners: frozenset[str] = frozenset()
    heartbeat_prompts: tuple[str, ...] = ()

    def listens_to(self, sender: Sender, trusted: Collection[str]) -> bool:
        """Tell whether `sender` counts as the human."""
        if sender.bot:
            return False
        # Anyone can pick a name, so it counts only in the older logs that have no id.
        known_as = sender.ids or (sender.name,)
        if sender.owner or self.owners.intersection(sender.ids) or is_trusted(trusted, *known_as):
            return True
        return sender.owner is None and not (self.group or sender.in_group)


def is_unattended(session_key: str) -> bool:
    return bool(re.match(_UNATTENDED_KEY, session_key))


def is_group(session_key: str, chat_type: object) -> bool:
    return chat_type in ("group", "channel") or ":group:" in session_key or ":channel:" in session_key


def origin(text: str, provenance: object, room: Room) -> Literal["human", "notice", "machine"]:
    """Tell who wrote a prompt: a person, OpenClaw with news of the person's own work, or a schedule or an agent."""
    if dig(provenance, "kind") not in (None, "external_user"):
        return "notice" if dig(provenance, "sourceTool") in _NOTICE_TOOLS else "machine"
    start = _without_envelope(_without_blocks(text)[0])[0]
    if start.startswith(_MACHINE_PROMPTS + room.heartbeat_prompts) or text.startswith(_MACHINE_PROMPTS):
        return "machine"
    return "notice" if start.startswith(_NOTICES) else "human"


def sender_of(metadata: object) -> Sender:
    owner = dig(metadata, "senderIsOwner")
    return Sender(
        name=string(dig(metadata, "senderName") or dig(metadata, "senderUsername")),
        ids=_ids(metadata, "senderId", "senderUsername"),
        owner=owner if isinstance(owner, bool) else None,
        bot="bot" in (dig(metadata, "senderIdentity", "senderKind"), dig(metadata, "senderKind")),
    )


def unwrap(text: str, metadata: object) -> list[Post]:
    """Return the messages in one stored prompt: several, if they were queued while the agent was busy."""
    sender = sender_of(metadata)
    if "[Queued messages while agent was busy]" not in text:
        return _unwrapped(text, sender)
    before, *parts = re.split(r"(?m)^---\s{1,4}Queued #\d+(?: \(from (.{1,100})\))?[ \r]*$", text)
    sender = _described(sender, _without_blocks(before)[1])
    posts = []
    for name, part in zip(parts[::2], parts[1::2], strict=True):
        # The stored sender is that of one message only.
        if name and sender.name and name != sender.name:
            author = Sender(name, owner=False if sender.owner is False else None, in_group=sender.in_group)
        else:
            author = replace(sender, name=name or sender.name)
        posts += _unwrapped(part, author)
    return posts


def _unwrapped(text: str, sender: Sender) -> list[Post]:
    text, blocks = _without_blocks(text)
    sender = _described(sender, blocks)
    if "[Chat messages since your last reply" in text:
        text = text.rpartition("[Current message - respond to this]")[2] if "[Current message" in text else ""
    text, name = _without_envelope(text.strip())
    sender = replace(sender, name=sender.name or name)
    if sender.name:
        text = text.removeprefix(f"{sender.name}: ")
    return [Post(_typed_or_spoken(text), sender)] if text else []


def _typed_or_spoken(text: str) -> str:
    """Return a message's words without OpenClaw's notes on attachments and skills, and with a voice note's."""
    if "[media" in text:
        text = re.sub(_MEDIA, "", text).strip()
    if "[Audio transcript" in text:
        text = re.sub(_VOICE_NOTE, lambda note: string(decode_or(ANY, note[1], None)) or note[1], text)
    if text.startswith(("[Audio", "[Image", "[Video", "User text:")):
        before, *sections = re.split(_DESCRIBED_MEDIA, text)
        bodies = zip(sections[::2], sections[1::2], strict=True)
        text = before + "".join(body for heading, body in bodies if heading != "Description:")
    command = re.match(_SKILL_COMMAND, text)
    return text[command.end() :].strip() if command else text.strip()


def _without_envelope(text: str) -> tuple[str, str]:
    """Return `text` without its leading brackets, and the sender that they name."""
    name = ""
    position = 0
    while text.startswith("[", position):
        envelope = re.compile(_ENVELOPE).match(text, position)
        if not envelope:
            break
        name = name or re.split(_AFTER_SENDER, envelope["sender"] or "")[0]
        position = envelope.end()
    return text[position:], name


def _without_blocks(text: str) -> tuple[str, dict[str, object]]:
    """Return `text` without what OpenClaw adds, and the JSON of its metadata blocks by their header's first word."""
    for opening, closing in _FENCED_OFF.items():
        if opening in text and (closing in text or opening.startswith("<")):
            first, *rest = text.split(opening)
            text = first + "".join(re.sub(r"^[^\n>]{0,80}>>>", "", part.partition(closing)[2]) for part in rest)
    if not any(mark in text for mark in ("⟦openclaw:ctx⟧", "ntrusted", "System: [", "[message_id:", "To send an")):
        return text.strip(), {}
    kept = []
    blocks: dict[str, object] = {}
    lines = iter(text.replace("\r\n", "\n").split("\n"))
    for line in lines:
        if line.startswith(_TRAILERS):
            break
        if re.match(_BLOCK_HEADER, line):
            kind = _without_envelope(line)[0].partition(" ")[0].rstrip(":")
            # The first block of a kind is OpenClaw's. A later one may have been typed.
            blocks.setdefault(kind, _take_block(lines))
        elif not re.match(_SYSTEM_LINE, line):
            kept.append(line)
    return "\n".join(kept).strip(), blocks


def _take_block(lines: Iterator[str]) -> object:
    """Consume a block's lines, up to its closing fence or a blank line, and return the JSON in them."""
    first = next(lines, "")
    if not first.strip():
        return None
    end = "```" if first.startswith("```") else ""
    body = takewhile(lambda line: line.rstrip() != end, lines)
    return decode_or(ANY, "\n".join(body), None)


def _described(sender: Sender, blocks: dict[str, object]) -> Sender:
    """Fill in `sender` from the metadata blocks of older releases."""
    about = blocks.get("Sender")
    conversation = blocks.get("Conversation")
    names = [dig(about, key) for key in ("name", "label", "username", "e164", "id")] + [dig(conversation, "sender")]
    in_group = dig(conversation, "is_group_chat") or is_group("", dig(conversation, "chat_type"))
    return replace(
        sender,
        name=sender.name or next(filter(None, map(string, names)), ""),
        ids=sender.ids or _ids(about, "id", "e164", "username") + _ids(conversation, "sender_id"),
        in_group=bool(sender.in_group or in_group or dig(conversation, "group_subject")),
    )


def _ids(described: object, *keys: str) -> tuple[str, ...]:
    return tuple(str(dig(described, key)) for key in keys if dig(described, key))


def visible_reply(text: str) -> str:
    """Return what the agent's `text` shows in the chat, which is nothing for an all-clear."""
    if "[[" in text:
        text = re.sub(r"\[\[ ?(?:reply_to_current|reply_to:[^\]]{0,100}|audio_as_voice) ?\]\]", "", text)
    bare = text.strip(" \n*`.")
    all_clear = len(bare) <= _LONGEST_ALL_CLEAR and (bare.startswith("HEARTBEAT_OK") or bare.endswith("HEARTBEAT_OK"))
    return "" if all_clear or bare[:9].upper() == "NO_REPLY" else text
