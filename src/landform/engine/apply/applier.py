"""The apply walk: evaluates the configuration again with real values, and takes each step of the plan."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from functools import cached_property, partial

from landform.addresses import InstanceAddress, InstanceKey, ResourceAddress
from landform.diagnostics import ConfigError, Error, warning
from landform.engine.apply.mutation import Mutator
from landform.engine.apply.provisioning import Provisioning
from landform.engine.apply.steps import Delete, Step, Write, build_steps
from landform.engine.data import read_data
from landform.engine.evaluate.evaluator import GivenValues, Walk
from landform.engine.evaluate.expansion import iterators_of
from landform.engine.evaluate.instance import Instance, evaluate_arguments, keys_by_resource
from landform.engine.evaluate.outputs import store_output
from landform.engine.evaluate.run import Run
from landform.engine.graph.builder import build_graph
from landform.engine.graph.model import Graph
from landform.engine.graph.nodes import Node, OutputNode, ResourceNode
from landform.engine.graph.scheduler import Job
from landform.engine.plan.orphans import Removals
from landform.engine.providers.client import Subject
from landform.engine.providers.objects import to_stored
from landform.engine.providers.proposal import Proposal, propose
from landform.events import ApplyStarted
from landform.language.scope import Scope
from landform.plans.model import Action, Changeset, ResourceChange
from landform.plans.rules.consistency import differences
from landform.provider import Reply
from landform.state.model import Slot, StoredObject
from landform.state.recorder import Recorder, Update
from landform.values.marks import strip_marks, unknown_as_null
from landform.values.value import Value


async def apply_plan(
    run: Run, changeset: Changeset, variables: GivenValues, recording: AbstractAsyncContextManager[Recorder]
) -> int:
    """Returns how many planned updates turned out to change nothing."""
    graph = build_graph(run)
    async with recording as recorder:
        walk = ApplyWalk(run, graph, changeset, variables, recorder)
        await walk.apply()
    return walk.needless_updates


class ApplyWalk(Walk):
    applying = True

    def __init__(
        self, run: Run, graph: Graph, changeset: Changeset, variables: GivenValues, recorder: Recorder
    ) -> None:
        # Expressions see the plan's state: a provider's configuration may need an object that is already deleted.
        super().__init__(run, graph, changeset.prior_state, variables)
        self._changeset, self._recorder, self._mutator = changeset, recorder, Mutator(recorder, run.interrupt)
        self._destroying = changeset.options.mode == "destroy"
        self.allows_unknown_expansion = self.conditions_only_warn = self._destroying
        self._planned = {c.address: c for c in changeset.changes if c.deposed is None and not c.after.is_null}
        self.needless_updates = 0  # planned for an unknown that has turned out the same
        self._vacant = dict(recorder.state.vacant)
        self._instances: dict[InstanceAddress, Instance] = {}
        self._outputs = {each.name for each in changeset.outputs if each.action is not Action.DELETE}
        self._steps = build_steps(graph, changeset)
        self._in_use = self._steps.needed | graph.dag.ancestors(
            node.id for (path, _), node in graph.outputs.items() if not path
        )
        # As in the peers, an apply spreads the flag only from what it writes. The next plan sets the rest.
        written = {address.config for address, change in self._planned.items() if change.action is not Action.NO_OP}
        self._creates_first = graph.creates_first({graph.resources[block].id for block in written})
        self._is_targeted = bool(changeset.options.targets or changeset.options.excludes)

    async def apply(self) -> None:
        changeset, state = self._changeset, self._recorder.state
        self.run.emit(ApplyStarted(sum(isinstance(step, Write | Delete) for step in self._steps.dag.items)))
        for output in changeset.outputs:
            if output.action is Action.DELETE:
                state.outputs.pop(output.name, None)
            elif changeset.options.mode == "refresh-only" and not output.after.is_wholly_known:
                # What it came from is gone.
                store_output(state, self.run.config.module.outputs[output.name], output.after)
        if forgotten := [Update(c.slot, None, c.provider) for c in changeset.changes if c.action is Action.FORGET]:
            self._recorder.record(*forgotten)
        if changeset.options.mode == "refresh-only":
            state.checks, state.vacant = changeset.checks, {}
            return
        if self._is_targeted:
            detail = "The plan left some objects out. Plan again without -target or -exclude to see what remains."
            self.findings.add(warning("Applied changes may be incomplete", detail))
        try:
            await self.walk_graph(self._steps.dag, self._take, self._nodes_to_walk())
        except Error:
            state.vacant = {address: each for address, each in self._vacant.items() if address not in state.resources}
            raise
        finally:
            state.checks = () if self._destroying else self.conditions.results()
        state.vacant = {}
        if self._destroying and not self._is_targeted:
            reads = [Update(slot, None, provider) for slot, _, provider in state.objects() if _is_data(slot)]
            if reads:
                self._recorder.record(*reads)

    def _nodes_to_walk(self) -> set[int] | None:
        graph = self.graph
        if self._destroying:
            return self._steps.needed
        if not self._is_targeted:
            return None
        blocks = [graph.resources[block].id for block in {address.config for address in self._planned}]
        outputs = [graph.outputs[(), name].id for name in self._outputs]
        return self._steps.needed | graph.dag.ancestors([*blocks, *outputs])

    def _take(self, step: Step) -> Sequence[Job]:
        if isinstance(step, Write):
            return [partial(self._read if step.change.action is Action.READ else self._write, step.change)]
        if isinstance(step, Delete):
            return [partial(self._delete, step)]
        return self.visit(step)

    def visit(self, node: Node) -> Sequence[Job]:
        jobs = super().visit(node)
        if isinstance(node, OutputNode) and not node.config.path and node.output.name in self._outputs:
            store_output(self._recorder.state, node.output, self.root.outputs[node.output.name])
        return jobs

    def visit_resource(self, node: ResourceNode) -> Sequence[Job]:
        instances = self.expand_resource(node)
        if node.address.resource.mode == "ephemeral":
            wanted = node.id in self._steps.needed
            return [partial(self.open_ephemeral, each) for each in instances if wanted]
        self._note_vacancies(node)
        if self._is_targeted and not self._destroying:
            self.show_keys(node, lambda address: self._keys_afterwards.get(address, ()))
        for instance in instances:
            change = self._planned.get(instance.address)
            if change:
                instance.set_value(change.after)
            if change and change.action is not Action.NO_OP:
                self._instances[instance.address] = instance
            elif (node.block.preconditions or node.block.postconditions) and not self._destroying:
                self._test_unchanged(instance)
        return ()

    @cached_property
    def _keys_afterwards(self) -> dict[ResourceAddress, list[InstanceKey]]:
        leaving = {change.slot for change in self._changeset.changes if change.after.is_null}
        staying = (slot.address for slot, _, _ in self.state.objects() if slot not in leaving)
        return keys_by_resource([*staying, *self._planned])

    def _note_vacancies(self, node: ResourceNode) -> None:
        """Should the apply fail, the peers list each resource that it has reached, even one with no object."""
        if node.id in self._in_use:
            for module in self.modules.get(node.config.path, ()):
                self._vacant[ResourceAddress(module.address, node.address.resource)] = node.parts.binding.address

    def _test_unchanged(self, instance: Instance) -> None:
        """Its conditions may refer to values that the plan did not know."""
        if self.state.get(Slot(instance.address)):
            self.test_preconditions(instance)
            self.test_postconditions(instance, instance.siblings.get(instance.address.key))

    def _instance(self, change: ResourceChange) -> Instance:
        if instance := self._instances.get(change.address):
            return instance
        detail = f"{change.address} was planned, and its count or for_each now gives no such instance. Plan again."
        raise ConfigError("Configuration changed since the plan", detail)

    async def _read(self, change: ResourceChange) -> None:
        instance = self._instance(change)
        try:
            self.test_preconditions(instance)
            subject = self.subject(instance)
            value, stored = await read_data(subject, _known_arguments(instance))
            self._recorder.record(Update(change.slot, stored, change.provider))
            instance.set_value(value)
            self.test_postconditions(instance, value)
        except Error as error:
            self.fail_check_or_raise(instance, error)
            unread = unknown_as_null(change.after)
            stored = to_stored(instance.node.parts.schema, unread, Reply(unread), StoredObject())
            self._recorder.record(Update(change.slot, stored, change.provider))

    async def _final_plan(self, instance: Instance, subject: Subject, change: ResourceChange) -> tuple[Value, Proposal]:
        """Plans again with every value known. The result may only fill in what the reviewed plan left unknown."""
        self.test_preconditions(instance)
        config, stored = _known_arguments(instance), self.state.get(change.slot)
        updating = change.action is Action.UPDATE
        prior = Reply(change.before, stored.private, stored.identity) if updating and stored else Reply(subject.absent)
        proposal = await propose(subject, instance.node.block, config, prior)
        summary = "Provider produced inconsistent final plan"
        if proposal.action.replaces:
            subject.place.fault(summary, ["an update was planned, and it would now be a replacement"])
        subject.place.fault(summary, differences(strip_marks(change.after), strip_marks(proposal.after)))
        return config, proposal

    async def _write(self, change: ResourceChange) -> None:
        instance = self._instance(change)
        node, subject = instance.node, self.subject(instance)
        config, proposal = await self._final_plan(instance, subject, change)
        provisioners = [each for each in node.parts.provisioners if change.action.creates and not each.block.on_destroy]
        like = StoredObject(
            # Until its provisioners are done, a new object must not pass for a finished one after a crash.
            tainted=bool(provisioners),
            dependencies=self.graph.dependencies[str(node)],
            create_before_destroy=node.id in self._creates_first or change.action is Action.CREATE_THEN_DELETE,
            provider_key=subject.provider_key,
        )
        self._vacant.pop(change.address.whole, None)
        if proposal.action is Action.NO_OP:
            self.needless_updates += 1
        with subject.announce("create" if change.action.creates else "update", proposal.after) as progress:
            progress.result = value = await self._mutator.write(subject, change, config, proposal, like)
            instance.set_value(value)
            if provisioners:
                await self._provision(provisioners, instance.scope_with_self(value), change)
                self._mutator.untaint(change)
        self.test_postconditions(instance, value)

    async def _delete(self, step: Delete) -> None:
        change = step.change
        if step.rehearse:
            instance = self._instance(change)
            await self._final_plan(instance, self.subject(instance), change)
        slot = self._mutator.slot_to_delete(change)
        stored = self._recorder.state.get(slot)
        assert stored, "a delete is planned for a stored object, and taken once"
        subject = self.stored_subject(slot, change.provider, stored.provider_key)
        with subject.announce("delete", change.before):
            if not stored.tainted and not slot.deposed:
                await self._provision_destroy(change)
            await self._mutator.delete(subject, change, stored)
        self._vacant.pop(change.address.whole, None)

    async def _provision_destroy(self, change: ResourceChange) -> None:
        address = change.address
        if node := self.graph.resources.get(address.config):
            config, provisioners = node.config, node.parts.provisioners
        elif found := Removals(self.run.config).find(address.config):
            config, removed = found
            provisioners = tuple(
                Provisioning(p, removed.connection, self.run.provisioner) for p in removed.provisioners
            )
        else:
            return
        if chosen := [each for each in provisioners if each.block.on_destroy]:
            # The module instance may be gone, and a destroy provisioner may refer to nothing in it.
            scope = self.new_module(config, address.module).scope_with(
                iterators_of(address.key) | {"self": change.before}
            )
            await self._provision(chosen, scope, change)

    async def _provision(self, provisioners: Sequence[Provisioning], scope: Scope, change: ResourceChange) -> None:
        for each in provisioners:
            await each.run(scope, self.findings, str(change.address), self.run.emit, self.run.interrupt)


def _is_data(slot: Slot) -> bool:
    return slot.address.resource.mode == "data"


def _known_arguments(instance: Instance) -> Value:
    config = evaluate_arguments(instance.node, instance.scope)
    if not config.is_wholly_known:
        detail = "An argument is still unknown. If it refers to an instance that -target left out, include that one."
        raise ConfigError(
            "Configuration contains unknown value", detail, at=instance.node.range, address=str(instance.address)
        )
    return config
