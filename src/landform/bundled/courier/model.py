"""What is to be deployed, and where, as plain values without the schema's nulls and unknowns."""

from __future__ import annotations

from base64 import b64encode
from typing import Literal

from msgspec import Struct

from landform.remote.model import Route

Status = Literal["running", "stopped", "missing", "failed", "unknown"]

SECONDS_TO_START = 60  # unless `health.timeout` says otherwise


class CourierError(Exception):
    """A failure with a message for the user."""


class ReleaseExists(CourierError):
    """The host holds a release that this deployment did not put there under this address."""


class Login(Struct, frozen=True):
    type: str  # "basic" or "bearer"
    user: str
    secret: str

    @property
    def header(self) -> str:
        """The value of an Authorization header."""
        if self.type == "bearer":
            return f"Bearer {self.secret.strip()}"
        return f"Basic {b64encode(f'{self.user}:{self.secret}'.encode()).decode()}"

    def __repr__(self) -> str:
        return f"Login({self.type}, {self.user!r})"


class Target(Struct, frozen=True):
    address: str  # as the user wrote it
    os: str
    route: Route

    @property
    def identity(self) -> str:
        return self.route[-1].address.authority


class Artifact(Struct, frozen=True):
    uri: str
    digest: str = ""
    command: str = ""
    ports: tuple[int, ...] = ()
    envs: dict[str, str | None] = {}
    volumes: tuple[str, ...] = ()
    login: Login | None = None
    insecure: bool = False


class Runtime(Struct, frozen=True):
    class_name: str
    source: str = ""  # empty for the built-in classes
    login: Login | None = None
    insecure: bool = False


class Health(Struct, frozen=True):
    port: int
    path: str  # percent-encoded; empty if the port need only be open
    status: int
    seconds: float

    def is_same_check(self, other: Health | None) -> bool:
        return other is not None and (self.port, self.path, self.status) == (other.port, other.path, other.status)


class Deployment(Struct, frozen=True):
    id: str
    targets: tuple[Target, ...]
    runtime: Runtime
    artifact: Artifact
    max_surge: float = 1  # the strategy "recreate" is one batch of everything
    health: Health | None = None
    rolls_back: bool = False  # whether a failure also returns the earlier batches to the old release
