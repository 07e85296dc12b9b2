"""Turning an instruction, as it was said, into one that makes sense with the conversation gone."""

import re

from extractor.wording.languages import Language
from extractor.wording.likeness import subject_of
from extractor.wording.patterns import words_of
from extractor.wording.sentences import BLANK
from extractor.wording.typed import masked
from extractor.wording.words import terms

_INFLECTED = re.compile(r"⟨(\w+)⟩")
_PUNCTUATION = ".!?,;:—–-。！？，、； "


def reworded(text: str, languages: list[Language]) -> str:
    """ "I told you not to push to main!" as "Do not push to main", or "" if it leans on what came before."""
    for language in languages:
        for pattern, replacement in language.file.rewordings.items():
            text = re.sub(pattern, replacement, text.strip(_PUNCTUATION[1:]).rstrip(_PUNCTUATION), flags=re.IGNORECASE)
        for verb in _INFLECTED.findall(text):
            if not (plain := _plain_form(verb.casefold(), language)):
                return ""
            text = text.replace(f"⟨{verb}⟩", plain)
    words = words_of(re.sub(f"{BLANK}+", " 0 ", masked(text)))
    leans = any("leans" in language.cues("scope", words) for language in languages)
    return "" if leans or not (subject_of(text) or len(terms(text)) > 1) else text


def _plain_form(verb: str, language: Language) -> str:
    """ "Checked" or "checking" as "check". A verb that the language's file does not list is not guessed at."""
    for plain in language.listed("verb"):
        stems = (plain, plain + plain[-1], plain.removesuffix("e"), plain.removesuffix("y") + "i")
        if verb == plain or any(verb in (f"{stem}ed", f"{stem}ing") for stem in stems):
            return plain
    return language.file.irregular.get(verb, "")
