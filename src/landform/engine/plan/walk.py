"""Walks the graph for a plan, and brings each instance and each orphan to the planner."""

from __future__ import annotations

from collections.abc import Container, Sequence
from functools import partial

from landform.addresses import ConfigResource, InstanceAddress, InstanceKey, ProviderConfigAddress, ResourceAddress
from landform.config.model import ResourceBlock
from landform.engine.evaluate.instance import Instance, keys_by_resource
from landform.engine.file_reads import FileLog
from landform.engine.graph.nodes import (
    ActionNode,
    GeneratedNode,
    Node,
    ObjectsNode,
    OrphanNode,
    ProviderNode,
    ResourceNode,
    TriggerNode,
)
from landform.engine.graph.scheduler import Job
from landform.engine.plan.context import PlanContext
from landform.engine.plan.orphans import Orphan, delete_reason
from landform.engine.plan.planner import Planner
from landform.plans.model import Reason
from landform.state.model import Slot


class PlanWalk:
    def __init__(self, context: PlanContext, planner: Planner) -> None:
        self._context, self._planner, self._evaluator = context, planner, context.evaluator
        self._slots = context.builder.slots_by_block()

    async def run(self, files: FileLog) -> None:
        dag, visit = self._context.graph.dag, partial(files.visit, self._visit)
        await self._evaluator.walk(dag, visit, self._planner.nodes(), lambda node: isinstance(node, ObjectsNode))

    def _visit(self, node: Node) -> Sequence[Job]:
        match node:
            case ResourceNode(mode="managed" | "data"):
                return self._resource(node)
            case OrphanNode():
                return self._orphans(node.address, None, ())
            case ProviderNode():
                self._evaluator.visit(node)
                return self._evaluator.clients.validations(node)
            case GeneratedNode():
                return self._planner.import_without_block(node)
            case TriggerNode():
                from landform.engine.plan.invocations import InvocationPlanner

                return InvocationPlanner(self._context).triggered(node)
            case ActionNode() if self._context.options.invoke:
                from landform.engine.plan.invoke import invoked

                return invoked(self._context, node)
        return self._evaluator.visit(node)

    def _resource(self, node: ResourceNode) -> list[Job]:
        targeting, declared = self._context.targeting, self._expand(node)
        targeted = declared
        if targeting.narrows(node.address):
            targeted = [each for each in declared if targeting.includes(each.address)]
            planned = keys_by_resource(each.address for each in targeted)
            self._evaluator.use_keys(node, lambda address: planned.get(address, []) + self._left_alone(address))
        jobs: list[Job]
        if node.mode == "data":
            jobs = [partial(self._data, each) for each in targeted]
        else:
            jobs = self._planner.managed(node, declared, targeted)
        addresses = {each.address for each in declared} if node.address in self._slots else ()
        return self._jobs(targeted, jobs) + self._orphans(node.address, node, addresses)

    def _expand(self, node: ResourceNode) -> list[Instance]:
        return self._evaluator.expand_resource(node)

    def _jobs(self, instances: Sequence[Instance], jobs: list[Job]) -> list[Job]:
        """The job of each instance, as it is to run."""
        return jobs

    def _left_alone(self, address: ResourceAddress) -> list[InstanceKey]:
        includes = self._context.targeting.includes
        return [key for key in self._evaluator.stored_keys(address) if not includes(address.instance(key))]

    async def _data(self, instance: Instance) -> None:
        self._evaluator.conditions.test_preconditions(instance)
        await self._planner.data(instance, self._evaluator.clients.of_instance(instance), instance.arguments())
        self._evaluator.conditions.test_postconditions(instance)

    def _orphans(
        self, address: ConfigResource, node: ResourceNode | None, declared: Container[InstanceAddress]
    ) -> list[Job]:
        """A job for each of a block's stored objects that is deposed, or whose instance is no longer declared."""
        builder, jobs = self._context.builder, list[Job]()
        block = node.block if node else None
        modules = {module.address for module in self._evaluator.modules.instances(node.config)} if node else set()
        for slot in self._slots.get(address, ()):
            if (slot.address in declared and not slot.deposed) or not self._context.targeting.includes(slot.address):
                continue
            provider = builder.state.resources[slot.address.whole].provider
            if address.resource.mode != "managed":
                builder.state.put(slot, None, provider)
                continue
            moved = slot.address in builder.origins
            reason = None if slot.deposed else delete_reason(slot.address, block, modules, moved=moved)
            jobs.append(partial(self._orphan, slot, node.parts.binding.address if node else provider, block, reason))
        return jobs

    async def _orphan(
        self, slot: Slot, provider: ProviderConfigAddress, block: ResourceBlock | None, reason: Reason | None
    ) -> None:
        stored = self._context.builder.state.get(slot)
        assert stored, "each slot is planned once"
        client = self._evaluator.clients.of_stored(slot, provider, stored.provider_key)
        current = await self._context.refresh(client, stored)
        self._context.builder.keep(client, current, stored)
        if not current.value.is_null:
            await self._planner.orphan(Orphan(client, stored, current, block, reason))
