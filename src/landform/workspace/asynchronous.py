"""`AsyncWorkspace`: the same operations for asyncio, off the caller's loop, since evaluation would block it."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeVar

from landform.diagnostics import Diagnostic
from landform.events import Event
from landform.plans.counts import Applied
from landform.workspace.facade import StrPath, Workspace
from landform.workspace.results import Plan

if TYPE_CHECKING:
    from landform.state.view import State

T = TypeVar("T")


class AsyncWorkspace:
    """See `Workspace`. `on_event` is called on the caller's loop.

    Cancelling an operation interrupts it, and takes effect once the calls in flight are saved. Cancelling it a second
    time abandons them.
    """

    def __init__(
        self,
        path: StrPath = ".",
        *,
        variables: Mapping[str, object] | None = None,
        var_files: Iterable[StrPath] = (),
        providers: Mapping[str, object] | None = None,
        env: Mapping[str, str] | None = None,
        on_event: Callable[[Event], object] | None = None,
        parallelism: int = 10,
        lock_timeout: float = 0,
        name: str | None = None,
        data_dir: StrPath | None = None,
        backend_config: Mapping[str, object] | None = None,
        local_providers: bool = True,
    ) -> None:
        self._on_event = on_event
        self._loop: asyncio.AbstractEventLoop | None = None
        self._turn = asyncio.Lock()
        self._workspace = Workspace(
            path,
            variables=variables,
            var_files=var_files,
            providers=providers,
            env=env,
            on_event=self._forward,
            parallelism=parallelism,
            lock_timeout=lock_timeout,
            name=name,
            data_dir=data_dir,
            backend_config=backend_config,
            local_providers=local_providers,
        )
        self._cancelled: asyncio.CancelledError | None = None

    def __repr__(self) -> str:
        return f"Async{self._workspace!r}"

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        """Each operation has already released its own plugins and lock."""

    def _forward(self, event: Event) -> None:
        if self._on_event and self._loop:
            self._loop.call_soon_threadsafe(self._on_event, event)

    async def _run(self, operation: Callable[[], T]) -> T:
        async with self._turn:
            self._loop, self._cancelled = asyncio.get_running_loop(), None
            # Not the loop's shared pool, whose few threads would make workspaces wait for each other.
            thread = ThreadPoolExecutor(1, "landform")
            future = self._loop.run_in_executor(thread, operation)
            thread.shutdown(wait=False)
            while not future.done():
                try:
                    await asyncio.wait([future])
                except asyncio.CancelledError as error:
                    self._workspace.interrupt(force=self._cancelled is not None)
                    self._cancelled = error
            if self._cancelled:
                # If the operation ended without seeing the request, the next one must not.
                self._workspace._session.interrupt.clear()
                raise self._cancelled from future.exception()
            return future.result()

    def _plan_and_apply(self, make_plan: Callable[[], Plan]) -> Applied:
        """A cancellation may come too late for the plan, and must still keep the apply from starting."""
        with self._workspace.locked():
            plan = make_plan()
            return Applied() if self._cancelled else self._workspace.apply(plan)

    async def init(self, *, upgrade: bool = False, backend_config: Mapping[str, str] | None = None) -> None:
        await self._run(partial(self._workspace.init, upgrade=upgrade, backend_config=backend_config))

    async def validate(self) -> list[Diagnostic]:
        return await self._run(self._workspace.validate)

    async def plan(
        self,
        *,
        destroy: bool = False,
        refresh_only: bool = False,
        refresh: bool = True,
        targets: Iterable[str] = (),
        excludes: Iterable[str] = (),
        replace: Iterable[str] = (),
    ) -> Plan:
        plan = partial(self._workspace.plan, destroy=destroy, refresh_only=refresh_only, refresh=refresh)
        return await self._run(partial(plan, targets=targets, excludes=excludes, replace=replace))

    async def apply(self, plan: Plan | None = None) -> Applied:
        if plan is None:
            return await self._run(partial(self._plan_and_apply, self._workspace.plan))
        return await self._run(partial(self._workspace.apply, plan))

    async def destroy(self, *, targets: Iterable[str] = (), excludes: Iterable[str] = ()) -> Applied:
        make_plan = partial(self._workspace.plan, destroy=True, targets=targets, excludes=excludes)
        return await self._run(partial(self._plan_and_apply, make_plan))

    async def outputs(self) -> dict[str, Any]:
        return await self._run(self._workspace.outputs)

    async def state(self) -> State:
        return await self._run(self._workspace.state)

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        held = ExitStack()
        try:
            await self._run(lambda: held.enter_context(self._workspace.locked()))
            yield
        finally:
            await self._run(held.close)
