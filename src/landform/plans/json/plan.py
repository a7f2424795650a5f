"""A plan in the peers' JSON form, which policy and cost tools read."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Raw, to_builtins

from landform.config.model import Config
from landform.plans.json.configuration import config_json
from landform.plans.json.invocations import invocation_json
from landform.plans.json.state import checks_json, schema_of, state_json
from landform.plans.json.values import (
    Json,
    instance_json,
    known_part,
    mask,
    module_tree,
    path_json,
    present,
    values_json,
)
from landform.plans.model import Action, Changeset, Deferral, OutputChange, ResourceChange
from landform.plans.policy import Policy
from landform.values.json_codec import type_to_json
from landform.values.value import SENSITIVE, UNKNOWN, Value
from landform.version import OPENTOFU_VERSION


def plan_json(changeset: Changeset, config: Config) -> Json:
    prior_state = state_json(changeset.prior_state, changeset.schemas)
    prior_state.pop("checks", None)
    policy = changeset.policy or Policy()
    # A data source that leaves the configuration is dropped without ceremony.
    changes = [each for each in changeset.changes if each.address.resource.mode == "managed" or not each.action.deletes]
    return {
        "format_version": "1.2",
        "terraform_version": OPENTOFU_VERSION,
        **present(variables=_variables(changeset, config)),
        "planned_values": _planned_values(changeset),
        **present(
            resource_drift=[_resource_change(each) for each in changeset.drift],
            resource_changes=[_resource_change(each) for each in changes],
            deferred_changes=[_deferred_change(each) for each in changeset.deferrals],
            action_invocations=[invocation_json(each) for each in changeset.invocations],
            output_changes={each.name: _output_change(each) for each in changeset.outputs},
            prior_state="values" in prior_state and prior_state,
        ),
        "configuration": config_json(config, changeset.schemas),
        **present(relevant_attributes=list(_relevant(changeset)), checks=checks_json(changeset.checks)),
        "timestamp": changeset.timestamp,
        **present(policy_findings=to_builtins(list(policy.findings))),
        "applyable": changeset.has_changes and not policy.denies,
        "complete": not (changeset.options.targets or changeset.options.excludes or changeset.defers),
        "errored": policy.denies,
        **present(unread=changeset.is_partly_read and changeset.unread),
    }


def _variables(changeset: Changeset, config: Config) -> Json:
    declared = config.module.variables.items()
    defaults = {name: each.default for name, each in declared if each.default is not None and not each.ephemeral}
    return {name: {"value": known_part(value)} for name, value in sorted((defaults | changeset.variables).items())}


def _planned_values(changeset: Changeset) -> Json:
    resources = [
        (change.address.module, _planned_resource(change, schema_of(changeset, change).version))
        for change in changeset.changes
        if (not change.after.is_null or change.action is Action.FORGET) and not change.deposed
    ]
    resources.sort(key=lambda each: each[1]["address"])
    outputs = {each.name: _planned_output(each) for each in changeset.outputs if each.action is not Action.DELETE}
    return present(outputs=outputs) | {"root_module": module_tree(resources)}


def _planned_resource(change: ResourceChange, schema_version: int) -> Json:
    document = instance_json(change.address, change.provider) | values_json(change.after, schema_version)
    if change.action is Action.FORGET:
        del document["values"]  # the object lives on, so the peers list it, but with nothing known of it
    return document


def _planned_output(output: OutputChange) -> Json:
    document: Json = {"sensitive": output.after_sensitive}
    if output.after.is_wholly_known:
        document |= {"type": type_to_json(output.after.type), "value": known_part(output.after)}
    return document


def _delta(action: Action, before: Value, after: Value, *, all_known: object) -> Json:
    return {
        "actions": action.value.split("-then-"),
        "before": known_part(before),
        **({"after": known_part(after)} if after.is_known else {}),
        "after_unknown": all_known if after.is_wholly_known else mask(after, UNKNOWN),
    }


def _resource_change(change: ResourceChange) -> Json:
    delta = _delta(change.action, change.before, change.after, all_known={})
    delta["before_sensitive"] = mask(change.before, SENSITIVE)
    delta["after_sensitive"] = mask(change.after, SENSITIVE)
    delta |= present(
        replace_paths=[path_json(path) for path in change.replace_paths],
        importing=importing_json(change),
        generated_config=change.generated_config,
        after_identity=change.identity and not change.after.is_null and Raw(change.identity.json),
    )
    return {
        **instance_json(change.address, change.provider),
        **present(
            previous_address=change.moved_from and str(change.moved_from),
            module_address=str(change.address.module),
            deposed=change.deposed,
        ),
        "change": delta,
        **present(action_reason=change.reason),
    }


def _deferred_change(deferral: Deferral) -> Json:
    from landform.plans.rules.deferral import ANY_KEY, module_pattern_text, pattern_text

    address, document = deferral.change.address, _resource_change(deferral.change)
    document |= present(address=pattern_text(address), module_address=module_pattern_text(address.module))
    if address.key == ANY_KEY:
        del document["index"]
        document["index_unknown"] = True
    return {"reason": deferral.reason, "resource_change": document}


def importing_json(change: ResourceChange) -> Json | None:
    if isinstance(change.importing, Value):
        return {"identity": known_part(change.importing)}
    return None if change.importing is None else {"id": change.importing}


def _output_change(output: OutputChange) -> Json:
    sensitive = output.before_sensitive or output.after_sensitive
    delta = _delta(output.action, output.before, output.after, all_known=False)
    return delta | {"before_sensitive": sensitive, "after_sensitive": sensitive}


def _relevant(changeset: Changeset) -> Iterator[Json]:
    if not changeset.relevant:
        return
    # A data source that is already read has no change.
    reads = [slot.address for slot, _, _ in changeset.prior_state.objects() if slot.address.resource.mode == "data"]
    for address in dict.fromkeys([*reads, *(change.address for change in changeset.changes)]):
        for path in changeset.relevant.get(str(address.config), ()):
            yield {"resource": str(address), "attribute": path_json(path)}
