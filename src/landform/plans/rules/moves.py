"""Rebinds objects to their new addresses. A move that is missed becomes a delete and a create."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from landform.addresses import ConfigResource, InstanceAddress, InstanceKey, ModuleInstance, ModulePath, ResourceAddress
from landform.addresses.parse import Target
from landform.config.model import Config, Moved, Repetition
from landform.diagnostics import ConfigError, Diagnostic, Range, warning
from landform.state.model import Slot, Snapshot

Place = InstanceAddress | ResourceAddress | ModuleInstance
_Stop = tuple[InstanceAddress, Place]


class Move(Struct, frozen=True):
    """A `moved` block, whose addresses are relative to each instance of its module."""

    module: ModulePath
    source: Target
    destination: Target
    range: Range

    @property
    def is_of_one_instance(self) -> bool:
        return _last_key(self.source) is not None or _last_key(self.destination) is not None

    def apply(self, address: InstanceAddress) -> InstanceAddress | None:
        """The instance's new address, or None if the move does not cover it. It must be inside `self.module`."""
        source, destination = self.source, self.destination
        base, rest = address.module.steps[: len(self.module)], address.module.steps[len(self.module) :]
        if source.resource and destination.resource:
            if rest != source.module.steps or (self.is_of_one_instance and address.key != source.key):
                return None
            key = destination.key if self.is_of_one_instance else address.key
            return InstanceAddress(ModuleInstance(base + destination.module.steps), destination.resource, key)
        depth = len(source.module.steps)
        key = rest[depth - 1][1]
        if rest[: depth - 1] != source.module.steps[:-1] or (self.is_of_one_instance and key != _last_key(source)):
            return None
        last = (destination.module.steps[-1][0], _last_key(destination) if self.is_of_one_instance else key)
        steps = (*base, *destination.module.steps[:-1], last, *rest[depth:])
        return InstanceAddress(ModuleInstance(steps), address.resource, address.key)

    def place_of(self, moved: InstanceAddress) -> Place:
        """The address that must be unoccupied for the move. A whole resource or module is never merged into another."""
        if self.source.resource is None:
            return moved.module
        return moved if self.is_of_one_instance else moved.whole


def _last_key(target: Target) -> InstanceKey:
    return target.key if target.resource else target.module.steps[-1][1]


def declared_moves(config: Config) -> list[Move]:
    """Refuses moves that contradict each other or go round in a circle."""
    moves: list[Move] = []
    for each in config.walk():
        moves += [Move(each.path, *parts) for parts in _in_chains(each.module.moved)]
    return moves


def _in_chains(blocks: list[Moved]) -> Iterator[tuple[Target, Target, Range]]:
    by_source: dict[Target, Moved] = {}
    by_destination: dict[Target, Moved] = {}
    for block in blocks:
        if block.source == block.destination:
            raise ConfigError("Redundant move statement", f"It moves {block.source} to itself.", at=block.range)
        for other in (by_source.setdefault(block.source, block), by_destination.setdefault(block.destination, block)):
            if (other.source, other.destination) != (block.source, block.destination):
                detail = f"The block at {other.range} already moves {other.source} to {other.destination}."
                raise ConfigError("Ambiguous move statements", detail, at=block.range)
    for block in [last for last in by_source.values() if last.destination not in by_source]:
        link: Moved | None = block
        while link:
            yield link.source, link.destination, by_source.pop(link.source).range
            link = by_destination.get(link.source)
    if by_source:
        places = ", ".join(f"{block.source} at {block.range}" for block in by_source.values())
        raise ConfigError("Cyclic dependency in move statements", f"These have no final address: {places}.")


