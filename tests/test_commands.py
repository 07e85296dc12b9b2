"""Every command starts in a new interpreter. Other tests fork one that has imported everything."""

import pytest

from extractor.cli import COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_starts_with_only_its_own_imports(extractor, command):
    process = extractor.start(command, "--help")
    stdout, stderr = process.communicate()
    assert (process.returncode, stderr) == (0, "")
    assert f"extractor {command}" in stdout
