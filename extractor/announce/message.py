"""One short message for any amount of news. The readers know our own messages by their first words."""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import groupby, islice

from extractor.store.news import Kind, News
from extractor.transcript.text import clip, counted, one_line

SIGNATURE = "Lesson extractor"

# In the order in which they matter, for when not all fit.
_NAMES: dict[Kind, tuple[str, str]] = {
    "relapse": ("mistake that recurred after its rule", "mistakes that recurred after their rules"),
    "rule": ("new rule", "new rules"),
    "proposal": ("proposed rule", "proposed rules"),
    "ignored": ("instruction that you had to repeat", "instructions that you had to repeat"),
    "postmortem": ("post-mortem", "post-mortems"),
    "entry": ("new entry", "new entries"),
    "candidate": ("Lesson Candidate", "Lesson Candidates"),
}
BEST_FEW = 3


def compose(news: list[News], most: int, escape: Callable[[str], str], limit: int = 1 << 20) -> str:
    """At most `most` items, and at most `limit` UTF-16 units, as the chat services may count.

    What was told most often leads. Of a backfill, each kind gets only its best or latest few.
    """
    order, is_backfill = [*_NAMES, "digest"], len(news) > 1.5 * most
    proposed = {item.lesson for item in news if item.kind == "proposal" and len(news) > most}
    ranked = [
        item for item in news[:: -1 if is_backfill else 1] if item.kind != "candidate" or item.lesson not in proposed
    ]
    ranked.sort(key=lambda item: (order.index(item.kind), -item.times))
    if is_backfill:
        ranked = [item for _, items in groupby(ranked, lambda item: item.kind) for item in islice(items, BEST_FEW)]
    while True:
        text = "\n".join(_lines(news, ranked[:most], escape))
        if not most or len(text.encode("utf-16-le", "replace")) // 2 <= limit:
            return text
        most -= 1


def _lines(news: list[News], shown: list[News], escape: Callable[[str], str]) -> list[str]:
    kinds = Counter(item.kind for item in news)
    totals = [counted(kinds[kind], *names) for kind, names in _NAMES.items() if kinds[kind]]
    lines = [f"{SIGNATURE}: {', '.join(totals + ['weekly digest'] * bool(kinds['digest']))}."]
    by_path = defaultdict(list)
    for item in shown:
        by_path[item.path].append(escape(clip(one_line(item.text), 500)))
    for path, texts in by_path.items():
        if path:
            lines.append(f"- In {escape(one_line(path))}:")
        lines += [f"{'  ' if path else ''}- {text}" for text in texts]
    if left := len(news) - len(shown):
        files = counted(len({item.path for item in news} - {""}), "file")
        lines.append(
            f"- And {left:,} more; {files} in all. See `extractor {'review' if kinds['proposal'] else 'report'}`."
        )
    return lines
