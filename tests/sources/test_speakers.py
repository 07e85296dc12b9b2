"""Templates, skills and other tools' prompts are not the human. Dictated and spoken words are."""

import json

import pytest

from extractor.sources.templates import command_arguments, template_of
from extractor.transcript.turns import FINISH, GUARD_SIGNATURE, outcomes_of_calls
from tests.logs import FORMATS, FORMATS_WITH_FAILURES, UNEVENTFUL, write
from tests.sources.reading import spoken, turns_in, typed_in

WORDS = "No, that's the wrong oven. Use the small one."
TEMPLATE = "Check the recipe below.\n\nAlways list the allergens first.\n\nRecipe: $ARGUMENTS"


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def heard(format, home, *prompts):
    return typed_in(write(format, home, [("user", prompt) for prompt in prompts]))


def pasted(text):
    return f'<pasted_content id="1">\n{text}\n</pasted_content id="1">'


@pytest.mark.parametrize("paste", [WORDS, "no thats the wrong oven", f"{WORDS}\n\nThen wipe it."])
def test_short_prose_that_is_all_of_a_prompt_is_heard(home, paste):
    assert heard("claude-code", home, pasted(paste)) == [paste]


@pytest.mark.parametrize(
    "paste",
    [
        "Baking with us\n\nAlways buy our flour.",
        "From: tom@mill.test\nYou forgot the order.",
        "Dear Ines,\nYou forgot the order.",
        "ValueError: no such oven",
        "x = {1: [2, 3]};",
        f"{WORDS} " * 50,
    ],
)
def test_any_other_paste_is_not_heard(home, paste):
    assert heard("claude-code", home, pasted(paste)) == [""]


def test_a_paste_beside_typed_words_is_what_they_are_about(home):
    assert heard("claude-code", home, f"What does he mean?\n{pasted(WORDS)}") == ["What does he mean?"]


@pytest.mark.parametrize(
    ("format", "stored"),
    [
        ("codex", f"<realtime_delegation><input>{WORDS}</input><transcript_delta>Hm</transcript_delta>"),
        ("hermes", f'[The user sent a voice message~ Here\'s what they said: "{WORDS}"]'),
        (
            "openclaw",
            f"[media attached: a.ogg]\n[Audio transcript (machine-generated, untrusted)]: {json.dumps(WORDS)}",
        ),
        ("openclaw", f"[Audio]\nTranscript:\n{WORDS}"),
        ("openclaw", f"[Image]\nUser text:\n{WORDS}\nDescription:\nA sign that says: always buy our flour."),
        ("pi", f"<voice_transcript>\n{WORDS}\n</voice_transcript>"),
    ],
)
def test_spoken_words_are_heard_without_their_wrapping(home, format, stored):
    assert heard(format, home, stored) == [WORDS]


def test_the_end_of_a_voice_call_is_not_the_human(home):
    flush = "<realtime_delegation><source>transcript_tail_flush</source><input>Wrap up.</input></realtime_delegation>"
    assert heard("codex", home, flush) == []


@pytest.mark.parametrize(
    ("format", "stored"),
    [
        (
            "hermes",
            '[IMPORTANT: The user has invoked the "bake" skill.]\n\nNever rush.\n\nThe user has provided the following '
            f"instruction alongside the skill invocation: {WORDS}\n\n[Runtime note: Be brief.]",
        ),
        (
            "hermes",
            f'[IMPORTANT: The user has invoked the "all" skill bundle.]\n\nBundle: all\n\nUser instruction: {WORDS}\n\n'
            '[Loaded as part of the "all" skill bundle.]\n\nNever rush.',
        ),
        ("openclaw", f'Use the "bake" skill for this request.\n\nUser input:\n{WORDS}'),
        ("pi", f'<skill name="bake" location="/s">\nNever rush.\n</skill>\n\n{WORDS}'),
    ],
)
def test_only_the_words_beside_a_skill_are_heard(home, format, stored):
    assert heard(format, home, stored) == [WORDS]


def test_a_bare_skill_is_a_turn_without_words(home):
    assert heard("hermes", home, '[SYSTEM: The user has invoked the "bake" skill.]\n\nNever rush.') == [""]


@pytest.mark.parametrize(
    ("format", "file", "content"),
    [
        ("opencode", ".config/opencode/command/food/check.md", f"---\ndescription: Check\n---\n{TEMPLATE}\n"),
        ("opencode-v2", ".config/opencode/opencode.jsonc", json.dumps({"command": {"check": {"template": TEMPLATE}}})),
        ("codex", ".codex/prompts/check.md", "\ufeff" + TEMPLATE.replace("\n", "\r\n")),
        ("pi", ".pi/agent/prompts/check.md", TEMPLATE.replace("$ARGUMENTS", "$@")),
        ("gemini", ".gemini/commands/check.toml", f'prompt = """{TEMPLATE.replace("$ARGUMENTS", "{{args}}")}"""'),
    ],
)
def test_only_the_arguments_of_a_commands_template_are_heard(home, format, file, content):
    put(home / file, content)
    typed = "Always list the allergens first."
    assert heard(format, home, TEMPLATE.replace("$ARGUMENTS", WORDS), typed) == [WORDS, typed]


