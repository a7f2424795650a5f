"""The planner of a refresh-only plan, which makes the state match the world and changes no object."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from msgspec.structs import replace

from landform.diagnostics import Severity
from landform.engine.evaluate.instance import Instance
from landform.engine.evaluate.strictness import STRICT
from landform.engine.graph.nodes import GeneratedNode, ResourceNode
from landform.engine.graph.scheduler import Job
from landform.engine.plan.context import PlanContext
from landform.engine.plan.orphans import Orphan
from landform.engine.providers.client import ResourceClient
from landform.plans.model import OutputChange, ResourceChange
from landform.state.model import CheckResult
from landform.values.value import DYNAMIC_UNKNOWN, Value


class RefreshOnlyPlanner:
    # The state must be able to catch up with a world that breaks the configuration's conditions.
    strictness: ClassVar = replace(STRICT, failed_condition=Severity.WARNING)

    def __init__(self, context: PlanContext) -> None:
        self._context, self._evaluator = context, context.evaluator

    def nodes(self) -> set[int] | None:
        return self._context.targeting.nodes

    def managed(self, node: ResourceNode, declared: Sequence[Instance], targeted: Sequence[Instance]) -> list[Job]:
        self._evaluator.use_keys(node, self._evaluator.stored_keys)
        return [partial(self._refresh_instance, each) for each in targeted]

    async def _refresh_instance(self, instance: Instance) -> None:
        current = await self._context.refresh_instance(instance, self._evaluator.clients.of_instance(instance))
        if not current.value.is_null:
            self._evaluator.conditions.test_preconditions(instance)
            self._evaluator.conditions.test_postconditions(instance)
        elif instance.address.key is None:
            instance.set_value(DYNAMIC_UNKNOWN)

    async def data(self, instance: Instance, client: ResourceClient, config: Value) -> None:
        """No apply will read it later, so one that cannot be read now leaves the state."""
        if not config.is_wholly_known or await self._context.read(instance, client, config) is None:
            self._context.builder.put(client, None)

    async def orphan(self, orphan: Orphan) -> None:
        """It stays in the state, as it was refreshed."""

    def import_without_block(self, node: GeneratedNode) -> list[Job]:
        return []

    def changes(self) -> Sequence[ResourceChange]:
        return ()

    def drift(self) -> Sequence[ResourceChange]:
        return self._context.builder.drift

    def outputs(self) -> Sequence[OutputChange]:
        return self._context.output_changes()

    def checks(self) -> tuple[CheckResult, ...]:
        return self._evaluator.conditions.results.summary()
