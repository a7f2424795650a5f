"""Which proxy a request takes, by the run's environment rather than the process's."""

from __future__ import annotations

from collections.abc import Mapping
from urllib.parse import urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from landform.storage.backends.base import Arguments


def proxy_for(url: str, env: Mapping[str, str], arguments: Arguments) -> str | None:
    """As in the peers, this machine is always reached directly."""

    def setting(name: str) -> str:
        return arguments.get(name) or env.get(name.upper()) or env.get(name) or ""

    parts = urlsplit(url)
    proxy, no_proxy = setting(f"{parts.scheme}_proxy"), setting("no_proxy")
    direct = no_proxy if no_proxy == "*" else f"localhost,127.0.0.1,::1,{no_proxy}"
    if not proxy or proxy_bypass_environment(parts.hostname or "", {"no": direct}):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
