"""The graph that an apply walks: the static graph, with a step added for each write and each delete.

A resource's own node only expands it. Its writes come after that node and before a barrier, and whatever refers to the
resource waits for the barrier. So references order the writes. Deletes are ordered by the dependencies in the state,
since their blocks may be gone: `plans/rules/ordering.py` adds those edges between groups of steps.
"""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct

from landform.addresses import ConfigResource, InstanceKey
from landform.diagnostics import ConfigError
from landform.engine.apply.early_deletes import behind_deletes, harmless_replacements
from landform.engine.graph.model import Graph
from landform.engine.graph.nodes import Node, ResourceNode, TriggerNode
from landform.engine.guard import Undecided
from landform.plans.dag import Dag
from landform.plans.invocations import PlannedInvocation
from landform.plans.model import Action, Changeset, ResourceChange
from landform.plans.rules.ordering import Group, Timing, order_steps
from landform.state.model import Slot, StoredObject


class Write(Struct, frozen=True, gc=False):
    """A create, an update or a deferred read."""

    change: ResourceChange

    @property
    def resource_type(self) -> str:
        return self.change.address.resource.type

    def __str__(self) -> str:
        return str(self.change.slot)


class Delete(Struct, frozen=True, gc=False):
    """With `plan_first`, the create that follows gets its final plan first, so that a fault in it deletes nothing."""

    change: ResourceChange
    plan_first: bool = False

    @property
    def resource_type(self) -> str:
        return self.change.address.resource.type

    def __str__(self) -> str:
        return f"{self.change.slot} (destroy)"


class Invoke(Struct, frozen=True, gc=False):
    """The actions that follow a write. All others run inside the step of their change."""

    change: ResourceChange

    def __str__(self) -> str:
        return f"{self.change.slot} (its actions)"


class Rehearse(Struct, frozen=True, gc=False):
    """The final plan of a write, for a guard to judge before anything is deleted to make way for it."""

    change: ResourceChange

    @property
    def resource_type(self) -> str:
        return self.change.address.resource.type

    def __str__(self) -> str:
        return f"{self.change.slot} (its final plan)"


Step = Node | Write | Delete | Invoke | Rehearse


class Steps(Struct, frozen=True):
    """The static graph with the steps added. Nodes keep their ids. `needed` is the steps and all they wait for."""

    dag: Dag[Step]
    needed: set[int]


def build_steps(graph: Graph, changeset: Changeset, undecided: Undecided | None = None) -> Steps:
    builder = _Builder(graph, changeset, undecided or Undecided())
    for change in changeset.changes:
        if change.action not in (Action.NO_OP, Action.FORGET):
            builder.add(change)
    if undecided and undecided.objects:
        builder.rehearse()
    return builder.finish()


