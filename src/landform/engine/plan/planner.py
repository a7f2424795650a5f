"""What a mode of planning has to decide. A new mode is a new class with these methods."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Protocol

from landform.engine.evaluate.instance import Instance
from landform.engine.evaluate.strictness import Strictness
from landform.engine.graph.nodes import GeneratedNode, ResourceNode
from landform.engine.graph.scheduler import Job
from landform.engine.plan.context import PlanContext
from landform.engine.plan.orphans import Orphan
from landform.engine.providers.client import ResourceClient
from landform.plans.model import OutputChange, ResourceChange
from landform.state.model import CheckResult
from landform.values.value import Value


class Planner(Protocol):
    strictness: ClassVar[Strictness]

    def __init__(self, context: PlanContext) -> None: ...

    def nodes(self) -> set[int] | None:
        """The part of the graph to walk, or None for all of it."""

    def managed(self, node: ResourceNode, declared: Sequence[Instance], targeted: Sequence[Instance]) -> list[Job]:
        """A job for each instance that targeting leaves in."""

    async def data(self, instance: Instance, client: ResourceClient, config: Value) -> None:
        """Reads a data source, or leaves it unread. Its conditions are tested before and after."""

    async def orphan(self, orphan: Orphan) -> None:
        """Plans a refreshed object that is deposed or no longer declared."""

    def import_without_block(self, node: GeneratedNode) -> list[Job]: ...

    def changes(self) -> Sequence[ResourceChange]: ...

    def drift(self) -> Sequence[ResourceChange]: ...

    def outputs(self) -> Sequence[OutputChange]:
        """Also brings the outputs of the refreshed state up to date."""

    def checks(self) -> tuple[CheckResult, ...]: ...
