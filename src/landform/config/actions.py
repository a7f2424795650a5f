"""Reads `action` blocks, and the `action_trigger` blocks of a resource's lifecycle."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, TypeVar, get_args

from landform.addresses import Resource
from landform.config import meta
from landform.config.arguments import at_most_one, check_name, optional, required
from landform.config.model import ActionBlock, ActionRef, ActionTrigger, Module, ProviderRef
from landform.config.overrides import OverriddenBody
from landform.config.problems import Problems
from landform.config.providers import check_local_name, read_reference
from landform.diagnostics import ConfigError
from landform.events import OnFailure, TriggerEvent
from landform.language.expression import Expression
from landform.syntax.native import NativeBody
from landform.syntax.static import as_native, keyword, split_traversal, static_list
from landform.syntax.tree import AttributeStep, Block, Body, Expr, IndexStep, Literal

T = TypeVar("T", bound=str)

_EVENTS: Final[tuple[TriggerEvent, ...]] = get_args(TriggerEvent)
_ON_FAILURE: Final[tuple[OnFailure, ...]] = get_args(OnFailure)


def read_action(block: Block, problems: Problems) -> ActionBlock:
    type_name = check_name(block.labels[0], "Invalid action type name", block.label_ranges[0])
    name = check_name(block.labels[1], "Invalid action name", block.label_ranges[1])
    content = block.body.content(("count", "for_each", "provider"), {"config": ()})
    if "provider" in content.attributes:
        provider = read_reference(content.attributes["provider"].expr, problems)
    else:
        provider = ProviderRef(check_local_name(type_name.partition("_")[0].lower(), block.label_ranges[0]))
    body: Body | None = None
    for config in content.blocks:  # each after the first is from an override file
        at_most_one([each for each in content.blocks if each.range.file is config.range.file])
        body = config.body if body is None else OverriddenBody(body, config.body)
    return ActionBlock(
        address=Resource("action", type_name, name),
        range=block.range,
        type_range=block.label_ranges[0],
        body=NativeBody({}, [], block.range) if body is None else body,
        provider=provider,
        repetition=meta.repetition(content.attributes, {}),
    )


def read_action_triggers(blocks: Sequence[Block], problems: Problems) -> tuple[ActionTrigger, ...]:
    """Those of an override file replace all earlier ones."""
    return tuple([_trigger(each, problems) for each in blocks if each.range.file is blocks[-1].range.file])


def _trigger(block: Block, problems: Problems) -> ActionTrigger:
    attributes = block.body.content(("events", "actions", "condition", "on_failure"), {}).attributes
    events: list[TriggerEvent] = []
    for item in static_list(required(attributes, "events", block)):
        event = _keyword(item, _EVENTS, f'Invalid "event" value {keyword(item) or ""}'.rstrip())
        if event in events:
            raise ConfigError(f'Duplicate "{event}" event', "This trigger already lists it.", at=item.range)
        events.append(event)
    items, actions = static_list(required(attributes, "actions", block)), []
    for item in items:
        with problems.late:
            actions.append(_action_ref(as_native(item)))
    for what, listed in (("events", events), ("actions", items)):
        if not listed:
            raise ConfigError(f"No {what} specified", f'List at least one in "{what}".', at=block.range)
    on_failure: OnFailure = "halt"
    if "on_failure" in attributes:
        on_failure = _keyword(attributes["on_failure"].expr, _ON_FAILURE, 'Invalid "on_failure" keyword')
    if condition := optional(attributes, "condition"):
        with problems.late:
            _check_condition(condition, events)
    return ActionTrigger(tuple(events), tuple(actions), condition, on_failure, block.range)


def _keyword(expr: Expr, choices: Sequence[T], summary: str) -> T:
    word = keyword(expr)
    if found := next((each for each in choices if each == word), None):
        return found
    raise ConfigError(summary, f"Use one of these, without quotes: {', '.join(choices)}.", at=expr.range)


def _check_condition(condition: Expression, events: Sequence[TriggerEvent]) -> None:
    if any(event.endswith("destroy") for event in events):
        detail = "A trigger for before_destroy or after_destroy takes no condition."
        raise ConfigError("Condition on destroy action", detail, at=condition.range)
    if "before_create" in events and any(each.kind == "self" for each in condition.references):
        detail = "The object does not exist yet."
        raise ConfigError("Reference to self in before_create condition", detail, at=condition.range)


def _action_ref(expr: Expr) -> ActionRef:
    match split_traversal(expr):
        case "action", [AttributeStep(name=type_name), AttributeStep(name=name)]:
            return ActionRef(Resource("action", type_name, name), None, expr.range)
        case "action", [AttributeStep(name=type_name), AttributeStep(name=name), IndexStep(key=key)]:
            return ActionRef(Resource("action", type_name, name), _key(key), expr.range)
        case "module", _:
            detail = "A trigger can name only the actions of its own module."
            raise ConfigError("Invalid reference to action outside this module", detail, at=expr.range)
    detail = "Each entry is action.TYPE.NAME, or action.TYPE.NAME[KEY]."
    raise ConfigError("Invalid action argument inside action_triggers", detail, at=expr.range)


def _key(expr: Expr) -> Expression:
    key = Expression(expr)
    is_iterator = split_traversal(expr) and [str(each) for each in key.references] in (["count.index"], ["each.key"])
    if not (is_iterator or isinstance(expr, Literal)):
        raise ConfigError("Invalid index expression", "The key is a constant, count.index or each.key.", at=expr.range)
    return key


def check_action_refs(module: Module, problems: Problems) -> None:
    """Checks that each trigger names a declared action, with a key if, and only if, that action is repeated."""
    triggers = (trigger for resource in module.resources.values() for trigger in resource.action_triggers)
    for ref in (ref for trigger in triggers for ref in trigger.actions):
        action = module.actions.get(ref.action)
        if action is None:
            detail = f"This module declares no {ref.action}.{module.did_you_mean('action', str(ref.action))}"
            problems.error("action_trigger actions references non-existent action", detail, ref.range)
        elif action.repetition and not ref.key:
            detail = f'{ref.action} sets "{action.repetition.kind}", so pick an instance: {ref.action}[KEY].'
            problems.error("Missing index", detail, ref.range)
        elif ref.key and not action.repetition:
            problems.error("Invalid index", f'{ref.action} sets neither "count" nor "for_each".', ref.range)
