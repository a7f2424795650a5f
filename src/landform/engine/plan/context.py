"""What the planners share: the parts of one plan, and the reads that every mode makes."""

from __future__ import annotations

from collections.abc import Awaitable, Sequence

from msgspec.structs import replace

from landform.addresses import InstanceAddress
from landform.config.model import ProvisionerBlock, ResourceBlock
from landform.config.removals import Removals
from landform.diagnostics import Error
from landform.engine.evaluate.evaluator import Evaluator
from landform.engine.evaluate.instance import Instance
from landform.engine.evaluate.outputs import output_change, output_removal, store_output
from landform.engine.evaluate.protection import is_protected
from landform.engine.evaluate.run import Run
from landform.engine.findings import NotYet
from landform.engine.graph.model import Graph
from landform.engine.graph.nodes import ResourceNode
from landform.engine.graph.targeting import Targeting
from landform.engine.plan.builder import PlanBuilder
from landform.engine.providers.client import ResourceClient
from landform.plans.model import OutputChange, PlanOptions, ResourceChange
from landform.plans.rules import safeguards
from landform.plans.selection import Selection
from landform.provider import Reply
from landform.state.model import StoredObject
from landform.values.value import Value


class PlanContext:
    def __init__(
        self,
        run: Run,
        graph: Graph,
        options: PlanOptions,
        targeting: Targeting,
        builder: PlanBuilder,
        evaluator: Evaluator,
    ) -> None:
        self.run, self.graph, self.options = run, graph, options
        self.targeting, self.builder, self.evaluator = targeting, builder, evaluator
        self.removals = Removals(run.config)
        self.replacing = Selection(options.replace, "-replace")
        self.creates_first = graph.creates_first(targeting.nodes)

    async def refresh(self, client: ResourceClient, stored: StoredObject) -> Reply:
        """Upgrades and refreshes a stored object, and notes how it has drifted. The value is null if it is gone."""
        return await self.bring_up_to_date(client, await self.upgrade(client, stored))

    def upgrade(self, client: ResourceClient, stored: StoredObject) -> Awaitable[Reply]:
        return client.upgrade(stored, self.builder.former_type(client.slot.address))

    async def bring_up_to_date(self, client: ResourceClient, known: Reply) -> Reply:
        if self._reads(client.slot.address):
            current = await client.refresh(known)
        else:
            current = known
            self.builder.unread += 1
        self.builder.note_drift(client, known.value, current.value)
        if current.value.is_null:
            self.evaluator.findings.add(
                *safeguards.skipped_as_gone(client.slot, self._provisioners(client.slot.address))
            )
        return current

    def _reads(self, address: InstanceAddress) -> bool:
        """With "changed", a normal plan asks only about the objects that it would change."""
        refresh, mode = self.options.refresh, self.options.mode
        if refresh != "changed":
            return refresh
        return mode == "normal" or (mode == "destroy" and self.targeting.destroys(address))

    def add_change(
        self, client: ResourceClient, change: ResourceChange, block: ResourceBlock | None, stored: StoredObject | None
    ) -> None:
        """Each change of a managed object enters the plan here. `stored` is the object before this plan touched it."""
        self.builder.add(client, change)
        if block and block.prevent_destroy:
            module = self.evaluator.modules.find(change.address.module)
            protected = is_protected(block, module)
            safeguards.check_destroy_allowed(block, change, stored, protected=protected, has_module=module is not None)
        findings = self.evaluator.findings
        if stored and (lost := safeguards.lost_protection(block, change, stored)):
            findings.add(lost)
        provisioners = block.provisioners if block else self._provisioners(change.address)
        if provisioners or stored:
            findings.add(*safeguards.skipped_provisioners(change, stored, provisioners, has_block=block is not None))

    def _provisioners(self, address: InstanceAddress) -> Sequence[ProvisionerBlock]:
        if node := self.graph.resources.get(address.config):
            return node.block.provisioners
        found = self.removals.find(address.config)
        return found[1].provisioners if found else ()

    async def refresh_instance(self, instance: Instance, client: ResourceClient) -> Reply:
        """For a plan that will not write the instance: it keeps what was read, and references give that."""
        stored = self.builder.state.get(client.slot)
        if stored is None:
            return Reply(client.absent)
        current = await self.refresh(client, stored)
        self.builder.keep(client, current, self.as_configured(instance.node, client, stored))
        if not current.value.is_null:
            instance.set_value(current.value)
        return current

    def as_configured(self, node: ResourceNode, client: ResourceClient, stored: StoredObject) -> StoredObject:
        """What the state notes of an object's block. Until an apply, it has both its old and its new dependencies."""
        configured = self.graph.dependencies[str(node)] if self.options.refresh else ()
        module = self.evaluator.modules.find(client.slot.address.module) if node.block.prevent_destroy else None
        same = stored.dependencies == configured or not configured
        return replace(
            stored,
            dependencies=stored.dependencies if same else tuple(sorted({*stored.dependencies, *configured})),
            create_before_destroy=node.id in self.creates_first,
            provider_key=client.provider_key,
            extra=safeguards.with_safeguards(stored.extra, node.block, is_protected(node.block, module)),
        )

    async def read(self, instance: Instance, client: ResourceClient, config: Value) -> Value | None:
        """Reads a data source into the refreshed state. Gives None if it is inside a check, and has failed."""
        try:
            value, stored = await client.read_data(config)
        except NotYet:
            raise
        except Error as error:
            self.evaluator.conditions.fail_check_or_raise(instance, error)
            return None
        instance.set_value(value)
        self.builder.put(client, stored)
        return value

    def output_changes(self) -> list[OutputChange]:
        """Compares the stored outputs with the evaluated ones, and stores those that are already known."""
        state, declared = self.builder.state, self.run.config.module.outputs
        undeclared = state.outputs.keys() - declared.keys() if self.targeting.nodes is None else ()
        changes = [output_removal(name, state.outputs[name]) for name in undeclared]
        for name, value in self.evaluator.modules.root.outputs.items():
            if declared[name].ephemeral:
                continue
            changes.append(output_change(declared[name], state.outputs.get(name), value))
            if value.is_wholly_known:
                store_output(state, declared[name], value)
        return changes
