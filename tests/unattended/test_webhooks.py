"""What counts as delivered."""

import socket
import threading
from contextlib import suppress

import pytest

from extractor.announce.slack import SLACK
from extractor.announce.webhooks import Undelivered, send
from tests.servers import Response


def refusal(url):
    with pytest.raises(Undelivered) as raised:
        send(SLACK, url, "Hello.")
    assert url not in str(raised.value)
    return raised.value


def serving(talk):
    """The port of a loopback server that has one talk."""
    listener = socket.create_server(("127.0.0.1", 0))

    def accept():
        with listener, listener.accept()[0] as connection, suppress(OSError):
            talk(connection)

    threading.Thread(target=accept, daemon=True).start()
    return listener.getsockname()[1]


@pytest.mark.parametrize("body", ["ok", "OK\n", "", {"id": "12", "content": "<b>"}, {"ok": True}, {"success": True}])
def test_a_confirmation_is_a_delivery(slack, body):
    slack.always = Response(200, body)
    send(SLACK, slack.url, "Hello.")
    assert slack.messages == ["Hello."]


@pytest.mark.parametrize(
    "answer",
    [
        *(Response(200, body) for body in ("<html>Sign in</html>", "Log in first", {"ok": False}, {"error": "login"})),
        Response(200, "[" * 50_000),
        Response(302, "", {"Location": "/login"}),
        Response(403),
        Response(407),
    ],
)
def test_anything_else_is_tried_again(slack, answer):
    slack.always = answer
    error = refusal(slack.url)
    assert (error.dead, error.retry_after) == (False, 0)


def test_a_deleted_webhook_is_dead_for_some_hours(slack):
    slack.always = Response(404, "no_service")
    error = refusal(slack.url)
    assert error.dead
    assert 3600 <= error.retry_after <= 86_400


def test_an_endless_answer_is_read_only_in_part():
    def flood(connection):
        connection.recv(1 << 16)
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        while True:
            connection.sendall(b"page " * 10_000)

    assert "no confirmation" in refusal(f"http://127.0.0.1:{serving(flood)}/hook").message


def test_a_post_goes_through_a_socks_proxy(monkeypatch):
    heard = []

    def proxy(connection):
        for reply in (b"\5\0", b"\5\0\0\1" + bytes(6), b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"):
            heard.append(connection.recv(1 << 16))
            connection.sendall(reply)
        while connection.recv(1 << 16):
            pass

    monkeypatch.setenv("ALL_PROXY", f"socks://127.0.0.1:{serving(proxy)}")
    monkeypatch.setenv("NO_PROXY", "fd00::/8")
    send(SLACK, "http://chat.test/hook", "Hello.")
    assert b"chat.test" in heard[1]
    assert heard[2].startswith(b"POST /hook")


@pytest.mark.parametrize("scheme", ["socks4", "socks5"])
def test_a_bad_proxy_does_not_make_a_webhook_dead(monkeypatch, scheme):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{serving(lambda connection: connection.sendall(b'what?'))}")
    assert not refusal("http://chat.test/hook").dead
