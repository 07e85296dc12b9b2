"""Addresses, keys and errors, for the back ends that talk to a server."""

import json
import re
from collections.abc import Iterator
from ipaddress import ip_address

from extractor.errors import ExtractorError
from extractor.models.faults import Fault
from extractor.settings import variable

_ADDRESS = re.compile(r"(?i)https?://(?:[^/\s]*@)?([^/?#\s@]+)\S*")
# These leave no doubt that the request was never served. The SDK has its own copy of httpx, so they go by name.
_UNREACHED = ("ConnectError", "ConnectTimeout", "ProxyError", "UnsupportedProtocol", "LocalProtocolError")

OLLAMA_CLOUD = "ollama.com, which is Ollama's cloud"


def host_of(url: str) -> str:
    """Return the host with its port, and without any password or path, which may be secret."""
    match = _ADDRESS.fullmatch(url)
    return match[1] if match else "an address that is not valid"


def _host_name(url: str) -> str:
    return re.sub(r":\d+$", "", host_of(url)).strip("[]").lower()


def is_at(url: str, domain: str) -> bool:
    """Tell whether the address is at this domain or below it."""
    return f".{_host_name(url)}".endswith(f".{domain}")


def is_local(url: str) -> bool:
    """Tell whether the address is on this machine or its own network."""
    host = _host_name(url)
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".local", ".localhost", ".lan", ".internal"))


def is_ollama_cloud_model(name: str) -> bool:
    """Tell whether Ollama runs a model of this name at ollama.com, though it is asked on the local port."""
    return name.lower().endswith((":cloud", "-cloud"))


def with_ollama_cloud(destination: str, model: str) -> str:
    """Name Ollama's cloud before a destination, if that is where a model of this name runs."""
    if is_ollama_cloud_model(model):
        return f"{OLLAMA_CLOUD}, by way of {destination}"
    return destination


def proxy_to(url: str) -> str | None:
    """Return the proxy to reach the address through, if any. Raises Fault."""
    import httpx

    from extractor.network import proxy_for

    try:
        return proxy_for(url)
    except (ExtractorError, httpx.InvalidURL) as error:
        raise Fault("network", str(error)) from None


def fault_of(error: BaseException) -> Fault:
    """Translate an HTTP client's error. A reply that broke off may have been billed, so it is not tried again."""
    name = type(error).__name__
    if name in _UNREACHED:
        return Fault("network", name, wait=0)
    if "Timeout" in name:
        return Fault("timeout", served=True)
    return Fault("network", name, served=True)


def error_in(body: str) -> str:
    """Return the words of an error in any of the usual JSON shapes, with its code. A web page gives nothing."""
    try:
        error = json.loads(body)
    except ValueError:
        return "" if "<" in body else body
    if error and isinstance(error, list):
        error = error[0]
    if isinstance(error, dict):
        error = error.get("error") or error
    if not isinstance(error, dict):
        return str(error)
    words = str(error.get("message") or error.get("detail") or "")
    metadata = error.get("metadata")
    if isinstance(metadata, dict) and "flagged_input" in metadata:  # OpenRouter's code is only the status again.
        return f"moderation: {words}"
    if isinstance(error.get("code"), str):
        return f"{error['code']}: {words}"
    return words


def require_sendable(key: str) -> None:
    """Raise Fault for a key that cannot go into a header."""
    if not (key.isascii() and key.isprintable()):
        raise Fault("key", "it was not sent, since it holds a character that no key has")


def set_up_problems(keys: tuple[str, ...], setting: str, url: str) -> Iterator[ExtractorError]:
    """Yield a problem for each key that was badly copied, and for a `url` that is no address."""
    for key in keys:
        if re.search(r"""[^!-~]|["']""", variable(key)):
            message = f"{key} holds a space, a quote or a character that is not ASCII."
            yield ExtractorError("config", message, "Copy the key again.")
    if url and not _ADDRESS.fullmatch(url):
        fix = "Start it with https:// or http://, or unset it."
        yield ExtractorError("config", f"{setting} is not a web address.", fix)
