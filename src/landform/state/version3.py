"""Reads the states of Terraform 0.7 to 0.11."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Raw, Struct

from landform.addresses import ConfigResource, InstanceAddress, ModuleInstance, ProviderConfigAddress, Resource
from landform.addresses.parse import is_identifier
from landform.state.documents import Natural
from landform.state.model import Slot, Snapshot, StoredObject, StoredOutput
from landform.state.version4 import legacy_provider, read_provider
from landform.values.json_codec import decode_implied
from landform.values.value import Value, list_of, map_of, object_of, tuple_of


class _Object(Struct):
    id: str = ""
    attributes: dict[str, str] | None = None
    meta: dict[str, Any] | None = None
    tainted: bool = False


class _Entry(Struct):
    primary: _Object | None = None
    deposed: list[_Object | None] | None = None
    depends_on: list[str] | None = None
    provider: str = ""


class _Output(Struct):
    value: Raw
    sensitive: bool = False


class _Module(Struct):
    path: list[str]
    outputs: dict[str, _Output] | None = None
    resources: dict[str, _Entry] | None = None


class _State(Struct):
    serial: Natural = 0
    lineage: str = ""
    modules: list[_Module] | None = None


def read_version3(data: bytes) -> Snapshot:
    document = msgspec.json.decode(data, type=_State)
    snapshot = Snapshot(document.lineage, document.serial)
    entries: list[tuple[InstanceAddress, _Entry]] = []
    for module in document.modules or ():
        if module.path[:1] != ["root"] or not all(map(is_identifier, module.path)):
            raise ValueError(f'the module path {module.path} is not "root" followed by names')
        instance = ModuleInstance(tuple((name, None) for name in module.path[1:]))
        entries += [(_address(instance, key), entry) for key, entry in (module.resources or {}).items()]
        if not instance.steps:
            for name, output in (module.outputs or {}).items():
                snapshot.outputs[name] = StoredOutput(_as_collections(decode_implied(output.value)), output.sensitive)
    beneath = _blocks_beneath([address.config for address, _ in entries])
    for address, entry in entries:
        dependencies = {each for text in entry.depends_on or () for each in _dependencies(address, text, beneath)}
        dependencies.discard(str(address.config))
        for deposed, stored in _objects(entry):
            converted = _stored(address, stored, tuple(sorted(dependencies)))
            snapshot.put(Slot(address, deposed), converted, _provider(address, entry.provider))
    return snapshot


def _address(module: ModuleInstance, key: str) -> InstanceAddress:
    match = re.fullmatch(r"(data\.)?([^\W\d][\w-]*)\.([^\W\d][\w-]*)(?:\.([0-9]{1,18}))?", key)
    if not match:
        raise ValueError(f'the resource key "{key}" is not of the form [data.]TYPE.NAME[.INDEX]')
    resource = Resource("data" if match[1] else "managed", match[2], match[3])
    return InstanceAddress(module, resource, int(match[4]) if match[4] else None)


def _objects(entry: _Entry) -> Iterator[tuple[str | None, _Object]]:
    if entry.primary:
        yield None, entry.primary
    for position, stored in enumerate(entry.deposed or (), 1):
        if stored:
            yield f"{position:08x}", stored


def _stored(address: InstanceAddress, old: _Object, dependencies: tuple[str, ...]) -> StoredObject:
    attributes, meta = dict(old.attributes or {}), dict(old.meta or {})
    if not attributes.get("id"):
        attributes["id"] = old.id
    version = str(meta.pop("schema_version", 0))
    if not version.isdecimal():
        raise ValueError(f"the schema version of {address} is not a whole number")
    return StoredObject(
        flat_attributes=attributes,
        schema_version=int(version),
        tainted=old.tainted,
        private=msgspec.json.encode(meta, order="sorted") if meta else b"",
        dependencies=dependencies,
    )


def _provider(address: InstanceAddress, text: str) -> ProviderConfigAddress:
    if text.startswith(("provider.", "module.")):
        return read_provider(text)[0]
    name, _, alias = (text or address.resource.type.partition("_")[0]).partition(".")
    return legacy_provider(address.module.path, name, alias or None)


def _blocks_beneath(blocks: Sequence[ConfigResource]) -> Mapping[tuple[str, ...], set[str]]:
    beneath: dict[tuple[str, ...], set[str]] = {}
    for block in blocks:
        for depth in range(1, len(block.module) + 1):
            beneath.setdefault(block.module[:depth], set()).add(str(block))
    return beneath


def _dependencies(address: InstanceAddress, text: str, beneath: Mapping[tuple[str, ...], set[str]]) -> set[str]:
    """`text` is relative to the entry's module, and may end in an index, a splat or an output."""
    module, words = address.module.path, text.partition("[")[0].split(".")
    if words[0] == "module" and len(words) > 1:
        return beneath.get((*module, words[1]), set())
    is_data = words[0] == "data"
    names = words[is_data : is_data + 2]
    if len(names) < 2 or not all(map(is_identifier, names)) or words[0] in ("var", "local"):
        return set()
    return {str(ConfigResource(module, Resource("data" if is_data else "managed", *names)))}


def _as_collections(value: Value) -> Value:
    """Turns uniform arrays into lists and uniform objects into maps, the only collections of that time."""
    if isinstance(value.raw, tuple):
        items = [_as_collections(item) for item in value.raw]
        types = {item.type for item in items}
        return list_of(types.pop(), items) if len(types) == 1 else tuple_of(items)
    if isinstance(value.raw, dict):
        fields = {name: _as_collections(item) for name, item in value.raw.items()}
        types = {item.type for item in fields.values()}
        return map_of(types.pop(), fields) if len(types) == 1 else object_of(fields)
    return value
