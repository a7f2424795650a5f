"""How deletes are ordered, among themselves and against writes. References alone order the writes.

Let X depend on Y, and a write be a create or an update:

    delete X, then delete Y      delete X, then write Y      delete Y, then write X

A late delete, of an object that is create_before_destroy, reverses the last two. Dependencies come from the state,
since the configuration may be gone. Steps meet at barriers, so N instances against M cost N + M edges.
"""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable, Mapping
from typing import Any, Final, Literal

from msgspec import Struct

from landform.addresses import ModuleInstance, ModulePath, ProviderSource
from landform.plans.dag import Dag

Timing = Literal["early", "write", "late"]

# What gives way when the rules contradict each other, weakest first.
_FOR_A_REHEARSAL: Final = 5  # a delete before a write, when the delete may have to wait for that write's result
_ACROSS_PROVIDERS: Final = 4  # as when a provider is configured from an object that is being replaced
_DELETE_BEFORE_WRITE: Final = 3
_DEPOSED: Final = 2  # an object deposed by an earlier run has no successor to wait for
_ONLY_CONFIGURED: Final = 1  # a dependency that was turned round leaves both directions in a refreshed state


class Group(Struct, frozen=True, gc=False):
    """The steps of one block, in one module instance, that the rules treat alike."""

    timing: Timing
    block: str
    module: ModuleInstance
    provider: ProviderSource
    dependencies: tuple[str, ...]
    deposed: bool = False


class _Span(Struct, frozen=True):
    """Barriers on both sides of some steps."""

    start: int
    end: int


def order_steps(
    dag: Dag[Any],
    groups: Mapping[Group, Iterable[int]],
    configured: Mapping[str, tuple[str, ...]],
    *,
    full_destroy: bool = False,
    shared: Container[str] = (),
    awaited: Container[str] = (),
    harmless: Container[str] = (),
) -> None:
    """Adds the edges between the groups' steps. Other instances of its module may depend on a `shared` block.

    The writes of an `awaited` block feed a final plan that some deletes wait for. The deletes of a `harmless`
    one need not then follow those of its dependents.
    """
    if all(group.timing == "write" for group in groups):
        return
    spans = {group: _around(dag, steps) for group, steps in groups.items()}
    blocks = _Blocks(dag, spans)
    essential = _essential_dependencies(groups)
    for group, span in spans.items():
        declared = set(configured.get(group.block, ()))
        for dependency in essential.get(group.block, group.dependencies):
            if dependency == group.block or dependency not in blocks.providers:
                continue
            foreign = _ACROSS_PROVIDERS if blocks.providers[dependency] != group.provider and not full_destroy else 0
            for timing, other in blocks.seen_from(None if dependency in shared else group.module, dependency):
                if (group.timing, timing) == ("early", "write") and dependency in awaited:
                    dag.connect(span.end, other.start, _FOR_A_REHEARSAL)
                elif (group.timing, timing) == ("write", "early") and group.block in awaited:
                    dag.connect(other.end, span.start, _FOR_A_REHEARSAL)
                elif group.timing != "write" and timing == "early" and dependency in harmless:
                    dag.connect(span.end, other.start, _FOR_A_REHEARSAL)
                else:
                    _connect(dag, group, span, timing, other, foreign, dependency in declared)


def _essential_dependencies(groups: Collection[Group]) -> dict[str, list[str]]:
    """Each block's dependencies, less those that its deepest one has too. Otherwise a chain has N * N / 2 edges.

    The order stays the same only if every step is a delete, every dependency becomes an edge, and no edge will be
    dropped from a cycle. If that is not certain, the result is empty.
    """
    needs, modules = {group.block: group.dependencies for group in groups}, {group.module for group in groups}
    is_plain = len(needs) == len(groups) and len(modules) == len({module.path for module in modules})
    if not is_plain or any(group.timing == "write" for group in groups):
        return {}
    depths, essential = {block: len(each) for block, each in needs.items()}, {}
    for block, dependencies in needs.items():
        if present := depths.keys() & dependencies:
            deepest = max(present, key=depths.__getitem__)
            if depths[deepest] >= depths[block]:
                return {}
            essential[block] = sorted(present.difference(needs[deepest]))
    return essential


def _connect(
    dag: Dag[Any], group: Group, span: _Span, timing: Timing, dependency: _Span, foreign: int, declared: bool
) -> None:
    match group.timing, timing:
        case "write", "write":
            pass
        case "write", "early":
            dag.connect(dependency.end, span.start, _DELETE_BEFORE_WRITE)
        case "write", "late":
            dag.connect(span.end, dependency.start)
        case "early", "write":
            dag.connect(span.end, dependency.start, foreign or _DELETE_BEFORE_WRITE)
        case "late", "write":
            dag.connect(dependency.end, span.start, _DEPOSED if group.deposed else 0)
        case _:
            dag.connect(span.end, dependency.start, foreign or (_ONLY_CONFIGURED if declared else 0))


def _around(dag: Dag[Any], steps: Iterable[int]) -> _Span:
    span = _Span(dag.add(), dag.add())
    for step in steps:
        dag.connect(span.start, step)
        dag.connect(step, span.end)
    return span


class _Blocks:
    """Each block's steps by timing: in each module instance, and in all together."""

    def __init__(self, dag: Dag[Any], spans: Mapping[Group, _Span]) -> None:
        self.providers = {group.block: group.provider for group in spans}
        self._modules: dict[str, ModulePath] = {group.block: group.module.path for group in spans}
        self._spans: dict[tuple[str, ModuleInstance | None], dict[Timing, _Span]] = {}
        for group, span in spans.items():
            for module in (group.module, None):
                timings = self._spans.setdefault((group.block, module), {})
                if group.timing not in timings:
                    timings[group.timing] = _Span(dag.add(), dag.add())
                dag.connect(timings[group.timing].start, span.start)
                dag.connect(span.end, timings[group.timing].end)

    def seen_from(self, module: ModuleInstance | None, block: str) -> Iterable[tuple[Timing, _Span]]:
        """The block's steps that matter to this module instance. Those in a sibling instance do not."""
        own_module = module is not None and self._modules[block] == module.path
        return self._spans.get((block, module if own_module else None), {}).items()
