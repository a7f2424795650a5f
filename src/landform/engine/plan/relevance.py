"""Which attributes feed the planned changes. Drift in any other is not worth a reader's attention."""

from __future__ import annotations

from collections.abc import Iterable

from landform.addresses import ConfigResource
from landform.config.model import Config
from landform.engine.graph.model import Graph
from landform.language.references import Reference
from landform.plans.model import Action, ResourceChange
from landform.values.paths import Path


def relevant_attributes(graph: Graph, changes: Iterable[ResourceChange]) -> dict[str, tuple[Path, ...]]:
    blocks = {change.address.config for change in changes if change.action is not Action.NO_OP}
    nodes = [node for block in blocks if (node := graph.resources.get(block))]
    queue = [(reference, node.config) for node in nodes for reference in node.parts.body.references]
    queue += [
        (each, graph.config) for output in graph.config.module.outputs.values() for each in output.expression.references
    ]
    found: dict[str, dict[Path, None]] = {}
    seen = set()
    for reference, config in queue:
        if reference.resource:
            path = reference.rest if not reference.rest or isinstance(reference.rest[0], str) else reference.rest[1:]
            found.setdefault(str(ConfigResource(config.path, reference.resource)), {})[path] = None
        elif (mark := (config.path, str(reference), reference.output)) not in seen:
            seen.add(mark)
            queue += behind(config, graph.config.descendant(config.path[:-1]) or config, reference)
    return {block: tuple(paths) for block, paths in sorted(found.items())}


def behind(config: Config, caller: Config, reference: Reference) -> list[tuple[Reference, Config]]:
    """The references that a local, a variable or a module's output is made from, each with its module."""
    name = reference.name
    if reference.kind == "local":
        return [(each, config) for each in config.module.locals[name].expression.references]
    if reference.kind == "var" and config.call and name in config.call.arguments:
        return [(each, caller) for each in config.call.arguments[name].expression.references]
    if reference.kind == "module":
        child = config.children[name]
        outputs = child.module.outputs
        named = [outputs[reference.output]] if reference.output in outputs else outputs.values()
        return [(each, child) for output in named for each in output.expression.references]
    return []
