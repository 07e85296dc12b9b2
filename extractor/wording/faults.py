"""Tells, by words alone, whether a written account names the same fault as a conversation.

Two mistakes in one piece of work share its subject, so shared words prove little. What tells them apart is what each
side says that the other does not. "The export dropped the header row" and "the export has every row twice" each have
words of their own, and so they are two faults. In doubt the answer is no.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby, pairwise

from extractor.wording.cue_files import language
from extractor.wording.likeness import size
from extractor.wording.words import sentences, terms

Terms = frozenset[str]

# The commonest kinds of fault have many names. Each row counts as its first word.
_SYNONYMS = [
    "lack drop lose miss omit skip forget vanish without",
    "twice duplicate double repeat repeated",
    "delete remove wipe erase destroy",
    "database db",
]
# These tell that something was done, checked or undone, and are as likely in an account of any other fault.
_EMPTY_WORDS = """
    run apply execute land hit point set add leave show turn end start mention switch change update work break ask
    check confirm verify revert undo roll fix new old whole entire first real time accident expected lesson
    problem issue error keeps takes isnt doesnt didnt claim suggest recommend despite although nearly
"""
_EMPTY_TERMS = frozenset(terms(_EMPTY_WORDS))
# Elsewhere these are mere grammar. In a fault they are often the point.
_ORDER_WORDS = ("before", "after")
# Chinese and Japanese terms are pairs of characters. A pair with one of these straddles two words, or is grammar.
_PARTICLE = re.compile("[的了是在不没有应该用把被就也都还这那我你和成上\u3040-\u309f]")

# An entry's time of day, the "without" of "without asking", and the ending that would cut "today's log" in two.
_NO_PART_OF_A_FAULT = re.compile(r"\b\d\d:\d\d\b|\bwithout(?= \w+ing\b)|['’]s\b")
# Ways to say that something is lacking, in words that mean nothing by themselves.
_LEFT_OUT = re.compile(
    r"\b(?:left|leaves?|leaving) (?:out\b|off\b|(?=(?:\w+ ){1,2}(?:out|off)\b))|\b(?:has|have|had|with) no\b"
    r"|(?:n['’]t| not| never) (?:check|verif|confirm)\w*"
)
_WORD_OR_PAUSE = re.compile(r"[^\W_]+|[,;:.]")
_INSTEAD = re.compile(r"\b(?:instead of|rather than)\b")
_CONTRAST = re.compile(rf"{_INSTEAD.pattern}|, not\b")
_CLAUSE_END = re.compile(r"[,;:.] |[()，；。]| [-–—] | (?:because|since|so|by|when|while|although|despite) ")
_DENIAL = re.compile(r"(?i)n['’]t\b|(?<!, )\bnot\b|\b(?:no|never|cannot)\b")
_SHORTEST_ABBREVIATION = 3
_RESTATED_SHARE = 0.75  # Of a sentence's terms about the fault.
_PAUSE = ""
_LACK = "lack"  # "Sorry, I missed that" says it of any fault, so it explains none.


class Fault:
    """What a conversation says about one mistake.

    `task` is what was asked for and reported as done, which gives the subject. `statements` say what went wrong, the
    most direct one first. `background` may explain an account's words, but is not enough to match it.
    """

    def __init__(self, task: Sequence[str], statements: Sequence[str], background: Sequence[str] = ()) -> None:
        everything = [*task, *statements, *background]
        self._subject = _terms_of(*task)
        self._fault = _terms_of(*statements) - self._subject
        self._diagnosis = self._fault - _terms_of(*statements[:1]) - {_LACK}
        self._known = _terms_of(*everything)
        self._neighbours = {pair for text in everything for pair in pairwise(_sequence(text))}
        self._sentences = [sentence for text in statements for sentence in sentences(text)]
        self._gists = self._gists_of(statements)
        self._has_denial = any(_denied_in(text) or _LACK in _terms_of(text) for text in self._sentences)

    def is_named_by(self, account: str) -> bool:
        """Return whether the account, or one or two of its sentences, names this fault."""
        contrast = _contrast_in(account)
        if contrast <= self._known and contrast & self._fault:
            return True
        return any(self._matches(passage) for passage in _passages(account))

    def is_touched_by(self, account: str) -> bool:
        """Return whether the account has two things in common with the fault. That is weak evidence by itself."""
        return self._phrase_count(_sequence(account), self._fault) >= 2

    def _matches(self, passage: str) -> bool:
        written = _terms_of(passage)
        shared = size(written & self._known)
        if shared < 2 or written.isdisjoint(self._fault) or self._objects_to_something_else(passage):
            return False
        if not self._has_denial and _denied_in(_main_clause(passage, self._known)) - self._subject:
            return False  # "Did not ring on Friday" shares its words with "rang on Sunday".
        if self._restates_a_sentence(passage):
            return True
        foreign = size(written - self._known)
        agreement = self._phrase_count(_sequence(passage), self._fault)
        # When the task gives the subject, all else that the two share is about the fault.
        shares_task = not written.isdisjoint(self._subject)
        if shares_task:
            agreement += 1
        shares_diagnosis = not written.isdisjoint(self._diagnosis)
        if shares_diagnosis and agreement > max(2, 2 * foreign):
            return True  # It shares several things with the fault, and one that only came up in explaining it.
        for gist in self._gists:
            said = size(gist & written)
            unsaid = size(gist - written)
            if not unsaid and foreign <= shared + 1 and (shares_diagnosis or not self._says_more_of(gist, passage)):
                return True  # It says all that the conversation says, and perhaps a cause or a remedy.
            if not foreign and (said > 2 * unsaid or (shares_task and said >= unsaid)):
                return True  # It says most of it, and nothing else.
            if said > unsaid and agreement >= 2 + foreign + unsaid:
                return True  # Each side has words of its own, but they are few beside what both say.
        return False

    def _restates_a_sentence(self, passage: str) -> bool:
        """Return whether it has most of one sentence about the fault, and its main clause ends in nothing new.

        A clause names its subject first and makes its point last, so another fault would show at the end.
        """
        main = [self._as_said(term) for term in _sequence(_main_clause(passage, self._known)) if term != _PAUSE]
        if not self._known.issuperset(main[len(main) // 2 :]):
            return False
        written = {self._as_said(term) for term in _terms_of(passage)}
        points = [_terms_of(sentence) & self._fault for sentence in self._sentences]
        fullest = max(points, key=lambda point: (size(point & written), -size(point - written)))
        return size(fullest & written) >= max(1, _RESTATED_SHARE * size(fullest))

    def _as_said(self, term: str) -> str:
        """Return the conversation's term for one that is only longer or shorter, as "env" is for "environment"."""
        if term in self._known or not term.isalpha():
            return term
        for known in sorted(self._known):
            shorter, longer = sorted([term, known], key=len)
            if len(shorter) >= _SHORTEST_ABBREVIATION and longer.startswith(shorter):
                return known
        return term

    def _objects_to_something_else(self, passage: str) -> bool:
        """Return whether it is like "Upgraded React but not its types", where only the end tells the fault."""
        objection = _terms_of(passage.partition(" but ")[2])
        return size(objection - self._known) >= max(1, size(objection & self._fault))

    def _says_more_of(self, gist: Terms, passage: str) -> bool:
        """Return whether the clause that holds the gist is mostly news, as in "Overwrote the key with a sample".

        A cause or a remedy has a clause of its own. New words in the same clause tell of another deed.
        """
        main = _sequence(_main_clause(passage, gist))
        is_new = [term != _PAUSE and term not in self._known for term in main]
        new_phrases = sum(new for new, _ in groupby(is_new))
        return new_phrases >= max(2, size(gist.intersection(main)))

    def _gists_of(self, statements: Sequence[str]) -> list[Terms]:
        """Return each set of terms that is enough to tell this fault from another in the same subject."""
        gists = [_terms_of(text) & self._fault for text in statements]
        gists = [gist for gist in gists if gist][:1]
        for sentence in self._sentences:
            # A sentence with one phrase, such as "Look at the CSV export", may only be naming the subject.
            what_was_done = _INSTEAD.split(sentence)[0]
            if self._phrase_count(_sequence(what_was_done), self._fault) >= 2:
                gists.append(_terms_of(what_was_done) & self._fault)
            contrast = _contrast_in(sentence)
            if contrast & self._fault:
                gists.append(contrast)
        return gists

    def _phrase_count(self, sequence: Sequence[str], wanted: Terms) -> int:
        """Count the wanted terms. Those that stand together here and in the conversation are one name."""
        found = wanted.intersection(sequence)
        followers = {
            second for first, second in pairwise(sequence) if first in found and (first, second) in self._neighbours
        }
        return len(found - followers)


