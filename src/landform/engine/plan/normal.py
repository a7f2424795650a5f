"""The plan walk: refreshes each object, and decides what to do with it."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from functools import partial

from msgspec.structs import replace

from landform.addresses import ConfigResource, InstanceAddress, InstanceKey, ProviderConfigAddress, ResourceAddress
from landform.config.model import ResourceBlock
from landform.diagnostics import ConfigError, Error
from landform.engine.data import read_data
from landform.engine.evaluate.evaluator import GivenValues, Walk
from landform.engine.evaluate.instance import Instance, evaluate_arguments, keys_by_resource
from landform.engine.evaluate.run import Run
from landform.engine.graph.model import Graph
from landform.engine.graph.nodes import GeneratedNode, Node, OrphanNode, ResourceNode
from landform.engine.graph.scheduler import Job
from landform.engine.graph.targeting import Focus
from landform.engine.plan.builder import Ledger
from landform.engine.plan.imports import Wanted, wanted_imports
from landform.engine.plan.orphans import Removals, delete_reason
from landform.engine.plan.triggers import causes_of, is_triggered
from landform.engine.providers.client import Subject
from landform.engine.providers.objects import sensitive_paths, with_marks
from landform.engine.providers.proposal import propose
from landform.plans.model import Action, PlanOptions, Reason
from landform.plans.rules.actions import replacement
from landform.plans.rules.blocks import with_computed_unknown
from landform.plans.selection import Selection
from landform.provider import Reply
from landform.state.model import Slot, StoredObject
from landform.values.marks import strip_marks
from landform.values.value import DYNAMIC_UNKNOWN, Value


class PlanWalk(Walk):
    def __init__(
        self, run: Run, graph: Graph, ledger: Ledger, variables: GivenValues, options: PlanOptions, focus: Focus
    ) -> None:
        super().__init__(run, graph, ledger.state, variables)
        self.ledger, self.options, self.focus = ledger, options, focus
        self.allows_unknown_expansion = options.mode == "destroy"
        self.conditions_only_warn = options.mode != "normal"
        self.replacing = Selection(options.replace, "-replace")
        self.removals = Removals(run.config)
        self._creates_first = graph.creates_first(focus.nodes)
        self._slots = ledger.slots_by_block()

    def visit(self, node: Node) -> Sequence[Job]:
        jobs = super().visit(node)
        if isinstance(node, OrphanNode):
            return self._leftovers(node.address, None, ())
        if isinstance(node, GeneratedNode):
            from landform.engine.plan.generate import generated_jobs

            return generated_jobs(self, node)
        return jobs

    def visit_resource(self, node: ResourceNode) -> Sequence[Job]:
        mode = node.address.resource.mode
        if mode == "ephemeral":
            return super().visit_resource(node)
        instances = self.expand_resource(node)
        declared = {each.address for each in instances}
        chosen = [each for each in instances if self.focus.includes(each.address)]
        if self.options.mode == "refresh-only" and mode == "managed":
            self.show_keys(node, self.stored_keys)
        elif self.focus.narrows(node.address):
            self.show_keys(node, self._targeted_keys(chosen))
        if mode == "data":
            awaited = self.graph.awaited_resources(node)
            jobs: list[Job] = [partial(self._plan_data, each, awaited) for each in chosen]
        else:
            imports = self._imports(node, declared)
            jobs = [partial(self._plan_managed, each, imports.get(each.address)) for each in chosen]
        return jobs + self._leftovers(node.address, node, declared)

    def _targeted_keys(self, chosen: list[Instance]) -> Callable[[ResourceAddress], list[InstanceKey]]:
        """What is planned, and whatever else is stored and left alone."""
        planned = keys_by_resource(each.address for each in chosen)
        return lambda address: (
            planned.get(address, [])
            + [key for key in self.stored_keys(address) if not self.focus.includes(address.instance(key))]
        )

    def _imports(self, node: ResourceNode, declared: set[InstanceAddress]) -> dict[InstanceAddress, Wanted]:
        wanted = wanted_imports(node.imports, self.root, node.parts.schema) if self.options.mode == "normal" else {}
        for address, each in wanted.items():
            if address not in declared:
                detail = f"The configuration has no instance {address} to import into."
                raise ConfigError("Configuration for import target does not exist", detail, at=each.block.to_range)
        return wanted

    async def _plan_managed(self, instance: Instance, wanted: Wanted | None) -> None:
        subject, ledger = self.subject(instance), self.ledger
        stored = self.state.get(subject.slot)
        importing = wanted.target if wanted and stored is None else None
        if importing is not None:
            current = await subject.import_object(importing)
        else:
            current = await ledger.load(subject, stored) if stored else Reply(subject.absent)
        like = self._as_configured(instance.node, subject, stored or StoredObject())
        if self.options.mode == "normal":
            action = await self.plan_change(instance, subject, current, like.tainted, importing)
            if action is Action.NO_OP:
                # No apply will touch it, so this is the only chance to drop a dependency.
                like = replace(like, dependencies=self.graph.dependencies[str(instance.node)])
        elif not current.value.is_null:
            instance.set_value(current.value)
            await self._review(instance, subject, current)
        elif self.options.mode == "refresh-only" and instance.address.key is None:
            instance.set_value(DYNAMIC_UNKNOWN)
        if stored:
            ledger.keep(subject, current, like)
        elif importing is not None:
            ledger.keep(subject, current, replace(like, create_before_destroy=False))

    def _as_configured(self, node: ResourceNode, subject: Subject, stored: StoredObject) -> StoredObject:
        """Until the object is applied, it may depend on what it used to and on what it now does."""
        configured = self.graph.dependencies[str(node)] if self.options.refresh else ()
        same = stored.dependencies == configured or not configured
        return replace(
            stored,
            dependencies=stored.dependencies if same else tuple(sorted({*stored.dependencies, *configured})),
            create_before_destroy=node.id in self._creates_first,
            provider_key=subject.provider_key,
        )

    async def _review(self, instance: Instance, subject: Subject, current: Reply) -> None:
        """For a declared object, when the plan is only to refresh or to destroy."""
        if self.options.mode == "refresh-only":
            self.test_preconditions(instance)
            self.test_postconditions(instance, current.value)
        elif self.focus.destroys(instance.address):
            await self._plan_delete(subject, current, instance.node.block, None)

    async def plan_change(
        self, instance: Instance, subject: Subject, current: Reply, tainted: bool, importing: str | Value | None
    ) -> Action:
        node, ledger = instance.node, self.ledger
        self.test_preconditions(instance)
        config = evaluate_arguments(node, instance.scope)
        create_first, tainted = node.id in self._creates_first, tainted and not current.value.is_null
        requested = bool(self.replacing) and self.replacing.names(instance.address)
        triggered = is_triggered(instance, ledger)
        prior = Reply(subject.absent) if tainted or current.value.is_null else current
        proposal = await propose(
            subject, node.block, config, prior, force_replace=requested or triggered, create_first=create_first
        )
        action = replacement(create_first=create_first) if tainted else proposal.action
        reason: Reason | None = None
        if action.replaces or triggered:
            reason = _replace_reason(tainted=tainted, triggered=triggered, requested=requested)
        change = ledger.change(
            subject,
            action,
            current.value,
            proposal.after,
            reason=reason,
            replace_paths=proposal.replace_paths,
            causes=causes_of(instance, config, proposal.replace_paths, ledger),
            private=proposal.reply.private,
            identity=proposal.reply.identity,
            importing=importing,
        )
        ledger.add(subject, change)
        if action.replaces:
            _check_destroy_allowed(node.block, subject)
        instance.set_value(proposal.after)
        self.test_postconditions(instance, proposal.after)
        return action

    async def _plan_data(self, instance: Instance, awaited: set[ConfigResource]) -> None:
        self.test_preconditions(instance)
        subject, config = self.subject(instance), evaluate_arguments(instance.node, instance.scope)
        if not config.is_wholly_known:
            self._defer(instance, subject, config, "read_because_config_unknown")
        elif self.options.mode == "normal" and any(
            self.ledger.pending(each, instance.module.address) for each in awaited
        ):
            self._defer(instance, subject, config, "read_because_dependency_pending")
        else:
            await self._read(instance, subject, config)
        self.test_postconditions(instance, instance.siblings.get(instance.address.key))

    async def _read(self, instance: Instance, subject: Subject, config: Value) -> None:
        try:
            value, stored = await read_data(subject, config)
        except Error as error:
            self.fail_check_or_raise(instance, error)
            self._defer(instance, subject, config, "read_because_check_nested")
            return
        instance.set_value(value)
        self.ledger.put(subject, stored)
        if instance.node.block.check and self.options.mode == "normal":
            change = self.ledger.change(subject, Action.READ, subject.absent, value, reason="read_because_check_nested")
            self.ledger.add(subject, change)

    def _defer(self, instance: Instance, subject: Subject, config: Value, reason: Reason) -> None:
        """Leaves the read to the apply. A refresh has none, and a destroy makes do with the last result."""
        if self.options.mode == "refresh-only":
            self.ledger.put(subject, None)
        elif self.options.mode == "normal":
            schema = subject.schema.block
            value = with_marks(schema, with_computed_unknown(schema, strip_marks(config)), sensitive_paths(config))
            instance.set_value(value)
            self.ledger.put(subject, None)
            self.ledger.add(subject, self.ledger.change(subject, Action.READ, subject.absent, value, reason=reason))

    def _leftovers(
        self, block: ConfigResource, node: ResourceNode | None, declared: Container[InstanceAddress]
    ) -> list[Job]:
        """The jobs for a block's stored objects that no instance claims: its orphans, and all that are deposed."""
        jobs: list[Job] = []
        declaration = node.block if node else None
        modules = {module.address for module in self.modules.get(block.module, ())} if node else set()
        for slot in self._slots.get(block, ()):
            if (slot.address in declared and not slot.deposed) or not self.focus.includes(slot.address):
                continue
            provider = self.state.resources[slot.address.whole].provider
            if block.resource.mode != "managed":
                self.state.put(slot, None, provider)
                continue
            moved = slot.address in self.ledger.origins
            unexplained = slot.deposed or self.options.mode == "destroy"
            reason = None if unexplained else delete_reason(slot.address, declaration, modules, moved=moved)
            provider = node.parts.binding.address if node else provider
            jobs.append(partial(self._plan_leftover, slot, provider, declaration, reason))
        return jobs

    async def _plan_leftover(
        self, slot: Slot, provider: ProviderConfigAddress, block: ResourceBlock | None, reason: Reason | None
    ) -> None:
        stored, ledger = self.state.get(slot), self.ledger
        assert stored, "each slot is planned once"
        subject = self.stored_subject(slot, provider, stored.provider_key)
        current = await ledger.load(subject, stored)
        ledger.keep(subject, current, stored)
        if current.value.is_null or self.options.mode == "refresh-only" or not self.focus.destroys(slot.address):
            return
        if (block is None and self.removals.forgets(slot.address.config)) or (stored.extra or {}).get("skip_destroy"):
            ledger.add(subject, ledger.change(subject, Action.FORGET, current.value, subject.absent, reason=reason))
        else:
            await self._plan_delete(subject, current, None if slot.deposed else block, reason)

    async def _plan_delete(
        self, subject: Subject, current: Reply, block: ResourceBlock | None, reason: Reason | None
    ) -> None:
        private = await subject.plan_delete(current)
        change = self.ledger.change(
            subject, Action.DELETE, current.value, subject.absent, reason=reason, private=private
        )
        self.ledger.add(subject, change)
        _check_destroy_allowed(block, subject)


def _replace_reason(*, tainted: bool, triggered: bool, requested: bool) -> Reason:
    if triggered:
        return "replace_by_triggers"
    if tainted:
        return "replace_because_tainted"
    return "replace_by_request" if requested else "replace_because_cannot_update"


def _check_destroy_allowed(block: ResourceBlock | None, subject: Subject) -> None:
    if block and block.prevent_destroy:
        raise ConfigError(
            "Instance cannot be destroyed",
            f"The plan would destroy {subject.slot}, which has lifecycle.prevent_destroy set. Turn that off, or "
            "leave the resource out with -target or -exclude.",
            at=block.range,
        )
