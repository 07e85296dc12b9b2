import pytest

from extractor.rules.suggestions import suggested
from extractor.store.guards import Guard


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
