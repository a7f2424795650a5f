"""Invokes the actions of a plan: each at most once, and only with arguments that agree with those in the plan.

An invocation leaves its queue before the provider hears of it, and nothing is retried.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from landform.diagnostics import ConfigError, Diagnostic, Error, warning
from landform.engine.evaluate.actions import Actions, holds
from landform.engine.evaluate.evaluator import Evaluator
from landform.engine.evaluate.instance import Instance
from landform.engine.evaluate.module_values import ModuleValues
from landform.engine.evaluate.run import Run
from landform.engine.graph.model import Graph
from landform.engine.graph.nodes import Node, ResourceNode
from landform.engine.graph.scheduler import Job
from landform.engine.providers.actions import ActionClient
from landform.events import InvocationFinished, InvocationOutput, InvocationStarted, Occasion, TriggerEvent
from landform.plans.counts import Applied
from landform.plans.invocations import PlannedInvocation
from landform.plans.model import Changeset, ResourceChange
from landform.plans.rules.consistency import differences
from landform.plans.rules.invocations import as_planned
from landform.state.model import Slot
from landform.state.recorder import Recorder, Update
from landform.values.marks import strip_marks
from landform.values.value import NULL, Value

_Queue = deque[tuple[PlannedInvocation, Occasion]]


class Invoker:
    def __init__(self, run: Run, graph: Graph, changeset: Changeset, evaluator: Evaluator, recorder: Recorder) -> None:
        self._run, self._graph, self._changeset = run, graph, changeset
        self._evaluator, self._recorder, self._actions = evaluator, recorder, Actions(evaluator)
        self._queues: dict[tuple[Slot, TriggerEvent], _Queue] = {}
        for each in changeset.invocations:
            if each.slot and each.occasion:
                self._queues.setdefault((each.slot, each.occasion.event), deque()).append((each, each.occasion))
        self._due: dict[tuple[Slot, TriggerEvent], _Queue] = {}  # those whose change has been made
        self._invoked = self._failed = 0

    def _queue(self, change: ResourceChange, event: TriggerEvent) -> _Queue:
        return self._queues.get((change.slot, event), deque())

    def rehearse_write(self, change: ResourceChange, instance: Instance, planned: Value) -> None:
        """Raises now if an action before the write could not run, so that a replacement deletes nothing."""
        for invocation, occasion in self._queue(change, _before(change)):
            instance.set_value(planned)
            self._arguments(invocation, occasion, instance, planned)

    async def before_write(self, change: ResourceChange, instance: Instance, planned: Value) -> None:
        queue = self._queue(change, _before(change))
        if queue:
            instance.set_value(planned)  # for an action that names the resource
            await self._drain(queue, change, instance, planned)

    def written(self, change: ResourceChange) -> None:
        """Without this, as when an update turns out to change nothing, `after_write` runs nothing."""
        if queue := self._queue(change, _after(change)):
            self._due[change.slot, _after(change)] = queue

    async def after_write(self, change: ResourceChange, instance: Instance) -> None:
        if queue := self._due.get((change.slot, _after(change))):
            value = instance.module.resources[change.address.resource].get(change.address.key)
            await self._drain(queue, change, instance, value)

    async def around_delete(self, change: ResourceChange, event: TriggerEvent) -> None:
        queue = self._queue(change, event)
        if queue and event == "after_destroy":
            self._due[change.slot, event] = queue
        while queue:
            invocation, occasion = queue[0]
            # Nothing may stand in the way of a whole destroy.
            goes_on = occasion.on_failure == "continue" or self._changeset.options.mode == "destroy"
            await self._take(queue, invocation.config, goes_on=goes_on)

    async def _drain(self, queue: _Queue, change: ResourceChange, instance: Instance, caller: Value) -> None:
        while queue:
            invocation, occasion = queue[0]
            try:
                if (config := self._arguments(invocation, occasion, instance, caller)) is None:
                    queue.popleft()
                else:
                    await self._take(queue, config, goes_on=occasion.on_failure == "continue")
            except Error:
                if occasion.on_failure == "taint" and occasion.event == "after_create":
                    self._taint(change)
                    queue.clear()  # The replacement will trigger them all again.
                raise

    async def _take(self, queue: _Queue, config: Value, *, goes_on: bool) -> None:
        invocation = queue[0][0]
        client = await self._ready(invocation)
        queue.popleft()
        try:
            await self._invoke(client, invocation, config)
        except Error as error:
            if not goes_on or self._run.interrupt.requested:
                raise
            self._evaluator.findings.add_as_warnings(error)

    def _taint(self, change: ResourceChange) -> None:
        if stored := self._recorder.state.get(change.slot):
            self._recorder.record(Update(change.slot, replace(stored, tainted=True), change.provider))

    def _arguments(
        self, invocation: PlannedInvocation, occasion: Occasion, instance: Instance, caller: Value
    ) -> Value | None:
        """None if the trigger's condition has turned out false."""
        trigger = instance.node.block.action_triggers[occasion.trigger_index]
        verdict = holds(trigger, instance.module.scope_with({**instance.scope.variables, "self": caller}))
        if verdict is None:
            detail = "It is still unknown. Before a change, it cannot use what only that change will tell."
            raise ConfigError("Condition must be known", detail, at=trigger.range, address=str(instance.address))
        if verdict:
            return self._final(invocation, instance.module, caller, (instance.node.id, occasion.event))
        if self._run.guard:
            self._run.guard.check_invocation(invocation, None)
        return None

    def _final(
        self, invocation: PlannedInvocation, module: ModuleValues, caller: Value, moment: object = None
    ) -> Value:
        """The arguments with every value known. They may only fill in what the plan left unknown."""
        node, address = self._graph.actions[invocation.address.config], str(invocation.address)
        config = self._actions.instance(node, module, invocation.address.key, node.range, moment).arguments(caller)
        if not config.is_wholly_known:
            detail = "An argument is still unknown. Before a change, it cannot use what only that change will tell."
            raise ConfigError("Action configuration unknown during apply", detail, at=node.range, address=address)
        shown = as_planned(node.parts.schema.block, config, invocation.occasion)
        if any(differences(strip_marks(invocation.config), strip_marks(shown))):
            detail = "Its arguments are no longer those that the plan showed, so it was not invoked."
            raise ConfigError("Action configuration changed since the plan", detail, at=node.range, address=address)
        if self._run.guard:
            self._run.guard.check_invocation(invocation, shown)
        return config

    async def _ready(self, invocation: PlannedInvocation) -> ActionClient:
        node = self._graph.actions[invocation.address.config]
        client = self._actions.client(node, invocation.address, invocation.provider, invocation.provider_key)
        # Configuring can fail or take long, and the change that the action follows must outlive a crash.
        await client.provider.get()
        await self._recorder.checkpoint()
        if self._run.interrupt.requested:
            raise self._run.interrupt.error()
        return client

    async def _invoke(self, client: ActionClient, invocation: PlannedInvocation, config: Value) -> None:
        emit = self._run.emit
        subject = str(invocation.address), str(invocation.caller) if invocation.caller else None, invocation.occasion
        self._invoked += 1
        emit(InvocationStarted(*subject))
        try:
            await client.invoke(config, lambda message: emit(InvocationOutput(*subject, message)))
        except Error as error:
            self._failed += 1
            emit(InvocationFinished(*subject, error.diagnostics[0].summary))
            raise
        emit(InvocationFinished(*subject))

    def counted(self, counts: Applied) -> Applied:
        return replace(counts, invoked=self._invoked, failed_invocations=self._failed)

    def omissions(self) -> Iterator[Diagnostic]:
        """Warns of the actions that were to follow a change that has been made, since no later plan will have them."""
        left = [each for queue in self._due.values() for each in queue]
        if listed := "".join(f"\n  {each.address} ({why.event} of {each.caller})" for each, why in left):
            detail = f"Their changes have been made, so no later plan will trigger them. -invoke runs one:{listed}"
            yield warning("Planned actions were not invoked", detail)

    async def invoke_named(self) -> None:
        """The whole apply of an -invoke plan. Expressions see the objects as that plan refreshed them."""
        evaluator, invocations = self._evaluator, self._changeset.invocations
        action = self._graph.actions[invocations[0].address.config]

        async def invoke(invocation: PlannedInvocation, module: ModuleValues) -> None:
            caller = invocation.caller
            value = module.resources[caller.resource].get(caller.key) if caller else NULL
            config = self._final(invocation, module, value)
            await self._invoke(await self._ready(invocation), invocation, config)

        def visit(node: Node) -> Sequence[Job]:
            if node is action:
                modules = {each.address: each for each in evaluator.modules.instances(node.config)}
                return [partial(invoke, each, modules[each.address.module]) for each in invocations]
            if isinstance(node, ResourceNode) and node.mode != "ephemeral":
                evaluator.expand_as_stored(node)
                return ()
            return evaluator.visit(node)

        await evaluator.walk(self._graph.dag, visit, self._graph.dag.ancestors([action.id]))


def _before(change: ResourceChange) -> TriggerEvent:
    return "before_create" if change.action.creates else "before_update"


def _after(change: ResourceChange) -> TriggerEvent:
    return "after_create" if change.action.creates else "after_update"
