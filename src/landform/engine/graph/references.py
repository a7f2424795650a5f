"""Checks a reference without evaluating it, so that a bad one is an error even on a branch that is never taken."""

from __future__ import annotations

from collections.abc import Collection
from typing import Final

from landform.addresses import InstanceKey
from landform.config.model import Module, ModuleCall, Repetition, ResourceBlock
from landform.diagnostics import ConfigError, did_you_mean
from landform.language.references import Reference
from landform.schema import Block
from landform.values.paths import get_path, path_text
from landform.values.value import unknown

_ATTRIBUTES: Final = {
    "path": ("module", "root", "cwd"),
    "terraform": ("workspace", "applying"),
    "count": ("index",),
    "each": ("key", "value"),
}
_PLACES: Final = {
    "count": ('Reference to "count" in non-counted context', 'the arguments of a block that sets "count"'),
    "each": ('Reference to "each" in context without for_each', 'the arguments of a block that sets "for_each"'),
    "self": ('Invalid "self" reference', "provisioners, connections, postconditions and triggers' conditions"),
    "caller": ('Invalid "caller" reference', "the config block of an action"),
}
_NOUNS: Final = {"managed": "resource", "data": "data source", "ephemeral": "ephemeral resource"}


def iterators_in(repetition: Repetition | None) -> tuple[str, ...]:
    return {"count": ("count",), "for_each": ("each",)}.get(repetition.kind, ()) if repetition else ()


def check_subject(module: Module, reference: Reference, available: Collection[str] = ()) -> None:
    """`available` is which of `count`, `each`, `self` and `caller` exist here."""
    kind, name = reference.kind, reference.name
    if kind in _PLACES and kind not in available:
        summary, places = _PLACES[kind]
        raise ConfigError(summary, f'"{kind}" exists only in {places}.', at=reference.range)
    if kind in _ATTRIBUTES and name not in _ATTRIBUTES[kind]:
        detail = f'"{kind}" has no attribute "{name}"; it has {", ".join(_ATTRIBUTES[kind])}.'
        raise ConfigError(f'Invalid "{kind}" attribute', detail, at=reference.range)
    if kind == "var" and name not in module.variables:
        raise _undeclared("input variable", name, module, reference)
    if kind == "local" and name not in module.locals:
        raise _undeclared("local value", name, module, reference)
    if kind == "module" and name not in module.calls:
        raise _undeclared("module", name, module, reference)
    if reference.resource and reference.resource not in module.resources:
        if reference.resource.type == "action":
            detail = 'An action has no value. Only the "actions" of an action_trigger can name one.'
            raise ConfigError("Invalid reference", detail, at=reference.range)
        noun = _NOUNS[reference.resource.mode]
        raise _undeclared("resource", str(reference.resource), module, reference, noun)


def _undeclared(kind: str, name: str, module: Module, reference: Reference, noun: str = "") -> ConfigError:
    hint = module.did_you_mean("resource" if reference.resource else reference.kind, name)
    detail = f'This module declares no {noun or kind} "{name}".{hint}'
    return ConfigError(f"Reference to undeclared {kind}", detail, at=reference.range)


def literal_key(reference: Reference) -> InstanceKey:
    """The key in a reference such as `a.b[0].c`."""
    key = reference.rest[0].raw if reference.rest and not isinstance(reference.rest[0], str) else None
    return key if type(key) in (int, str) else None


def named_output(call: ModuleCall, reference: Reference) -> str | None:
    """The one output that the reference is to. In `module.m.a.b`, `a` is an output or a key, as the call decides."""
    repeated = call.repetition is not None and call.repetition.kind != "enabled"
    return reference.output if reference.rest and isinstance(reference.rest[0], str) != repeated else None


def picked_outputs(call: ModuleCall, reference: Reference) -> frozenset[str]:
    """The only outputs that a reference to a whole call goes on to read. Empty if that is not plain."""
    kind = call.repetition.kind if call.repetition else None
    # A splat takes a map for one instance, and a loop takes a single instance's outputs for instances.
    return reference.picks if kind == "count" or (kind == "for_each") != reference.by_splat else frozenset()


def check_attribute(block: ResourceBlock, schema: Block, reference: Reference) -> None:
    """Checks the steps after a resource's name."""
    steps, at = reference.rest, reference.range
    repeated = block.repetition is not None and block.repetition.kind != "enabled"
    if not steps:
        return
    if isinstance(steps[0], str) and block.repetition and repeated:
        example = "count.index" if block.repetition.kind == "count" else "each.key"
        detail = f'{block.address} sets "{block.repetition.kind}", so pick an instance: {block.address}[{example}].'
        raise ConfigError("Missing resource instance key", detail, at=at)
    if not isinstance(steps[0], str):
        if not repeated:
            detail = f'{block.address} sets neither "count" nor "for_each", so it takes no key.'
            raise ConfigError("Unexpected resource instance key", detail, at=at)
        steps = steps[1:]
    if get_path(unknown(schema.type), steps) is None:
        name = path_text(steps).removeprefix(".")
        detail = f'{block.address.type} has no attribute "{name}".{did_you_mean(name, schema.type.attributes)}'
        raise ConfigError("Unsupported attribute", detail, at=at)
