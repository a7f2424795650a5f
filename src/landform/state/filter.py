"""Finds the parts of a state that addresses select. It serves the library and every `state` command."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from landform.addresses import ROOT, InstanceKey, ModuleInstance, ResourceAddress, key_order
from landform.state.model import Slot, Snapshot
from landform.state.selectors import Selector

Part = ModuleInstance | ResourceAddress | Slot
_Instances = dict[InstanceKey, list[tuple[InstanceKey, str | None]]]


def part_address(part: Part) -> str:
    """The address that selects this part in the filter."""
    if isinstance(part, Slot):
        return f"{part.address}.deposed.{part.deposed}" if part.deposed else str(part.address)
    return str(part)


def _order(part: Part) -> tuple[Any, ...]:
    if isinstance(part, ModuleInstance):
        return (part.order,)
    return (*part.address.order, part.deposed or "") if isinstance(part, Slot) else part.order


class StateIndex:
    """Looks up a snapshot's parts by address. The snapshot must not change while the index is in use."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._by_key: dict[ResourceAddress, _Instances] = {}

    def select(self, selectors: Iterable[Selector]) -> list[Part]:
        """The selected parts, without duplicates, in the peers' order."""
        found = [list(self.matches(selector)) for selector in selectors]
        return found[0] if len(found) == 1 else sorted(set().union(*found), key=_order)

    def slots(self, selector: Selector) -> list[Slot]:
        return [part for part in self.matches(selector) if isinstance(part, Slot)]

    def matches(self, selector: Selector) -> Iterator[Part]:
        target = selector.target
        if target.resource:
            yield from self._in_resource(ResourceAddress(target.module, target.resource), selector)
            return
        for module in self._modules_from(target.module):
            if module.steps and not selector.suffix:
                yield module
            for address in sorted(self._resources.get(module, ()), key=_order):
                yield from self._in_resource(address, selector)

    def has_module(self, module: ModuleInstance) -> bool:
        return bool(self._modules_from(module))

    def _in_resource(self, address: ResourceAddress, selector: Selector) -> Iterator[Part]:
        resource = self._snapshot.resources.get(address)
        if resource is None:
            return
        wanted = selector.target.key
        if wanted is None and not selector.suffix:
            yield address
        candidates = resource.objects if wanted is None else self._instances(address).get(wanted, ())
        keys = [key for key in candidates if selector.keeps(key[1], resource.objects[key])]
        for key, deposed in sorted(keys, key=lambda each: (key_order(each[0]), each[1] or "")):
            yield Slot(address.instance(key), deposed)

    def _instances(self, address: ResourceAddress) -> _Instances:
        if address not in self._by_key:
            instances = self._by_key[address] = {}
            for key in self._snapshot.resources[address].objects:
                instances.setdefault(key[0], []).append(key)
        return self._by_key[address]

    def _modules_from(self, top: ModuleInstance) -> list[ModuleInstance]:
        found = [ROOT]
        if top.steps:
            name, key = top.steps[-1]
            siblings = self._calls.get(top.parent, {}).get(name, set())
            found = list(siblings if key is None else siblings & {top})
        for module in found:  # grows as it is walked
            found.extend(each for instances in self._calls.get(module, {}).values() for each in instances)
        return sorted(found, key=_order)

    @cached_property
    def _resources(self) -> dict[ModuleInstance, list[ResourceAddress]]:
        resources: dict[ModuleInstance, list[ResourceAddress]] = {}
        for address in self._snapshot.resources:
            resources.setdefault(address.module, []).append(address)
        return resources

    @cached_property
    def _calls(self) -> dict[ModuleInstance, dict[str, set[ModuleInstance]]]:
        """The instances of each call in each module instance."""
        calls: dict[ModuleInstance, dict[str, set[ModuleInstance]]] = {}
        for module in self._resources:
            while module.steps:
                calls.setdefault(module.parent, {}).setdefault(module.steps[-1][0], set()).add(module)
                module = module.parent
        return calls
