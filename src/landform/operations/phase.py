"""One phase of the engine: its providers, its warnings, and what runs its coroutines."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Final, Protocol, TypeVar

from msgspec.structs import replace

from landform.addresses import BUILTIN_PROVIDER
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
from landform.operations.providers import provider_factories
from landform.operations.selection import current_workspace
from landform.operations.session import Session
from landform.plans.echoes import Echoes
from landform.provisioners.registry import provisioner
from landform.state.model import Snapshot

T = TypeVar("T")

_INSTANCE_KEY: Final = r'\[(?:\d+|"(?:[^"\\]|\\.)*")\]'


class _Runner(Protocol):
    def perform(self, work: Callable[[], Awaitable[T]]) -> T: ...

    def close(self) -> None: ...


class _InPlace:
    """For coroutines that never wait. Importing asyncio for them would be a quarter of the command."""

    def __init__(self, providers: ProviderPool) -> None:
        self._providers = providers

    def perform(self, work: Callable[[], Awaitable[T]]) -> T:
        try:
            next(work().__await__())
        except StopIteration as finished:
            result: T = finished.value
            return result
        raise RuntimeError("a phase without an event loop had to wait")

    def close(self) -> None:
        self.perform(self._providers.close)


def _runner(run: Run) -> _Runner:
    if run.in_place:
        return _InPlace(run.providers)
    from landform.operations.loop_thread import LoopThread

    return LoopThread(run.providers, run.interrupt)


class Phase:
    def __init__(
        self,
        session: Session,
        config: Config,
        state: Snapshot,
        functions: Functions,
        inputs: Inputs | None,
        cleanup: ExitStack,
        *,
        only_validates: bool,
    ) -> None:
        context = session.context
        with context.timed("Find the providers"):
            factories, self.provider_versions = provider_factories(session, config, state, inputs, cleanup)
        self.echoes = Echoes(state)
        for secret in session.neighbours.secrets if session.neighbours else ():
            self.echoes.inherit(secret)
        self.warnings: list[Diagnostic] = []
        self._context = context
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
            in_place=only_validates and factories.keys() <= {BUILTIN_PROVIDER},
        )
        if session.profiler:
            self.run = session.profiler.timed_run(self.run, factories)
        self._runner = _runner(self.run)
        self._seen: set[object] = set()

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
            return self._runner.perform(work)
        except Error as error:
            if self.echoes:
                error.diagnostics = tuple(map(self.echoes.in_diagnostic, error.diagnostics))
                error.args, error.__cause__, error.__suppress_context__ = (error.diagnostics,), None, True
            raise

    def close(self) -> None:
        self._runner.close()


@contextmanager
def open_phase(
    session: Session,
    config: Config,
    state: Snapshot,
    functions: Functions,
    inputs: Inputs | None = None,
    *,
    only_validates: bool = False,
) -> Iterator[Phase]:
    """Starts a phase and loads every provider's schema. All plugins stop when the block ends."""
    with ExitStack() as cleanup:
        phase = Phase(session, config, state, functions, inputs, cleanup, only_validates=only_validates)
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
