"""Writes one short message for any amount of news. The log readers know our own messages by their first words."""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import groupby, islice

from extractor.store.news import Kind, News
from extractor.transcript.text import clip, counted, one_line

SIGNATURE = "Lesson extractor"
HOW_TO_SETTLE = "To settle proposals, say “review lessons” to your agent, or run `extractor review`."
MOST_OF_A_KIND_IN_BACKFILL = 3
LONGEST_ITEM = 500

# Each kind's singular and plural, in the order in which the kinds matter when not all news fits.
_NAMES: dict[Kind, tuple[str, str]] = {
    "relapse": ("lesson that recurred after its rule", "lessons that recurred after their rules"),
    "hook": ("hook that needs attention", "hooks that need attention"),
    "ended": ("rule that has ended", "rules that have ended"),
    "missing": ("rule whose line is missing", "rules whose lines are missing"),
    "changed": ("rule whose line has changed", "rules whose lines have changed"),
    "rule": ("new rule", "new rules"),
    "proposal": ("proposed rule", "proposed rules"),
    "ignored": ("instruction that you had to repeat", "instructions that you had to repeat"),
    "postmortem": ("post-mortem", "post-mortems"),
    "entry": ("new entry", "new entries"),
    "candidate": ("Lesson Candidate", "Lesson Candidates"),
}


def compose(news: list[News], most: int, escape: Callable[[str], str], limit: int = 1 << 20) -> str:
    """Return a message that counts all the news and shows at most `most` items of it.

    It shows fewer if need be, to stay within `limit` UTF-16 units, which is how the chat services may count.
    """
    ranked = _ranked(news, most)
    while True:
        text = "\n".join(_lines(news, ranked[:most], escape))
        units = len(text.encode("utf-16-le", "replace")) // 2
        if most == 0 or units <= limit:
            return text
        most -= 1


def headline(news: list[News]) -> str:
    """Return the first line of a message, which counts each kind of news."""
    kinds = Counter(item.kind for item in news)
    totals = [counted(kinds[kind], *names) for kind, names in _NAMES.items() if kinds[kind]]
    if kinds["digest"]:
        totals.append("weekly digest")
    return f"{SIGNATURE}: {', '.join(totals)}."


def _ranked(news: list[News], most: int) -> list[News]:
    """Sort the news by kind, and within a kind by how often it was told. Of a backfill, keep a few of each kind."""
    is_backfill = len(news) > 1.5 * most
    ranked = news[::-1] if is_backfill else news[:]
    if len(news) > most:  # A proposal says all that its candidate does.
        proposed = {item.lesson for item in news if item.kind == "proposal"}
        ranked = [item for item in ranked if item.kind != "candidate" or item.lesson not in proposed]
    order = [*_NAMES, "digest"]
    ranked.sort(key=lambda item: (order.index(item.kind), -item.times))
    if not is_backfill:
        return ranked
    best: list[News] = []
    for _, items in groupby(ranked, lambda item: item.kind):
        best += islice(items, MOST_OF_A_KIND_IN_BACKFILL)
    return best


def _lines(news: list[News], shown: list[News], escape: Callable[[str], str]) -> list[str]:
    """Return the headline, how to settle any proposals, and the items in `shown` under their files."""
    by_path = defaultdict(list)
    for item in shown:
        by_path[item.path].append(escape(clip(one_line(item.text), LONGEST_ITEM)))

    lines = [headline(news)]
    if any(item.kind == "proposal" for item in news):
        lines.append(f"- {HOW_TO_SETTLE}")
    for path, texts in by_path.items():
        if path:
            lines.append(f"- In {escape(one_line(path))}:")
            lines += [f"  - {text}" for text in texts]
        else:
            lines += [f"- {text}" for text in texts]
    if len(shown) < len(news):
        files = counted(len({item.path for item in news if item.path}), "file")
        lines.append(f"- And {len(news) - len(shown):,} more; {files} in all. See `extractor report`.")
    return lines
