"""A model's set-up, in runs that nobody watches."""

import json
import os
import shutil

import pytest

from tests import logs
from tests.conftest import without_models
from tests.install.terminal import at_terminal
from tests.servers import Claude
from tests.talks import entries, log


@pytest.mark.parametrize("by", ["config", "timer"])
def test_a_job_that_has_lost_its_key_judges_offline_alerts_and_catches_up(extractor, tmp_path, slack, by):
    (private := tmp_path / "private.json").write_text(json.dumps({}))
    extractor.configure("judge = 'anthropic'" if by == "config" else "")
    job = ["run-once", *(["--environment", private, "--judge", "anthropic"] if by == "timer" else [])]
    log(extractor)
    assert "needs a key" in extractor(*job).stdout
    assert len(entries(extractor)) == 1
    extractor("health", "--alert", code=1)
    assert "needs a key" in slack.messages[-1]

    with Claude() as claude:
        extractor(*job, env=claude.env)
    assert "retail list" in claude.prompts()[0]
    extractor("health")


@pytest.mark.parametrize("judge", ["anthropic", "openai", "command"])
def test_what_a_judge_lacks_is_bad_usage_from_a_person(extractor, judge):
    extractor.configure(f"judge = '{judge}'")
    log(extractor, logs.UNEVENTFUL, ago=86_400)
    for flags in (["--judge", judge], ["--since", "1h"], ["--dry-run"]):
        assert f"`{judge}` needs" in extractor("run-once", *flags, code=2).stderr
    assert not extractor.state.exists()


def test_a_scheduled_run_tells_what_the_judge_lacks_before_there_is_work(extractor):
    judge = "command"
    extractor.configure(f"judge = '{judge}'")
    log(extractor, logs.UNEVENTFUL, ago=86_400)
    assert f"`{judge}` needs" in extractor("run-once").stdout
    assert f"`{judge}` needs" in extractor("health", code=1).stdout


def test_a_models_first_use_by_a_scheduled_run_is_told_once_to_the_next_person(extractor):
    log(extractor, logs.UNEVENTFUL)
    with Claude() as claude:
        for _ in range(2):
            quiet = extractor("run-once", env=claude.env)
            assert (quiet.stdout, quiet.stderr) == ("NO_REPLY\n", "")
        told = ["go to Anthropic" in at_terminal(extractor, "", "run-once", env=claude.env) for _ in range(2)]
    assert told == [True, False]


def test_the_tests_path_hides_a_models_program_and_keeps_its_neighbours(tmp_path):
    (folder := tmp_path / "bin").mkdir()
    for name in ("claude", "codex", "git"):
        (folder / name).touch(mode=0o755)
    path = without_models(f"{folder}{os.pathsep}{folder}", tmp_path)
    assert [bool(shutil.which(name, path=path)) for name in ("claude", "codex", "git")] == [False, False, True]
    assert not (shutil.which("claude") or shutil.which("codex"))
