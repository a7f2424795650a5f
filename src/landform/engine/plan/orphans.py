"""Objects that the configuration no longer asks for: who manages them, and why and how they go."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping

from landform.addresses import ConfigResource, InstanceAddress, ModuleInstance, ProviderConfigAddress
from landform.config.model import Config, ProviderRef, Removed, ResourceBlock
from landform.diagnostics import ConfigError, Diagnostic, warning
from landform.engine.graph.bindings import bind
from landform.engine.graph.model import Graph
from landform.engine.graph.nodes import OrphanNode
from landform.plans.model import Reason
from landform.state.model import Snapshot


def resolve_legacy_providers(state: Snapshot, config: Config) -> None:
    """A state from before provider namespaces has only local names, which the configuration explains."""
    for resource in state.resources.values():
        old = resource.provider
        if old.source.namespace == "-":
            path = config.nearest(old.module).path
            resource.provider = bind(config, path, ProviderRef(old.source.type, old.alias), None).address


def add_orphans(graph: Graph, state: Snapshot) -> None:
    """Gives a node to each block that only the state has. It waits for the providers that the state names."""
    nodes: dict[ConfigResource, OrphanNode] = {}
    for address, resource in state.resources.items():
        block = address.config
        if block in graph.resources or any(block == node.address for node in graph.generated):
            continue
        if block not in nodes:
            nodes[block] = OrphanNode(config=graph.config, name=str(block), range=None, address=block)
            graph.add(nodes[block])
        if block.resource.mode != "managed":
            continue
        if provider := graph.provider(resource.provider):
            graph.dag.connect(provider.id, nodes[block].id)
        else:
            nodes[block].problems += _provider_is_gone(address, resource.provider).diagnostics


def _provider_is_gone(address: object, provider: ProviderConfigAddress) -> ConfigError:
    return ConfigError(
        "Provider configuration not present",
        f"{address} is still in the state, and was made with {provider}, which has left the configuration. "
        "Put the provider block back until the object is destroyed.",
    )


def delete_reason(
    address: InstanceAddress, block: ResourceBlock | None, modules: Container[ModuleInstance], *, moved: bool
) -> Reason:
    if block is None:
        return "delete_because_no_move_target" if moved else "delete_because_no_resource_config"
    if address.module not in modules:
        return "delete_because_no_module"
    reasons: Mapping[tuple[str | None, type], Reason] = {
        ("count", int): "delete_because_count_index",
        ("for_each", str): "delete_because_each_key",
        ("enabled", type(None)): "delete_because_enabled_false",
    }
    kind = block.repetition.kind if block.repetition else None
    return reasons.get((kind, type(address.key)), "delete_because_wrong_repetition")


class Removals:
    """The `removed` blocks of a configuration."""

    def __init__(self, root: Config) -> None:
        self._blocks: dict[object, tuple[Config, Removed]] = {}
        for config in root.walk():
            for block in config.module.removed:
                path, resource = config.path + block.source.module.path, block.source.resource
                self._blocks[ConfigResource(path, resource) if resource else path] = (config, block)

    def find(self, block: ConfigResource) -> tuple[Config, Removed] | None:
        """The most specific one that covers a resource, and the module that it stands in."""
        subjects = [block, *(block.module[:depth] for depth in range(len(block.module), 0, -1))]
        return next((self._blocks[each] for each in subjects if each in self._blocks), None)

    def forgets(self, block: ConfigResource) -> bool:
        """The peers disagree about a block that does not say, and forgetting destroys nothing."""
        found = self.find(block)
        return found is not None and not found[1].destroy

    def warnings(self) -> Iterator[Diagnostic]:
        for _, block in self._blocks.values():
            if block.destroy is None:
                detail = (
                    f"{block.source} will be forgotten, not destroyed. Terraform would destroy it, so say which you "
                    'mean with "lifecycle { destroy = false }" or "true".'
                )
                yield warning("Missing lifecycle from the removed block", detail, at=block.range)
