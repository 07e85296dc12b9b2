"""A model that understands a few lessons, for the loopback server."""

import json
import re

from tests.servers import message

# What the stand-in understands: each lesson, by the words that give it away.
MEANINGS = {
    "Add a regression test with every bug fix.": "regression|cannot come back",
    "Run the linter before each commit.": "linter",
    "Open pull requests as drafts.": "as a draft|as drafts",
    "Open pull requests ready for review.": "ready for review",
    "Keep the oven driver in firmware/oven.": "oven driver",
    "Be careful.": "careful",
}
REGRESSION, LINTER, DRAFT, READY, OVEN, CAREFUL = MEANINGS


def meaning_of(text):
    return next((lesson for lesson, words in MEANINGS.items() if re.search(words, text, re.IGNORECASE)), None)


def judged(prompt):
    turns = re.findall(r'^(\d+) user (".*")', prompt, re.MULTILINE)
    told = [
        {"evidence": [int(number)], "guidance": json.loads(text), "standing": "always" in text.lower()}
        for number, text in turns
        if meaning_of(text)
    ]
    return message({"incidents": [], "reminders": told})


def filed(prompt):
    groups = {}
    for number, text in re.findall(r"^(\d+) (.*)", prompt, re.MULTILINE):
        groups.setdefault(meaning_of(text), []).append(int(number))
    return [
        {
            "items": items,
            "text": text,
            "lasting": text != CAREFUL,
            "local": text == OVEN,
            "contradicts": groups[DRAFT][0] if text == READY and DRAFT in groups else 0,
        }
        for text, items in groups.items()
        if text
    ]


def vetting(**verdict):
    """Return an answerer that files as usual, and adds `verdict` when it is shown a lesson's evidence."""

    def answer(prompt):
        if "<new>" in prompt:
            return filed(prompt)
        return [group | verdict for group in filed(prompt)]

    return answer


def held(prompt):
    instructions, _, rules = prompt.partition("<rules>")
    sentences = {meaning_of(text): int(number) for number, text in re.findall(r'(\d+) "(.*?)"', instructions)}
    answer = {"held": [], "opposed": []}
    for number, text in re.findall(r"^(\d+) (.*)", rules, re.MULTILINE):
        meaning = meaning_of(text)
        if meaning in sentences:
            answer["held"].append({"rule": int(number), "sentence": sentences[meaning]})
        if meaning == READY and DRAFT in sentences:
            answer["opposed"].append({"rule": int(number), "sentence": sentences[DRAFT]})
    return message(answer)


def tell(project, *requests, day=0, format="codex"):
    """Log each request in a session of its own."""
    for request in requests:
        project.log([("user", request), ("assistant", "Done.")], day=day, format=format)
