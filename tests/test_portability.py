"""What must hold for every supported Python, whichever one runs the tests."""

import re
from pathlib import Path

import extractor

POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+")


def test_no_pattern_repeats_a_group_possessively():
    """Before 3.11.5, as on Debian 12, `(?:x)*+` can match wrongly. `(?>(?:x)*)` means the same, and works."""
    files = [path for path in Path(extractor.__file__).parent.rglob("*") if path.suffix in {".py", ".toml"}]
    assert files
    assert [path.name for path in files if POSSESSIVE_GROUP.search(path.read_text("utf-8"))] == []