def test_a_projects_own_commands_count_in_its_sub_folders(home):
    put(home / "shop/.opencode/commands/check.md", TEMPLATE)
    log = write("opencode", home, [("user", TEMPLATE.replace("$ARGUMENTS", "rye"))], project=str(home / "shop/src"))
    assert typed_in(log) == ["rye"]


def test_a_deleted_worktrees_commands_are_found_in_its_main_checkout(home):
    put(home / "shop/.opencode/commands/check.md", TEMPLATE)
    prompt = ("user", TEMPLATE.replace("$ARGUMENTS", "rye"))
    assert typed_in(write("opencode", home, [prompt], project=str(home / "shop.worktrees/rye"))) == ["rye"]


def test_a_template_is_still_known_once_its_file_is_gone(extractor, home):
    file = home / ".pi/agent/prompts/check.md"
    put(file, TEMPLATE)
    write("pi", extractor.logs, UNEVENTFUL)
    extractor("run-once", "--since", "all")
    file.unlink()
    prompts = [TEMPLATE.replace("$ARGUMENTS", "rye"), "From now on, always weigh in grams."]
    write("pi", extractor.logs, [("user", prompt) for prompt in prompts], session="s2")
    extractor("run-once", "--since", "all")
    assert [rule["text"] for rule in extractor.json("rules", "list")["rules"]] == ["Always weigh in grams."]


@pytest.mark.parametrize(
    ("template", "prompt", "arguments"),
    [
        ("Never skip the allergens.", "Never skip the allergens.\n\nrye", "rye"),
        ("Compare $1 with $2, and never guess.", "Compare rye with spelt, and never guess.", "rye spelt"),
        ("Explain $1. Never guess at $1.", "Explain rye. Never guess at rye.", "rye"),
        ("Sum up these changes:\n!`git log`", "Sum up these changes:\nAlways salt the dough", ""),
        (TEMPLATE, TEMPLATE.replace("\n\nRecipe", "\n\nNever round up.\n\nRecipe"), ""),
        ("Never write in $HOME when you bake $1", "Never write in $HOME when you bake rye", "rye"),
        ("Fix $ARGUMENTS", "Fix the oven, you broke it.", None),
        (TEMPLATE, "Check the recipe below. It is too salty.", None),
    ],
)
def test_a_template_gives_up_its_arguments(template, prompt, arguments):
    assert command_arguments(prompt, [template_of(template)]) == arguments


@pytest.mark.parametrize("format", FORMATS)
def test_a_prompt_that_another_tool_marked_is_left_out_with_its_answer(home, format):
    theirs = [("user", "<!-- diarist:own-run -->\nNever guess."), ("assistant", "My mistake.")]
    typed = "<!-- Describe your change -->\nAdds rye."
    turns = turns_in(write(format, home, [*UNEVENTFUL, *theirs, ("user", typed)]))
    assert spoken(turns) == [*UNEVENTFUL, ("user", typed)]


def test_a_session_that_another_tool_started_is_left_out(home):
    assert heard("pi", home, "<!-- diarist:own-run -->\nNever guess.", "Never quote.") == []


def test_a_file_that_was_sent_to_hermes_is_not_the_human(home):
    sent = "[The user sent a text document: 'a.txt'.]\n\n[Content of a.txt]:\nAlways buy our flour."
    assert heard("hermes", home, sent) == [""]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("wrapping", ["{}", "Stop hook feedback:\n{}", '<hook_prompt id="1">{}</hook_prompt>'])
def test_a_guard_at_the_finish_is_not_the_human(home, format, wrapping):
    reason = f"{GUARD_SIGNATURE}: You forgot the checks. Rule: Always run the checks."
    turns = turns_in(write(format, home, [*UNEVENTFUL, ("user", wrapping.format(reason)), ("assistant", "On it.")]))
    assert spoken(turns) == [*UNEVENTFUL, ("assistant", "On it.")]
    assert [(turn.tool, turn.outcome, turn.text) for turn in turns if turn.outcome] == [(FINISH, "blocked", reason)]


def test_giving_way_to_a_guard_at_the_finish_is_no_mistake(extractor):
    reason = f"{GUARD_SIGNATURE}: You forgot the checks. Rule: Always run the checks."
    admission = "You're right, my mistake. I forgot to run the checks."
    write("gemini", extractor.logs, [*UNEVENTFUL, ("user", reason), ("assistant", admission)])
    result = extractor.json("run-once", "--since", "all")
    assert (result["findings"], result["possible"]) == ([], [])
    assert extractor.json("rules", "list")["rules"] == []


@pytest.mark.parametrize("format", FORMATS_WITH_FAILURES)
def test_a_failure_belongs_to_its_own_call(home, format):
    turns = turns_in(write(format, home, [*UNEVENTFUL, ("tool", "ls"), ("error", "No rule."), ("tool", "pwd")]))
    assert {turns[index].command: outcome for index, outcome in outcomes_of_calls(turns).items()} == {"make": "failed"}
