"""The files in `artifact/ID/` that tell a script what to run."""

from __future__ import annotations

import re
from collections.abc import Iterable
from hashlib import sha256

from msgspec import Struct

from landform.bundled.courier.model import Artifact


class File(Struct, frozen=True):
    content: bytes
    mode: int = 0o644


def release_files(artifact: Artifact, address: str, deployment_id: str) -> dict[str, File]:
    marker = {"insecure": File(b"")} if artifact.insecure else {}
    return _settings(artifact) | address_file(address) | {"deployment-id": File(_lines([deployment_id]))} | marker


def address_file(address: str) -> dict[str, File]:
    return {"address": File(_lines([address]))}


def fingerprint(artifact: Artifact) -> str:
    """A hash of the arguments whose change makes a new release."""
    parts = [artifact.uri.encode(), artifact.digest.encode(), *(file.content for file in _settings(artifact).values())]
    return sha256(b"\0".join(parts)).hexdigest()


def _settings(artifact: Artifact) -> dict[str, File]:
    return {
        "command": File(artifact.command.encode(), 0o600),
        "ports": File(_lines(sorted(artifact.ports))),
        "volumes": File(_lines(sorted(artifact.volumes, key=str.encode))),
        "envs": File(_lines(sorted(_assignment(name, value) for name, value in artifact.envs.items())), 0o600),
    }


def _assignment(name: str, value: str | None) -> str:
    """Quotes a variable so that sh and systemd read the same value: only four characters are escaped."""
    if value is None:
        return f"{name}="
    escaped = re.sub(r'([\\"$`])', r"\\\1", value)
    return f'{name}="{escaped}"'


def _lines(items: Iterable[object]) -> bytes:
    return "".join(f"{item}\n" for item in items).encode()
