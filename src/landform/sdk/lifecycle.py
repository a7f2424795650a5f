"""Answers an engine's requests about one resource class, by calling its methods.

Two mistakes here would cost the user an object. Once `create` or `update` has returned, the reply must hold the object,
whatever fails afterwards: so no step after the method raises, and each falls back on the value before it. And a null
reply from `read` has the object created again, so it is given only when the method plainly meant that.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, Final

import msgspec
from msgspec.structs import replace

from landform.diagnostics import ProviderError
from landform.plans.rules.blocks import without_write_only
from landform.provider import ChangeRequest, Reply
from landform.schema import Block
from landform.sdk import timeouts
from landform.sdk.calls import Call, storable
from landform.sdk.checks import misfits
from landform.sdk.errors import Failure
from landform.sdk.objects import noting_assignments, walk
from landform.sdk.pairing import keep_spelling
from landform.sdk.planning import propose, replacing_paths, with_write_only, without_unknowns
from landform.sdk.resources import Resource, overrides
from landform.sdk.shapes import Collection, ObjectShape, Shape
from landform.state.model import Identity
from landform.values.json_codec import decode_json
from landform.values.marks import unknown_as_null
from landform.values.paths import Path
from landform.values.value import Value, null, object_of


def _exact(digits: str) -> float | Decimal:
    """A float, unless that would lose digits of a stored number."""
    return float(digits) if Decimal(repr(float(digits))) == Decimal(digits) else Decimal(digits)


_STORED: Final = msgspec.json.Decoder(dict[str, Any], float_hook=_exact)
_JSON: Final = msgspec.json.Encoder(decimal_format="number")


class Lifecycle:
    def __init__(self, cls: type[Resource], type_name: str, block: Block) -> None:
        self.cls = cls
        self.nothing = null(cls._object_shape.type)
        self._type_name = type_name
        self._shape, self._block = cls._object_shape, block
        fields = self._shape.fields.items()
        self._with_secrets = [name for name, field in fields if any(each.is_secret for each in field.walk())]
        self._with_unsets = [name for name, field in fields if any(e.options.same_as_unset for e in field.walk())]
        self._blank = object_of({name: each.default or each.encode(None) for name, each in fields})

    async def upgrade(self, call: Call, version: int, data: bytes, private: bytes) -> Reply:
        if version > self.cls._version:
            detail = f"This {self._type_name} was stored at version {version}; the provider has {self.cls._version}."
            raise ProviderError("Resource instance managed by newer provider version", detail)
        attributes = _STORED.decode(data)
        # An older object may not fit the class, so all that is stored under a field with any secret in it is masked.
        call.hide([attributes.get(name) for name in self._with_secrets])
        for step in range(version, self.cls._version):
            attributes = await _rewritten(call, self.cls.upgrade, step, attributes)
            if call.errors:
                return Reply(self.nothing, private)
        return Reply(self._from_stored(attributes), private)

    async def upgrade_identity(self, call: Call, stored: Identity) -> Reply:
        """The reply has only an identity."""
        identity = self.cls._identity_shape
        if identity is None:
            return Reply(self.nothing)
        if stored.version > identity.version:
            detail = f"This {self._type_name} has an identity of version {stored.version}; the provider has "
            raise ProviderError("Resource instance managed by newer provider version", f"{detail}{identity.version}.")
        parts = _STORED.decode(stored.json)
        for step in range(stored.version, identity.version):
            parts = await _rewritten(call, self.cls.upgrade_identity, step, parts)
            if call.errors:
                return Reply(self.nothing)
        declared = {name: parts.get(name) for name in identity.block.attributes}
        return Reply(self.nothing, identity=identity.of(decode_json(_JSON.encode(declared), identity.block.type)))

    async def move(self, call: Call, source_type: str, version: int, data: bytes, private: bytes) -> Reply:
        if source_type not in self.cls._moved_from_types:
            others = (
                f" It can take over {' or '.join(self.cls._moved_from_types)}." if self.cls._moved_from_types else ""
            )
            detail = f"{self._type_name} cannot take over a {source_type}.{others}"
            raise ProviderError("Unsupported move across resource types", detail)
        # After either slip below, `read` would look for an object with no name, and have the real one forgotten.
        if not overrides(self.cls, "move_state"):
            reply = await self.upgrade(call, version, data, private)
            required = [name for name, each in self._block.attributes.items() if each.required and not each.write_only]
            if required and not call.errors and all(reply.value.raw[name].is_null for name in required):
                call.complain(f'A {source_type} has no "{required[0]}", so {self.cls.__name__} needs `move_state`.')
            return reply
        call.hide(stored := _STORED.decode(data))  # Only the other type's schema says which parts are secret.
        attributes = await _rewritten(call, self.cls.move_state, source_type, version, _STORED.decode(data))
        for name in attributes:
            if name not in stored and name not in self._shape.fields:
                call.complain(f'`move_state` returned "{name}", which is not a field of {self._type_name}.')
        return Reply(self.nothing if call.errors else self._from_stored(attributes), private)

    async def read(self, call: Call, prior: Reply) -> Reply:
        call.begin(timeouts_of=prior.value, prior=prior.value, private=prior.private)
        instance = call.bind(prior.value)
        parts = [part for part, _ in walk(instance)]
        with noting_assignments() as assigned:
            found = await call.run(instance.read)
        if call.errors:
            return Reply(prior.value, call.private())
        if found is not None:
            return Reply(await self._settle(call, call.outcome(found, instance), prior.value), call.private())
        # Comparing is not enough: where nothing has drifted, a method assigns the values that were there.
        if any(id(part) in assigned for part in parts) or instance != self._shape.decode(prior.value):
            call.complain(
                f"{self.cls.__name__}.read changed `self` and returned nothing. It must end with `return self`. "
                "To say that the object is gone, it must return None before it sets any field."
            )
            return Reply(prior.value, prior.private)
        return Reply(self.nothing, call.private())

    async def import_id(self, call: Call, id: str) -> Reply:
        if not overrides(self.cls, "import_id"):
            advice = " Import it by its identity." if self.cls._identity_shape else ""
            detail = f"{self._type_name} has no `import_id` method.{advice}"
            raise ProviderError("Resource import is not supported", detail)
        return await self._import(call, self._blank, "import_id", id)

    async def import_identity(self, call: Call, identity: Value) -> Reply:
        if self.cls._identity_shape is None:
            detail = f"{self._type_name} has no identity. Give an id."
            raise ProviderError("Import by identity is not supported", detail)
        for name, part in self.cls._identity_shape.block.attributes.items():
            if part.required and identity.raw[name].is_null:
                raise Failure("Invalid import identity", f'"{name}" is required.')
            for _, demand in misfits(self._shape.fields[name].shape, identity.raw[name], ()):
                raise Failure("Invalid import identity", f'"{name}" {demand}.')
        given = {name: each for name, each in identity.raw.items() if not each.is_null}
        return await self._import(call, _edited(self._blank, given), "import_identity")

    async def plan(self, call: Call, request: ChangeRequest) -> Reply:
        if request.new.is_null:
            return Reply(request.new, request.private)
        prior = None if request.prior.is_null else request.prior
        base = quiet = await call.with_callbacks(lambda: propose(self._shape, request.config, prior))
        is_changing = self._differs(quiet, prior)
        edits = {} if is_changing else await self._run_plan_hook(call, request, prior, quiet)
        # The hook may be what makes this an update, and must then see the results that an update leaves unknown.
        if is_changing or (not call.errors and self._differs(_edited(quiet, edits), prior)):
            updating = overrides(self.cls, "update")
            base = await call.with_callbacks(lambda: propose(self._shape, request.config, prior, updating=updating))
            edits = await self._run_plan_hook(call, request, prior, base)
        replacing: list[Path] = []
        if prior and (is_changing or edits):
            planned, always = _edited(quiet, edits), self._unchangeable()
            replacing = await call.with_callbacks(
                lambda: [*replacing_paths(self._shape, planned, prior, always=always)]
            )
        if prior:
            replacing += [(name,) for name in call.context._replacing]
        return Reply(
            _edited(base, edits),
            call.private(),
            requires_replace=replacing,
            legacy_types=self._swaps_null(request.config, quiet, prior),
        )

    async def write(self, call: Call, request: ChangeRequest) -> Reply:
        """Creates or updates."""
        prior = None if request.prior.is_null else request.prior
        if prior and not self._differs(request.new, prior):
            return Reply(request.new, request.private)
        start = await call.with_callbacks(lambda: without_unknowns(self._shape, request.new, prior))
        for name, value in start.raw.items():
            storable(value, name)  # Found out later, it would leave an object that no state can hold.
        call.begin(timeouts_of=request.new, prior=prior, config=request.config, private=request.private)
        instance = call.bind(await call.with_callbacks(lambda: with_write_only(self._shape, start, request.config)))
        returned = await call.run(getattr(instance, call.operation))
        if call.errors and call.context._kept is None:
            return Reply(request.prior, call.private())
        result = call.outcome(call.context._kept if call.errors else returned, instance)
        return Reply(await self._settle(call, result, request.new, start), call.private())

    async def delete(self, call: Call, request: ChangeRequest) -> Reply:
        call.begin(timeouts_of=request.prior, prior=request.prior, private=request.private)
        instance = call.bind(request.prior)
        await call.run(instance.delete)
        if not call.errors:
            return Reply(self.nothing)
        if (kept := call.context._kept) is None:
            return Reply(request.prior, call.private())
        return Reply(await self._settle(call, call.outcome(kept, instance), request.prior), call.private())

    def identified(self, reply: Reply) -> Reply:
        """The reply with the identity of its object."""
        identity = self.cls._identity_shape
        return replace(reply, identity=identity.of(reply.value)) if identity else reply

    async def _import(self, call: Call, start: Value, method: str, *arguments: object) -> Reply:
        instance = call.bind(start)
        found = await call.run(getattr(instance, method), *arguments)
        value = self.nothing if call.errors else await self._settle(call, call.outcome(found, instance), start)
        return Reply(value, call.private())

    def _from_stored(self, attributes: dict[str, Any]) -> Value:
        value = decode_json(_JSON.encode(_declared(self._shape, attributes)), self._shape.type)
        # A field that was added since gets its default, so that the next plan sees no change.
        added = {name: each for name, each in self._blank.raw.items() if name not in attributes}
        # One that is write-only now may have been stored before, and the peers refuse to be given its value.
        return without_write_only(self._block, _edited(value, added))

    async def _run_plan_hook(
        self, call: Call, request: ChangeRequest, prior: Value | None, planned: Value
    ) -> dict[str, Value]:
        """Returns only the fields that the hook changed, since a Python object holds less than a value does."""
        # A replacement is planned with the private data of the object that it replaces.
        private = request.private if prior else b""
        if not overrides(self.cls, "plan"):
            call.begin(private=private)
            return {}
        call.begin(prior=prior, config=request.config, private=private)
        shown = await call.with_callbacks(lambda: with_write_only(self._shape, planned, request.config))
        instance, before = call.bind(shown), self._shape.decode(shown)
        await call.run(instance.plan)
        encoded = call.encode(instance, planned)
        after = await call.with_callbacks(lambda: keep_spelling(self._shape, encoded, prior))
        return {
            name: after.raw[name]
            for name, field in self._shape.fields.items()
            if getattr(instance, field.python_name) != getattr(before, field.python_name)
        }

    def _differs(self, planned: Value, prior: Value | None) -> bool:
        """Whether the plan changes the object. A change of `timeouts` alone is stored without calling `update`."""
        ignored = timeouts.NAME if self.cls._timeouts else None
        return prior is None or any(each != prior.raw[name] for name, each in planned.raw.items() if name != ignored)

    def _unchangeable(self) -> frozenset[str]:
        if overrides(self.cls, "update"):
            return frozenset()
        arguments = {name for name, field in self._shape.fields.items() if field.options.configurable}
        return frozenset(arguments - {timeouts.NAME} if self.cls._timeouts else arguments)

    def _swaps_null(self, config: Value, planned: Value, prior: Value | None) -> bool:
        """An engine lets a plan keep "" for null, or the reverse, only under the protocol's lenient flag."""
        return prior is not None and any(config.raw[name] != planned.raw[name] for name in self._with_unsets)

    async def _settle(self, call: Call, instance: object, expected: Value, fallback: Value | None = None) -> Value:
        """The value to store for the object that a method left. It never raises."""
        value = unknown_as_null(call.encode(instance, fallback or expected))
        if self.cls._timeouts:
            value = _edited(value, {timeouts.NAME: expected.raw[timeouts.NAME]})
        with call.collecting_errors():  # from `normalize`
            return await call.with_callbacks(lambda: keep_spelling(self._shape, value, expected))
        return value


async def _rewritten(call: Call, method: Callable[..., object], *arguments: object) -> dict[str, Any]:
    """What a method makes of stored data. If it fails, the reason is in the call's errors."""
    made = await call.run(method, *arguments)
    if not call.errors and not isinstance(made, dict):
        raise TypeError(f"`{method.__name__}` must return the attributes, as a dict")
    return made or {}


def _edited(value: Value, edits: Mapping[str, Value]) -> Value:
    return object_of(value.raw | dict(edits)) if edits else value


def _declared(shape: Shape, stored: Any) -> Any:
    """Stored data without the fields that the class no longer has."""
    if isinstance(shape, ObjectShape) and isinstance(stored, dict):
        return {name: _declared(field.shape, stored[name]) for name, field in shape.fields.items() if name in stored}
    if isinstance(shape, Collection) and isinstance(stored, dict):
        return {key: _declared(shape.element, item) for key, item in stored.items()}
    if isinstance(shape, Collection) and isinstance(stored, list):
        return [_declared(shape.element, item) for item in stored]
    return stored
