"""What every backend does, and the lock information that it shares with the peers."""

from __future__ import annotations

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Final

import msgspec
from msgspec import Struct

from landform.context import Context
from landform.diagnostics import ExternalError, LockError
from landform.storage.annex import Annex
from landform.version import VERSION

DEFAULT_WORKSPACE: Final = "default"

Arguments = Mapping[str, Any]  # a backend's settings as plain data, without the unset ones


def random_id() -> str:
    digits = os.urandom(16).hex()
    return "-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))


class LockInfo(Struct, frozen=True, rename="pascal"):
    id: str = msgspec.field(default="", name="ID")
    operation: str = ""
    info: str = ""
    who: str = ""
    version: str = ""
    created: str = "0001-01-01T00:00:00Z"
    path: str = ""

    @classmethod
    def new(cls, context: Context, operation: str, path: str) -> LockInfo:
        who = f"{context.env.get('USER') or os.getuid()}@{os.uname().nodename}"
        if operation in ("plan", "apply", "refresh"):
            operation = f"OperationType{operation.title()}"
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        return cls(random_id(), operation, "landform", who, VERSION, now, path)

    @classmethod
    def decode(cls, data: bytes | str) -> LockInfo | None:
        try:
            return msgspec.json.decode(data, type=cls)
        except (ValueError, RecursionError):
            return None

    def encode(self) -> bytes:
        return msgspec.json.encode(self)

    def __str__(self) -> str:
        fields = msgspec.to_builtins(self)
        order = ("ID", "Path", "Operation", "Who", "Version", "Created", "Info")
        return "\n".join(["Lock Info:", *(f"  {name + ':':<10} {fields[name]}" for name in order)])


class LockedError(LockError):
    def __init__(self, location: str, holder: LockInfo | None, remark: str | None = None) -> None:
        detail = f"Another run holds the lock on {location}. Try again when it ends, or wait with -lock-timeout."
        super().__init__(
            "Error acquiring the state lock", "\n\n".join(map(str, filter(None, (detail, holder, remark))))
        )
        self.holder = holder


class LostLockError(LockError):
    def __init__(self, location: str, holder: LockInfo | None = None) -> None:
        detail = f"This run no longer holds the lock on {location}, so it starts nothing more."
        super().__init__("Lost the state lock", f"{detail}\n\n{holder}" if holder else detail)


def check_lock_id(location: str, holder: LockInfo | None, lock_id: str) -> None:
    """Raises unless the lock has this ID, so that a lock which another run has taken since is never released."""
    if holder is None:
        raise ExternalError("Failed to unlock state", f"{location} is not locked.")
    if holder.id != lock_id:
        raise ExternalError("Failed to unlock state", f'The lock on {location} is not "{lock_id}".\n\n{holder}')


class ListingDeniedError(ExternalError):
    """The workspaces may not be listed, though their states may be readable."""


class Backend(ABC):
    """The state of one workspace, as bytes. Failures are raised as `Error`."""

    location: str  # names the state in messages, and holds no secret
    has_workspaces = True
    has_lock = True  # False if these settings give it none, so that `lock` keeps nobody out
    shows_holder = True  # whether `holder` and `check_lock` can ask
    needs_rising_serial = False  # whether each write must have a higher serial than the last, whatever its lineage
    annex: Annex | None = None  # without one, the journal is only on this machine

    @abstractmethod
    def read(self) -> bytes | None:
        """The state's bytes, or None if there is no state."""

    @abstractmethod
    def write(self, data: bytes) -> None: ...

    @abstractmethod
    def lock(self, info: LockInfo) -> None:
        """Tries once; raises `LockedError` if the lock is held."""

    @abstractmethod
    def unlock(self, info: LockInfo) -> None: ...

    @abstractmethod
    def force_unlock(self, lock_id: str) -> None: ...

    @abstractmethod
    def workspaces(self) -> list[str]:
        """The names of the workspaces, without the default one."""

    @abstractmethod
    def delete(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def holder(self) -> LockInfo | None:
        """Who holds the lock now. None if nobody does, or if the backend cannot be asked."""
        return None

    def check_lock(self, info: LockInfo) -> None:
        """Raises `LostLockError` if the lock that this run took is gone, where the backend can tell. Thread-safe."""
        return

    def holds(self, data: bytes) -> bool:
        """True if `read` would give these bytes and that can be told without a second copy of them in memory."""
        return False

    def read_checked(self) -> bytes | None:
        """Reads the state, and verifies its checksum if the backend keeps one."""
        return self.read()

    @property
    def identity(self) -> str:
        """Equal for two backends that hold the very same state."""
        return self.location

    @property
    def file(self) -> Path | None:
        """Where the state is written, if that is on this machine."""
        return None

    @property
    def backup(self) -> Path | None:
        return None

    @property
    def is_diverted(self) -> bool:
        """Whether -state-out names another file, which has not been written yet."""
        return False
