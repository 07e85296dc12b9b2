"""What a guard matches, which one is suggested, and what it would have stopped."""

import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from extractor.errors import UsageError
from extractor.hook.commands import commands_run, matches, simple_commands
from extractor.rules.guards import checked_guard, replay
from extractor.rules.suggestions import suggested
from extractor.store.guards import Guard
from extractor.transcript.turns import Turn

MATCHED = {
    "npm install": [
        "npm install",
        "cd web && npm install left-pad",
        "CI=1 NAME='a b' npm  install",
        "yes | npm install 2>&1 | tail",
        "ls; npm install",
        "ls # it's here\r\nnpm install\r\n",
        "(cd web; npm install)",
        "npm \\\n  install",
        "sudo -u web env CI=1 timeout 60 npm install",
        "bash -lc 'cd web && npm install'",
        "/usr/local/bin/npm --prefix web install",
        "if true; then npm install; fi",
        "for d in a b; do { npm install; }; done",
        'echo "It\'s $(npm install)"',
        "echo `npm install`",
        ">log npm 'install'",
        "cat <<-'END' > a\n\tit's text\n\tEND\nnpm install",
        "git commit -m \"$(cat <<'END'\nDon't (ever\nEND\n)\" && npm install",
        "echo $((1 << 2)) ${#a}\nnpm install",
        "grep a <<< b\nnpm install",
    ],
    "git push --force": ["git push origin main --force", "git -C shop -c a=b push --force"],
    "git push origin main": ["git push -u origin main"],
    "rm -rf": ["rm -fr a", "rm -r -f a", "rm a -vrf", "find . | xargs -n 1 rm -rf"],
    "rm -rf build": ['rm -rf "build/"'],
    "sudo": ["sudo ls"],
    "./deploy.sh": ["scripts/deploy.sh now", "bash ./deploy.sh"],
    "deploy --env prod": ["deploy --env=prod"],
    "deploy --env=prod": ["deploy --env prod"],
}
LEFT_ALONE = {
    "npm install": [
        "pnpm install",
        "npm run install",
        "npm --silent run install",
        "npm installer",
        "npm test && install a b",
        "echo npm install",
        "echo 'a; npm install'",
        'git commit -m "a \\" && npm install"',
        "echo '$(npm install)'",
        "ls # && npm install",
        "cat > a <<END\nnpm install\nEND",
        "cat <<A <<B\na\nA\nnpm install\nB",
        "git commit -m \"$(cat <<'END'\nDon't run `npm install`\nnpm install\nEND\n)\"",
        "steps=(npm install)",
        "(" * 2000,
        "bash -c 'echo npm install'",
        "echo 'open; npm install",
    ],
    "npm": ["command -v npm", "which npm", "cat npm"],
    "git push": ["git stash push", "git --no-pager log --grep push"],
    "git push --force": ["git push --force-with-lease", "git push && rm --force a"],
    "git commit --no-verify": ['git commit -m "--no-verify"'],
    "rm -rf": ["rm -r a"],
    "pytest": ["uv run pytest"],
    "./deploy.sh": ["bash -n ./deploy.sh", "cat ./deploy.sh"],
    "deploy --env=prod": ["deploy --env=test"],
}


@pytest.mark.parametrize("command", MATCHED)
def test_a_guard_finds_its_command_wherever_the_shell_would_run_it(command):
    assert [script for script in MATCHED[command] if not matches(shlex.split(command), commands_run(script))] == []


@pytest.mark.parametrize("command", LEFT_ALONE)
def test_a_guard_leaves_text_and_other_commands_alone(command):
    assert [script for script in LEFT_ALONE[command] if matches(shlex.split(command), commands_run(script))] == []


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("ab '\"\\$`(){};&|<>#=\n"), min_size=1))
def test_quoted_words_come_back_as_they_were_and_no_script_raises(words):
    assert simple_commands(shlex.join(words)) == [words]
    assert not matches(["npm"], commands_run(" ".join(words)))


@pytest.mark.parametrize("command", ["", " ", "a | b", "a\nb", "rm *", "--force", "CI=1 npm", "git 'push", "# a", "''"])
def test_a_command_that_could_not_be_matched_as_meant_is_refused(command):
    with pytest.raises(UsageError, match="--block"):
        checked_guard({"block": [command]})


@pytest.mark.parametrize(
    ("text", "guard"),
    [
        ("Never run npm install here.", Guard("block", "npm install")),
        ("Use pnpm, not npm.", Guard("block", "npm")),
        ("Use uv instead of pip in this repo.", Guard("block", "pip")),
        ("Do not run `prisma db push`; write a migration.", Guard("block", "prisma db push")),
        ("Never force-push.", Guard("block", "git push --force")),
        ("Pull requests must not be drafts.", Guard("block", "gh pr create --draft")),
        ("Don't use git stash unless I ask.", Guard("remind", "git stash")),
        ("Run the linter before you commit.", Guard("remind", "git commit")),
        ("Never run git add . here.", Guard("block", "git add .")),
        ("Never commit secrets.", Guard("remind", "git commit")),
        ("No emoji in commit messages.", Guard("remind", "git commit")),
        ("Never push to main.", Guard("remind", "git push")),
        ("When opening a pull request, link the ticket.", Guard("remind", "gh pr create")),
        ("Update the changelog before a release.", Guard("remind", "gh release create")),
        ("Do not use `var`.", None),
        ("Keep prices in whole cents.", None),
        ("Write the tool in Go, not Python.", None),
        ("Do not forget to run npm test.", None),
        ("When a payment fails, send a push notification.", None),
    ],
)
def test_a_lesson_that_is_tied_to_a_command_gets_a_suggested_guard(text, guard):
    assert suggested(text) == guard


def test_a_replay_counts_what_the_hook_would_stop_and_shows_no_secret():
    secret = "ghp_" + "a1B2" * 9
    scripts = [[f"TOKEN={secret} git push", "git push", "ls"], ["echo git push"], ["git push"]]
    sessions = [[Turn("tool", "", 0, 1, tool="Bash", target=script) for script in each] for each in scripts]
    sessions[1].append(Turn("user", "git push", 0, 2))
    blocked, reminded = (replay(Guard(kind, "git push"), sessions) for kind in ("block", "remind"))
    assert (blocked.commands, blocked.stopped, blocked.sessions, reminded.stopped) == (5, 3, 2, 2)
    assert "3 of 5 past commands, in 2 sessions" in str(blocked)
    assert len(blocked.examples) == 2
    assert secret not in str(blocked)
