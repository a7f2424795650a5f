"""Keeps the dependencies in a state true when objects move.

Deletes are ordered by these dependencies, which name blocks. After a move the old name matches nothing, and until the
next apply only the state knows the order. So whatever depended on a moved object gains the name of its new block.

The peers lose that order. To leave their `dependencies` field as they would, the new names are *unlisted*: the file has
them in a field of ours, until an apply reaches the object.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from msgspec.structs import replace

from landform.addresses import InstanceAddress, ModuleInstance, ModulePath
from landform.state.model import Slot, Snapshot, StoredObject

Origins = Mapping[InstanceAddress, InstanceAddress]  # each moved instance's old address, by its new one


def follow_moves(state: Snapshot, origins: Origins, among: Container[InstanceAddress] | None = None) -> None:
    """Renames dependencies, once the objects are at their new addresses. `among` limits it to some instances."""
    if all(new.config == old.config for new, old in origins.items()):
        return
    objects = {slot: stored for slot, stored, _ in state.objects() if among is None or slot.address in among}
    names = _NewNames({slot.address: slot.address for slot in objects} | dict(origins))
    unlisted = {}
    for slot, stored in objects.items():
        module = origins.get(slot.address, slot.address).module
        unlisted[slot] = {new for old in stored.dependencies for new in names.of(old, module)}
        unlisted[slot].difference_update(stored.listed_dependencies)
    _drop_cycles(objects, unlisted)
    for slot, stored in objects.items():
        if (added := frozenset(unlisted[slot])) != stored.unlisted:
            renamed = replace(stored, dependencies=tuple(sorted({*stored.listed_dependencies, *added})), unlisted=added)
            state.put(slot, renamed, state.resources[slot.address.whole].provider)


class _NewNames:
    """The blocks that now hold the objects of each earlier block. There are several if only some instances moved."""

    def __init__(self, origins: Origins) -> None:
        self._paths: dict[str, ModulePath] = {}
        self._names: dict[tuple[str, ModuleInstance | None], set[str]] = defaultdict(set)
        for new, old in origins.items():
            block = str(old.config)
            self._paths[block] = old.module.path
            for module in (old.module, None):
                self._names[block, module].add(str(new.config))

    def of(self, block: str, seen_from: ModuleInstance) -> set[str]:
        """The block's new names. Within one module, only the dependent's own module instance counts."""
        if block not in self._paths:
            return {block}
        return self._names[block, seen_from if self._paths[block] == seen_from.path else None]


def _drop_cycles(objects: Mapping[Slot, StoredObject], unlisted: Mapping[Slot, set[str]]) -> None:
    """Drops new dependencies that close a cycle, as when both ends of a chain move into one block."""
    graph: dict[str, set[str]] = defaultdict(set)
    additions: dict[str, list[set[str]]] = defaultdict(list)
    for slot, stored in objects.items():
        block = str(slot.address.config)
        graph[block] |= {*stored.listed_dependencies, *unlisted[slot]} - {block}
        additions[block].append(unlisted[slot])
    while True:
        try:
            return TopologicalSorter(graph).prepare()
        except CycleError as error:
            edges = list(pairwise(error.args[1]))
        added = [(first, then) for first, then in edges if any(first in each for each in additions[then])]
        dependency, block = (added or edges)[0]
        graph[block].remove(dependency)
        for each in additions[block]:
            each.discard(dependency)
