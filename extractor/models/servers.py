"""What the back ends that talk to a server have in common."""

import json
import re
from collections.abc import Iterator
from ipaddress import ip_address

from extractor.errors import ExtractorError
from extractor.models.backend import Fault
from extractor.settings import variable

_ADDRESS = re.compile(r"(?i)https?://(?:[^/\s]*@)?([^/?#\s@]+)\S*")
# These leave no doubt that the request was never served. The SDK has its own copy of httpx, so they go by name.
_UNREACHED = (
    "ConnectError",
    "ConnectTimeout",
    "ProxyError",
    "UnsupportedProtocol",
    "LocalProtocolError",
)


def host_of(url: str) -> str:
    """With its port, and without any password or path, which may be secret."""
    return match[1] if (match := _ADDRESS.fullmatch(url)) else "an address that is not valid"


def is_local(url: str) -> bool:
    """Whether it is on this machine or its own network."""
    host = re.sub(r":\d+$", "", host_of(url)).strip("[]").lower()
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".local", ".localhost", ".lan", ".internal"))


def proxy_to(url: str) -> str | None:
    import httpx

    from extractor.network import proxy_for

    try:
        return proxy_for(url)
    except (ExtractorError, httpx.InvalidURL) as error:
        raise Fault("network", str(error)) from None


def fault_of(error: BaseException) -> Fault:
    """For an HTTP client's error. A reply that broke off may have been billed in full, so it is not tried again."""
    name = type(error).__name__
    if name in _UNREACHED:
        return Fault("network", name, wait=0)
    return Fault("timeout", served=True) if "Timeout" in name else Fault("network", name, served=True)


def error_in(body: str) -> str:
    """The words of an error in any of the usual JSON shapes, with its code if it has one. A web page gives nothing."""
    try:
        error = json.loads(body)
    except ValueError:
        return "" if "<" in body else body
    error = error[0] if error and isinstance(error, list) else error
    error = error.get("error") or error if isinstance(error, dict) else error
    if not isinstance(error, dict):
        return str(error)
    words, code = str(error.get("message") or error.get("detail") or ""), error.get("code")
    return f"{code}: {words}" if isinstance(code, str) else words


def require_sendable(key: str) -> None:
    if not (key.isascii() and key.isprintable()):
        raise Fault("key", "it was not sent, since it holds a character that no key has")


def set_up_problems(keys: tuple[str, ...], address: str, url: str) -> Iterator[tuple[str, str]]:
    for key in keys:
        if re.search(r"""[^!-~]|["']""", variable(key)):
            yield f"{key} holds a space, a quote or a character that is not ASCII.", "Copy the key again."
    if url and not _ADDRESS.fullmatch(url):
        yield f"{address} is not a web address.", "Start it with https:// or http://, or unset it."
