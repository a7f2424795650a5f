"""The planner of a destroy, which deletes what the state has. It evaluates no resource's arguments."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from msgspec.structs import replace

from landform.engine.evaluate.check_results import CheckResults
from landform.engine.evaluate.instance import Instance
from landform.engine.evaluate.outputs import output_removal, store_output
from landform.engine.evaluate.strictness import LENIENT
from landform.engine.graph.nodes import GeneratedNode, OrphanNode, ResourceNode
from landform.engine.graph.scheduler import Job
from landform.engine.plan.context import PlanContext
from landform.engine.plan.deletes import plan_delete, plan_orphan
from landform.engine.plan.orphans import Orphan
from landform.engine.providers.client import ResourceClient
from landform.plans.model import OutputChange, ResourceChange
from landform.state.model import CheckResult
from landform.values.value import Value


class DestroyPlanner:
    strictness: ClassVar = LENIENT

    def __init__(self, context: PlanContext) -> None:
        self._context, self._graph, self._targeting = context, context.graph, context.targeting
        self._outputs = context.evaluator.modules.root.outputs

    def nodes(self) -> set[int] | None:
        """With no refresh, a destroy is the way out of a broken configuration: it evaluates only what blocks need."""
        if self._targeting.nodes is not None or self._context.options.refresh:
            return self._targeting.nodes
        blocks = (node.id for node in self._graph.nodes() if isinstance(node, ResourceNode | OrphanNode))
        return self._graph.with_triggers().ancestors(blocks)

    def managed(self, node: ResourceNode, declared: Sequence[Instance], targeted: Sequence[Instance]) -> list[Job]:
        return [partial(self._plan_instance, each) for each in targeted]

    async def _plan_instance(self, instance: Instance) -> None:
        client = self._context.evaluator.clients.of_instance(instance)
        stored = self._context.builder.state.get(client.slot)
        current = await self._context.refresh_instance(instance, client)
        if stored and not current.value.is_null and self._targeting.destroys(instance.address):
            # As in OpenTofu, only a refresh lets the block overrule a `destroy = false` that the state notes.
            orphan = Orphan(client, stored, current, instance.node.block, None)
            await plan_delete(self._context, orphan, heed_state=not self._context.options.refresh)

    async def data(self, instance: Instance, client: ResourceClient, config: Value) -> None:
        """One that cannot be read keeps its last result, which a provider's configuration may need."""
        if config.is_wholly_known:
            await self._context.read(instance, client, config)

    async def orphan(self, orphan: Orphan) -> None:
        if self._targeting.destroys(orphan.client.slot.address):
            await plan_orphan(self._context, replace(orphan, reason=None))

    def import_without_block(self, node: GeneratedNode) -> list[Job]:
        return []

    def changes(self) -> Sequence[ResourceChange]:
        """The deletes, without their previous addresses: the refresh before a destroy has applied the moves."""
        changes = self._context.builder.changes
        if not self._context.options.refresh:
            return changes
        return [replace(each, moved_from=None) if each.moved_from else each for each in changes]

    def drift(self) -> Sequence[ResourceChange]:
        return ()

    def outputs(self) -> Sequence[OutputChange]:
        builder = self._context.builder
        if self._context.options.refresh and builder.changes:
            self._refresh_outputs()
        stored = builder.state.outputs if self._targeting.nodes is None else {}
        return [output_removal(name, each) for name, each in stored.items()]

    def _refresh_outputs(self) -> None:
        """Updates the stored outputs. A tainted object is unfinished, so no output takes a value from it."""
        graph, state = self._graph, self._context.builder.state
        tainted = {slot.address.config for slot, stored, _ in state.objects() if stored.tainted}
        for name, value in self._outputs.items():
            node = graph.outputs[(), name]
            if value.is_wholly_known and not (tainted and any(up.address in tainted for up in graph.upstream(node))):
                store_output(state, node.output, value)

    def checks(self) -> tuple[CheckResult, ...]:
        """A destroy reports every condition as untested, and lists objects only for the root outputs."""
        untested = CheckResults(self._graph.nodes())
        for name in self._graph.config.module.outputs if self._targeting.nodes is None else self._outputs:
            untested.expect(self._graph.outputs[(), name], [f"output.{name}"])
        return untested.summary()
