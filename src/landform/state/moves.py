"""`state mv`: gives objects another address, in the same snapshot or in another."""

from __future__ import annotations

from msgspec.structs import replace

from landform.addresses import InstanceAddress, ModuleInstance, ResourceAddress, module_text
from landform.addresses.parse import Target
from landform.diagnostics import ConfigError
from landform.state.dependencies import Origins, follow_moves
from landform.state.model import Slot, Snapshot

_Moved = tuple[list[tuple[str, str]], Origins]


def move(source: Snapshot, origin: Target, destination: Snapshot, goal: Target) -> list[tuple[str, str]]:
    """Returns each old address with its new one. After an error the snapshots are not to be saved."""
    if origin.resource is None:
        moved, origins = _move_module(source, origin.module, destination, goal)
    else:
        address = InstanceAddress(origin.module, origin.resource, origin.key)
        moved, origins = _move_resource(source, address, destination, goal)
    _unlist_dependencies(destination, origin)
    if source is destination:
        follow_moves(source, origins)
    else:
        _follow_between(source, destination, origins)
    return moved


def _follow_between(source: Snapshot, destination: Snapshot, origins: Origins) -> None:
    """Renames dependencies in both states, since a dependent may move later. A state's own names take precedence."""
    residents = {slot.address for slot, _, _ in destination.objects()} - origins.keys()
    here, there = {each.config for each in source.resources}, {each.config for each in residents}
    follow_moves(source, {new: old for new, old in origins.items() if new.config not in here})
    follow_moves(destination, {new: old for new, old in origins.items() if old.config not in there}, among=residents)
    follow_moves(destination, origins, among=origins)


def _move_module(source: Snapshot, origin: ModuleInstance, destination: Snapshot, goal: Target) -> _Moved:
    depth = len(origin.steps)
    inside = [address for address in source.resources if address.module.steps[:depth] == origin.steps]
    if not inside:
        raise _no_match(origin)
    if goal.resource is not None:
        raise _bad_target(origin, goal, "the target must also be a module")
    modules = sorted({address.module for address in inside}, key=lambda module: module.order)
    renamed = {module: ModuleInstance(goal.module.steps + module.steps[depth:]) for module in modules}
    leaving = {address: source.resources.pop(address) for address in inside}
    taken = {address.module for address in destination.resources}
    if goal.module == origin and source is destination:
        taken.update(modules)
    for old, new in renamed.items():
        if new in taken:
            raise _bad_target(old, new, "there is already a module at that address")
    origins: dict[InstanceAddress, InstanceAddress] = {}
    for address, resource in leaving.items():
        target = ResourceAddress(renamed[address.module], address.resource)
        destination.resources[target] = resource
        origins |= {target.instance(key): address.instance(key) for key, _ in resource.objects}
    return [(str(old), str(new)) for old, new in renamed.items()], origins


def _move_resource(source: Snapshot, origin: InstanceAddress, destination: Snapshot, goal: Target) -> _Moved:
    resource = source.resources.get(origin.whole)
    keys = {key for key, _ in resource.objects} if resource else set()
    if resource is None or (origin.key is not None and origin.key not in keys):
        raise _no_match(origin)
    if goal.resource is None:
        raise _bad_target(origin, goal, "the target must also be a resource")
    if (goal.resource.mode, goal.resource.type) != (origin.resource.mode, origin.resource.type):
        raise _bad_target(origin, goal, "the two must be of the same mode and type")
    target = InstanceAddress(goal.module, goal.resource, goal.key)
    if origin.key is not None or keys == {None}:
        _move_instance(source, origin, destination, target)
        origins = {target: origin}
    elif target.key is not None:
        raise _bad_target(origin, goal, "the target must also be a whole resource")
    elif target.whole in destination.resources:
        raise _bad_target(origin, goal, "there is already a resource at that address")
    else:
        destination.resources[target.whole] = source.resources.pop(origin.whole)
        origins = {target.whole.instance(key): origin.whole.instance(key) for key in keys}
    return [(str(origin), str(target))], origins


def _move_instance(source: Snapshot, origin: InstanceAddress, destination: Snapshot, target: InstanceAddress) -> None:
    resource, host = source.resources[origin.whole], destination.resources.get(target.whole)
    if host and any(key == target.key for key, _ in host.objects):
        raise _bad_target(origin, target, "there is already a resource instance at that address")
    for (key, deposed), stored in list(resource.objects.items()):
        if key == origin.key:
            destination.put(Slot(target, deposed), stored, (host or resource).provider)
            source.put(Slot(origin, deposed), None, resource.provider)


def _unlist_dependencies(snapshot: Snapshot, origin: Target) -> None:
    """Empties the `dependencies` field of each object that depends on what moved, as the peers do."""
    if origin.resource is not None:
        name = str(ResourceAddress(origin.module, origin.resource).config)
    elif all(key is None for _, key in origin.module.steps):
        name = module_text(origin.module.path)
    else:
        return
    for resource in snapshot.resources.values():
        for (key, deposed), stored in resource.objects.items():
            if not deposed and any(f"{each}.".startswith(f"{name}.") for each in stored.listed_dependencies):
                resource.objects[key, deposed] = replace(stored, unlisted=frozenset(stored.dependencies))


def _no_match(origin: object) -> ConfigError:
    return ConfigError("Invalid source address", f"Cannot move {origin}: it matches nothing in the state.")


def _bad_target(origin: object, goal: object, reason: str) -> ConfigError:
    return ConfigError("Invalid target address", f"Cannot move {origin} to {goal}: {reason}.")
