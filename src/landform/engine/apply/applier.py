"""An apply from start to finish: it evaluates the configuration again, and takes each step of the plan on the way.

Expressions see the plan's state and the planned values, which each finished step replaces with the real one. So a
provider's configuration can still use an object that is already deleted. The recorder has the state that is saved.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from functools import cached_property
from types import MethodType
from typing import Final

from msgspec.structs import replace

from landform.addresses import InstanceAddress, InstanceKey, ResourceAddress
from landform.diagnostics import Error, warning
from landform.engine.apply.operations import Operations
from landform.engine.apply.steps import Delete, Invoke, Rehearse, Step, Write, build_steps
from landform.engine.evaluate.evaluator import Evaluator
from landform.engine.evaluate.instance import keys_by_resource
from landform.engine.evaluate.outputs import store_output
from landform.engine.evaluate.run import Run
from landform.engine.evaluate.strictness import LENIENT, STRICT
from landform.engine.evaluate.variables import GivenValues
from landform.engine.file_reads import check_files_unchanged
from landform.engine.graph.nodes import ModuleStart, Node, OutputNode, ResourceNode
from landform.engine.graph.scheduler import Job
from landform.events import ApplyStarted
from landform.plans.counts import Applied, tally
from landform.plans.model import Action, Changeset
from landform.plans.rules.schema_changes import fit_to_schemas
from landform.state.model import Slot
from landform.state.recorder import Recorder, Update

# Binds one argument, in half the memory of a `partial`. Every step of a block may be waiting at once.
_job: Final = MethodType


async def apply_plan(
    run: Run, changeset: Changeset, variables: GivenValues, open_recorder: AbstractAsyncContextManager[Recorder]
) -> Applied:
    check_files_unchanged(changeset.files, run.functions)
    changeset = fit_to_schemas(changeset, run.providers.schemas)
    async with open_recorder as recorder:
        if changeset.options.mode in ("refresh-only", "invoke"):
            _save_refresh(run, changeset, recorder)
            return await _invoke(run, changeset, variables, recorder) if changeset.invocations else Applied()
        return await _Applier(run, changeset, variables, recorder).apply()


async def _invoke(run: Run, changeset: Changeset, variables: GivenValues, recorder: Recorder) -> Applied:
    from landform.engine.apply.invocations import Invoker

    graph = run.graph()
    evaluator = Evaluator(run, graph, changeset.prior_state, variables, LENIENT, applying=True)
    invoker = Invoker(run, graph, changeset, evaluator, recorder)
    await invoker.invoke_named()
    return invoker.counted(Applied())


def _save_refresh(run: Run, changeset: Changeset, recorder: Recorder) -> None:
    """The recorder starts from the refreshed state, so only outputs and checks are left to set."""
    run.emit(ApplyStarted(0))
    for output in changeset.outputs:
        if output.action is Action.DELETE:
            recorder.state.outputs.pop(output.name, None)
        elif not output.after.is_wholly_known:
            # What it came from is gone.
            store_output(recorder.state, run.config.module.outputs[output.name], output.after)
    recorder.state.checks, recorder.state.vacant = changeset.checks, {}


def _is_operation(step: Step) -> bool:
    """A resource's own node only expands it, unless it is ephemeral."""
    return not isinstance(step, Node) or (isinstance(step, ResourceNode) and step.mode == "ephemeral")


