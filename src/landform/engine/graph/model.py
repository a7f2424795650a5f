"""The static graph of a configuration, and which resources depend on which.

The state stores each resource's dependencies in full, the indirect ones included. To keep that cheap, a set of
resources is an integer with one bit for each, and one pass in dependency order finds the sets of all nodes.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from functools import cached_property
from itertools import compress
from typing import Final, TypeVar

from landform.addresses import ConfigResource, InstanceKey, ModulePath, ProviderConfigAddress
from landform.config.model import Config
from landform.diagnostics import Error
from landform.engine.graph.deprecations import Deprecation
from landform.engine.graph.nodes import (
    ActionNode,
    CheckNode,
    GeneratedNode,
    Node,
    OutputNode,
    ProviderNode,
    ResourceNode,
    TriggerNode,
    VariableNode,
)
from landform.plans.dag import Dag

T = TypeVar("T")

_DIGIT_VALUES: Final = bytes.maketrans(b"01", b"\0\1")


class Graph:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.dag: Dag[Node] = Dag()
        self.resources: dict[ConfigResource, ResourceNode] = {}
        self.providers: dict[ProviderConfigAddress, ProviderNode] = {}  # by identity
        self.outputs: dict[tuple[ModulePath, str], OutputNode] = {}
        self.actions: dict[ConfigResource, ActionNode] = {}
        self.triggers: dict[ConfigResource, TriggerNode] = {}  # by their resource
        self.checks: dict[tuple[ModulePath, str], CheckNode] = {}
        # For each edge from a resource to a node: the literal keys that its references use, or None for any other.
        self.keys_used: dict[tuple[int, int], set[InstanceKey]] = {}
        # The edges to resources that only a provisioner's connection asks for.
        self.connection_edges: set[tuple[int, int]] = set()
        self.generated: list[GeneratedNode] = []
        # For each data source, the nodes that it names or that its modules' `depends_on` name.
        self.awaited: dict[ConfigResource, list[Node]] = {}
        self.deprecations: list[Deprecation] = []

    def add(self, node: Node) -> None:
        node.id = self.dag.add(node)

    def nodes(self) -> Iterator[Node]:
        return (node for node in self.dag.items if node)

    def provider(self, address: ProviderConfigAddress) -> ProviderNode | None:
        """The configuration's node. A default one in the root module is added if no block declares it."""
        if address.identity not in self.providers and not address.module and not address.alias:
            node = ProviderNode(config=self.config, name=str(address), range=None, address=address, block=None)
            self.add(node)
            self.providers[address.identity] = node
        return self.providers.get(address.identity)

    def with_triggers(self) -> Dag[Node]:
        """For choosing nodes, not for walking: each resource also needs its triggers, so neither is planned alone."""
        if not self.triggers:
            return self.dag
        dag: Dag[Node] = Dag()
        dag.items, dag.before = self.dag.items, [[*earlier] for earlier in self.dag.before]
        for node in self.triggers.values():
            dag.connect(node.id, node.resource.id)
        return dag

    @cached_property
    def _by_name(self) -> list[ResourceNode]:
        return sorted(self.resources.values(), key=str)

    @cached_property
    def _names(self) -> list[str]:
        return [str(node) for node in self._by_name]

    def _gather(self, *, through_resources: bool) -> list[int]:
        """For each node, the resources that it waits for, as bits that count along `_by_name`."""
        positions = {node.id: position for position, node in enumerate(self._by_name)}
        found = [0] * len(self.dag.items)
        for node in self.dag.in_order():
            for first in self.dag.before[node]:
                bits = found[first]
                if first in positions:
                    bits = 1 << positions[first] | (bits if through_resources else 0)
                if bits:  # Nodes share a number where they can, since it may be as long as the list of resources.
                    found[node] = found[node] | bits if found[node] else bits
        return found

    @cached_property
    def _upstream(self) -> list[int]:
        return self._gather(through_resources=True)

    def upstream(self, node: Node) -> list[ResourceNode]:
        """Every resource that the node waits for, however indirectly."""
        return list(_chosen(self._by_name, self._upstream[node.id]))

    @cached_property
    def dependencies(self) -> dict[str, tuple[str, ...]]:
        """What the state stores for each block."""
        return self._named(self._upstream)

    def fed_back(self) -> set[str]:
        """The blocks inside a repeated module that its own inputs are made from, so that its instances share them."""
        inputs: dict[ModulePath, int] = {}
        for node in self.nodes():
            if isinstance(node, VariableNode) and node.config.call and node.config.call.repetition:
                inputs[node.config.path] = inputs.get(node.config.path, 0) | self._upstream[node.id]
        return {
            str(node)
            for path, bits in inputs.items()
            for node in _chosen(self._by_name, bits)
            if node.address.module[: len(path)] == path
        }

    def check(self) -> None:
        """Raises the problems of all nodes, for a caller that will not walk the graph."""
        if problems := [problem for node in self.nodes() for problem in node.problems]:
            raise Error(problems)

    def nearest_dependencies(self) -> dict[str, tuple[str, ...]]:
        """For each resource block, those that it depends on with no other resource in between."""
        return self._named(self._gather(through_resources=False))

    def _named(self, bits: list[int]) -> dict[str, tuple[str, ...]]:
        names = self._names
        return {name: tuple(_chosen(names, bits[node.id])) for name, node in zip(names, self._by_name, strict=True)}

    def creates_first(self, among: Container[int] | None) -> dict[int, ResourceNode]:
        """create_before_destroy spreads to all that such a resource depends on, or the order would be a cycle.

        Gives each such node, with the nearest resource that sets it.
        """
        flagged = (node for node in self.resources.values() if node.block.create_before_destroy)
        origins = {node.id: node for node in flagged if among is None or node.id in among}
        queue = list(origins)
        for node in queue:
            for first in self.dag.before[node]:
                if first not in origins:
                    origins[first] = origins[node]
                    queue.append(first)
        return origins

    def is_resource(self, attributes: Iterable[str]) -> bool:
        """Whether an object with these attributes is a whole instance of one of the resources."""
        return frozenset(attributes) in self._resource_shapes

    @cached_property
    def _resource_shapes(self) -> set[frozenset[str]]:
        return {frozenset(node.compiled.schema.block.type.attributes) for node in self._by_name if node.compiled}

    def awaited_resources(self, data: ResourceNode) -> set[ConfigResource]:
        """The managed resources whose pending change defers a read."""
        if data.block.preconditions or data.block.postconditions:
            found: Iterable[ResourceNode] = self.upstream(data)
        else:
            groups = ([n] if isinstance(n, ResourceNode) else self.upstream(n) for n in self.awaited[data.address])
            found = (node for group in groups for node in group)
        return {node.address for node in found if node.mode == "managed"}


def _chosen(items: list[T], bits: int) -> Iterable[T]:
    """The items whose bits are set, in order."""
    if bits.bit_count() > 16:
        return compress(items, f"{bits:b}".encode()[::-1].translate(_DIGIT_VALUES))
    few = []
    while bits:
        few.append(items[position := bits.bit_length() - 1])
        bits ^= 1 << position
    return reversed(few)
