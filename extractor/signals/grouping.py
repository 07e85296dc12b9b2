"""Grouping hits that are about the same thing, in one pass and with a bounded number of comparisons for each."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable
from itertools import chain

from extractor.signals.hits import Hit

GROUPS_PER_TERM = 16
GROUPS_COMPARED = 8

Alike = Callable[[int, float], bool]
"""Whether two topics belong together, given how many terms they share and their cosine."""


def grouped(hits: Iterable[Hit], alike: Alike) -> list[list[Hit]]:
    """Each hit joins the group whose first hit is most like it, so no chain of neighbours links unrelated ones.

    The result does not depend on the order of `hits`, and each group is oldest first.
    """
    groups: list[list[Hit]] = []
    by_topic: dict[frozenset[str], int] = {}
    by_term: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=GROUPS_PER_TERM))
    for hit in sorted(hits, key=lambda hit: (hit.time, hit.evidence.path, hit.session.id, hit.evidence.line)):
        # With no topic, only the very same words are the same thing.
        topic = frozenset(hit.topic or [" " + hit.gist.casefold().strip(".!。！ ")])
        if topic not in by_topic:
            shared = Counter(chain.from_iterable(reversed(by_term[term]) for term in sorted(topic)))
            matches = [
                (-cosine, number)
                for number, count in shared.most_common(GROUPS_COMPARED)
                if alike(count, cosine := count / (len(topic) * len(groups[number][0].topic)) ** 0.5)
            ]
            by_topic[topic] = min(matches)[1] if matches else len(groups)
        if by_topic[topic] == len(groups):
            for term in hit.topic:
                by_term[term].append(len(groups))
            groups.append([])
        groups[by_topic[topic]].append(hit)
    return groups
