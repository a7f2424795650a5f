"""Which blocks and instances -target and -exclude leave in a plan.

A plan follows the configuration: a target brings in what it depends on, and an exclusion takes out what depends on it.
Instances are told apart only in the blocks that a flag names. A destroy follows the dependencies in the state, and
the other way round, so that no object outlives one that it needs.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Final

from landform.addresses import ROOT, ConfigResource, InstanceAddress, ModuleInstance, ModulePath
from landform.addresses.parse import parse_action
from landform.diagnostics import ConfigError, Diagnostic, Speller, did_you_mean, warning
from landform.engine.graph.model import Graph
from landform.engine.graph.nodes import GeneratedNode, Node, OrphanNode, OutputNode, ResourceNode, TriggerNode
from landform.plans.dag import Dag
from landform.plans.model import PlanOptions
from landform.plans.selection import Selection
from landform.state.model import Snapshot

_NO_KEY_NAMED: Final = -1  # no flag can spell it, so only an address that stands for every key has it


class Targeting:
    """`nodes` is the part of the graph to walk, or None for all of it."""

    def __init__(self, graph: Graph, state: Snapshot, options: PlanOptions) -> None:
        if options.targets and options.excludes:
            raise ConfigError("Invalid combination of arguments", "Use either -target or -exclude, not both.")
        targets = () if options.invoke else options.targets  # With -invoke, they choose among the action's callers.
        self._graph, self._by_target = graph, bool(targets)
        self._selection = Selection(targets or options.excludes, "-target" if targets else "-exclude")
        self._named: dict[ConfigResource, int] = {}
        self._destroyed: set[InstanceAddress] | None = None
        self.nodes: set[int] | None = None
        if options.invoke:
            self.nodes = self._with_outputs(graph.dag.ancestors([_invoked_node(graph, options.invoke)]))
        if not self._selection:
            return
        dag = graph.with_triggers()
        blocks = [node for node in graph.nodes() if isinstance(node, ResourceNode | OrphanNode | GeneratedNode)]
        self._named = {node.address: node.id for node in blocks if self._selection.touches(node.address)}
        if options.mode == "destroy":
            self._destroyed = self._to_destroy(state)
            destroyed = {address.config for address in self._destroyed}
            self.nodes = self._with_outputs(dag.ancestors(node.id for node in blocks if node.address in destroyed))
        elif self._by_target:
            self.nodes = self._with_outputs(dag.ancestors(self._named.values()))
        else:
            after = dag.after()
            dependents = dag.descendants(
                later for node in self._named.values() for later in after[node] if not _is_triggers_of(dag, later, node)
            )
            left_out = dependents | {node.id for node in blocks if self._excludes_whole(node)}
            kept = dag.ancestors(node.id for node in blocks if node.id not in left_out)
            self.nodes = self._with_outputs(kept) - dependents

    def _excludes_whole(self, node: ResourceNode | OrphanNode | GeneratedNode) -> bool:
        """Such a block is not even expanded: -exclude is OpenTofu's way round a `for_each` that is not known yet."""
        if not isinstance(node, ResourceNode) or node.address not in self._named:
            return False
        module, config = ROOT, self._graph.config
        for name in node.address.module:
            repetition, config = config.module.calls[name].repetition, config.children[name]
            module = module.child(name, _NO_KEY_NAMED if repetition and repetition.kind != "enabled" else None)
        return self._selection.contains(InstanceAddress(module, node.address.resource, _NO_KEY_NAMED))

    def _with_outputs(self, nodes: set[int]) -> set[int]:
        """Adds each root output that depends on resources, if all of those are included."""
        graph = self._graph
        outputs = [node for node in graph.nodes() if isinstance(node, OutputNode) and not node.config.path]
        covered = [node.id for node in outputs if (up := graph.upstream(node)) and all(r.id in nodes for r in up)]
        return nodes | (graph.with_triggers() if self._selection else graph.dag).ancestors(covered)

    def _to_destroy(self, state: Snapshot) -> set[InstanceAddress]:
        """A destroy takes in what depends on its targets, and spares what its exclusions depend on.

        A dependency that is configured but not yet applied can spare an object, but never adds one to the destroy.
        """
        dag, ids = _instance_graph(state, {} if self._by_target else self._graph.dependencies)
        named = [node for address, node in ids.items() if self._selection.contains(address)]
        reached = dag.descendants(named) if self._by_target else dag.ancestors(named)
        return {address for address, node in ids.items() if (node in reached) == self._by_target}

    def narrows(self, block: ConfigResource) -> bool:
        """Whether the flags may leave out some instances of a block that is walked."""
        return self.nodes is not None and self._destroyed is None and block in self._named

    def includes(self, address: InstanceAddress) -> bool:
        """Whether to refresh and plan an instance of a block that is walked."""
        return not self.narrows(address.config) or self._selection.contains(address) == self._by_target

    def destroys(self, address: InstanceAddress) -> bool:
        return self._destroyed is None or address in self._destroyed

    def covers(self, address: InstanceAddress) -> bool:
        """Whether the flags name the instance itself, or leave it in."""
        if self.nodes is not None and not self._selection:
            # -invoke refreshes only some blocks. An old address has none, and is covered with its new one.
            node = self._graph.resources.get(address.config)
            return node is None or node.id in self.nodes
        return self.nodes is None or self._selection.contains(address) == self._by_target

    def warnings(self) -> Iterator[Diagnostic]:
        if not self._selection:
            return
        flag = self._selection.flag
        others = Speller(str(block) for block in self._graph.resources if block not in self._named)
        for pattern in self._selection.unmatched():
            detail = f"Nothing that is planned or in the state matches {flag}={pattern.text}."
            detail += others.did_you_mean(pattern.text)
            yield warning(f"A {flag} address matches nothing", detail)
        yield warning(
            "Resource targeting is in effect",
            f"With {flag}, the plan may not hold all that the configuration asks for. Plan without it afterwards.",
        )


def _invoked_node(graph: Graph, text: str) -> int:
    block = parse_action(text).config
    if node := graph.actions.get(block):
        return node.id
    detail = f"The configuration has no {block}.{did_you_mean(str(block), map(str, graph.actions))}"
    raise ConfigError("Invalid -invoke address", detail)


def _is_triggers_of(dag: Dag[Node], node: int, resource: int) -> bool:
    item = dag.items[node]
    return isinstance(item, TriggerNode) and item.resource.id == resource


def _instance_graph(
    state: Snapshot, configured: Mapping[str, tuple[str, ...]]
) -> tuple[Dag[None], dict[InstanceAddress, int]]:
    """The state's instances, each after those that it depends on. Instances of one module are independent."""
    dag: Dag[None] = Dag()
    ids: dict[InstanceAddress, int] = {}
    barriers: dict[tuple[str, ModuleInstance | None], int] = {}
    modules: dict[str, ModulePath] = {}
    for slot, _, _ in state.objects():
        address, block = slot.address, str(slot.address.config)
        modules[block] = address.module.path
        if address not in ids:
            ids[address] = dag.add()
        for key in ((block, address.module), (block, None)):
            if key not in barriers:
                barriers[key] = dag.add()
            dag.connect(ids[address], barriers[key])
    for slot, stored, _ in state.objects():
        address = slot.address
        for block in {*stored.dependencies, *configured.get(str(address.config), ())}:
            module = address.module if modules.get(block) == address.module.path else None
            if (block, module) in barriers:
                dag.connect(barriers[block, module], ids[address])
    return dag, ids
