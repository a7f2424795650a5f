"""Rules against a made-up change, with no configuration or provider."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from landform.addresses import ProviderConfigAddress
from landform.addresses.parse import parse_action, parse_instance, parse_provider_source
from landform.operations.python_values import values_of
from landform.plans.invocations import PlannedInvocation
from landform.plans.model import Action, ResourceChange
from landform.plans.policy import Finding
from landform.policy.judging import Judge
from landform.policy.rulebook import Rulebook
from landform.values.value import NULL, Value, object_of
from landform.workspace.base import Policies, policies_of


def try_rules(
    policies: Policies,
    address: str,
    *,
    before: Mapping[str, object] | None = None,
    after: Mapping[str, object] | None = None,
    action: Action | str | None = None,
) -> list[Finding]:
    """What the rules find in a plan with this one change. None found means that all have passed.

    The values may hold `UNKNOWN` and `Sensitive`. The action follows from the sides that are given, unless it is named.
    For an address that starts with `action.`, `after` is the invocation's `config`.
    """
    judge = Judge(Rulebook(Path.cwd(), policies_of(policies)))
    is_invocation = re.match(r"(module\.[^.\[]+(\[.*?\])?\.)*action\.", address)
    parsed = parse_action(address) if is_invocation else parse_instance(address)
    provider = ProviderConfigAddress((), parse_provider_source(parsed.resource.type.partition("_")[0]))
    if is_invocation:
        invocation = PlannedInvocation(address=parsed, config=_object(after or {}), provider=provider)
        found = [*judge.invocation(invocation), *judge.plan([], [invocation], "default", "invoke")]
    else:
        action = Action(action or ("create" if before is None else "delete" if after is None else "update"))
        change = ResourceChange(
            address=parsed, action=action, before=_object(before), after=_object(after), provider=provider
        )
        found = [*judge.change(change), *judge.plan([change], [], "default", "normal")]
    return [replace(each, message=f"It needs {each.message}.") if each.verdict == "waiting" else each for each in found]


def _object(attributes: Mapping[str, object] | None) -> Value:
    return NULL if attributes is None else object_of(values_of(attributes))
