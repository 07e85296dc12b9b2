"""How many invented turns show the kind of signal that they were written to show.

    python -m benchmarks.signal_turns

The cues were written with these turns in view, so this catches a cue that stopped working. It says nothing of accuracy.
"""

from pathlib import Path

from extractor.signals.kinds import signals_in
from extractor.signals.remarks import remarks_in
from extractor.sources.typed import typed_words

AGENT_NAMES = ["ShitRat"]


def is_as_expected(expected: str, turn: str) -> bool:
    """`expected` is a kind, a kind and its severity as in `friction=high`, or `none`."""
    words, _ = typed_words(turn.replace("\\n", "\n"))
    found = {signal.kind: signal.severity for signal in signals_in(remarks_in(words, AGENT_NAMES), "", "Noted.")}
    kind, _, severity = expected.partition("=")
    if kind == "none":
        return not found
    if kind in ("praise", "approval", "decision") and "friction" in found:
        return False
    return kind in found and severity in ("", found[kind])


def main() -> None:
    for section in Path(__file__).with_suffix(".txt").read_text("utf-8").split("\n## ")[1:]:
        expected, *turns = section.strip().split("\n")
        missed = [turn for turn in turns if not is_as_expected(expected, turn)]
        print(f"{expected}: {len(turns) - len(missed)} of {len(turns)}")
        for turn in missed:
            print(f"  {turn}")


if __name__ == "__main__":
    main()
