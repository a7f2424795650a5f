"""Objects that the configuration no longer asks for: which provider manages them, and why they go."""

from __future__ import annotations

from collections.abc import Container, Mapping

from msgspec import Struct

from landform.addresses import ConfigResource, InstanceAddress, ModuleInstance, ProviderConfigAddress
from landform.config.model import Config, ProviderRef, ResourceBlock
from landform.diagnostics import ConfigError
from landform.engine.graph.bindings import bind
from landform.engine.graph.model import Graph
from landform.engine.graph.nodes import OrphanNode
from landform.engine.providers.client import ResourceClient
from landform.plans.model import Reason
from landform.provider import Reply
from landform.state.model import Snapshot, StoredObject


class Orphan(Struct, frozen=True):
    """A stored object that is deposed, no longer declared, or in a destroy plan. Its block may still be there."""

    client: ResourceClient
    stored: StoredObject
    current: Reply
    block: ResourceBlock | None
    reason: Reason | None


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
