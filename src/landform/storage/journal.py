"""The interface of a journal, wherever it is stored.

A journal is an ordered log of entries, each some bytes without a line break. One run at a time appends to it. What that
run finds there, it discards only once the state holds it, so a journal that is still there tells of a run that died.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

from msgspec import Struct

from landform.diagnostics import LockError


class JournalInUseError(LockError):
    def __init__(self, location: str) -> None:
        super().__init__(
            "Error acquiring the state lock", f"Another apply is writing {location}. Try again when it ends."
        )


class AbandonedJournal(Struct, frozen=True):
    entries: Sequence[bytes]
    damaged: int  # entries that cannot be read, a torn last one aside
    raw: bytes  # all of it as it was stored, for a person to examine


class Journal(ABC):
    """The log of one state's applies. Failures are raised as `Error`."""

    location: str  # names the journal in messages
    end = 0  # the position after the last entry that was read or appended; `discard` may renumber positions

    @abstractmethod
    def read(self) -> AbandonedJournal | None:
        """What an earlier run left, if anything. Raises `JournalInUseError` if that run is still going."""

    @abstractmethod
    def append(self, batch: Sequence[bytes]) -> None:
        """Adds entries, and makes this run the writer until `close`. They are durable only after a sync.

        It is called on the event loop, so a journal that is far away should gather here and send when it syncs.
        """

    @abstractmethod
    def sync(self) -> None:
        """Blocks until all that was appended is durable."""

    @abstractmethod
    async def synced(self) -> None:
        """`sync` for the event loop. Callers that wait at the same time share one write."""

    @abstractmethod
    def discard(self, through: int) -> None:
        """Drops the entries before this position, once the later ones are durable. An empty journal is removed."""

    @abstractmethod
    def reserve(self, size: int) -> None:
        """Makes sure that this many more bytes can be appended, where space can run out."""

    @abstractmethod
    def close(self) -> None:
        """Ends this run's turn as the writer. The journal can be read and appended to again."""
