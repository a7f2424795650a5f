"""Which final plans can be made before anything real is deleted.

A replacement that deletes first takes its dependents down before it. So their final plans come too late to save them,
unless the replaced object exists only in the state. That one can be replaced while they still stand.
"""

from __future__ import annotations

from typing import Final

from landform.addresses import ConfigResource
from landform.addresses.providers import BUILTIN_PROVIDER, ProviderSource
from landform.engine.graph.model import Graph
from landform.plans.model import Action, Changeset

_ONLY_IN_STATE: Final = {BUILTIN_PROVIDER} | {
    ProviderSource("", "hashicorp", name) for name in ("null", "random", "time", "tls")
}


def harmless_replacements(graph: Graph, changeset: Changeset) -> set[ConfigResource]:
    """The blocks that are replaced, and whose deletes do nothing outside the state."""
    acting = {
        each.caller.config
        for each in changeset.invocations
        if each.caller and each.occasion and each.occasion.event.endswith("destroy")
    }
    return {
        block
        for change in changeset.changes
        if change.action is Action.DELETE_THEN_CREATE
        and change.provider.source.identity in _ONLY_IN_STATE
        and change.address.resource.type != "time_sleep"  # it pauses between the deletes around it
        and (block := change.address.config) not in acting
        and not any(each.block.on_destroy for each in graph.resources[block].parts.provisioners)
    }


def behind_deletes(graph: Graph, changeset: Changeset) -> set[int]:
    """The nodes that wait for any other replacement that deletes first."""
    replaced = {each.address.config for each in changeset.changes if each.action is Action.DELETE_THEN_CREATE}
    replaced -= harmless_replacements(graph, changeset)
    after = graph.dag.after()
    return graph.dag.descendants(later for block in replaced for later in after[graph.resources[block].id])
