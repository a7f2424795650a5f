"""Takes the steps of an apply: reads a data source, writes an object, or deletes one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from landform.addresses import InstanceAddress
from landform.config.model import Config
from landform.config.removals import Removals
from landform.diagnostics import ConfigError, Error
from landform.engine.apply.mutation import Mutator
from landform.engine.apply.provisioning import provision
from landform.engine.apply.steps import Delete
from landform.engine.evaluate.evaluator import Evaluator
from landform.engine.evaluate.expansion import iterators_of
from landform.engine.evaluate.instance import Instance
from landform.engine.evaluate.protection import is_protected
from landform.engine.evaluate.run import Run
from landform.engine.file_reads import changed_files
from landform.engine.graph.model import Graph
from landform.engine.graph.provisioners import CompiledProvisioner
from landform.engine.providers.client import ResourceClient
from landform.engine.providers.objects import to_stored
from landform.engine.providers.proposal import Proposal, propose
from landform.plans.model import Action, Changeset, ResourceChange
from landform.plans.rules import safeguards
from landform.plans.rules.consistency import differences
from landform.provider import Reply
from landform.state.model import StoredObject
from landform.state.recorder import Recorder, Update
from landform.values.marks import strip_marks, unknown_as_null
from landform.values.value import Value

if TYPE_CHECKING:
    from landform.engine.apply.invocations import Invoker


class Operations:
    def __init__(self, run: Run, graph: Graph, changeset: Changeset, evaluator: Evaluator, recorder: Recorder) -> None:
        self._run, self._graph, self._evaluator, self._recorder = run, graph, evaluator, recorder
        self._prior_state, self._removals = changeset.prior_state, Removals(run.config)
        self._files = changeset.files
        self._mutator = Mutator(recorder, run.interrupt)
        # As in the peers, an apply spreads the flag only from what it writes. The next plan sets the rest.
        written = {c.address.config for c in changeset.changes if c.action is not Action.NO_OP and not c.after.is_null}
        self._creates_first = graph.creates_first({graph.resources[block].id for block in written})
        self.instances: dict[InstanceAddress, Instance] = {}  # those to write, once their block is expanded
        self.vacant = dict(recorder.state.vacant)  # resources that the apply has reached, and left with no object
        self.invoker: Invoker | None = None
        if changeset.invocations:
            from landform.engine.apply import invocations

            self.invoker = invocations.Invoker(run, graph, changeset, evaluator, recorder)
        self.needless_updates = 0  # planned for an unknown that has turned out the same

    async def read(self, change: ResourceChange) -> None:
        instance, conditions = self._instance(change), self._evaluator.conditions
        try:
            conditions.test_preconditions(instance)
            value, stored = await self._evaluator.clients.of_instance(instance).read_data(_known_arguments(instance))
            self._recorder.record(Update(change.slot, stored, change.provider))
            instance.set_value(value)
            conditions.test_postconditions(instance)
        except Error as error:
            conditions.fail_check_or_raise(instance, error)
            unread = unknown_as_null(change.after)
            stored = to_stored(instance.node.parts.schema, unread, Reply(unread), StoredObject())
            self._recorder.record(Update(change.slot, stored, change.provider))

    async def write(self, change: ResourceChange) -> None:
        instance = self._instance(change)
        node, client = instance.node, self._evaluator.clients.of_instance(instance)
        config, proposal = await self._final_plan(instance, client, change)
        if self._run.guard:
            self._run.guard.check_plan()
        provisioners = [each for each in node.parts.provisioners if change.action.creates and not each.block.on_destroy]
        old = None if change.action.creates else self._recorder.state.get(change.slot)
        like = StoredObject(
            # Until its provisioners are done, a new object must not pass for a finished one after a crash.
            tainted=bool(provisioners),
            dependencies=self._graph.dependencies[str(node)],
            create_before_destroy=node.id in self._creates_first or change.action is Action.CREATE_THEN_DELETE,
            provider_key=client.provider_key,
            extra=safeguards.with_safeguards(
                old.extra if old else None, node.block, is_protected(node.block, instance.module)
            ),
        )
        self.vacant.pop(change.address.whole, None)
        if proposal.action is Action.NO_OP:
            self.needless_updates += 1
        invoker = None if proposal.action is Action.NO_OP else self.invoker
        if invoker:
            await invoker.before_write(change, instance, proposal.after)
        with client.announce("create" if change.action.creates else "update", proposal.after) as progress:
            progress.result = await self._mutator.write(client, change, config, proposal, like)
            instance.set_value(progress.result)
            if provisioners:
                await self._recorder.checkpoint()
                scope = instance.scope_with_self()
                for each in provisioners:
                    await provision(self._run, self._evaluator.findings, each, scope, str(change.address))
                self._mutator.untaint(change)
        if invoker:
            invoker.written(change)
        if not self.invoker:
            del self.instances[change.address]  # Only an action's step comes later.
        self._evaluator.conditions.test_postconditions(instance)

    async def invoke(self, change: ResourceChange) -> None:
        assert self.invoker, "the step comes from an invocation"
        await self.invoker.after_write(change, self._instance(change))

    async def rehearse(self, change: ResourceChange) -> None:
        """Raises now if the write could not start."""
        instance = self._instance(change)
        _, proposal = await self._final_plan(instance, self._evaluator.clients.of_instance(instance), change)
        if self.invoker and proposal.action is not Action.NO_OP:
            self.invoker.rehearse_write(change, instance, proposal.after)

    async def delete(self, step: Delete) -> None:
        change, clients = step.change, self._evaluator.clients
        if step.plan_first:
            await self.rehearse(change)
        if self._run.guard:
            self._run.guard.check_plan()
        slot = self._mutator.slot_to_delete(change)
        stored = self._recorder.state.get(slot)
        assert stored, "a delete is planned for a stored object, and taken once"
        client = clients.of_stored(slot, change.provider, stored.provider_key)
        with client.announce("delete", change.before):
            await self._provision_destroy(change, stored)
            if self.invoker:
                await self.invoker.around_delete(change, "before_destroy")
            await self._mutator.delete(client, change, stored)
        self.vacant.pop(change.address.whole, None)
        if self.invoker:
            await self.invoker.around_delete(change, "after_destroy")

    def _instance(self, change: ResourceChange) -> Instance:
        if instance := self.instances.get(change.address):
            return instance
        detail = f"{change.address} was planned, and its count or for_each now gives no such instance. Plan again."
        raise ConfigError("Configuration changed since the plan", detail)

    async def _final_plan(
        self, instance: Instance, client: ResourceClient, change: ResourceChange
    ) -> tuple[Value, Proposal]:
        """Plans again with every value known. The result may only fill in what the reviewed plan left unknown."""
        self._evaluator.conditions.test_preconditions(instance)
        config, stored = _known_arguments(instance), self._prior_state.get(change.slot)
        updating = change.action is Action.UPDATE
        prior = Reply(change.before, stored.private, stored.identity) if updating and stored else Reply(client.absent)
        proposal = await propose(client, instance.node.block, config, prior)
        if proposal.action.replaces:
            complaints = ["an update was planned, and it would now be a replacement"]
        else:
            complaints = list(differences(strip_marks(change.after), strip_marks(proposal.after)))
        if complaints and (files := changed_files(self._files, self._run.functions, counting_plans=True)):
            detail = f"{change.address} would no longer get what was planned."
            detail += "".join(f" {what} changed since the plan read it." for what in files)
            raise ConfigError("A file changed during the apply", f"{detail} Plan again.", at=instance.node.range)
        client.site.fault("Provider produced inconsistent final plan", complaints)
        if self._run.guard:
            self._run.guard.check_change(change, proposal.after, is_needless=proposal.action is Action.NO_OP)
        return config, proposal

    async def _provision_destroy(self, change: ResourceChange, stored: StoredObject) -> None:
        address = change.address
        config, provisioners = self._provisioners_of(address)
        blocks, has_block = [each.block for each in provisioners], address.config in self._graph.resources
        self._evaluator.findings.add(*safeguards.skipped_provisioners(change, stored, blocks, has_block=has_block))
        chosen = [each for each in provisioners if each.block.on_destroy]
        if chosen and not safeguards.skips_destroy_provisioners(change, stored):
            await self._recorder.checkpoint()
            # The module instance may be gone, and a destroy provisioner may refer to nothing in it.
            module = self._evaluator.modules.detached(config, address.module)
            scope = module.scope_with(iterators_of(address.key) | {"self": change.before})
            for each in chosen:
                await provision(self._run, self._evaluator.findings, each, scope, str(address))

    def _provisioners_of(self, address: InstanceAddress) -> tuple[Config, Sequence[CompiledProvisioner]]:
        """Those of its resource block, or else of its `removed` block, and the module that holds them."""
        if node := self._graph.resources.get(address.config):
            return node.config, node.parts.provisioners
        if found := self._removals.find(address.config):
            config, block = found
            return config, [CompiledProvisioner(p, block.connection, self._run.provisioner) for p in block.provisioners]
        return self._run.config, ()


def _known_arguments(instance: Instance) -> Value:
    config = instance.arguments()
    if not config.is_wholly_known:
        detail = "An argument is still unknown. If it refers to an instance that -target left out, include that one."
        raise ConfigError(
            "Configuration contains unknown value", detail, at=instance.node.range, address=str(instance.address)
        )
    return config
