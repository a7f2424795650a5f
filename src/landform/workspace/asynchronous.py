"""`AsyncWorkspace`: the same operations for asyncio, off the caller's loop, since evaluation would block it."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, AbstractContextManager, ExitStack, asynccontextmanager
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

from landform.events import Event
from landform.plans.counts import Applied
from landform.workspace.base import StrPath
from landform.workspace.facade import Workspace
from landform.workspace.results import Plan

if TYPE_CHECKING:
    from landform.workspace.console import Console
    from landform.workspace.profile import Profile

P = ParamSpec("P")
T = TypeVar("T")


def _awaited(
    method: Callable[Concatenate[Workspace, P], T],
) -> Callable[Concatenate[AsyncWorkspace, P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def call(self: AsyncWorkspace, /, *arguments: P.args, **options: P.kwargs) -> T:
        return await self._run(lambda: method(self._workspace, *arguments, **options))

    return call


def _with_arguments_of(
    method: Callable[Concatenate[Workspace, P], None],
) -> Callable[[Callable[..., None]], Callable[Concatenate[AsyncWorkspace, P], None]]:
    return lambda function: wraps(method)(function)


class AsyncWorkspace:
    """See `Workspace`. `on_event` is called on the caller's loop, and awaited if it is a coroutine function.

    Cancelling an operation interrupts it, and takes effect once the calls in flight are saved. Cancelling it a second
    time abandons them.
    """

    @_with_arguments_of(Workspace.__init__)
    def __init__(
        self, path: StrPath = ".", *, on_event: Callable[[Event], object] | None = None, **options: Any
    ) -> None:
        self._on_event = on_event
        self._post: Callable[[Event], object] | None = None  # takes an event of the running operation to its loop
        self._turn = asyncio.Lock()
        self._cancelled: asyncio.CancelledError | None = None
        self._workspace = Workspace(path, on_event=self._forward, **options)

    def __repr__(self) -> str:
        return f"Async{self._workspace!r}"

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        """Each operation has already released its own plugins and lock."""

    @property
    def workspace_name(self) -> str:
        return self._workspace.workspace_name

    init = _awaited(Workspace.init)
    validate = _awaited(Workspace.validate)
    plan = _awaited(Workspace.plan)
    next_round = _awaited(Workspace.next_round)
    load_plan = _awaited(Workspace.load_plan)
    refresh = _awaited(Workspace.refresh)
    import_resource = _awaited(Workspace.import_resource)
    test = _awaited(Workspace.test)
    state = _awaited(Workspace.state)
    load_state = _awaited(Workspace.load_state)
    outputs = _awaited(Workspace.outputs)
    instances = _awaited(Workspace.instances)
    move = _awaited(Workspace.move)
    forget = _awaited(Workspace.forget)
    taint = _awaited(Workspace.taint)
    untaint = _awaited(Workspace.untaint)
    replace_provider = _awaited(Workspace.replace_provider)
    pull_state = _awaited(Workspace.pull_state)
    push_state = _awaited(Workspace.push_state)
    state_history = _awaited(Workspace.state_history)
    restore_state = _awaited(Workspace.restore_state)
    recover_state = _awaited(Workspace.recover_state)
    force_unlock = _awaited(Workspace.force_unlock)
    list_workspaces = _awaited(Workspace.list_workspaces)
    create_workspace = _awaited(Workspace.create_workspace)
    select_workspace = _awaited(Workspace.select_workspace)
    delete_workspace = _awaited(Workspace.delete_workspace)
    dependencies = _awaited(Workspace.dependencies)
    render_state = _awaited(Workspace.render_state)
    render_instance = _awaited(Workspace.render_instance)
    render_config = _awaited(Workspace.render_config)
    render_providers = _awaited(Workspace.render_providers)
    render_modules = _awaited(Workspace.render_modules)
    provider_schemas = _awaited(Workspace.provider_schemas)
    generate = _awaited(Workspace.generate)
    install_modules = _awaited(Workspace.install_modules)
    lock_providers = _awaited(Workspace.lock_providers)
    mirror_providers = _awaited(Workspace.mirror_providers)
    package_provider = _awaited(Workspace.package_provider)

    async def apply(self, plan: Plan | StrPath | None = None, *, allow_deferral: bool = False) -> Applied:
        if plan is None:
            make_plan = partial(self._workspace.plan, allow_deferral=allow_deferral)
            return await self._run(partial(self._plan_and_apply, make_plan))
        return await self._run(partial(self._workspace.apply, plan))

    async def destroy(
        self, *, targets: Iterable[str] = (), excludes: Iterable[str] = (), allow_deferral: bool = False
    ) -> Applied:
        make_plan = partial(
            self._workspace.plan, destroy=True, targets=targets, excludes=excludes, allow_deferral=allow_deferral
        )
        return await self._run(partial(self._plan_and_apply, make_plan))

    def locked(self, plan: Plan | None = None) -> AbstractAsyncContextManager[None]:
        return self._within(self._workspace.locked(plan))

    def profile(self, path: StrPath | None = None) -> AbstractAsyncContextManager[Profile]:
        return self._within(self._workspace.profile(path))

    def console(self, scope: str | None = None) -> AbstractAsyncContextManager[Console]:
        return self._within(self._workspace.console(scope))

    @asynccontextmanager
    async def _within(self, manager: AbstractContextManager[T]) -> AsyncIterator[T]:
        held = ExitStack()
        try:
            yield await self._run(lambda: held.enter_context(manager))
        finally:
            await self._run(held.close)

    def _plan_and_apply(self, make_plan: Callable[[], Plan]) -> Applied:
        """A cancellation may come too late for the plan, and must still keep the apply from starting."""
        with self._workspace.locked():
            return self._workspace._apply_rounds(make_plan(), lambda: self._cancelled)

    async def _run(self, operation: Callable[[], T]) -> T:
        """Returns once the listener has had every event. It is awaited out of turn, so it may use this workspace."""
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        listening = asyncio.create_task(self._deliver(events))
        try:
            async with self._turn:
                loop = asyncio.get_running_loop()
                self._post = lambda event: loop.call_soon_threadsafe(events.put_nowait, event)
                return await self._on_thread(operation)
        finally:
            events.put_nowait(None)
            await listening

    async def _on_thread(self, operation: Callable[[], T]) -> T:
        self._cancelled = None
        # Not the loop's shared pool, whose few threads would make workspaces wait for each other.
        thread = ThreadPoolExecutor(1, "landform")
        future = asyncio.get_running_loop().run_in_executor(thread, operation)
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

    def _forward(self, event: Event) -> None:
        if self._on_event and self._post:
            self._post(event)

    async def _deliver(self, events: asyncio.Queue[Event | None]) -> None:
        while self._on_event and (event := await events.get()) is not None:
            try:
                if isinstance(result := self._on_event(event), Coroutine):
                    await result
            except Exception as error:  # reported as asyncio reports any callback's
                asyncio.get_running_loop().call_exception_handler({"message": "on_event failed", "exception": error})
