"""Rebuild the offline judge's weights from labelled sessions and the invented exchanges.

python -m benchmarks.detector.train DATA
"""

import argparse
import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.detector.corpus import INVENTED, Labelled, invented, labelled_sessions
from extractor.judges.offline.features import facts_of, words_by_side
from extractor.judges.offline.reading import Reading, read
from extractor.judges.offline.verdict import WEIGHTS_FILE, Weights, word_share
from extractor.transcript.turns import LOOKBACK, Exchange
from extractor.wording.sentences import Splitter

SEED = 0
LOOSENESS = 0.5  # The inverse of the penalty on large weights.
WORD_SCALE = 1.5  # Words get this much more room than their share would give them.
INVENTED_WEIGHT = 0.5
FEWEST_OWNERS = 3  # A word that fewer people use is a name or a habit.


@dataclass
class Example:
    owner: str  # Empty when it is invented.
    is_mistake: bool
    reading: Reading


def examples_in(sessions: list[Labelled]) -> list[Example]:
    splitter = Splitter()

    def reading(exchanges: list[Exchange], at: int) -> Reading:
        return read(splitter, exchanges[at], [other.outline() for other in exchanges[max(0, at - LOOKBACK) : at]])

    examples = [Example("", is_mistake, reading(talk, len(talk) - 1)) for is_mistake, talk in invented(INVENTED)]
    for session in sessions:
        for at, row in enumerate(session.rows):
            # A row can span several exchanges, as when a bare command follows. Its label is of the first.
            is_inherited = at and row is session.rows[at - 1] and row["label"] != "none"
            if row["label"] != "unclear" and not is_inherited:
                examples.append(Example(session.owner, row["label"] == "mistake", reading(session.exchanges, at)))
    return examples


def fit(examples: list[Example]) -> Weights:
    words = [words_by_side(example.reading) for example in examples]
    users = defaultdict(set)
    for example, sides in zip(examples, words, strict=True):
        for side, said in sides.items():
            for word in said:
                users[side, word].add(example.owner)
    rows = [
        {("fact", fact): 1.0 for fact in facts_of(example.reading)}
        | {
            (side, word): WORD_SCALE * word_share(said)
            for side, said in sides.items()
            for word in said
            if len(users[side, word]) >= FEWEST_OWNERS
        }
        for example, sides in zip(examples, words, strict=True)
    ]
    columns = DictVectorizer()
    regression = LogisticRegression(C=LOOSENESS, max_iter=1000, tol=1e-7, random_state=SEED).fit(
        columns.fit_transform(rows),
        [example.is_mistake for example in examples],
        [1.0 if example.owner else INVENTED_WEIGHT for example in examples],
    )
    tables = defaultdict(dict)
    for (table, name), weight in zip(columns.feature_names_, regression.coef_[0].tolist(), strict=True):
        if rounded := round(weight * (1 if table == "fact" else WORD_SCALE), 2):
            tables[table][name] = rounded
    return Weights(round(float(regression.intercept_[0]), 2), tables.pop("fact"), dict(tables))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder of sets, each with sessions/, labels.jsonl and sources.tsv")
    examples = examples_in(labelled_sessions(parser.parse_args().data))
    model = fit(examples)
    tables = {"bias": model.bias, "facts": model.facts, "words": model.words}
    WEIGHTS_FILE.write_text(json.dumps(tables, ensure_ascii=False, indent=0) + "\n", "utf-8")
    print(f"Trained on {len(examples):,} exchanges. {WEIGHTS_FILE.name} has {WEIGHTS_FILE.stat().st_size:,} bytes.")


if __name__ == "__main__":
    main()
