"""Asks a provider what would become of one object. The plan does this, and the apply does it again."""

from __future__ import annotations

from msgspec import Struct
from msgspec.structs import replace

from landform.config.model import ResourceBlock
from landform.engine.providers.client import Subject
from landform.engine.providers.objects import sensitive_paths, with_marks
from landform.plans.model import Action
from landform.plans.rules.actions import choose_action, real_replace_paths
from landform.plans.rules.blocks import without_read_only, without_write_only
from landform.plans.rules.consistency import plan_faults
from landform.plans.rules.ignore import restore_ignored
from landform.plans.rules.merge import proposed_state
from landform.provider import ChangeRequest, Reply
from landform.values.marks import strip_marks
from landform.values.paths import Path, step_key
from landform.values.value import Value


class Proposal(Struct, frozen=True):
    action: Action
    after: Value  # with its marks
    reply: Reply
    replace_paths: tuple[Path, ...] = ()


async def propose(
    subject: Subject,
    block: ResourceBlock,
    config: Value,
    prior: Reply,
    *,
    force_replace: bool = False,
    create_first: bool = False,
) -> Proposal:
    provider, schema = await subject.provider.get(), subject.schema.block
    plain, before = strip_marks(config), strip_marks(prior.value)
    subject.place.check(await provider.validate("managed", subject.type_name, plain), config)

    # What is ignored keeps its old marks too.
    wanted = _less_ignored(subject, block, prior.value, config)
    reply = await _plan(subject, Reply(before, prior.private, prior.identity), strip_marks(wanted), config, prior.value)
    planned = reply.value
    if reply.legacy_types and not before.is_null:
        # Old SDKs may plan a change to what the configuration did not change.
        planned = before if block.ignore_all_changes else _less_ignored(subject, block, before, planned)

    paths = real_replace_paths(schema, before, planned, reply.requires_replace) if reply.requires_replace else ()
    action = choose_action(before, planned, replace=force_replace or bool(paths), create_first=create_first)
    if action.replaces:
        # The new object inherits nothing, not even what was ignored.
        reply = await _plan(subject, Reply(subject.absent, reply.private), plain, config)
        planned, wanted = reply.value, config
    after = with_marks(schema, planned, sensitive_paths(wanted))
    if action is Action.NO_OP and _hidden(after) != _hidden(prior.value):
        action = Action.UPDATE
    return Proposal(action, after, reply, paths)


def _hidden(value: Value) -> set[tuple[object, ...]]:
    return {tuple(map(step_key, path)) for path in sensitive_paths(value)}


def _less_ignored(subject: Subject, block: ResourceBlock, prior: Value, config: Value) -> Value:
    if prior.is_null:
        return config
    if block.ignore_all_changes:
        return without_read_only(subject.schema.block, prior)
    return restore_ignored(prior, config, [path for path, _ in block.ignore_changes])


async def _plan(subject: Subject, prior: Reply, config: Value, *secrets: Value) -> Reply:
    provider, schema = await subject.provider.get(), subject.schema.block
    proposed = proposed_state(schema, prior.value, config)
    request = ChangeRequest(
        subject.type_name, prior.value, proposed, config, prior.private, prior.identity, subject.meta
    )
    reply = await subject.ask(provider.plan(request), *secrets)
    if not reply.legacy_types:
        subject.place.fault("Provider produced invalid plan", plan_faults(schema, prior.value, config, reply.value))
        return reply
    if reply.value.is_null or not reply.value.is_known:
        subject.place.fault("Provider produced invalid plan", ["no object is planned"])
    return replace(reply, value=without_write_only(schema, reply.value))
