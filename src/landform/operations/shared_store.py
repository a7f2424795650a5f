"""The locked store that the operations of one workspace share.

Operations nest, as a plan and an apply do under one lock, so the lock is kept until its last holder leaves. Holders may
be on any thread. But the lock cannot keep its own holders apart, so only one thread at a time may run an operation.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from threading import Lock, get_ident
from typing import TYPE_CHECKING, Any

from landform.diagnostics import LockError

if TYPE_CHECKING:
    from landform.storage.store import Store


class SharedStore:
    def __init__(self) -> None:
        self._guard = Lock()
        self._store: Store | None = None
        self._release = ExitStack()
        self._holders = 0
        self._running: int | None = None  # the thread that runs an operation

    @contextmanager
    def reading(self, open_store: Callable[[], Store]) -> Iterator[Store]:
        """Beside another thread's operation, it reads through a store of its own, as another process would."""
        if (store := self._store) and self._running in (None, get_ident()):
            yield store
        else:
            with closing(open_store()) as store:
                yield store

    @contextmanager
    def holding(self, operation: str, open_store: Callable[[], Store]) -> Iterator[Store]:
        with ExitStack() as stack:
            with self.running():
                with self._guard:
                    self._holders += 1
                stack.push(self._leave)
                if self._store is None:
                    store = self._release.enter_context(closing(open_store()))
                    with store.context.timed("Wait for the lock"):
                        self._release.enter_context(store.locked(operation))
                    self._store = store
            yield self._store

    @contextmanager
    def running(self) -> Iterator[None]:
        with self._guard:
            if (outer := self._running) not in (None, get_ident()):
                detail = "Another thread is running an operation on this Workspace. Give each thread its own."
                raise LockError("Error acquiring the state lock", detail)
            self._running = get_ident()
        try:
            yield
        finally:
            self._running = outer

    def _leave(self, *exception: Any) -> None:
        with self._guard:
            self._holders -= 1
            if self._holders:
                return
            self._store, release = None, self._release.pop_all()
        release.__exit__(*exception)
