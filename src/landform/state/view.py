"""A state, read-only, as the library's users see it."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import msgspec

from landform.addresses import ModuleInstance, ResourceAddress, key_text
from landform.addresses.parse import Target
from landform.diagnostics import ExternalError
from landform.state.filter import Part, StateIndex, part_address
from landform.state.formats import decode_state, encode_state
from landform.state.model import Slot, Snapshot
from landform.state.selectors import Selector, parse_selector
from landform.values.json_codec import type_from_json
from landform.values.paths import ConversionError
from landform.values.python import to_python


def snapshot_of(state: State) -> Snapshot:
    """Not public."""
    return state._snapshot


def _unpickle_state(data: bytes, lineage: str, serial: int) -> State:
    return State(msgspec.structs.replace(decode_state(data, "The pickled state"), lineage=lineage, serial=serial))


class State:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._results: dict[Part, FilterResult] = {}

    @cached_property
    def _index(self) -> StateIndex:
        return StateIndex(self._snapshot)

    @classmethod
    def from_bytes(cls, data: bytes, name: str = "The data") -> State:
        """From the content of a state file. `name` is for errors."""
        return cls(decode_state(data, name))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> State:
        """Reads a state file of version 3 or 4. Only `Workspace.state` adds the journal of an interrupted apply."""
        name = os.fspath(path)
        try:
            data = Path(path).read_bytes()
        except OSError as error:
            raise ExternalError("Failed to read state", f"{name}: {error.strerror}.") from error
        return cls.from_bytes(data, name)

    @property
    def lineage(self) -> str:
        return self._snapshot.lineage

    @property
    def serial(self) -> int:
        return self._snapshot.serial

    @property
    def outputs(self) -> dict[str, Any]:
        """The root outputs as plain values, the sensitive ones too."""
        return {name: to_python(output.value) for name, output in self._snapshot.outputs.items()}

    @property
    def sensitive_outputs(self) -> frozenset[str]:
        """The names of the outputs that must not be shown."""
        return frozenset(name for name, output in self._snapshot.outputs.items() if output.sensitive)

    def filter(self, *addresses: str) -> list[FilterResult]:
        """The modules, resources and instances that the addresses select; given none, everything."""
        selectors = [parse_selector(address) for address in addresses] or [Selector()]
        return [self._result(part) for part in self._index.select(selectors)]

    def __reduce__(self) -> tuple[object, ...]:
        """It travels as a state file does. That format needs a lineage, which a state that was never written lacks."""
        return _unpickle_state, (encode_state(self._snapshot), self.lineage, self.serial)

    def __repr__(self) -> str:
        return f"State(lineage={self.lineage!r}, serial={self.serial})"

    def _result(self, part: Part) -> FilterResult:
        if part not in self._results:
            self._results[part] = FilterResult(self, part)
        return self._results[part]

    def _attributes(self, slot: Slot) -> dict[str, Any]:
        stored = self._snapshot.get(slot)
        assert stored
        if stored.attributes is None:
            return dict(stored.flat_attributes or {})
        attributes = msgspec.json.decode(stored.attributes, type=dict[str, Any] | None) or {}
        return {name: _unwrapped(item) for name, item in attributes.items()}


def _unwrapped(data: Any) -> Any:
    """Replaces each `{"value": ..., "type": ...}`, the stored form of a dynamic value, by its value.

    The order tells it from the user's own data without a schema: every engine sorts the keys of a map or an object.
    """
    if isinstance(data, list):
        return [_unwrapped(item) for item in data]
    if not isinstance(data, dict):
        return data
    if list(data) == ["value", "type"]:
        with suppress(ConversionError):
            type_from_json(data["type"])
            return _unwrapped(data["value"])
    return {key: _unwrapped(item) for key, item in data.items()}


class FilterResult:
    """A module, a resource, or one object of an instance."""

    __slots__ = ("_part", "_state")

    def __init__(self, state: State, part: Part) -> None:
        self._state, self._part = state, part

    @property
    def kind(self) -> Literal["module", "resource", "instance"]:
        if isinstance(self._part, Slot):
            return "instance"
        return "resource" if isinstance(self._part, ResourceAddress) else "module"

    @property
    def address(self) -> str:
        """Given to `filter`, it finds this result again."""
        return part_address(self._part)

    @property
    def module_path(self) -> tuple[str, ...]:
        """The names from the root down, each with its key if it has one, as in `("app", "db[0]")`."""
        part = self._part.address if isinstance(self._part, Slot) else self._part
        module = part if isinstance(part, ModuleInstance) else part.module
        return tuple(name + key_text(key) for name, key in module.steps)

    @property
    def value(self) -> dict[str, Any]:
        """An instance's attributes, sensitive ones too; else those of each instance within, by address."""
        state, part = self._state, self._part
        if isinstance(part, Slot):
            return state._attributes(part)
        module = part if isinstance(part, ModuleInstance) else part.module
        slots = state._index.slots(
            Selector(Target(module, None if isinstance(part, ModuleInstance) else part.resource))
        )
        # Without a key, a module's address also selects its keyed namesakes.
        within = [slot for slot in slots if slot.address.module.steps[: len(module.steps)] == module.steps]
        return {part_address(slot): state._attributes(slot) for slot in within}

    @property
    def parent(self) -> FilterResult | None:
        """An instance's resource, a resource's module, or the enclosing module. The root module is None."""
        part = self._part
        if isinstance(part, Slot):
            return self._state._result(part.address.whole)
        module = part.parent if isinstance(part, ModuleInstance) else part.module
        return self._state._result(module) if module.steps else None

    def __repr__(self) -> str:
        return f"FilterResult({self.kind}, {self.address!r})"