def _main_clause(passage: str, wanted: Terms) -> str:
    """Return the clause that has most of the wanted terms. The others give a cause or a remedy."""
    return max(_CLAUSE_END.split(passage), key=lambda clause: size(_terms_of(clause) & wanted))


def _denied_in(sentence: str) -> set[str]:
    """Return the first term after each "not", "no" or "never" in its clause. "That's not right" has none."""
    denied: list[str] = []
    for clause in _CLAUSE_END.split(sentence):
        for rest in _DENIAL.split(clause)[1:]:
            denied += [term for term in _sequence(rest) if term != _PAUSE][:1]
    return set(denied)


@lru_cache(maxsize=20_000)
def _contrast_in(sentence: str) -> Terms:
    """Return the two things that are set against each other in "staging instead of local", or nothing."""
    sides = [list(filter(None, _sequence(side))) for side in _CONTRAST.split(sentence, maxsplit=1)]
    if len(sides) < 2 or not all(sides) or sides[0][-1] in sides[1]:
        return frozenset()
    return frozenset([sides[0][-1], sides[1][0]])


@lru_cache(maxsize=20_000)
def _passages(account: str) -> set[str]:
    """Return the whole account, each sentence, and each two sentences in a row."""
    parts = [clause for sentence in sentences(account) for clause in sentence.split("; ")]
    pairs = ["; ".join(pair) for pair in pairwise(parts)]
    return {account, *parts, *pairs}


