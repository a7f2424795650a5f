"""Values and types as JSON, as in states and plans. Marks are left out; failures are `ConversionError`."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, Final
from unicodedata import normalize

import msgspec

from landform.values.codec import Codec
from landform.values.convert import convert
from landform.values.numbers import NumberError, is_infinite, number, number_text, parse_number
from landform.values.paths import ConversionError
from landform.values.types import BOOL, DYNAMIC, NUMBER, STRING, Type, collection_type, object_type, tuple_type
from landform.values.value import NULL, Value, boolean, object_of, string, tuple_of

_PRIMITIVES: Final = {each.kind: each for each in (STRING, NUMBER, BOOL, DYNAMIC)}
# The peers escape these, and the text of `jsonencode` ends up in resources.
_ESCAPES: Final = [(each.encode()[0], each.encode(), b"\\u%04x" % ord(each)) for each in "<>&\u2028\u2029"]


class _JsonCodec(Codec):
    def encode_number(self, value: Value) -> Any:
        raw = value.raw
        if type(raw) is int and 0 < raw.bit_length() <= 53:
            return raw
        if is_infinite(value):
            raise ConversionError("infinity cannot be written as JSON")
        text = number_text(value)
        return 0 if text == "0" else msgspec.Raw(text.encode())

    def encode_unknown(self, value: Value) -> Any:
        raise ConversionError("a value that is not known yet cannot be written as JSON")

    def encode_dynamic(self, value: Value) -> Any:
        return {"value": self.encoder(value.type)(value), "type": _described(value.type)}

    def decode_integer(self, data: int) -> Value:
        return number(data)

    def decode_other(self, data: Any, of: Type) -> Value | None:
        if of is DYNAMIC:
            if type(data) is dict and data.keys() == {"type", "value"}:
                return self.decoder(_type_of(data["type"]))(data["value"])
        elif of.is_primitive and type(data) not in (dict, list):
            # Old states hold numbers and bools as strings.
            return convert(_implied(data), of)
        return None


_CODEC: Final = _JsonCodec()
_READER: Final = msgspec.json.Decoder(float_hook=parse_number)


@lru_cache(maxsize=256)
def _described(of: Type) -> Any:
    return type_to_json(of)


def _type_of(data: object) -> Type:
    """Each instance of a resource repeats the types of its dynamic attributes."""
    return type_from_json(data) if type(data) is str else _type_in(msgspec.json.encode(data, enc_hook=repr))


@lru_cache(maxsize=256)
def _type_in(text: bytes) -> Type:
    return type_from_json(msgspec.json.decode(text))


def encode_json(value: Value, of: Type) -> bytes:
    data = msgspec.json.encode(_CODEC.encode(value, of))
    for first_byte, character, escape in _ESCAPES:
        if first_byte in data:  # ten times as fast as a search for bytes
            data = data.replace(character, escape)
    return data


def to_plain(value: Value) -> Any:
    """A wholly known value as data for `msgspec.json.encode`, without its type."""
    return _CODEC.encoder(value.type)(value)


def decode_json(data: bytes | str | msgspec.Raw, of: Type) -> Value:
    return _CODEC.decoder(of)(_read(data))


def decode_implied(data: bytes | str | msgspec.Raw) -> Value:
    """Arrays become tuples, and null has no type."""
    try:
        return _implied(_read(data))
    except RecursionError:
        raise ConversionError("the JSON is nested too deeply") from None


def _read(data: bytes | str | msgspec.Raw) -> Any:
    try:
        return _READER.decode(data)
    except (msgspec.DecodeError, NumberError, UnicodeError) as error:
        raise ConversionError(str(error)) from None
    except RecursionError:
        raise ConversionError("the JSON is nested too deeply") from None


def _implied(data: Any) -> Value:
    if isinstance(data, str):
        return string(data)
    if isinstance(data, dict):
        return object_of({normalize("NFC", key): _implied(item) for key, item in data.items()})
    if isinstance(data, list):
        return tuple_of([_implied(item) for item in data])
    if isinstance(data, bool):
        return boolean(data)
    if isinstance(data, Value):
        return data
    return NULL if data is None else number(data)


def type_to_json(of: Type) -> Any:
    if of.kind in _PRIMITIVES:
        return of.kind
    if of.is_collection:
        return [of.kind, type_to_json(of.element)]
    if of.kind == "tuple":
        return ["tuple", [type_to_json(each) for each in of.elements]]
    attributes = {name: type_to_json(each) for name, each in of.attributes.items()}
    return ["object", attributes, sorted(of.optional)] if of.optional else ["object", attributes]


def type_from_json(data: object) -> Type:
    match data:
        case "string" | "number" | "bool" | "dynamic":
            return _PRIMITIVES[data]
        case ["list" | "set" | "map" as kind, element]:
            return collection_type(kind, type_from_json(element))
        case ["tuple", list(elements)]:
            return tuple_type(tuple([type_from_json(each) for each in elements]))
        case ["object", dict(attributes)]:
            return object_type({name: type_from_json(each) for name, each in attributes.items()})
        case ["object", dict(attributes), list(optional)] if all(isinstance(name, str) for name in optional):
            return object_type({name: type_from_json(each) for name, each in attributes.items()}, frozenset(optional))
    raise ConversionError("the description of a type is not valid")
