"""Warns of a replacement that a full plan might not make, since its cause comes from an object that was not read."""

from __future__ import annotations

from collections.abc import Iterator

from landform.addresses import ConfigResource
from landform.diagnostics import Diagnostic, warning
from landform.engine.graph.nodes import ResourceNode
from landform.engine.plan.context import PlanContext
from landform.engine.plan.relevance import resources_behind
from landform.values.paths import step_key


def doubtful_replacements(context: PlanContext) -> Iterator[Diagnostic]:
    arguments = {
        (change.address.config, str(step_key(path[0])))
        for change in context.builder.changes
        for path, cause in zip(change.replace_paths, change.causes, strict=False)  # a generated block has no causes
        if path and not cause.unknown  # no read would make it known
    }
    for block, argument in sorted(arguments, key=str):
        node = context.graph.resources[block]
        if source := _unread_source(context, node, argument):
            detail = (
                f'{block} is replaced because of "{argument}", which uses {source} as it is stored. If that has '
                "changed outside landform, the replacement is needless or gets an old value. To be sure, plan again "
                "without -refresh=changed."
            )
            yield warning("A replacement rests on an object that was not read", detail, at=node.range)


def _unread_source(context: PlanContext, node: ResourceNode, argument: str) -> ConfigResource | None:
    references = [*node.parts.body.argument_references.get(argument, ())]
    if node.block.repetition and any(each.kind == "each" for each in references):
        references += node.block.repetition.expression.references
    queue, followed = [(each, node.config) for each in references], set()
    for block, _ in resources_behind(context.graph, queue):
        if block in context.builder.unread_blocks:
            return block
        if block.resource.mode == "data" and block not in followed:
            followed.add(block)
            data = context.graph.resources[block]
            queue += [(each, data.config) for each in data.parts.body.references]
    return None
