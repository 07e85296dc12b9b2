"""One short message for any amount of news. The readers know our own messages by their first words."""

from collections import Counter, defaultdict
from collections.abc import Callable

from extractor.store.news import Kind, News
from extractor.transcript.text import clip, counted, one_line

SIGNATURE = "Lesson extractor"

# In the order in which they matter, for when not all fit.
_NAMES: dict[Kind, tuple[str, str]] = {
    "relapse": ("mistake that recurred after its rule", "mistakes that recurred after their rules"),
    "postmortem": ("post-mortem", "post-mortems"),
    "rule": ("new rule", "new rules"),
    "entry": ("new entry", "new entries"),
    "proposal": ("proposed rule", "proposed rules"),
    "candidate": ("Lesson Candidate", "Lesson Candidates"),
}


def compose(news: list[News], most: int, escape: Callable[[str], str], limit: int = 1 << 20) -> str:
    """At most `most` items, and at most `limit` UTF-16 units, which is how the chat services may count."""
    order = [*_NAMES, "digest"]
    ranked = sorted(range(len(news)), key=lambda i: (order.index(news[i].kind), -i))
    while True:
        text = "\n".join(_lines(news, [news[i] for i in sorted(ranked[:most])], escape))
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
        files = counted(len({item.path for item in news}), "file")
        lines.append(f"- And {left:,} more; {files} in all. See `extractor report`.")
    return lines
