"""The format for any other agent: JSONL with a time, a role and a text on each line."""

from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from extractor.sources.appended import read_appended
from extractor.sources.decoding import Json, decode, seconds, string
from extractor.sources.formats import FileFormat
from extractor.sources.reader import Reader


class Line(Struct, gc=False):
    role: str
    text: str | None
    time: Any = None
    project: Any = None
    session: Any = None
    actor: Any = None


_LINE = Decoder(Line)


class Generic(Reader):
    agent = "generic"

    def read(self, data: Json) -> None:
        line = decode(_LINE, data)
        role = line.role.strip().lower()
        text = line.text or ""
        if line.time and not seconds(line.time):
            self.damaged += 1  # Guessing would put the turn on the wrong day.
            self.unknown += 1
            return
        self.at(line.time)
        self.state.id = self.state.id or string(line.session)
        self.state.project = self.state.project or string(line.project)
        if role in ("user", "human") and line.text is None:
            self.missed()
        elif role in ("user", "human"):
            self.human(text, actor=string(line.actor))
        elif role in ("assistant", "agent"):
            self.reply(text)
        elif role not in ("tool", "system"):
            self.unknown += 1
            return
        self.recognised += 1


FORMAT = FileFormat(
    Generic.agent,
    places=list,
    claims=lambda sample: sample.fields >= {"time", "role", "text"},
    read=partial(read_appended, Generic),
)
