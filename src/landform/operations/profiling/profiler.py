"""Puts the timed stand-ins into a phase, and notes each job of its walks."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from contextvars import ContextVar
from functools import partial
from typing import Any, Final, cast

from msgspec import Struct
from msgspec.structs import replace

from landform.addresses import InstanceAddress, Resource
from landform.engine.evaluate.run import Run
from landform.engine.graph.nodes import ObjectsNode
from landform.engine.graph.ready import chain_lengths
from landform.engine.graph.scheduler import Job, T
from landform.engine.providers.pool import ProviderHandle, ProviderPool
from landform.operations.profiling.stand_ins import TimedProvider, TimedProvisioner, subject, timed_recorder
from landform.operations.profiling.timeline import Span, Timeline
from landform.plans.dag import Dag
from landform.provider import Provider, ProviderFactories, Provisioner
from landform.state.recorder import Recorder

# A plan has one node for a whole block, so its jobs are named when they first call a provider.
_unnamed_job: Final[ContextVar[Span | None]] = ContextVar("unnamed job", default=None)


class Walk(Struct, frozen=True):
    dag: Dag[Any]
    jobs: list[tuple[int, Span]] = []  # each with its node

    def critical_path(self) -> list[Span]:
        """The slowest chain of jobs that waited for each other. No parallelism makes the walk shorter than that."""
        slowest: dict[int, Span] = {}
        for node, span in self.jobs:
            if node not in slowest or span.duration > slowest[node].duration:
                slowest[node] = span
        lengths = chain_lengths(self.dag.before, lambda node: slowest[node].duration if node in slowest else 0)
        after, path = self.dag.after(), []
        following: Sequence[int] = range(len(lengths))
        while following:
            node = max(following, key=lengths.__getitem__)
            path += [slowest[node]] if node in slowest else []
            following = after[node]
        return path


class Profiler:
    def __init__(self) -> None:
        self.timeline = Timeline()
        self.walks: dict[Span, Walk] = {}  # the last of each phase, since a plan's first only validates

    def timed_run(self, run: Run, factories: ProviderFactories) -> Run:
        def provisioner(name: str) -> Provisioner | None:
            found = run.provisioner(name)
            return found and TimedProvisioner(self.timeline, name, found)

        timed = {source: partial(TimedProvider, self.timeline, source, each) for source, each in factories.items()}
        return replace(run, providers=ProviderPool(cast(ProviderFactories, timed)), provisioner=provisioner, probe=self)

    def timed_recorder(self, recorder: AbstractAsyncContextManager[Recorder]) -> AbstractAsyncContextManager[Recorder]:
        return timed_recorder(self.timeline, recorder)

    def watch(self, dag: Dag[T], visit: Callable[[T], Sequence[Job]]) -> Callable[[T], Sequence[Job]]:
        walk, nodes = Walk(dag), {id(item): node for node, item in enumerate(dag.items)}
        if self.timeline.phases:
            self.walks[self.timeline.phases[0]] = walk
        return lambda item: [partial(self._run_job, walk, nodes[id(item)], job) for job in visit(item)]

    def label(self, address: InstanceAddress, handle: ProviderHandle) -> ProviderHandle:
        return _LabellingHandle(address, handle)

    async def _run_job(self, walk: Walk, node: int, job: Job) -> None:
        item = walk.dag.items[node]
        name = str(item)
        subject.set((name, _type_name(item.address.resource) if isinstance(item, ObjectsNode) else None))
        with self.timeline.lane("Worker"), self.timeline.span(name, "operation") as span:
            walk.jobs.append((node, span))
            _unnamed_job.set(span if isinstance(item, ObjectsNode) else None)
            await job()


class _LabellingHandle:
    """A client asks for its provider just before each call."""

    def __init__(self, address: InstanceAddress, handle: ProviderHandle) -> None:
        self._handle, self.config = handle, handle.config
        self._subject = str(address), _type_name(address.resource)

    def get(self) -> Awaitable[Provider]:
        subject.set(self._subject)
        if job := _unnamed_job.get():
            job.name = self._subject[0]
        return self._handle.get()


def _type_name(resource: Resource) -> str:
    return resource.type if resource.mode == "managed" else f"{resource.mode}.{resource.type}"