class _Applier:
    def __init__(self, run: Run, changeset: Changeset, variables: GivenValues, recorder: Recorder) -> None:
        self._run, self._changeset, self._recorder = run, changeset, recorder
        self._destroying = changeset.options.mode == "destroy"
        self._is_targeted = bool(changeset.options.targets or changeset.options.excludes)
        self._graph = graph = run.graph()
        self._steps = build_steps(graph, changeset, run.guard.undecided if run.guard else None)
        strictness = LENIENT if self._destroying else STRICT
        if changeset.defers:
            # A block may have planned instances in one instance of its module, and unknown ones in another.
            strictness = replace(strictness, allows_unknown_expansion=True)
        self._evaluator = Evaluator(
            run,
            graph,
            changeset.prior_state,
            variables,
            strictness,
            applying=True,
            constant_locals=changeset.constant_locals,
        )
        self._operations = Operations(run, graph, changeset, self._evaluator, recorder)
        self._planned = {c.address: c for c in changeset.changes if c.deposed is None and not c.after.is_null}
        self._outputs = {each.name for each in changeset.outputs if each.action is not Action.DELETE}
        root_outputs = (node.id for (path, _), node in graph.outputs.items() if not path)
        self._feeds_outputs = graph.dag.ancestors(root_outputs)

    async def apply(self) -> Applied:
        changeset, state, evaluator = self._changeset, self._recorder.state, self._evaluator
        invoker = self._operations.invoker
        self._run.emit(ApplyStarted(sum(isinstance(step, Write | Delete) for step in self._steps.dag.items)))
        for output in changeset.outputs:
            if output.action is Action.DELETE:
                state.outputs.pop(output.name, None)
        if forgotten := [Update(c.slot, None, c.provider) for c in changeset.changes if c.action is Action.FORGET]:
            self._recorder.record(*forgotten)
        if self._is_targeted:
            detail = "The plan left some objects out. Plan again without -target or -exclude to see what remains."
            evaluator.findings.add(warning("Applied changes may be incomplete", detail))
        try:
            await evaluator.walk(
                self._steps.dag, self._visit, self._without_deferred(self._nodes_to_walk()), _is_operation
            )
        except Error:
            state.vacant = {at: each for at, each in self._operations.vacant.items() if at not in state.resources}
            raise
        finally:
            for each in invoker.omissions() if invoker else ():
                self._run.warn(each)
            state.checks = () if self._destroying else evaluator.conditions.results.summary()
        state.vacant = {}
        if self._destroying and not self._is_targeted and not changeset.defers:
            reads = [
                Update(s, None, provider) for s, _, provider in state.objects() if s.address.resource.mode == "data"
            ]
            if reads:
                self._recorder.record(*reads)
        counts = tally(changeset.changes, self._operations.needless_updates)
        return invoker.counted(counts) if invoker else counts

    def _nodes_to_walk(self) -> set[int] | None:
        graph = self._graph
        if self._destroying:
            return self._steps.needed
        if not self._is_targeted:
            return None
        planned = {address.config for address in self._planned}
        blocks = [node.id for block, node in graph.resources.items() if block in planned]
        outputs = [graph.outputs[(), name].id for name in self._outputs]
        return self._steps.needed | graph.dag.ancestors([*blocks, *outputs])

    def _without_deferred(self, nodes: set[int] | None) -> set[int] | None:
        """What the plan held back is not evaluated: it would see stored values that are about to be out of date."""
        dag, names = self._graph.dag, self._changeset.deferred_blocks
        if not names:
            return nodes
        starts = [n for n in self._graph.nodes() if isinstance(n, ResourceNode | ModuleStart) and str(n) in names]
        after, planned = dag.after(), {change.address.config for change in self._changeset.changes}
        held = dag.descendants(later for node in starts for later in after[node.id])
        held.update(n.id for n in starts if not (isinstance(n, ResourceNode) and n.address in planned))
        return set(range(len(self._steps.dag.items)) if nodes is None else nodes) - held

    def _visit(self, step: Step) -> Sequence[Job]:
        operations, evaluator = self._operations, self._evaluator
        match step:
            case Write(change=change):
                return [_job(operations.read if change.action is Action.READ else operations.write, change)]
            case Invoke(change=change):
                return [_job(operations.invoke, change)]
            case Rehearse(change=change):
                return [_job(operations.rehearse, change)]
            case Delete():
                return [_job(operations.delete, step)]
            case ResourceNode(mode="managed" | "data"):
                self._expand(step)
                return ()
            case ResourceNode() if step.id not in self._steps.needed:
                # No step needs this ephemeral resource, so it stays closed.
                evaluator.expand_resource(step)
                return ()
            case OutputNode(output=output) if not step.config.path and output.name in self._outputs:
                evaluator.visit(step)
                store_output(self._recorder.state, output, evaluator.modules.root.outputs[output.name])
                return ()
        return evaluator.visit(step)

    def _expand(self, node: ResourceNode) -> None:
        evaluator, block = self._evaluator, node.block
        instances = evaluator.expand_resource(node)
        if node.id in self._steps.needed or node.id in self._feeds_outputs:
            # Should the apply fail, the peers list each resource that it has reached, even one with no object.
            for module in evaluator.modules.instances(node.config):
                self._operations.vacant[ResourceAddress(module.address, block.address)] = node.parts.binding.address
        if self._is_targeted and not self._destroying:
            evaluator.use_keys(node, lambda address: self._keys_afterwards.get(address, ()))
        has_conditions = bool(block.preconditions or block.postconditions) and not self._destroying
        for instance in instances:
            if change := self._planned.get(instance.address):
                instance.set_value(change.after)
            if change and change.action is not Action.NO_OP:
                self._operations.instances[instance.address] = instance
            elif has_conditions and self._is_unchanged(instance.address):
                # It does not change, but its conditions may refer to values that the plan did not know.
                evaluator.conditions.test_preconditions(instance)
                evaluator.conditions.test_postconditions(instance)

    def _is_unchanged(self, address: InstanceAddress) -> bool:
        changeset = self._changeset
        is_deferred = address not in self._planned and str(address.config) in changeset.deferred_blocks
        return not is_deferred and changeset.prior_state.get(Slot(address)) is not None

    @cached_property
    def _keys_afterwards(self) -> dict[ResourceAddress, list[InstanceKey]]:
        leaving = {change.slot for change in self._changeset.changes if change.after.is_null}
        staying = (slot.address for slot, _, _ in self._changeset.prior_state.objects() if slot not in leaving)
        return keys_by_resource([*staying, *self._planned])
