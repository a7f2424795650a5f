"""Values in the peers' plan and state JSON: the known part, and masks that say what is unknown or sensitive."""

from __future__ import annotations

from collections.abc import Iterable
from operator import itemgetter
from typing import Any

from landform.addresses import ROOT, InstanceAddress, ModuleInstance, ProviderConfigAddress
from landform.values.json_codec import to_plain
from landform.values.paths import Path
from landform.values.value import ANY_UNKNOWN, SENSITIVE, UNKNOWN, Value

Json = dict[str, Any]


def known_part(value: Value) -> Any:
    """An unknown is left out of an object, and is null in an array so that the positions hold."""
    if not value.flags & ANY_UNKNOWN:
        return to_plain(value)
    if value.flags & UNKNOWN:
        return None
    if type(value.raw) is dict:
        return {key: known_part(item) for key, item in value.raw.items() if item.is_known}
    return [known_part(item) for item in value.raw]


def mask(value: Value, flag: int) -> Any:
    """True wherever the flag is set. An object leaves out what is false."""
    if value.flags & flag:
        return True
    if value.raw is None:
        return False
    kind = value.type.kind
    if kind in ("object", "map"):
        items = value.raw.items() if value.is_known else ()
        return {key: inner for key, item in items if (inner := mask(item, flag)) is not False}
    if kind in ("list", "set", "tuple"):
        return [mask(item, flag) for item in value.raw] if value.is_known else []
    return False


def path_json(path: Path) -> list[Any]:
    return [step if isinstance(step, str) else known_part(step) for step in path]


def present(**fields: Any) -> Json:
    """The fields that are neither None, false nor empty."""
    return {name: field for name, field in fields.items() if field}


def instance_json(address: InstanceAddress, provider: ProviderConfigAddress) -> Json:
    resource = address.resource
    index = {} if address.key is None else {"index": address.key}
    named = {"address": str(address), "mode": resource.mode, "type": resource.type, "name": resource.name}
    return named | index | {"provider_name": str(provider.source)}


def values_json(value: Value, schema_version: int) -> Json:
    return {"schema_version": schema_version, "values": known_part(value), "sensitive_values": mask(value, SENSITIVE)}


def module_tree(resources: Iterable[tuple[ModuleInstance, Json]]) -> Json:
    modules: dict[ModuleInstance, Json] = {ROOT: {}}

    def module_json(address: ModuleInstance) -> Json:
        if address not in modules:
            modules[address] = {"address": str(address)}
            module_json(address.parent).setdefault("child_modules", []).append(modules[address])
        return modules[address]

    for address, resource in resources:
        module_json(address).setdefault("resources", []).append(resource)
    for module in modules.values():
        module.get("child_modules", []).sort(key=itemgetter("address"))
    return modules[ROOT]
