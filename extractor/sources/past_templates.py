"""Remembering slash commands' templates, so that one is still known when its file has been deleted or moved.

Only digests of their lines are kept, in one file in the state folder.
"""

from contextlib import suppress
from pathlib import Path

from msgspec import DecodeError, json
from msgspec.structs import replace

from extractor.private_files import write_private
from extractor.sources.logs import Batch
from extractor.sources.templates import Fingerprint, line_digests
from extractor.transcript.turns import Turn

FILE = "templates.json"
MOST_FOR_AN_AGENT = 2_000


class PastTemplates:
    """The templates that runs have seen, by agent."""

    def __init__(self, state: Path) -> None:
        self._file = state / FILE
        self._known: dict[str, list[Fingerprint]] = {}
        with suppress(OSError, DecodeError):  # They are learnt again from the files that are left.
            self._known = json.decode(self._file.read_bytes(), type=dict[str, list[Fingerprint]])

    def add(self, batch: Batch) -> None:
        """Save the templates that were on disk while `batch` was read."""
        known = self._known.get(batch.session.agent, [])
        new = set(batch.templates).difference(known)
        if new:
            self._known[batch.session.agent] = [*known, *sorted(new)][-MOST_FOR_AN_AGENT:]
            write_private(self._file, json.encode(self._known))

    def removed_from(self, batch: Batch) -> list[Turn]:
        """Return the batch's turns, with no words left in a prompt that holds most of a known template."""
        known = self._known.get(batch.session.agent)
        if not known:
            return batch.turns
        return [replace(turn, text="") if _is_expanded(turn, known) else turn for turn in batch.turns]


def _is_expanded(turn: Turn, templates: list[Fingerprint]) -> bool:
    if turn.role != "user":
        return False
    lines = set(line_digests(turn.text))
    opening = set(line_digests(turn.text.partition("\n")[0]))
    for template in templates:
        shared = lines.intersection(template)
        # One line alone may be a sentence that the human also types, unless the prompt opens with it.
        if len(shared) > len(template) / 2 and (len(shared) > 1 or shared == opening):
            return True
    return False
