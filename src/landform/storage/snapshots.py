"""Reads the snapshot that a backend holds, and writes the next one. It knows nothing of locks or journals."""

from __future__ import annotations

from collections.abc import Callable
from hashlib import sha256

from msgspec import Struct

from landform.diagnostics import Diagnostic, Error, ExternalError, warning
from landform.state.compare import same_content
from landform.state.formats import DamagedStateError
from landform.state.model import Snapshot
from landform.storage import warnings
from landform.storage.backends.base import Backend, random_id
from landform.storage.codec import StateCodec
from landform.storage.history import History

_WAY_BACK = ' "landform state history" lists earlier snapshots, and "landform state restore SERIAL" brings one back.'


def _is_blank(data: bytes) -> bool:
    return not data or data.isspace()  # `strip` would copy a large state


class Version(Struct, frozen=True):
    """A snapshot and its bytes, which are None if the backend holds no state."""

    snapshot: Snapshot
    data: bytes | None

    @property
    def digest(self) -> str:
        return sha256(self.data or b"").hexdigest()


class Snapshots:
    def __init__(
        self, backend: Backend, codec: StateCodec, history: History, warn: Callable[[Diagnostic], None]
    ) -> None:
        self._backend, self._codec, self._history, self._warn = backend, codec, history, warn
        self.stored = Version(Snapshot(), None)  # what the backend held when it was last read or written
        self._attempted: bytes | None = None  # a write that failed, but may have arrived
        self._is_interim = False  # whether `stored` is one of our own that stays out of the history
        self._has_resealed = False

    def fetch(self) -> Version:
        if self.stored.data and self._backend.holds(self.stored.data):
            return self.stored
        data = self._backend.read_checked()
        if data is None or data != self.stored.data:
            self.stored, self._is_interim = self._decoded(data), False
        return self.stored

    def _decoded(self, data: bytes | None) -> Version:
        location = self._backend.location
        if data is None:
            self._warn_if_vanished()
            return Version(Snapshot(), None)
        # A peer makes an empty file when it takes the lock.
        if _is_blank(data) and not self._history.latest_has_resources(with_backup=True):
            return Version(Snapshot(), None)
        try:
            snapshot = self._codec.decode(data, location)
        except DamagedStateError as error:
            raise DamagedStateError(location, error.cause, self._way_back(data)) from error
        if snapshot.serial == 0 and snapshot.is_empty:  # what some backends store when they lock and find no state
            self._warn_if_vanished()
        return Version(snapshot, data)

    def _warn_if_vanished(self) -> None:
        if self._history.latest_has_resources(with_backup=False):
            self._warn(warnings.vanished(self._backend.location))

    def _way_back(self, data: bytes) -> str:
        if not self._history.paths():
            return ' Put a good copy in its place, or push one with "landform state push -force FILE".'
        if not _is_blank(data):
            return _WAY_BACK
        return f" An earlier snapshot holds resources.{_WAY_BACK} To start afresh instead, delete the empty state."

    def disregard(self, damaged: bytes | None) -> None:
        """Lets the next save go over these bytes, as if the backend held no state."""
        self.stored, self._attempted = Version(Snapshot(), None), damaged

    @property
    def is_current(self) -> bool:
        """False if the stored state was read by a fallback method, so that it is to be written again."""
        return self.stored.data is None or self._codec.is_current(self.stored.data)

    def reseal_copies(self) -> None:
        """Encrypts the backup and history as the state will be. It precedes that write, so a kill only repeats it."""
        if self._has_resealed or not self._codec.has_keys:
            return
        from landform.storage.resealing import reseal_copies

        left = reseal_copies(self._backend, self._history, self._codec, thorough=not self.is_current)
        self._has_resealed = True
        if self._codec.may_be_planted and self.stored.data and self.is_current:
            detail = (
                "This state is encrypted. Remove the unencrypted fallback once that of every workspace is: "
                "until then, whoever can write to the backend can plant a state."
            )
            self._warn(warning("Unencrypted method configured", detail))
        if left:
            detail = "These cannot be read as states, so they stay as they are. Delete them if they hold secrets:"
            self._warn(warning("Some copies were not encrypted anew", "\n  - ".join([detail, *map(str, left)])))

    def encoded(self, snapshot: Snapshot) -> Version:
        return Version(snapshot, self._codec.encode(snapshot))

    def successor(self, snapshot: Snapshot) -> Version | None:
        """What to save so that the backend holds this content; None if it already does."""
        stored = self.stored
        unchanged = stored.data is not None and same_content(stored.snapshot, snapshot) and self.is_current
        if unchanged and not self._backend.is_diverted:
            return None
        following = snapshot.copy()
        following.lineage = stored.snapshot.lineage or snapshot.lineage or random_id()
        following.serial = stored.snapshot.serial + (not unchanged)
        following.extra = snapshot.extra or stored.snapshot.extra
        return self.encoded(following)

    def save(self, version: Version, *, interim: bool = False) -> None:
        """Writes a successor, unless someone else has written since. Interim snapshots stay out of the history."""
        assert version.data
        self._refuse_if_overtaken()
        self.reseal_copies()
        if self.stored.data and not self._is_interim:
            self._keep()
        self._attempted = version.data
        self._backend.write(version.data)
        self.stored, self._attempted, self._is_interim = version, None, interim
        if not interim:
            self.archive()

    def archive(self) -> None:
        """Adds the stored snapshot to the history."""
        try:
            self._keep()
        except Error as error:  # the state itself is saved
            self._warn(warning(error.diagnostics[0].summary, error.diagnostics[0].detail))

    def _keep(self) -> None:
        if data := self.stored.data:
            snapshot = self.stored.snapshot
            self._history.keep(data if self.is_current else self._codec.encode(snapshot), snapshot.serial)

    def _refuse_if_overtaken(self) -> None:
        """Raises if another run has written since our read. That can happen with -lock=false or after force-unlock."""
        if self.stored.data and self._backend.holds(self.stored.data):
            return
        found, ours = self._backend.read(), self.stored.snapshot
        if not found or _is_blank(found) or found in (self.stored.data, self._attempted):
            return
        header = self._codec.header(found, self._backend.location)
        if (header.lineage, header.serial) != (ours.lineage, ours.serial):
            detail = f"Another run wrote serial {header.serial} to {self._backend.location} during this one."
            raise ExternalError("Failed to save state", f"{detail} It was not overwritten.")
