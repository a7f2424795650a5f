"""Snapshots from and to version 4, the format of both peers."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import starmap
from typing import Any, Final, Literal, cast

import msgspec
from msgspec import Raw, Struct

from landform.addresses import (
    BUILTIN_PROVIDER,
    ROOT,
    InstanceKey,
    ModulePath,
    ProviderConfigAddress,
    ProviderSource,
    Resource,
    ResourceAddress,
    key_order,
    key_text,
)
from landform.addresses.parse import parse_module_instance, parse_provider_config
from landform.state.documents import (
    CheckDocument,
    CheckedObjectDocument,
    InstanceDocument,
    ResourceDocument,
    parse_document,
)
from landform.state.model import (
    CheckedObject,
    CheckResult,
    Identity,
    Slot,
    Snapshot,
    StoredObject,
    StoredOutput,
    StoredResource,
)
from landform.values.json_codec import decode_json, encode_json, type_from_json, type_to_json
from landform.values.paths import Path, Step
from landform.values.types import DYNAMIC
from landform.version import OPENTOFU_VERSION

LEGACY_NAMESPACE = "-"
_CHECK_KINDS = ("resource", "output", "check", "var")
_EMPTY_ARRAY: Final = len("[]")
_read_module: Final = lru_cache(256)(parse_module_instance)
provider_text: Final = lru_cache(256)(ProviderConfigAddress.__str__)


class _StepDocument(Struct):
    type: Literal["get_attr", "index"]
    value: Raw


def read_version4(data: bytes) -> Snapshot:
    document = parse_document(data)
    snapshot = Snapshot(document.lineage, document.serial, extra=document.extra)
    for resource in document.resources or ():
        if resource.mode != "ephemeral":
            add_resource(snapshot, resource)
        resource.instances = None  # The next one can have their memory.
    for name, output in (document.outputs or {}).items():
        value = decode_json(bytes(output.value), type_from_json(output.type))
        snapshot.outputs[name] = StoredOutput(value, output.sensitive, output.extra)
    checks = document.check_results or ()
    snapshot.checks = tuple(_read_check(check) for check in checks if check.object_kind in _CHECK_KINDS)
    return snapshot


def add_resource(snapshot: Snapshot, document: ResourceDocument) -> None:
    module = _read_module(document.module) if document.module else ROOT
    address = ResourceAddress(module, Resource(document.mode, document.type, document.name))
    if not document.instances:
        if document.provider:
            snapshot.vacant[address] = read_provider(document.provider)[0]
        return
    provider = document.provider or document.instances[0].provider
    if not provider:
        raise ValueError(f"{address} names no provider")
    resource = StoredResource(read_provider(provider)[0], {}, document.extra)
    objects = snapshot.resources.setdefault(address, resource).objects
    for instance in document.instances:
        key = (instance.index_key, instance.deposed or None)
        if key in objects:
            raise ValueError(f"{Slot(address.instance(key[0]), key[1])} appears twice")
        objects[key] = read_object(instance)


def read_object(document: InstanceDocument) -> StoredObject:
    attributes = bytes(document.attributes)
    if attributes and attributes[0] not in b"{n":  # an object, or null
        raise ValueError('the "attributes" of an instance are not an object')
    identity, paths = document.identity, document.sensitive_attributes
    listed, ours = document.dependencies or (), document.landform_dependencies
    return StoredObject(  # by position, which is twice as fast
        attributes or None,
        None if attributes else document.attributes_flat or {},
        document.schema_version,
        document.status == "tainted",
        _read_paths(bytes(paths)) if len(paths) > _EMPTY_ARRAY else (),
        document.private or b"",
        Identity(document.identity_schema_version, bytes(identity)) if identity else None,
        tuple(sorted(ours.union(listed))) if ours else listed,
        ours.difference(listed) if ours else ours,
        document.create_before_destroy,
        read_provider(document.provider)[1] if document.provider else None,
        document.extra,
    )


@lru_cache(maxsize=256)
def read_provider(text: str) -> tuple[ProviderConfigAddress, InstanceKey]:
    """Also reads `module.m.provider.NAME.ALIAS`, from before providers had sources."""
    if legacy := re.fullmatch(r"((?:module\.[^.]+\.)*)provider\.([^.\[]+)(?:\.([^.]+))?", text):
        return legacy_provider(tuple(legacy[1].split(".")[1::2]), legacy[2], legacy[3]), None
    return parse_provider_config(text)


def legacy_provider(module: ModulePath, name: str, alias: str | None) -> ProviderConfigAddress:
    source = BUILTIN_PROVIDER if name == "terraform" else ProviderSource("", LEGACY_NAMESPACE, name)
    return ProviderConfigAddress(module, source, alias)


@lru_cache(maxsize=256)
def _read_paths(data: bytes) -> tuple[Path, ...]:
    paths = msgspec.json.decode(data, type=list[list[_StepDocument]] | None) or ()
    return tuple(tuple(map(_read_step, path)) for path in paths)


def _read_step(step: _StepDocument) -> Step:
    if step.type == "get_attr":
        return msgspec.json.decode(step.value, type=str)
    return decode_json(bytes(step.value), DYNAMIC)


def _read_check(check: CheckDocument) -> CheckResult:
    objects = [CheckedObject(o.object_addr, o.status, o.failure_messages or ()) for o in check.objects or ()]
    return CheckResult(cast(Any, check.object_kind), check.config_addr, check.status, tuple(objects))


def write_version4(snapshot: Snapshot) -> bytes:
    vacant = {address: StoredResource(provider, {}) for address, provider in snapshot.vacant.items()}
    resources = sorted((vacant | snapshot.resources).items(), key=lambda item: item[0].order)
    checks = sorted(snapshot.checks, key=lambda check: (check.kind, check.address))
    document = {
        "version": 4,
        # The older of the two, so that neither peer takes the state for one from its future.
        "terraform_version": OPENTOFU_VERSION,
        "serial": snapshot.serial,
        "lineage": snapshot.lineage,
        "outputs": {name: _write_output(output) for name, output in sorted(snapshot.outputs.items())},
        "resources": _one_by_one(starmap(_write_resource, resources), len(resources)),
        "check_results": [_write_check(check) for check in checks] or None,
        **(snapshot.extra or {}),
    }
    line = msgspec.json.Encoder(enc_hook=next).encode_lines([document])  # Adding the line break would copy it all.
    return line if line.index(b"\n") == len(line) - 1 else compact(line) + b"\n"


def _one_by_one(documents: Iterator[object], count: int) -> list[Iterator[object]]:
    """An array whose items the encoder takes as it goes. All at once, they need more memory than their text."""
    return [documents] * count


def compact(data: bytes) -> bytes:
    """Puts JSON on one line. Attributes that were read from an indented file still hold its line breaks."""
    return msgspec.json.format(data, indent=-1) if b"\n" in data else data


def _write_resource(address: ResourceAddress, resource: StoredResource) -> dict[str, Any]:
    document: dict[str, Any] = {"module": str(address.module)} if address.module.steps else {}
    document |= {"mode": address.resource.mode, "type": address.resource.type, "name": address.resource.name}
    # A provider with for_each is named by each instance, in place of the resource.
    keyed = any(stored.provider_key is not None for stored in resource.objects.values())
    if not keyed:
        document["provider"] = provider_text(resource.provider)
    objects, provider = resource.objects, resource.provider if keyed else None
    try:
        keys = sorted(objects)
    except TypeError:  # keys of several kinds, or a deposed object beside the current one
        keys = sorted(objects, key=lambda each: (key_order(each[0]), each[1] or ""))
    instances = (_with_extra(write_object(*key, objects[key], provider), objects[key].extra) for key in keys)
    document["instances"] = _one_by_one(instances, len(keys))
    return _with_extra(document, resource.extra)


def write_object(
    key: InstanceKey, deposed: str | None, stored: StoredObject, provider: ProviderConfigAddress | None
) -> dict[str, Any]:
    document: dict[str, Any] = {} if key is None else {"index_key": key}
    if stored.tainted:
        document["status"] = "tainted"
    if deposed:
        document["deposed"] = deposed
    if provider:
        document["provider"] = f"{provider}{key_text(stored.provider_key)}"
    document["schema_version"] = stored.schema_version
    if stored.attributes is None:
        document["attributes_flat"] = stored.flat_attributes or {}
    else:
        document["attributes"] = Raw(stored.attributes)
    paths = stored.sensitive_paths
    document["sensitive_attributes"] = [list(map(_write_step, path)) for path in paths] if paths else ()
    if stored.identity:
        document["identity_schema_version"] = stored.identity.version
        document["identity"] = Raw(stored.identity.json)
    if stored.private:
        document["private"] = stored.private
    if listed := stored.listed_dependencies if stored.unlisted else stored.dependencies:
        document["dependencies"] = listed
    if stored.unlisted:
        document["landform_dependencies"] = sorted(stored.unlisted)
    if stored.create_before_destroy:
        document["create_before_destroy"] = True
    return document


def _write_step(step: Step) -> dict[str, Any]:
    if isinstance(step, str):
        return {"type": "get_attr", "value": step}
    return {"type": "index", "value": Raw(encode_json(step, DYNAMIC))}


def _write_output(output: StoredOutput) -> dict[str, Any]:
    value = output.value
    document = {"value": Raw(encode_json(value, value.type)), "type": type_to_json(value.type)}
    if output.sensitive:
        document["sensitive"] = True
    return _with_extra(document, output.extra)


def _write_check(check: CheckResult) -> CheckDocument:
    objects = [CheckedObjectDocument(each.address, each.status, each.failures or None) for each in check.objects]
    return CheckDocument(check.kind, check.address, check.status, objects or None)


def _with_extra(document: dict[str, Any], extra: Mapping[str, Any] | None) -> dict[str, Any]:
    return {**document, **extra} if extra else document