class _Builder:
    def __init__(self, graph: Graph, changeset: Changeset, undecided: Undecided) -> None:
        self._graph, self._changeset, self._undecided = graph, changeset, undecided
        self._undecided_writes: dict[str, list[tuple[ResourceChange, int]]] = {}  # by block
        self._dag: Dag[Step] = Dag()
        self._groups: dict[Group, list[int]] = {}
        self._writes: dict[tuple[int, InstanceKey], list[int]] = {}
        self._steps: list[int] = []
        self._names: dict[ConfigResource, str] = {}
        self._writing = {c.address.config for c in changeset.changes if c.action is not Action.NO_OP}
        self._settled: dict[ConfigResource, bool] = {}
        # An orphan may be the only user of a default configuration, which gets its node when it is first asked for.
        self._providers = {each: graph.provider(each) for each in {change.provider for change in changeset.changes}}
        self._invocations: dict[Slot | None, list[PlannedInvocation]] = {}
        for each in changeset.invocations:
            self._invocations.setdefault(each.slot, []).append(each)
        self._written: dict[int, tuple[int, bool]] = {}
        self._rehearsed: dict[str, int] = {}  # by block, the barrier after its rehearsals
        self._awaited_blocks: set[str] = set()
        self._harmless: set[str] = set()  # those of them that may be replaced before their dependents are deleted
        self._gates: list[int] = []  # each holds back all the changes that it does not wait for
        for item in graph.dag.items:
            self._dag.add(item)
        self._done = {node.id: self._dag.add() for node in graph.resources.values()}
        for node, done in self._done.items():
            self._dag.connect(node, done)

    def add(self, change: ResourceChange) -> None:
        dag, block = self._dag, change.address.config
        node = self._graph.resources.get(block)
        stored = self._changeset.prior_state.get(change.slot)
        delete = (
            self._delete(change, stored, block, node) if change.action.deletes and not change.delete_deferred else None
        )
        if change.action is Action.DELETE:
            return
        if node is None:
            detail = f"The configuration has no block for {change.address}. Add the generated one, and plan again."
            raise ConfigError("Resource has no configuration", detail)
        write = self._step(Write(change))
        dag.connect(node.id, write)
        if self._undecided.objects and change.slot in self._undecided.objects:
            self._undecided_writes.setdefault(str(block), []).append((change, write))
        dag.connect(write, self._done[node.id])
        if change.action is not Action.READ:
            self._join(write, change, stored, block, "write")
        triggers = self._graph.triggers.get(block) if self._invocations else None
        last = self._invoke(change, stored, triggers, write) if triggers else write
        self._writes.setdefault((node.id, change.address.key), []).append(last)
        if delete is not None:
            dag.connect(*((delete, write) if change.action is Action.DELETE_THEN_CREATE else (last, delete)))

    def rehearse(self) -> None:
        """Makes the early deletes in an undecided object's block, and in its dependents, wait for its final plan.

        While the whole plan is undecided, every early delete waits for every final plan that can come before it.
        """
        graph, too_late = self._graph, behind_deletes(self._graph, self._changeset)
        in_time = {str(node) for node in graph.resources.values() if node.id not in too_late}
        in_time &= self._undecided_writes.keys()
        early = {group: deletes for group, deletes in self._groups.items() if group.timing == "early"}
        for group, deletes in early.items():
            for block in sorted(in_time & {group.block, *group.dependencies, *graph.dependencies.get(group.block, ())}):
                self._hold(self._rehearsals(block), deletes)
        self._awaited_blocks.update(
            *(graph.dependencies[block] for block in (in_time if self._undecided.first else self._rehearsed))
        )
        self._harmless = {str(each) for each in harmless_replacements(graph, self._changeset)} & self._awaited_blocks
        if self._undecided.first:
            first = {str(slot.address.config) for slot in self._undecided.first}
            self._gates = [self._gate(blocks) for blocks in (first & in_time, in_time, self._undecided_writes)]
            for group, deletes in early.items():
                self._hold(self._gates[1], () if group.block in self._harmless else deletes)

    def _rehearsals(self, block: str) -> int:
        """The barrier after those of the block's undecided objects."""
        if block not in self._rehearsed:
            dag = self._dag
            self._rehearsed[block] = barrier = dag.add()
            for change, write in self._undecided_writes[block]:
                step = self._step(Rehearse(change))
                dag.connect(self._graph.resources[change.address.config].id, step)
                self._hold(step, (write, barrier))
        return self._rehearsed[block]

    def _gate(self, blocks: Iterable[str]) -> int:
        gate = self._dag.add()
        for block in sorted(blocks):
            self._dag.connect(self._rehearsals(block), gate)
        return gate

    def _hold(self, first: int, steps: Iterable[int]) -> None:
        for step in steps:
            self._dag.connect(first, step)

    def _invoke(self, change: ResourceChange, stored: StoredObject | None, triggers: TriggerNode, write: int) -> int:
        """Adds the step for the actions after a write, if it has any. Returns what its dependents are to wait for."""
        from landform.engine.graph.actions import is_late

        dag, node = self._dag, triggers.resource
        if node.id not in self._written:
            self._written[node.id] = dag.add(), is_late(self._graph, triggers)
        all_written, late = self._written[node.id]
        dag.connect(write, all_written)
        events = {each.occasion.event for each in self._invocations.get(change.slot, ()) if each.occasion}
        if events.isdisjoint(("after_create", "after_update")):
            return write
        step = self._step(Invoke(change))
        self._join(step, change, stored, node.address, "write")
        dag.connect(all_written if triggers.names_resource else write, step)
        dag.connect(*((triggers.id, step) if late else (step, self._done[node.id])))
        return write if late else step

    def _delete(
        self, change: ResourceChange, stored: StoredObject | None, block: ConfigResource, node: ResourceNode | None
    ) -> int:
        plan_first = node is not None and change.action is Action.DELETE_THEN_CREATE and self._is_settled(node)
        step = self._step(Delete(change, plan_first))
        if node and plan_first:
            self._dag.connect(node.id, step)
        provider = self._providers[change.provider]
        assert provider, "the plan has checked it"
        self._dag.connect(provider.id, step)
        for each in self._invocations.get(change.slot, ()) if self._invocations else ():
            if each.occasion and each.occasion.event.endswith("destroy"):
                self._dag.connect(self._graph.providers[each.provider.identity].id, step)
        flagged = change.deposed is not None or (stored is not None and stored.create_before_destroy)
        late = flagged if change.action is Action.DELETE else change.action is Action.CREATE_THEN_DELETE
        self._join(step, change, stored, block, "late" if late else "early")
        return step

    def _is_settled(self, node: ResourceNode) -> bool:
        """Whether nothing that the block depends on will change."""
        if node.address not in self._settled:
            self._settled[node.address] = not any(each.address in self._writing for each in self._graph.upstream(node))
        return self._settled[node.address]

    def _step(self, step: Write | Delete | Invoke | Rehearse) -> int:
        self._steps.append(self._dag.add(step))
        return self._steps[-1]

    def _join(
        self, step: int, change: ResourceChange, stored: StoredObject | None, block: ConfigResource, timing: Timing
    ) -> None:
        if block not in self._names:
            self._names[block] = str(block)
        name = self._names[block]
        dependencies = stored.dependencies if stored else self._graph.dependencies[name]
        source, deposed = change.provider.source.identity, change.deposed is not None
        self._groups.setdefault(Group(timing, name, change.address.module, source, dependencies, deposed), []).append(
            step
        )

    def _awaited(self, first: int, then: int) -> list[int]:
        """The steps to wait for in place of a static node. A reference to `a.b[0]` does not wait for `a.b[1]`."""
        keys = self._graph.keys_used.get((first, then))
        if keys and None not in keys and all((first, key) in self._writes for key in keys):
            return [write for key in keys for write in self._writes[first, key]]
        return [self._done.get(first, first)]

    def finish(self) -> Steps:
        for node, earlier in enumerate(self._graph.dag.before):
            for step in {step for first in earlier for step in self._awaited(first, node)}:
                self._dag.connect(step, node)
        full_destroy = self._changeset.options.mode == "destroy"
        graph = self._graph
        order_steps(
            self._dag,
            self._groups,
            graph.dependencies,
            full_destroy=full_destroy,
            shared=graph.fed_back(),
            awaited=self._awaited_blocks,
            harmless=self._harmless,
        )
        for cycle in self._dag.untangle():
            raise ConfigError(
                "Cycle: " + ", ".join(map(str, cycle)),
                "These changes cannot be put in a safe order. Apply some of them first, with -target.",
            )
        for gate in self._gates:
            needed, items = self._dag.ancestors([gate]), self._dag.items
            self._hold(gate, (n for n in self._steps if n not in needed and isinstance(items[n], Write | Delete)))
        return Steps(self._dag, self._dag.ancestors(self._steps))