@lru_cache(maxsize=20_000)
def _terms_of(*texts: str) -> Terms:
    return frozenset(term for text in texts for term in _sequence(text)) - {_PAUSE}


@lru_cache(maxsize=1024)
def _sequence(text: str) -> tuple[str, ...]:
    """Return the telling terms in order, with a pause in place of each mark and of every other word."""
    text = _LEFT_OUT.sub(" omit ", _NO_PART_OF_A_FAULT.sub("", text.casefold()))
    return tuple(term for word in _WORD_OR_PAUSE.findall(text) for term in _terms_for(word))


@lru_cache(maxsize=20_000)
def _terms_for(word: str) -> Iterable[str]:
    word = language("english").file.irregular.get(word, word)
    if word in _ORDER_WORDS:
        return [word]
    if word in _SYNONYM_OF:
        return [_SYNONYM_OF[word]]
    return [_SYNONYM_OF.get(term, term) if _is_telling(term) else _PAUSE for term in terms(word)] or [_PAUSE]


def _is_telling(term: str) -> bool:
    if term in _EMPTY_TERMS or _PARTICLE.search(term):
        return False
    return len(term) > 1 or term.isdigit()


def _synonym_table() -> dict[str, str]:
    """Map each synonym, as a word and as a term, to the first word of its row."""
    table: dict[str, str] = {}
    for row in _SYNONYMS:
        words = row.split()
        table |= dict.fromkeys([*words, *terms(row)], words[0])
    return table


_SYNONYM_OF = _synonym_table()
