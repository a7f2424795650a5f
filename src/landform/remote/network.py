"""Opens sessions along routes, and closes all that it opened."""

from __future__ import annotations

import asyncio
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from socket import socket
from typing import TYPE_CHECKING, Self

from landform.diagnostics import extra_advice
from landform.outbound.tls import tls_context
from landform.remote.address import Address
from landform.remote.model import RemoteError, Route, Session, SettingsError
from landform.remote.proxies import open_tunnel
from landform.remote.sockets import as_socket, dial_directly

if TYPE_CHECKING:
    from landform.remote.ssh import SshSession
    from landform.remote.ssh_login import SshLogin

SECONDS_TO_CONNECT = 15
_PACKAGES = {"ssh": "asyncssh", "winrm": "pypsrp"}


class Network:
    """Opens sessions. Those behind one jump host share a connection to it, since sshd drops bursts of logins.

    A host key that nothing vouches for is added to `host_keys` and reported to `on_new_key`.
    """

    def __init__(
        self,
        env: Mapping[str, str],
        host_keys: dict[str, str] | None = None,
        on_new_key: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._env = env
        self._host_keys = {} if host_keys is None else host_keys
        self._on_new_key = on_new_key
        self._sessions: list[Session] = []
        self._on_the_way = AsyncExitStack()
        self._jumps: dict[Route, SshSession | RemoteError] = {}
        self._jumping: defaultdict[Route, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        async with self._on_the_way:
            await asyncio.gather(*(session.close() for session in self._sessions))

    async def open(self, route: Route) -> Session:
        """Opens a session along the route, without retrying. Raises `RemoteError`."""
        for hop in route:
            _import_extra(hop.kind)
        try:
            async with asyncio.timeout(SECONDS_TO_CONNECT):
                if route[-1].kind == "winrm":
                    return await self._winrm(route)
                self._sessions.append(session := await self._ssh(route))
                return session
        except TimeoutError as error:
            raise RemoteError(f"no answer from {route[-1].address.authority} in {SECONDS_TO_CONNECT} s") from error
        except OSError as error:
            raise RemoteError(f"cannot connect to {route[-1].address.authority}: {error}") from error

    async def _winrm(self, route: Route) -> Session:
        from landform.remote.winrm import WinRmSession

        through = route[:-1]
        forwarder = through[-1] if through and through[-1].forwards else None
        session = WinRmSession(route[-1], partial(self._dial, through), self._env, forwarder)
        self._sessions.append(session)
        await session.open()
        return session

    async def _ssh(self, route: Route) -> SshSession:
        from landform.remote.ssh import SshSession

        connected = await self._dial(route[:-1], route[-1].address)
        try:
            return SshSession(await self._login.connect(connected, route[-1]))
        except BaseException:
            connected.close()
            raise

    @cached_property
    def _login(self) -> SshLogin:
        from landform.remote.host_keys import HostKeys
        from landform.remote.ssh_login import SshLogin

        known_hosts = Path(self._env.get("HOME") or Path.home()) / ".ssh" / "known_hosts"
        return SshLogin(self._env, HostKeys(known_hosts, self._host_keys), self._on_new_key)

    async def _dial(self, through: Route, address: Address) -> socket:
        if through and through[-1].kind == "ssh":
            return await (await self._jump(through)).dial(address)
        try:
            return await (self._tunnel(through, address) if through else dial_directly(address))
        except OSError as error:
            neighbour = through[-1].address if through else address
            raise RemoteError(f"cannot connect to {neighbour.authority}: {error}") from error

    async def _tunnel(self, through: Route, address: Address) -> socket:
        proxy = through[-1]
        connected = await self._dial(through[:-1], proxy.address)
        try:
            if proxy.address.scheme == "https":
                tls = tls_context(self._env, insecure=proxy.insecure)
                streams = await asyncio.open_connection(sock=connected, ssl=tls, server_hostname=proxy.address.host)
                connected = await as_socket(*streams, self._on_the_way)
            if not proxy.forwards:
                await open_tunnel(connected, proxy, address)
        except BaseException:
            connected.close()
            raise
        return connected

    async def _jump(self, route: Route) -> SshSession:
        async with self._jumping[route]:
            jump = self._jumps.get(route)
            if isinstance(jump, RemoteError):
                raise jump  # one wrong password, tried for each machine, would lock the account
            if jump is None or jump.is_closed:
                try:
                    jump = self._jumps[route] = await self._ssh(route)
                except RemoteError as error:
                    self._jumps[route] = error
                    raise
                self._on_the_way.push_async_callback(jump.close)
            return jump


def _import_extra(kind: str) -> None:
    if (package := _PACKAGES.get(kind)) and package not in sys.modules:
        try:
            # asyncssh names ciphers that cryptography has deprecated, which is nothing that a user can mend.
            with warnings.catch_warnings(action="ignore"):
                import_module(package)
        except ImportError as error:
            raise SettingsError(f"the package {package} is missing. {extra_advice(kind)}") from error
