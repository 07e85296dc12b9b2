"""Secrets reach no note, store or output, and what we add ourselves comes through whole."""

import pytest

from tests.talks import corrected, entries, log


def stored(extractor):
    return b"".join(path.read_bytes() for path in extractor.state.iterdir() if path.is_file()).decode(errors="replace")


def test_a_secret_in_bold_is_neither_written_nor_stored(extractor):
    log(extractor, corrected("the till's PIN: **4821**, and that the password is **sunflower** of course"))
    output = extractor("run-once").stdout
    assert len(entries(extractor)) == 1
    everything = output + extractor.written() + stored(extractor)
    assert "*4821" not in everything
    assert "sunflower" not in everything


def test_an_agents_command_is_not_stored(extractor):
    log(extractor, [("user", "Set up the till."), ("tool", "till enrol marzipan"), ("assistant", "It is set up.")])
    extractor("run-once")
    assert "It is set up." in stored(extractor)
    assert "marzipan" not in stored(extractor)


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_secret_that_is_listed_later_is_masked_in_all_output(extractor, flags):
    log(extractor, corrected("to say plum_flan at the back door"))
    [finding] = extractor.json("run-once")["findings"]
    extractor.configure('secrets = ["plum_flan"]')
    for command in (["list"], ["show", finding["id"]], ["run-once", "--since", "all"], ["report"]):
        assert "flan" not in extractor(*command, *flags).stdout


def test_the_place_in_the_log_survives_a_quotation_that_ends_in_a_label(extractor):
    path = log(extractor, corrected("the password:")[:3], session="Zx8Kq2Lm9Pw3Rt5v")
    [finding] = extractor.json("run-once")["findings"]
    assert f"({path.name}:" in entries(extractor)[0]
    assert finding["evidence"][0]["path"] == str(path)
    assert str(path) in extractor("show", finding["id"]).stdout
