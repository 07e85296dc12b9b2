"""HTTP clients that go through the user's proxy, and are not broken by settings that do not concern them.

httpx reads every proxy variable when a client is made, and fails on any entry that it does not know, such as an IPv6
range in NO_PROXY. So the one proxy that an address needs is chosen here.
"""

import re
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.request import getproxies

import httpx

from extractor.errors import ExtractorError

_LOOPBACK = ["localhost", "127.0.0.0/8", "::1", "0.0.0.0"]
_PORTS = {"http": 80, "https": 443}


def http_client(url: str, timeout: float) -> httpx.Client:
    """Make a client for requests to the host of `url`. Raises httpx.InvalidURL, or as `proxy_for` does."""
    return httpx.Client(transport=httpx.HTTPTransport(proxy=proxy_for(url)), timeout=timeout)


def proxy_for(url: str) -> str | None:
    """Return the proxy to reach `url` through, if any. Raises ExtractorError if that one cannot be used."""
    address = httpx.URL(url)
    proxies = getproxies()
    proxy = (proxies.get(address.scheme) or proxies.get("all", "")).strip()
    direct = _LOOPBACK + proxies.get("no", "").lower().replace(",", " ").split()
    if not proxy or any(_covers(entry, address) for entry in direct):
        return None
    # Desktops write `socks://` for version 5.
    proxy = re.sub(r"^socks://", "socks5://", proxy) if "://" in proxy else f"http://{proxy}"
    try:
        httpx.Proxy(proxy)
    except (ValueError, httpx.InvalidURL):
        message = f"The proxy in {address.scheme.upper()}_PROXY or ALL_PROXY cannot be used."
        raise ExtractorError("proxy", message, "Give it as an http://, https:// or socks5:// address.") from None
    return proxy


def _covers(entry: str, address: httpx.URL) -> bool:
    """Tell whether an entry of NO_PROXY names this address: its range, host or domain, with or without a port."""
    entry = entry.rpartition("://")[2]
    with_port = re.fullmatch(r"(\[.*\]|[^:]*):(\d+)", entry)
    if with_port:
        if with_port[2] != str(address.port or _PORTS.get(address.scheme)):
            return False
        entry = with_port[1]
    with suppress(ValueError):
        return ip_address(address.host) in ip_network(entry.strip("[]"), strict=False)
    return entry == "*" or f".{address.host.rstrip('.')}".endswith(f".{entry.strip('*./')}")
