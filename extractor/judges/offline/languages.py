"""The judge's name for `extractor.wording.languages`."""

from extractor.wording.languages import Language

__all__ = ["Language"]
