"""A provider, a provisioner and a recorder that note how long the real ones take."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager, closing, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, Final

from landform.addresses import ProviderSource
from landform.engine.providers.pool import DeferringProvider
from landform.operations.profiling.timeline import Timeline
from landform.provider import ChangeRequest, Provider, Provisioner, Reply
from landform.schema import ProviderSchema
from landform.state.recorder import Intent, Recorder, Update
from landform.values.value import Value

# The address and the resource type that the running task's calls are about.
subject: Final[ContextVar[tuple[str | None, str | None]]] = ContextVar("subject", default=(None, None))

_OBJECT_CALLS: Final = (
    "validate upgrade move read plan import_object read_data open_ephemeral renew_ephemeral close_ephemeral "
    "plan_action invoke_action"
)
_PROVIDER_CALLS: Final = "validate_config configure stop close"


class TimedProvider:
    def __init__(self, timeline: Timeline, source: ProviderSource, factory: Callable[[], Provider]) -> None:
        self._timeline, self._source, self._provider = timeline, source, factory()
        self._has_schema = False
        for name in _OBJECT_CALLS.split():
            setattr(self, name, partial(self._object_call, name))
        for name in _PROVIDER_CALLS.split():
            setattr(self, name, partial(self._provider_call, name))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._provider, name)

    def offer_deferral(self) -> None:
        if isinstance(self._provider, DeferringProvider):
            self._provider.offer_deferral()

    async def schema(self) -> ProviderSchema:
        """Only the first call does any work."""
        if self._has_schema:
            return await self._provider.schema()
        self._has_schema = True
        with self._on_own_lane("schema"):
            return await self._provider.schema()

    async def apply(self, request: ChangeRequest) -> Reply:
        kind = "delete" if request.new.is_null else "create" if request.prior.is_null else "update"
        with self._timeline.span(kind, "call", *subject.get()):
            return await self._provider.apply(request)

    def call_function(self, name: str, arguments: Sequence[Value]) -> Value:
        with self._timeline.span("call_function", "call", f"provider::{self._source.type}::{name}"):
            return self._provider.call_function(name, arguments)

    async def _object_call(self, name: str, *arguments: object, **options: object) -> object:
        with self._timeline.span(name, "call", *subject.get()):
            return await getattr(self._provider, name)(*arguments, **options)

    async def _provider_call(self, name: str, *arguments: object) -> object:
        with self._on_own_lane(name):
            return await getattr(self._provider, name)(*arguments)

    @contextmanager
    def _on_own_lane(self, name: str) -> Iterator[None]:
        short = self._source.short
        with self._timeline.lane(f"Provider {short}"), self._timeline.span(name, "call", f'provider["{short}"]'):
            yield


class TimedProvisioner:
    def __init__(self, timeline: Timeline, name: str, provisioner: Provisioner) -> None:
        self._timeline, self._name, self._provisioner = timeline, name, provisioner
        self.schema, self.connection_schema = provisioner.schema, provisioner.connection_schema

    def validate(self, config: Value) -> None:
        self._provisioner.validate(config)

    async def run(self, config: Value, connection: Value | None, output: Callable[[str], None]) -> None:
        with self._timeline.span(self._name, "call", *subject.get()):
            await self._provisioner.run(config, connection, output)


class _TimedRecorder:
    def __init__(self, timeline: Timeline, recorder: Recorder) -> None:
        self._timeline, self._recorder, self.state = timeline, recorder, recorder.state

    async def intend(self, intent: Intent) -> None:
        await self._wait(self._recorder.intend(intent))

    async def checkpoint(self) -> None:
        await self._wait(self._recorder.checkpoint())

    def record(self, *updates: Update, settles: Intent | None = None) -> None:
        self._recorder.record(*updates, settles=settles)

    async def _wait(self, work: Awaitable[None]) -> None:
        with self._timeline.stage("Wait for the journal"):
            await work


@asynccontextmanager
async def timed_recorder(timeline: Timeline, opening: AbstractAsyncContextManager[Recorder]) -> AsyncIterator[Recorder]:
    with closing(ExitStack()) as saving:  # so that the apply's own failure is not put down to the saving
        async with opening as recorder:
            try:
                yield _TimedRecorder(timeline, recorder)
            finally:
                saving.enter_context(timeline.stage("Save the state"))
