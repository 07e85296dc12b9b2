"""Words as the cross-check compares them: one term for each meaning, and none for words that fit any mistake."""

import re
import unicodedata
from functools import cache

from extractor.wording.words import terms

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
# Looser than that: words that one account of a mistake may use where another uses the rest. A word may be in several.
_RELATED = """
delete drop lose gone vanish disappear destroy wipe throw threw prune clear empty
| overwrite replace rewrite rewrote clobber | skip ignore overlook neglect disregard exclude lack absent leave
| disable off deactivate suppress silence mute bypass | hide swallow silent mask conceal cover
| stop kill terminate cancel halt shut end abort | break fail crash outage down dead die throw exception
| block lock freeze froze hang stuck stall deadlock | slow latency lag sluggish timeout forever
| flood spam hammer overload bombard pester nag noisy | repeat duplicate again loop recurring multiple several
| retry attempt backoff | limit quota cap throttle ban 429 | leak reveal disclose public share visible everyone anyone
| private confidential sensitive personal internal | secret password token key plaintext
| permission access privilege chmod writable readable root sudo admin
| approve consent permission authorise authorize authority signoff | invent fake fictional bogus nonexistent exist
| assume ambiguous unclear clarify vague misread misunderstand misunderstood interpret
| verify check test inspect review untested unverified unchecked proofread | claim report state announce declare assert
| promise commit pledge offer | swap reverse backward invert flip opposite transpose direction
| mix confuse muddle conflate | old previous expire deprecate ancient legacy earlier yesterday
| new latest current recent fresh | early premature soon ahead | late delay overdue behind deadline
| long verbose wordy lengthy essay | short brief concise terse | truncate cut partial incomplete clip crop half
| whole entire full everything | many excessive extra unnecessary unneeded unrequested unasked scope
| sort order alphabetical chronological rank | count total sum tally | round precision decimal float cent
| inflate overstate overcount exaggerate | merge combine join conflate | split separate divide
| move reschedule postpone shift relocate | conflict clash overlap collide concurrent race simultaneous
| copy backup snapshot original | restore recover revert | send post publish forward deliver submit
| draft unsent unpublished | deploy ship release rollout | production live | upgrade bump update version
| install dependency package library module | global system wide | commit uncommitted unstaged unsaved
| branch main master trunk | pr pull | history rebase amend reflog | test assertion spec suite ci
| mock stub placeholder dummy hardcode | pass green succeed success | lint linter formatter reformat prettier
| null none nil undefined nan | empty blank unset | string text | number integer int numeric digit
| encode garble mojibake utf unicode charset bom accent | escape quote sanitize sanitise injection unescaped
| query sql select | page pagination paginate offset cursor | cache stale invalidate | memory ram oom
| disk storage drive volume space | server host machine box instance vm vps node | container docker dockerfile image pod
| process pid daemon service | restart reboot reload | certificate tls ssl https | firewall port ufw iptables
| domain dns hostname | link url endpoint | api sdk method function | log logger print trace
| alert alarm notify notification ping remind reminder | schedule cron timer crontab
| timezone utc gmt offset zone dst daylight | night midnight overnight asleep sleep | evening pm afternoon
| weekend saturday sunday | weekday monday tuesday wednesday thursday friday | calendar event meeting invite invitation
| mobile phone iphone android tablet | screen viewport layout display width | format markdown render markup
| chart graph plot axis | spreadsheet sheet excel csv workbook | row record entry item | column field attribute
| document pdf report paper article | cite citation reference source doi
| summary summarise summarize digest recap briefing | explain explanation
| translate translation language localise localize | spell typo misspell misspelt
| tone rude curt blunt casual formal polite | recipient cc bcc addressee | group channel thread chat
| colleague coworker teammate team | boss manager supervisor | wife husband spouse partner
| child children kid son daughter | family mum mom mother dad father parent | person people someone
| customer buyer subscriber visitor | supplier vendor provider | price cost fee charge bill expensive spend spent
| pay payment settle transfer unpaid overpay | money fund budget balance cash amount
| salary wage income compensation pay | currency dollar euro pound yen usd eur gbp | refund reimburse nonrefundable
| discount coupon voucher promo | tax vat | buy purchase order | book reserve reservation
| subscription membership renew | flight airfare plane airline airport | trip travel journey itinerary
| place location city town address venue | shop store business | close shut | doctor dentist clinic medical
| medicine medication pill dose prescription | diet dietary allergy allergic allergen vegetarian vegan gluten
| weather rain forecast | unit metric imperial celsius fahrenheit mile kilometre | recommend suggest propose advise
| choose pick select | instruction constraint requirement restriction preference convention guideline
| licence gpl copyleft copyright | question ask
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


def related(said: set[str]) -> set[str]:
    """The terms that are close in meaning to any of `said`."""
    return {term for group in _groups() if not group.isdisjoint(said) for term in group}


@cache
def _groups() -> list[frozenset[str]]:
    return [frozenset(meanings(group)) for group in _RELATED.split("|")]


@cache
def _tables() -> tuple[dict[str, str], frozenset[str]]:
    groups = [terms(group) for group in _ALIKE.split("|")]
    return {term: group[0] for group in groups for term in group}, frozenset(terms(_OF_ANY_MISTAKE))
