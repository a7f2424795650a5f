"""Which SSH host keys to accept: the one given, else those in known_hosts, else the one seen first."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import asyncssh
from msgspec import Struct

from landform.remote.model import Hop, SettingsError


class Trust(Struct, frozen=True):
    source: str
    keys: Sequence[asyncssh.SSHKey] = ()
    signers: Sequence[asyncssh.SSHKey] = ()
    revoked: Sequence[asyncssh.SSHKey] = ()

    @property
    def is_first_use(self) -> bool:
        return not self.keys and not self.signers


class HostKeys:
    """`recorded` maps `host:port` to a public key, and gains each key that is accepted on first use."""

    def __init__(self, known_hosts: Path, recorded: dict[str, str]) -> None:
        self._path = known_hosts
        self._recorded = recorded

    def trust(self, hop: Hop) -> Trust | None:
        """The keys to accept for this hop, or None to accept any."""
        if hop.host_key:
            key = _public_key(hop.host_key)
            return Trust("the host key given", [key], [key])
        if hop.insecure:
            self._recorded.pop(hop.address.authority, None)
            return None
        host, port = hop.address.host, hop.address.port
        # Given the port apart, asyncssh would hold the key of port 22 against a different server on another port.
        keys, signers, revoked, *_ = self._known_hosts.match(host if port == 22 else f"[{host}]:{port}", "", None)
        if not keys and not signers and (seen := self._recorded.get(hop.address.authority)):
            return Trust(
                f"the key recorded at first use (to replace it, add the new key to {self._path})",
                [_public_key(seen)],
                (),
                revoked,
            )
        return Trust(str(self._path), keys, signers, revoked)

    def remember(self, hop: Hop, key: asyncssh.SSHKey) -> None:
        self._recorded[hop.address.authority] = key.export_public_key().decode().strip()

    @cached_property
    def _known_hosts(self) -> asyncssh.SSHKnownHosts:
        known = asyncssh.SSHKnownHosts()
        with suppress(FileNotFoundError):
            for line in self._path.read_text("utf-8-sig", errors="replace").splitlines():
                with suppress(ValueError):  # OpenSSH too passes over a line that it cannot read
                    known.load(line)
        return known


def _public_key(text: str) -> asyncssh.SSHKey:
    try:
        return asyncssh.import_public_key(text.strip())
    except ValueError as error:
        raise SettingsError('the host key is not a public key such as "ssh-ed25519 AAAA..."') from error