class Rebinding:
    """Applies moves to a state in place, and remembers where each instance came from."""

    def __init__(self, state: Snapshot, config: Config, moves: list[Move]) -> None:
        self.origins: dict[InstanceAddress, InstanceAddress] = {}
        self.places: dict[InstanceAddress, list[Place]] = {}  # by new address: what had to be empty on the way
        self.warnings: list[Diagnostic] = []
        self._state, self._config = state, config
        self._by_source: dict[tuple[ModulePath | ConfigResource, InstanceKey], list[Move]] = {}
        self._named: set[ModulePath | ConfigResource] = set()
        for move in moves:
            key = _last_key(move.source) if move.is_of_one_instance else None
            self._by_source.setdefault((_subject(move.module, move.source), key), []).append(move)
            self._named |= {_subject(move.module, move.source), _subject(move.module, move.destination)}

    def run(self) -> None:
        itineraries = [
            (self._itinerary(whole.instance(key)), whole.instance(key))
            for whole, resource in self._state.resources.items()
            for key in dict.fromkeys(key for key, _ in resource.objects)
            if self._may_move(whole, key)
        ]
        deposed = self._deposed_keys() if any(stops for stops, _ in itineraries) else {}
        movers = {origin for stops, origin in itineraries if stops}
        taken = self._places_taken(movers) if movers and self._by_source else set()
        # Whoever has least far to go is ahead in its chain, and vacates its address first.
        for stops, origin in sorted((each for each in itineraries if each[0]), key=lambda each: len(each[0])):
            address = origin
            for stop, place in stops:
                if place in taken or stop in deposed or self._state.get(Slot(stop)):
                    self.warnings.append(_blocked(address, stop))
                    break
                self._relocate(address, stop, deposed)
                address = stop
            if address != origin:
                self.origins[address], self.places[address] = origin, [place for _, place in stops]

    def _places_taken(self, movers: set[InstanceAddress]) -> set[Place]:
        staying = [slot.address for slot, _, _ in self._state.objects() if slot.address not in movers]
        return {place for address in staying for place in (address.whole, address.module)}

    def _deposed_keys(self) -> dict[InstanceAddress, list[str]]:
        found: dict[InstanceAddress, list[str]] = {}
        for slot, _, _ in self._state.objects():
            if slot.deposed:
                found.setdefault(slot.address, []).append(slot.deposed)
        return found

    def _relocate(self, old: InstanceAddress, new: InstanceAddress, deposed: dict[InstanceAddress, list[str]]) -> None:
        provider = self._state.resources[old.whole].provider
        if old in deposed:
            deposed[new] = deposed.pop(old)
        for key in (None, *deposed.get(new, ())):
            if stored := self._state.get(Slot(old, key)):
                self._state.put(Slot(old, key), None, provider)
                self._state.put(Slot(new, key), stored, provider)

    def _itinerary(self, address: InstanceAddress) -> list[_Stop]:
        stops: list[_Stop] = []
        used: set[Move] = set()
        while self._by_source and (following := self._next_stop(address, used)):
            stops.append(following)
            address = following[0]
        if (implied := self._implied(address, has_moved=bool(stops))) != address:
            stops.append((implied, implied))
        return stops

    def _next_stop(self, address: InstanceAddress, used: set[Move]) -> _Stop | None:
        """The most specific move comes first: a resource can leave a module before that module is renamed."""
        path, steps = address.module.path, address.module.steps
        subjects: list[tuple[ModulePath | ConfigResource, InstanceKey]] = [(address.config, address.key)]
        subjects += [(path[:depth], steps[depth - 1][1]) for depth in range(len(path), 0, -1)]
        for subject, key in subjects:
            for move in self._by_source.get((subject, key), []) + self._by_source.get((subject, None), []):
                if move not in used and (following := move.apply(address)):
                    used.add(move)
                    return following, move.place_of(following)
        return None

    def _may_move(self, whole: ResourceAddress, key: InstanceKey) -> bool:
        """False only if no move can cover the instance. It saves trying every move on every instance."""
        return bool(self._by_source) or key in (None, 0) or any(step in (None, 0) for _, step in whole.module.steps)

    def _implied(self, address: InstanceAddress, *, has_moved: bool) -> InstanceAddress:
        """Adding `count` makes the one instance number zero, and removing it the reverse, unless a move says more."""
        config, steps = self._config, []
        for name, key in address.module.steps:
            if name not in config.children:
                return address
            repetition, config = config.module.calls[name].repetition, config.children[name]
            steps.append((name, key if config.path in self._named else _implied_key(key, repetition)))
        block = config.module.resources.get(address.resource)
        keeps_key = has_moved or address.config in self._named
        key = _implied_key(address.key, block.repetition) if block and not keeps_key else address.key
        return InstanceAddress(ModuleInstance(tuple(steps)), address.resource, key)


def _subject(module: ModulePath, target: Target) -> ModulePath | ConfigResource:
    path = module + target.module.path
    return ConfigResource(path, target.resource) if target.resource else path


def _implied_key(key: InstanceKey, repetition: Repetition | None) -> InstanceKey:
    if repetition is None or repetition.kind == "enabled":
        return None if key == 0 else key
    return 0 if key is None and repetition.kind == "count" else key


def _blocked(source: InstanceAddress, destination: InstanceAddress) -> Diagnostic:
    return warning(
        "Unresolved resource instance address changes",
        f"{source} cannot move to {destination}, where the state already has objects. It stays where it was, and is "
        'destroyed unless the configuration still declares it. To keep it, use "landform state mv" or "state rm".',
    )
