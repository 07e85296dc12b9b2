"""A hit: one kind of signal in one human turn. All of its text is redacted."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from itertools import chain
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from extractor.transcript.incidents import SEVERITIES, Evidence, Severity, quote
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, clip_middle, one_line
from extractor.transcript.turns import Exchange, Session, Turn, digest
from extractor.wording.likeness import OVERLAP, share

Kind = Literal[
    "friction", "correction", "preference", "decision", "praise", "approval", "repair", "failure", "workflow"
]
KINDS: tuple[Kind, ...] = get_args(Kind)

PAIN = dict.fromkeys(KINDS, 0) | {"friction": 2, "correction": 2, "repair": 2, "failure": 1, "preference": 1}
"""How much a kind tells of what is going wrong."""


class Hit(Struct, frozen=True):
    session: Session
    key: str  # The turn's.
    kind: Kind
    severity: Severity
    evidence: Evidence  # Quotes the telling sentences.
    context: tuple[Evidence, ...]  # What the agent said and did around the turn, in order.
    topic: tuple[str, ...]  # The terms that say what it is about, without those that made it a signal.
    settles: str = ""  # The agent's option or question, when the human only picked: "B".

    @property
    def time(self) -> float:
        return self.evidence.time

    @property
    def text(self) -> str:
        return self.evidence.text

    @property
    def gist(self) -> str:
        return f"{self.text} → {self.settles}" if self.settles else self.text


# The little of the agent's side that a hit carries.

CONTEXT_CHARS = 240


class Surroundings(Struct):
    """The turns around a human one, unredacted."""

    session: Session
    failure: Turn | None  # The last tool call that failed before it.
    offer: Turn | None  # The agent's last message before it.
    reply: Turn | None

    def context(self, settles: str = "") -> tuple[Evidence, ...]:
        """`settles` is the part of the offer to show, when the human picked one of its options."""
        shown = []
        if failure := self.failure:
            shown.append(self._brief(failure, f"{failure.tool or 'A tool'} {failure.target} ({failure.outcome})"))
        if self.offer:
            shown.append(self._brief(self.offer, settles or self.offer.text))
        if self.reply:
            shown.append(self._brief(self.reply, self.reply.text))
        return tuple(sorted(shown, key=lambda each: each.line))

    def _brief(self, turn: Turn, text: str) -> Evidence:
        return replace(quote(self.session, turn, ""), text=clip_middle(one_line(redact(text)), CONTEXT_CHARS))


def surroundings_of(exchange: Exchange, before: Exchange | None) -> Surroundings:
    earlier = before.turns[::-1] if before else []
    return Surroundings(
        exchange.session,
        failure=next((turn for turn in earlier if turn.outcome == "failed"), None),
        offer=next((turn for turn in earlier if turn.role == "assistant"), None),
        reply=next(iter(exchange.replies), None),
    )


# Clusters: hits of one kind that are about the same thing.

NAME_CHARS = 80
GROUPS_PER_TERM = 16
GROUPS_COMPARED = 8


class Cluster(Struct):
    id: str
    kind: Kind
    name: str  # The words of its most typical hit.
    severity: Severity  # Of its worst hit.
    sessions: int
    days: int
    hits: list[Hit]  # Oldest first.


def clusters_of(hits: Sequence[Hit], day_of: Callable[[Hit], date]) -> list[Cluster]:
    """Every hit is in exactly one cluster. What hurts comes first, and then what was seen in the most sessions."""
    groups = [group for kind in KINDS for group in grouped((hit for hit in hits if hit.kind == kind), OVERLAP)]
    clusters = [_cluster(group, day_of) for group in groups]
    return sorted(clusters, key=lambda each: (-PAIN[each.kind], -each.sessions, -each.days, -len(each.hits)))


def grouped(hits: Iterable[Hit], likeness: float) -> list[list[Hit]]:
    """Each hit joins the group whose first hit is most like it, if by more than `likeness`. Each is oldest first.

    No chain of neighbours links unrelated hits, and each hit is compared with only a few groups.
    """
    groups: list[list[Hit]] = []
    by_topic: dict[frozenset[str], int] = {}
    by_term: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=GROUPS_PER_TERM))
    for hit in sorted(hits, key=lambda hit: (hit.time, hit.evidence.path, hit.session.id, hit.evidence.line)):
        # With no topic, only the very same words are the same thing.
        topic = frozenset(hit.topic or [" " + hit.gist.casefold().strip(".!。！ ")])
        if topic not in by_topic:
            near = Counter(chain.from_iterable(reversed(by_term[term]) for term in sorted(topic)))
            shares = {at: share(topic, set(groups[at][0].topic)) for at, _ in near.most_common(GROUPS_COMPARED)}
            alike = [at for at in shares if shares[at] > likeness]
            by_topic[topic] = max(alike, key=shares.__getitem__, default=len(groups))
        if by_topic[topic] == len(groups):
            for term in hit.topic:
                by_term[term].append(len(groups))
            groups.append([])
        groups[by_topic[topic]].append(hit)
    return groups


def _cluster(hits: list[Hit], day_of: Callable[[Hit], date]) -> Cluster:
    first = hits[0]
    counts = Counter(term for hit in hits for term in hit.topic)
    typical = max(hits, key=lambda hit: sum(counts[term] - 1 for term in hit.topic) / (len(hit.topic) or 1) ** 0.5)
    return Cluster(
        id=digest(first.kind, first.key)[:8],
        kind=first.kind,
        name=clip(typical.gist, NAME_CHARS),
        severity=max((hit.severity for hit in hits), key=SEVERITIES.index),
        sessions=len({(hit.session.agent, hit.session.id) for hit in hits}),
        days=len({day_of(hit) for hit in hits}),
        hits=hits,
    )
