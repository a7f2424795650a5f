"""The fields that name a remote object for good, by which an `import` block can find it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Final

from landform.schema import Attribute, Block
from landform.sdk.errors import DefinitionError
from landform.sdk.shapes import ObjectShape
from landform.state import model
from landform.values.json_codec import encode_json
from landform.values.types import BOOL, NUMBER, STRING, list_type
from landform.values.value import Value, object_of

_TYPES: Final = [each for primitive in (STRING, NUMBER, BOOL) for each in (primitive, list_type(primitive))]


class Identity:
    """Names fields of a resource. An import must give the `required` ones, and may give the `optional` ones."""

    def __init__(self, *required: str, optional: str | Sequence[str] = (), version: int = 0) -> None:
        self._required = required
        self._names = (*required, *((optional,) if isinstance(optional, str) else optional))
        self._version = version


class IdentityShape:
    """An `Identity` that has been checked against its class. It is always made from the object, so the two agree."""

    def __init__(self, identity: Identity, shape: ObjectShape) -> None:
        for problem in _problems(identity._names, shape):
            raise DefinitionError(f"{shape.python.__name__}: {problem}")
        self.version = identity._version
        self.block = Block(
            {
                name: Attribute(
                    type=shape.fields[name].shape.type,
                    required=name in identity._required,
                    optional=name not in identity._required,
                    description=shape.fields[name].options.description,
                )
                for name in identity._names
            }
        )

    def of(self, value: Value) -> model.Identity | None:
        """The identity of an object, if there is one and that much of it is known."""
        if value.is_null:
            return None
        parts = object_of({name: value.raw[name] for name in self.block.attributes})
        if not parts.is_wholly_known or all(each.is_null for each in parts.raw.values()):
            return None
        return model.Identity(self.version, encode_json(parts, self.block.type))


def _problems(names: Sequence[str], shape: ObjectShape) -> Iterator[str]:
    if not names:
        yield "an identity needs at least one field"
    for name in names:
        if (field := shape.fields.get(name)) is None:
            yield f"its identity names `{name}`, which is not one of its fields"
        elif field.is_secret:
            yield f"an identity is shown in plans, so it cannot hold the secret `{name}`"
        elif field.shape.type not in _TYPES:
            yield f"`{name}` is part of the identity, so it must be a string, a number, a bool or a list of those"
