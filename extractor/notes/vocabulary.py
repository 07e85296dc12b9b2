"""Words as the cross-check compares them: one term for each meaning, and none for words that fit any mistake."""

import re
import unicodedata
from functools import cache

from extractor.transcript.words import terms

# The first word of each group stands for the rest: irregular verbs, short forms, and near synonyms in agents' work.
_ALIKE = """
run ran rerun execute | write wrote written | send sent | build built | break broke broken | lose lost | pay paid
| leave left | buy bought | hide hid hidden | choose chose chosen | find found | show shown | skip bypass omit
| overwrite overwrote overwritten clobber | delete remove erase wipe purge destroy discard rm | edit modify alter
| revert undo undid rollback | assume guess presume | invent fabricate hallucinate | verify confirm validate
| duplicate twice double | old stale outdated obsolete | fail failure crash | leak expose | big large huge
| database db dbs | config configuration cfg | repository repo | directory folder dir | production prod
| environment env | dependency deps dep | documentation docs doc | authentication auth | certificate cert
| message msg | email mail | argument arg parameter param | variable var | function func | application app
| specification spec | package pkg | library lib | image img picture photo | kubernetes k8s | postgres postgresql
| javascript js | typescript ts | timezone tz | secret credential | customer client | license licence | color colour
| local localhost laptop | migration schema | meeting appointment | reply respond response | attach attachment
"""
_OF_ANY_MISTAKE = """
absolutely accident accidentally actually admitted against agent ago ah already always another anything apologies
apologize around asked assistant away back bad called came cannot catch caught come complained completely correct
corrected correction couldn else even ever every everything exactly fair fault first fix forget forgot gave give go
going gone good hadn happened hasn haven however human incorrect indeed instead keep kept know last later learned
lesson like look made make many may maybe mean meant might miss mistake much must need never next nothing once other
own per properly put rather really redacted remember right rule said same saw say see seem shouldn since something
sorry supposed sure take tell thank thing think though thought through today told took try two understood until use
used user using via wait want way well went weren whether within without won wouldn wrong yeah yet
aber auch auf das dass dem den der des die du ein eine einen es für habe hast hat ich im ist mit nicht sie und von
war zu al con de del el en era la las lo los para pero por que se su un una y au avec ce dans est et il j je l le les
ne pas pour sur tu une com da em eu foi na não o os um uma в вы и из к как на не но по с ты что это я
"""


def meanings(text: str) -> list[str]:
    """The telling terms of `text`, in order."""
    alike, empty = _tables()
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2})", " ", unicodedata.normalize("NFKC", text))
    return [alike.get(term, term) for term in terms(text) if term not in empty]


@cache
def _tables() -> tuple[dict[str, str], frozenset[str]]:
    groups = [terms(group) for group in _ALIKE.split("|")]
    return {term: group[0] for group in groups for term in group}, frozenset(terms(_OF_ANY_MISTAKE))
