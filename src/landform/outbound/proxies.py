"""Which proxy a request takes, by the rules of Go's HTTP client."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from ipaddress import ip_address, ip_network
from typing import Final
from urllib.parse import urlsplit

from landform.diagnostics import ConfigError

VARIABLES: Final = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_THIS_MACHINE: Final = ("127.0.0.0/8", "::1")
_SOCKS: Final = ("socks5", "socks5h")  # httpx speaks these only with the package socksio


def proxy_for(url: str, env: Mapping[str, str]) -> str | None:
    """The proxy's URL, or None to connect directly. This machine is always reached directly."""

    def variable(name: str) -> str:
        return env.get(name) or env.get(name.lower(), "")

    parts = urlsplit(url)
    secure, host = parts.scheme == "https", parts.hostname or ""
    proxy = variable(name := "HTTPS_PROXY" if secure else "HTTP_PROXY")
    if not proxy or host == "localhost":
        return None
    exempt = (*_THIS_MACHINE, *variable("NO_PROXY").lower().split(","))
    if any(_covers(entry.strip(), host, parts.port or (443 if secure else 80)) for entry in exempt):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    with suppress(ValueError):
        found = urlsplit(proxy)
        is_usable = found.scheme in ("http", "https") or (found.scheme in _SOCKS and find_spec("socksio"))
        if is_usable and found.hostname and found.port != 0 and proxy.isprintable():
            return proxy
    # The value is not repeated, since it may hold a password.
    raise ConfigError("Invalid proxy", f"{name} must be an http: or https: URL.")


def _covers(entry: str, host: str, port: int) -> bool:
    """An entry is `*`, an address, a CIDR range, a domain with its subdomains, or `.domain` for those alone."""
    if entry == "*":
        return True
    if with_port := re.fullmatch(r"(\[.*\]|[^:]*):([0-9]+)", entry):
        if with_port[2] != str(port):
            return False
        entry = with_port[1].strip("[]")
    try:
        address = ip_address(host)
    except ValueError:
        domain = entry[1:] if entry.startswith("*.") else entry
        return bool(domain) and (host.endswith(domain) if domain[0] == "." else f".{host}".endswith(f".{domain}"))
    with suppress(ValueError):
        return address in ip_network(entry, strict=False)
    return False
