"""Which attributes feed the planned changes. Drift in any other is not worth a reader's attention."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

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
    for block, reference in resources_behind(graph, queue):
        path = reference.rest if not reference.rest or isinstance(reference.rest[0], str) else reference.rest[1:]
        found.setdefault(str(block), {})[path] = None
    return {block: tuple(paths) for block, paths in sorted(found.items())}


def resources_behind(graph: Graph, queue: list[tuple[Reference, Config]]) -> Iterator[tuple[ConfigResource, Reference]]:
    """The references to resources that those in the queue lead to. The caller may add to the queue meanwhile."""
    seen = set()
    for reference, config in queue:
        if reference.resource:
            yield ConfigResource(config.path, reference.resource), reference
        elif (mark := (config.path, str(reference), reference.output)) not in seen:
            seen.add(mark)
            queue += behind(config, graph.config.descendant(config.path[:-1]) or config, reference)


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
