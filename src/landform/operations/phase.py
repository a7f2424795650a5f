"""Runs one phase of the engine, on an event loop and a thread of its own.

So it works the same from a script, a thread or a notebook's running loop, and Ctrl-C never lands in the middle of
a call: the waiting thread takes it, and turns it into a request to stop.
"""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from typing import Final, TypeVar

from msgspec.structs import replace

from landform.config.inputs import Inputs
from landform.config.model import Config
from landform.diagnostics import Diagnostic, Error
from landform.engine.evaluate.run import Run
from landform.engine.providers.pool import ProviderPool
from landform.events import (
    Event,
    InvocationFinished,
    InvocationOutput,
    OperationFinished,
    OperationOutput,
    OperationStarted,
    ProvisionerOutput,
)
from landform.language.function_table import Functions
from landform.loops import uncapped_loop
from landform.operations.providers import provider_factories
from landform.operations.selection import current_workspace
from landform.operations.session import Session
from landform.plans.echoes import Echoes
from landform.provisioners.registry import provisioner
from landform.state.model import Snapshot

T = TypeVar("T")

_SIGNAL_CHECK_SECONDS: Final = 0.1
_INSTANCE_KEY: Final = r'\[(?:\d+|"(?:[^"\\]|\\.)*")\]'


class Phase:
    def __init__(
        self, session: Session, config: Config, state: Snapshot, functions: Functions, inputs: Inputs | None = None
    ) -> None:
        context = session.context
        with context.timed("Find the providers"):
            factories, self.provider_versions = provider_factories(session, config, state, inputs)
        self.echoes = Echoes(state)
        for secret in session.neighbours.secrets if session.neighbours else ():
            self.echoes.inherit(secret)
        self.warnings: list[Diagnostic] = []
        self._context, self._interrupt = context, session.interrupt
        self.run = Run(
            config=config,
            providers=ProviderPool(factories),
            provisioner=partial(provisioner, context=context),
            functions=functions,
            emit=self._emit,
            warn=self._warn,
            interrupt=session.interrupt,
            parallelism=session.settings.parallelism,
            parallelism_for=session.settings.parallelism_for,
            deprecations=session.settings.deprecations,
            workspace=current_workspace(context),
            launch_directory=str(context.launch_directory),
            awaits_other_stacks=bool(session.neighbours and session.neighbours.are_changing),
        )
        if session.profiler:
            self.run = session.profiler.timed_run(self.run, factories)
        self._thread = ThreadPoolExecutor(1, "landform")
        self._runner = asyncio.Runner(loop_factory=uncapped_loop)
        self._seen: set[object] = set()
        self._keyboard: KeyboardInterrupt | None = None

    def _emit(self, event: Event) -> None:
        self._context.emit(self._without_echoes(event) if self.echoes else event)

    def _without_echoes(self, event: Event) -> Event:
        if isinstance(event, ProvisionerOutput):
            return replace(event, line=self.echoes.in_text(event.line))
        if isinstance(event, InvocationOutput | OperationOutput):
            return replace(event, message=self.echoes.in_text(event.message))
        if isinstance(event, InvocationFinished) and event.error:
            return replace(event, error=self.echoes.in_text(event.error))
        if isinstance(event, OperationStarted | OperationFinished) and event.id:
            return event if self.echoes.in_text(event.id) == event.id else replace(event, id=None)
        return event

    def _warn(self, diagnostic: Diagnostic) -> None:
        """Drops a repeat. Planning an instance finds again what validating its block has found."""
        diagnostic = self.echoes.in_diagnostic(diagnostic)
        said, address = (diagnostic.summary, diagnostic.detail, diagnostic.at), diagnostic.address
        block = address and re.sub(_INSTANCE_KEY, "", address)
        if self._seen.isdisjoint((said, each) for each in (address, block, None)):
            self._seen.add((said, address))
            self.warnings.append(diagnostic)
            self._context.warn(diagnostic)

    def perform(self, work: Callable[[], Awaitable[T]]) -> T:
        try:
            return self._wait(self._thread.submit(self._runner.run, self._supervise(work)))
        except Error as error:
            if self.echoes:
                error.diagnostics = tuple(map(self.echoes.in_diagnostic, error.diagnostics))
                error.args, error.__cause__, error.__suppress_context__ = (error.diagnostics,), None, True
            raise

    def _wait(self, future: Future[T]) -> T:
        while True:
            try:
                # A signal may reach another thread, and its handler then runs only when this one wakes.
                if wait([future], _SIGNAL_CHECK_SECONDS).done:
                    return future.result()
            except KeyboardInterrupt as keyboard:
                if future.done():
                    raise
                self._interrupt.request(force=self._keyboard is not None)
                self._keyboard = keyboard

    async def _supervise(self, work: Callable[[], Awaitable[T]]) -> T:
        loop, interrupt = asyncio.get_running_loop(), self._interrupt
        task = asyncio.ensure_future(work())
        stopping: list[asyncio.Task[None]] = []

        def react() -> None:
            if interrupt.forced:
                task.cancel()
            elif not stopping:
                stopping.append(loop.create_task(self.run.providers.stop()))

        with interrupt.watched_by(lambda: loop.call_soon_threadsafe(react)):
            try:
                return await task
            except asyncio.CancelledError:
                raise interrupt.error() from None
            finally:
                for each in stopping:
                    each.cancel()

    def close(self) -> None:
        try:
            self._wait(self._thread.submit(self._runner.run, self.run.providers.close()))
        finally:
            self._wait(self._thread.submit(self._runner.close))
            self._thread.shutdown()
        if self._keyboard:
            raise self._keyboard


@contextmanager
def open_phase(
    session: Session, config: Config, state: Snapshot, functions: Functions, inputs: Inputs | None = None
) -> Iterator[Phase]:
    """Starts a phase and loads every provider's schema. All plugins stop when the block ends."""
    phase = Phase(session, config, state, functions, inputs)
    try:
        with session.context.timed("Start the providers"):
            phase.perform(phase.run.providers.load_schemas)
        yield phase
    finally:
        try:
            with session.context.timed("Stop the providers"):
                phase.close()
        finally:
            late = session.interrupt.error() if session.interrupt.requested else None
            session.interrupt.clear()
    # One that came after the walk must still keep the next phase, which may be an apply, from starting.
    if late:
        raise late
