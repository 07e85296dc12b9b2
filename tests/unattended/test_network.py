"""Which proxy an address is reached through."""

import os

import pytest

from extractor.errors import ExtractorError
from extractor.network import http_client, proxy_for

PROXY = "http://proxy.test:3128"


@pytest.fixture(autouse=True)
def only_our_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ALL_PROXY", PROXY)


@pytest.mark.parametrize("host", ["localhost:8080", "127.0.0.1", "127.8.0.2:9", "[::1]:11434", "model.localhost"])
def test_loopback_never_goes_through_a_proxy(host):
    assert proxy_for(f"http://{host}/v1") is None


@pytest.mark.parametrize(
    ("no_proxy", "inside", "outside"),
    [
        ("fd00::/8", "[fd12::7]", "[2001:db8::7]"),
        ("[2001:db8::7]", "[2001:db8::7]", "[2001:db8::8]"),
        ("[2001:db8::7]:8443", "[2001:db8::7]:8443", "[2001:db8::7]"),
        ("192.0.2.0/24", "192.0.2.9", "198.51.100.9"),
        ("Corp.Test", "chat.corp.test", "notcorp.test"),
        ("a.test, .corp.test,", "corp.test", "b.test"),
        ("a.test *.corp.test", "chat.corp.test", "corp.test.example"),
        ("corp.test:443", "corp.test", "corp.test:8443"),
        ("<local>,[,::::,/,.,https://corp.test/", "corp.test", "b.test"),
    ],
)
def test_no_proxy_is_read_as_people_write_it(monkeypatch, no_proxy, inside, outside):
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert proxy_for(f"https://{inside}/hook") is None
    assert proxy_for(f"https://{outside}/hook") == PROXY
    http_client(f"https://{outside}/hook", 1).close()


def test_a_proxy_that_cannot_be_used_is_named_without_its_password_and_only_where_it_applies(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "socks4://ada:tr0mbone@proxy.test")
    assert proxy_for("http://chat.test") == PROXY
    with pytest.raises(ExtractorError, match="HTTPS_PROXY") as raised:
        http_client("https://chat.test", 1)
    assert "tr0mbone" not in str(raised.value)
