"""Which commands and files a guard takes for those that it names."""

import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from extractor.hook.commands import commands_run
from extractor.hook.language import may_concern
from extractor.hook.matching import is_command, matches_glob, resembles
from extractor.hook.shell import simple_commands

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
    "rm -rf": ["rm -fr a", "rm -r -f a", "rm a -vrf", "find . | xargs -n 1 rm -rf", "find . -exec rm -rf {} +"],
    "rm -rf build": ['rm -rf "build/"'],
    "sudo": ["sudo ls"],
    "manage.py flush": ["python3 -u ./manage.py flush", "nix develop -c coverage run manage.py flush"],
    "pytest": ["uv run pytest", "uv run --with httpx -q pytest -x", "poetry run python3.12 -W error -m pytest"],
    "pip install": ["python -m pip install httpx", "python -mpip install httpx", "uvx pip==25 install httpx"],
    "prisma db push": [
        "npx -y prisma@latest db push",
        "pnpm --filter api exec prisma db push",
        "pnpm prisma db push",
        "yarn workspace api prisma db push",
        "direnv exec . prisma db push",
        "nix develop .#ci --command prisma db push",
        "npm exec -- prisma db push",
        "bunx --bun prisma db push",
        "dotenv -e .env.test -- npx prisma db push",
        "mise x node@22 -- yarn prisma db push",
    ],
    "git status": ["rtk git status", "rtk proxy git status", "watch -n 2 git status"],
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
    "pytest": ["uv add pytest", "uv run --with pytest ruff", "python -c pytest", "python a.py -m pytest"],
    "pip install": ["uv pip install httpx"],
    "rm": ["pnpm rm left-pad", "git rm a"],
    "./deploy.sh": ["bash -n ./deploy.sh", "cat ./deploy.sh"],
    "deploy --env=prod": ["deploy --env=test"],
}


def runs(command, script, match=is_command):
    found = [found for found in commands_run(script) if match(shlex.split(command), found)]
    assert not found or may_concern(f'--block "{command}"', found[0].text), "the hook would not even try the guard"
    return bool(found)


@pytest.mark.parametrize("command", MATCHED)
def test_a_guard_finds_its_command_wherever_the_shell_would_run_it(command):
    assert [script for script in MATCHED[command] if not runs(command, script)] == []


@pytest.mark.parametrize("command", LEFT_ALONE)
def test_a_guard_leaves_alone_what_does_not_run_its_command(command):
    assert [script for script in LEFT_ALONE[command] if runs(command, script)] == []


@pytest.mark.parametrize(
    ("check", "script", "counts"),
    [
        ("pytest --cov", "uv run pytest --cov=src", True),
        ("bun verify", "bun run verify:all 2>&1 | tail", True),
        ("make test", "docker compose run app sh -c 'make test'", True),
        ("./check.sh", "bash scripts/check.sh", True),
        ("git fetch", "git fetch origin", True),
        ("pnpm install", "pnpm install --frozen-lockfile", True),
        ("bun test", "bun run test", True),
        ("bun changeset", "bun run changeset add", True),
        ("make test", "make install test", True),
        ("pnpm test", "pnpm i -D vitest", False),
        ("vitest", "pnpm add -D vitest", False),
        ("pytest --cov", "pytest && ls --cov", False),
        ("bun verify", "echo bun verify", False),
        ("bun verify", "bash -c 'echo bun verify'", False),
        ("bun verify", "sudo grep -r bun verify.md", False),
        ("bun verify", "gh pr create --body 'I ran bun verify'", False),
        ("bun verify", "notify --text 'bun verify is next'", False),
        ("pytest", "git add pytest.ini", False),
        ("pytest", "pip install pytest", False),
        ("pytest", "pytest --version", False),
    ],
)
def test_a_check_counts_in_any_form_that_runs_it(check, script, counts):
    assert runs(check, script, resembles) == counts


@pytest.mark.parametrize(
    ("script", "folder"),
    [
        ("cd ../blog && git push", "/code/blog"),
        ("cd web; cd ..; git push", "/code/shop"),
        ("(cd /srv && ls); git push", "/code/shop"),
        ("echo $(cd /srv) $(git push)", "/code/shop"),
        ("cd /srv; (git push)", "/srv"),
        ("cd /srv; cd -; git push", "/code/shop"),
        ("pushd /srv; popd; git push", "/code/shop"),
        ("git -C ../blog push", "/code/blog"),
        ("git -C /srv log; git push", "/code/shop"),
        ("env --chdir=/srv git -C 'my app' push", "/srv/my app"),
        ("bash -c 'cd /srv && git push'", "/srv"),
        ('APP=/srv; cd "${APP}/a" && git push', "/srv/a"),
        ("cd ~/blog && git push", "/home/ann/blog"),
        ("cd $HOME && git push", "/home/ann"),
        ('cd "$(git rev-parse --show-toplevel)" && git push', "/code/shop"),
    ],
)
def test_a_command_is_placed_in_the_folder_where_it_runs(script, folder, monkeypatch):
    monkeypatch.setenv("HOME", "/home/ann")
    commands = commands_run(script, "/code/shop")
    assert [command.folder for command in commands if is_command(["git", "push"], command)] == [folder]


@pytest.mark.parametrize(
    ("glob", "matched", "left_alone"),
    [
        ("**", ["a", "a/b/.c"], []),
        ("*.py", ["a.py", "src/a.py"], ["a.pyc"]),
        ("src/**", ["src/a", "web/src/a/b"], ["src", "srcs/a"]),
        ("/src/**", ["src/a/b"], ["web/src/a"]),
        ("src/**/*.ts", ["src/a.ts", "src/a/b/c.ts"], ["a.ts"]),
        ("src/*.ts", ["src/a.ts"], ["src/a/b.ts"]),
        ("docs/", ["docs/a/b.md"], ["docs.md"]),
        ("*.{ts,tsx}", ["a.ts", "a.tsx"], ["a.js"]),
        ("*.test.*", ["a.test.js"], ["a.js"]),
        ("app/[id].tsx", ["app/[id].tsx"], ["app/id.tsx"]),
    ],
)
def test_a_glob_matches_at_any_depth_unless_it_is_anchored(glob, matched, left_alone):
    assert [path for path in matched + left_alone if matches_glob(glob, path)] == matched


SHELL_TEXT = st.lists(st.text("ab '\"\\$`(){};&|<>#=\n"), min_size=1)


@settings(derandomize=True, deadline=None)
@given(SHELL_TEXT)
def test_quoted_words_come_back_as_they_were(words):
    assert simple_commands(shlex.join(words)) == [(0, words, "")]


@settings(derandomize=True, deadline=None)
@given(SHELL_TEXT)
def test_no_script_raises(words):
    assert not runs("npm", " ".join(words))


@pytest.mark.parametrize("piece", ["sudo ", "eval ", "A=1 ", "$((", "${", "$'\\n", "\"$'\\\\", "cd a;", "<<A ", "$("])
def test_what_a_repetitive_script_is_cut_into_grows_only_with_its_length(piece):
    script = piece * 3000
    commands = commands_run(script)
    assert sum(len(words) for command in commands for words in command.layers) < 20 * len(script)
    assert all(len(command.folder) <= 1002 for command in commands)
