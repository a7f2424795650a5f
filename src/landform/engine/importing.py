"""The `import` command: one object into the state, with no plan."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from landform.addresses import InstanceAddress
from landform.diagnostics import ConfigError, warning
from landform.engine.data import read_data
from landform.engine.evaluate.evaluator import GivenValues, Walk
from landform.engine.evaluate.instance import Instance, evaluate_arguments
from landform.engine.evaluate.outputs import store_output
from landform.engine.evaluate.run import Run
from landform.engine.graph.builder import build_graph
from landform.engine.graph.model import Graph
from landform.engine.graph.nodes import CheckNode, Node, OutputNode, ResourceNode
from landform.engine.graph.scheduler import Job
from landform.engine.plan.builder import Ledger
from landform.state.model import Slot, Snapshot, StoredObject


async def import_resource(
    run: Run, state: Snapshot, variables: GivenValues, address: InstanceAddress, identifier: str
) -> None:
    """Changes `state` in place."""
    if address.resource.mode != "managed":
        raise ConfigError("Invalid import address", f"{address} is not a managed resource.")
    graph = build_graph(run)
    if address.config not in graph.resources:
        detail = f"Write a resource block for {address.config} first. Its body can be empty."
        raise ConfigError("Import target does not exist in the configuration", detail)
    if state.get(Slot(address)):
        detail = f'The state already has {address}. To import another object there, first use "landform state rm".'
        raise ConfigError("Resource already managed", detail)
    await _Adoption(run, graph, state, variables, address, identifier).walk()


class _Adoption(Walk):
    def __init__(
        self, run: Run, graph: Graph, state: Snapshot, variables: GivenValues, address: InstanceAddress, identifier: str
    ) -> None:
        super().__init__(run, graph, state, variables)
        self._address, self._identifier = address, identifier
        self._ledger = Ledger(state, {}, refresh=True)

    def visit(self, node: Node) -> Sequence[Job]:
        if isinstance(node, ResourceNode) and node.address.resource.mode == "managed" and node.compiled:
            # Arguments play no part, and are often written only after the import.
            instances = self.expand_resource(node)
            self.show_stored_keys(node)
            return [partial(self._import, node, instances)] if node.address == self._address.config else []
        jobs = () if isinstance(node, CheckNode) else super().visit(node)
        if isinstance(node, OutputNode) and not node.config.path:
            store_output(self.state, node.output, self.root.outputs[node.output.name])
        return jobs

    def visit_resource(self, node: ResourceNode) -> Sequence[Job]:
        if node.address.resource.mode != "data":
            return super().visit_resource(node)
        return [partial(self._read, each) for each in self.expand_resource(node) if not node.block.check]

    async def _read(self, instance: Instance) -> None:
        """A provider's configuration may come from a data source."""
        config, subject = evaluate_arguments(instance.node, instance.scope), self.subject(instance)
        if config.is_wholly_known and subject.provider.config.is_wholly_known:
            value, stored = await read_data(subject, config)
            instance.set_value(value)
            self._ledger.put(subject, stored)

    def _is_expanded(self, node: ResourceNode) -> bool:
        """Whether every count and for_each on the way to the target is known."""
        module = self.root
        for name, key in self._address.module.steps:
            called = module.calls[name]
            if key not in called.instances:
                return called.expansion.known
            module = called.instances[key]
        return module.resources[node.address.resource].expansion.known

    async def _import(self, node: ResourceNode, instances: list[Instance]) -> None:
        declared = next((each for each in instances if each.address == self._address), None)
        if declared:
            subject = self.subject(declared)
        elif self._is_expanded(node):
            detail = f"No count or for_each gives {self._address}, so the next plan would destroy it."
            raise ConfigError("Configuration for import target does not exist", detail)
        else:
            subject = self.stored_subject(Slot(self._address), node.parts.binding.address, None)
            detail = f"No count or for_each is known to give {self._address}. A plan destroys it unless one does."
            self.findings.add(warning("Import target is not declared", detail))
        found = await subject.import_object(self._identifier)
        self._ledger.keep(subject, found, StoredObject(provider_key=subject.provider_key))
