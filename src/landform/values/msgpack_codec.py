"""Values as msgpack, in the form that plugins use. Marks are left out; failures are `ConversionError`."""

from __future__ import annotations

import sys
from functools import lru_cache
from typing import Any, Final

import msgspec
from msgspec.msgpack import Ext

from landform.values.codec import Codec
from landform.values.json_codec import type_from_json, type_to_json
from landform.values.numbers import NumberError, number, number_text
from landform.values.paths import ConversionError
from landform.values.reals import FLOAT_PRECISION, Real
from landform.values.refinements import refined, safe_prefix
from landform.values.types import BOOL, DYNAMIC, NUMBER, STRING, Type, tuple_type
from landform.values.value import UNREFINED, Refinements, Value, integer, map_children, unknown

_PLAIN_UNKNOWN: Final = Ext(0, b"\0")
_REFINED_UNKNOWN: Final = 12
_IS_NULL, _PREFIX, _LOWER, _UPPER, _MIN_LENGTH, _MAX_LENGTH = range(1, 7)
_BOUND: Final = tuple_type((NUMBER, BOOL))
_MAX_PREFIX_BYTES: Final = 256


class _MsgpackCodec(Codec):
    def encode_number(self, value: Value) -> Any:
        raw = value.raw
        if not isinstance(raw, Real):
            return raw if -(2**63) <= raw < 2**63 else number_text(value)
        return float(raw) if raw.precision == FLOAT_PRECISION or _is_a_float(raw) else raw.text

    def encode_unknown(self, value: Value) -> Any:
        facts: Refinements = value.raw
        if facts is UNREFINED:
            return _PLAIN_UNKNOWN
        fields: dict[int, Any] = {_IS_NULL: False} if facts.not_null else {}
        if facts.prefix:
            fields[_PREFIX] = _shortened(facts.prefix)
        for key, bound in ((_LOWER, facts.lower), (_UPPER, facts.upper)):
            if bound:
                fields[key] = [self.encode_number(number(bound[0])), bound[1]]
        if facts.min_length:
            fields[_MIN_LENGTH] = facts.min_length
        if facts.max_length is not None:
            fields[_MAX_LENGTH] = facts.max_length
        return Ext(_REFINED_UNKNOWN, msgspec.msgpack.encode(fields)) if fields else _PLAIN_UNKNOWN

    def encode_dynamic(self, value: Value) -> Any:
        return [_type_to_bytes(value.type), self.encoder(value.type)(value)]

    def decode_integer(self, data: int) -> Value:
        return integer(data)

    def decode_other(self, data: Any, of: Type) -> Value | None:
        match data:
            case Ext():
                return _decode_unknown(bytes(data.data) if data.code == _REFINED_UNKNOWN else b"", of)
            case float() | str() if of is NUMBER:
                return number(data)
            case [bytes(description), content] if of is DYNAMIC:
                return self.decoder(_type_from_bytes(description))(content)
        return None

    def decode_refined(self, fields: dict[int, Any], of: Type) -> Value:
        if fields.get(_IS_NULL):
            return Value(of, None)
        facts: dict[str, Any] = {"not_null": _IS_NULL in fields}
        if of is STRING:
            facts["prefix"] = msgspec.convert(fields.get(_PREFIX, ""), str)
        elif of is NUMBER:
            facts |= {"lower": self._decode_bound(fields.get(_LOWER)), "upper": self._decode_bound(fields.get(_UPPER))}
        elif of.is_collection:
            facts["min_length"] = msgspec.convert(fields.get(_MIN_LENGTH, 0), int)
            facts["max_length"] = msgspec.convert(fields.get(_MAX_LENGTH), int | None)
        return refined(of, Refinements(**facts))

    def _decode_bound(self, data: Any) -> tuple[Any, bool] | None:
        bound = self.decoder(_BOUND)(data)
        if bound.flags or bound.is_null or bound.raw[0].is_null:
            return None
        return bound.raw[0].raw, bool(bound.raw[1].raw)


_CODEC: Final = _MsgpackCodec()


@lru_cache(maxsize=256)
def _decode_unknown(facts: bytes, of: Type) -> Value:
    """A plan has many unknowns, and few different ones."""
    return _CODEC.decode_refined(msgspec.msgpack.decode(facts, type=dict), of) if len(facts) > 1 else unknown(of)


def encode_msgpack(value: Value, of: Type) -> bytes:
    return msgspec.msgpack.encode(_CODEC.encode(value, of))


def decode_msgpack(data: bytes, of: Type) -> Value:
    try:
        return _CODEC.decoder(of)(msgspec.msgpack.decode(data))
    except (msgspec.DecodeError, NumberError, UnicodeError, RecursionError) as error:
        raise ConversionError(str(error)) from None


def as_saved(value: Value) -> Value:
    """The value as the peers read it back from a plan, which is where their root outputs come from.

    A fraction that a float holds exactly comes back with a float's digits, and `-0` as `0`.
    """
    raw = value.raw
    if type(raw) is dict or type(raw) is tuple:
        return map_children(value, as_saved)
    if type(raw) is int:
        return number(raw if raw.bit_length() < 64 else number_text(value)).marked(value.flags)
    # A text of few digits is the same at any precision.
    if isinstance(raw, Real) and len(raw.text) > sys.float_info.dig and raw.binary == float(raw):
        return number(float(raw)).marked(value.flags)
    return value


def _is_a_float(real: Real) -> bool:
    """Whether a float holds the number exactly, and prints it with the same digits."""
    nearest = float(real)
    if number(nearest).raw != real:
        return False
    # A binary fraction has as many decimal places as binary ones, so this asks whether the text is complete.
    return nearest.as_integer_ratio()[1].bit_length() - 1 == len(real.text.partition(".")[2])


def _shortened(prefix: str) -> str:
    """The prefix, cut to the longest that plugins accept in a refinement."""
    encoded = prefix.encode()
    if len(encoded) <= _MAX_PREFIX_BYTES:
        return prefix
    return safe_prefix(encoded[: _MAX_PREFIX_BYTES - 1].decode(errors="ignore"))


@lru_cache(maxsize=1024)
def _type_to_bytes(of: Type) -> bytes:
    return msgspec.json.encode(type_to_json(of))


@lru_cache(maxsize=1024)
def _type_from_bytes(description: bytes) -> Type:
    return type_from_json(msgspec.json.decode(description))
