"""The judge's name for `extractor.wording.sentences`."""

from extractor.wording.sentences import OWN_PHRASE, SENTENCE_CHARS, Sentence, Splitter

__all__ = ["OWN_PHRASE", "SENTENCE_CHARS", "Sentence", "Splitter"]
