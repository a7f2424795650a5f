"""One run's access to registries and mirrors: service discovery and credentials, over HTTP that loads on first use."""

from __future__ import annotations

from threading import Event, RLock
from typing import TYPE_CHECKING, Self

from landform.context import Context
from landform.diagnostics import ExternalError
from landform.install.cli_config import CliConfig
from landform.install.credentials import find_token
from landform.install.urls import join_url

if TYPE_CHECKING:
    from landform.install.http import Http, Reply


class Network:
    """Makes requests to registries and mirrors. Threads may share it."""

    def __init__(self, context: Context, config: CliConfig) -> None:
        self._context = context
        self._config = config
        self._lock = RLock()
        self._cancelled = Event()
        self._http: Http | None = None
        self._tokens: dict[str, str | None] = {}
        self._services: dict[str, dict[str, str]] = dict(config.services)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._http:
            self._http.close()

    def cancel(self) -> None:
        self._cancelled.set()

    @property
    def http(self) -> Http:
        from landform.install.http import Http

        with self._lock:
            self._http = self._http or Http(self._context, self._cancelled)
            return self._http

    def ask(self, host: str, url: str) -> Reply | None:
        """Asks a service of `host`, with that host's token. None means "not found"."""
        with self._lock:
            if host not in self._tokens:
                self._tokens[host] = find_token(host, self._config, self._context)
        return self.http.find(url, self._tokens[host])

    def service(self, host: str, name: str) -> str:
        """The base URL of a service, ending in a slash."""
        with self._lock:
            if host not in self._services:
                self._services[host] = self._discover(host)
        if name not in self._services[host]:
            raise ExternalError("Invalid registry host", f'{host} does not offer the service "{name}".')
        return join_url(f"https://{host}/.well-known/", self._services[host][name]).removesuffix("/") + "/"

    def _discover(self, host: str) -> dict[str, str]:
        reply = self.ask(host, f"https://{host}/.well-known/terraform.json")
        if reply is None:
            return {}
        services = reply.decode(dict[str, object])
        return {name: join_url(reply.url, url) for name, url in services.items() if isinstance(url, str)}
