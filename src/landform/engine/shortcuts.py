"""Local values that an apply need not compute again. In many modules they are most of the work."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from landform.addresses import ModuleInstance, ModulePath
from landform.engine.evaluate.module_values import ModuleValues
from landform.engine.graph.model import Graph
from landform.engine.graph.nodes import LocalNode
from landform.values.value import EPHEMERAL, Value


def settled_locals(
    graph: Graph, modules: Mapping[ModulePath, Sequence[ModuleValues]]
) -> dict[tuple[ModuleInstance, str], Value]:
    """After a plan: those that no resource stands behind, and that the apply would only compute again."""
    return {
        (module.address, node.local.name): value
        for node in graph.nodes()
        if isinstance(node, LocalNode) and not graph.has_upstream(node)
        for module in modules.get(node.config.path, ())
        if (value := module.locals.get(node.local.name)) and value.is_wholly_known and not value.deep_marks & EPHEMERAL
    }
