"""The planner of a normal plan, which makes the world match the configuration.

Each instance has three values: the stored object as refreshed or imported, the arguments, and what the provider plans
from those two. The action follows from the first and the last. A tainted object is planned as if it were absent, and
then replaced. References see the planned value, so its unknowns spread to whatever depends on it.

With -refresh=changed, an object is first planned as it is stored. That attempt counts only if it finds nothing to do
and nothing wrong. Otherwise it leaves no trace, and the object is read and planned as in any other plan.

A data source is read now, unless its arguments are unknown or it waits for a pending change. Then the apply reads it.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from typing import ClassVar

from msgspec.structs import replace

from landform.config.model import Condition
from landform.diagnostics import ConfigError, Diagnostic, Error, warning
from landform.engine.evaluate.conditions import verdict_of
from landform.engine.evaluate.instance import Instance
from landform.engine.evaluate.strictness import STRICT
from landform.engine.findings import Findings, NotYet
from landform.engine.graph.nodes import GeneratedNode, ResourceNode
from landform.engine.graph.scheduler import Job
from landform.engine.plan.context import PlanContext
from landform.engine.plan.deletes import plan_orphan
from landform.engine.plan.imports import WantedImport, wanted_imports
from landform.engine.plan.orphans import Orphan
from landform.engine.plan.triggers import causes_of, is_triggered
from landform.engine.providers.client import ResourceClient
from landform.engine.providers.objects import sensitive_paths, with_marks
from landform.engine.providers.proposal import propose
from landform.language.scope import Scope
from landform.plans.model import Action, OutputChange, Reason, ResourceChange
from landform.plans.rules.actions import replace_reason, replacement
from landform.plans.rules.blocks import with_computed_unknown
from landform.provider import Reply
from landform.state.model import CheckResult, StoredObject
from landform.values.marks import borrowed_like, strip_marks
from landform.values.value import Value


class NormalPlanner:
    strictness: ClassVar = STRICT

    def __init__(self, context: PlanContext) -> None:
        self._context, self._builder, self._evaluator = context, context.builder, context.evaluator
        self._awaited = cache(context.graph.awaited_resources)

    def nodes(self) -> set[int] | None:
        return self._context.targeting.nodes

    def managed(self, node: ResourceNode, declared: Sequence[Instance], targeted: Sequence[Instance]) -> list[Job]:
        imports = wanted_imports(node.imports, self._evaluator.modules, node.parts.schema)
        addresses = {each.address for each in declared} if imports else set()
        for address, wanted in imports.items():
            if address not in addresses:
                detail = f"The configuration has no instance {address} to import into."
                raise ConfigError("Configuration for import target does not exist", detail, at=wanted.block.to_range)
        return [partial(self._plan_instance, each, imports.get(each.address)) for each in targeted]

    async def _plan_instance(self, instance: Instance, wanted: WantedImport | None) -> None:
        context, node, client = self._context, instance.node, self._evaluator.clients.of_instance(instance)
        stored = self._builder.state.get(client.slot)
        importing = wanted.target if wanted and stored is None else None
        change = None
        if importing is not None:
            current = await client.import_object(importing)
        elif stored:
            current = await context.upgrade(client, stored)
            if context.options.refresh == "changed":
                change = await self._unchanged_as_stored(instance, client, stored, current)
            if change is None:
                current = await context.bring_up_to_date(client, current)
        else:
            current = Reply(client.absent)

        self._evaluator.conditions.test_preconditions(instance)
        if change is None:
            tainted = stored is not None and stored.tainted and not current.value.is_null
            change = await self._plan_change(instance, client, current, importing, tainted=tainted)
        context.add_change(client, change, node.block, None if current.value.is_null else stored)
        instance.set_value(change.after)
        self._evaluator.conditions.test_postconditions(instance)
        if change.action.creates:
            _read_provisioner_files(instance)

        if not current.value.is_null or stored:
            like = context.as_configured(node, client, stored or StoredObject())
            if change.action is Action.NO_OP:
                # No apply will touch it, so this is the only chance to drop a dependency.
                like = replace(like, dependencies=context.graph.dependencies[str(node)])
            self._builder.keep(client, current, like if stored else replace(like, create_before_destroy=False))

    async def _unchanged_as_stored(
        self, instance: Instance, client: ResourceClient, stored: StoredObject, known: Reply
    ) -> ResourceChange | None:
        """The no-op of an object that need not be read, or None."""
        block, address = instance.node.block, instance.address
        if stored.tainted or address in self._builder.origins:
            return None
        findings = Findings()
        tentative = replace(client, site=client.site.reporting_to(findings))
        try:
            # A precondition keeps bad arguments from the provider.
            if block.preconditions and _any_fails(block.preconditions, instance.scope):
                return None
            change = await self._plan_change(instance, tentative, known, None, tainted=False)
            if change.action is not Action.NO_OP:
                return None
            if block.postconditions and _any_fails(block.postconditions, instance.scope_with_self(change.after)):
                return None
        except Error:
            if self._context.run.interrupt.requested:
                raise
            return None
        self._evaluator.findings.add(*findings.warnings)
        self._builder.unread += 1
        self._builder.unread_blocks.add(instance.node.address)
        return change

    async def _plan_change(
        self,
        instance: Instance,
        client: ResourceClient,
        current: Reply,
        importing: str | Value | None,
        *,
        tainted: bool,
    ) -> ResourceChange:
        context, builder, config = self._context, self._builder, instance.arguments()
        create_first = instance.node.id in context.creates_first
        requested = bool(context.replacing) and context.replacing.names(instance.address)
        triggered = is_triggered(instance, builder)
        prior = Reply(client.absent) if tainted or current.value.is_null else current
        proposal = await propose(
            client, instance.node.block, config, prior, force_replace=requested or triggered, create_first=create_first
        )
        action = replacement(create_first=create_first) if tainted else proposal.action
        if action.replaces and instance.node.block.skip_destroy:
            action = Action.FORGET_THEN_CREATE
        return builder.change(
            client,
            action,
            current.value,
            proposal.after,
            reason=replace_reason(action, tainted=tainted, triggered=triggered, requested=requested),
            replace_paths=proposal.replace_paths,
            causes=causes_of(instance, config, proposal.replace_paths, builder),
            private=proposal.reply.private,
            identity=proposal.reply.identity,
            importing=importing,
        )

    async def data(self, instance: Instance, client: ResourceClient, config: Value) -> None:
        builder = self._builder
        if not config.is_wholly_known:
            self._read_at_apply(instance, client, config, "read_because_config_unknown")
        elif any(builder.pending(each, instance.module.address) for each in self._awaited(instance.node)):
            self._read_at_apply(instance, client, config, "read_because_dependency_pending")
        else:
            try:
                await self._read_now(instance, client, config)
            except NotYet:
                raise
            except Error as error:
                if not self._may_appear(client):
                    raise
                self._evaluator.findings.add(*map(_put_off, error.diagnostics))
                self._read_at_apply(instance, client, config, "read_because_dependency_pending")

    def _may_appear(self, client: ResourceClient) -> bool:
        """Whether what a failed read looked for may come with the applies of other stacks."""
        run = self._context.run
        return run.awaits_other_stacks and not run.interrupt.requested and client.type_name != "terraform_remote_state"

    async def _read_now(self, instance: Instance, client: ResourceClient, config: Value) -> None:
        builder = self._builder
        if (value := await self._context.read(instance, client, config)) is None:
            self._read_at_apply(instance, client, config, "read_because_check_nested")
        elif instance.node.block.check:
            # A check reads its data source in the plan, and again in the apply.
            change = builder.change(client, Action.READ, client.absent, value, reason="read_because_check_nested")
            builder.add(client, change)

    def _read_at_apply(self, instance: Instance, client: ResourceClient, config: Value, reason: Reason) -> None:
        schema, builder = client.schema.block, self._builder
        value = with_marks(schema, with_computed_unknown(schema, strip_marks(config)), sensitive_paths(config))
        instance.set_value(value := borrowed_like(value, config))
        builder.put(client, None)
        builder.add(client, builder.change(client, Action.READ, client.absent, value, reason=reason))

    async def orphan(self, orphan: Orphan) -> None:
        await plan_orphan(self._context, orphan)

    def import_without_block(self, node: GeneratedNode) -> list[Job]:
        from landform.engine.plan.generate import generate_block

        return generate_block(self._context, node)

    def changes(self) -> Sequence[ResourceChange]:
        return self._builder.changes

    def drift(self) -> Sequence[ResourceChange]:
        """An object that has only moved is shown with the changes."""
        return [change for change in self._builder.drift if change.action is not Action.NO_OP]

    def outputs(self) -> Sequence[OutputChange]:
        return self._context.output_changes()

    def checks(self) -> tuple[CheckResult, ...]:
        return self._evaluator.conditions.results.summary()


def _any_fails(rules: Sequence[Condition], scope: Scope) -> bool:
    return any(verdict_of(rule, scope) is False for rule in rules)


def _put_off(failure: Diagnostic) -> Diagnostic:
    detail = f"It is read again once the stacks upstream are applied. {failure.summary}: {failure.detail}"
    return warning("Data source cannot be read yet", detail, at=failure.at, address=failure.address)


def _read_provisioner_files(instance: Instance) -> None:
    """Evaluates the provisioners so that the plan notes their files. A failure counts only at the apply."""
    for each in instance.node.parts.provisioners:
        if not each.block.on_destroy:
            with suppress(Error):
                each.body.evaluate(instance.scope_with_self())
