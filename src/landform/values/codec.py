"""What the JSON and msgpack codecs share: functions, compiled for each type, between values and plain data."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Final
from unicodedata import normalize

from landform.values.convert import collection_of, convert
from landform.values.paths import ConversionError
from landform.values.sets import set_of
from landform.values.types import BOOL, DYNAMIC, NUMBER, STRING, Type, conforms, sorted_object_type, without_optional
from landform.values.value import (
    ANY_UNKNOWN,
    FALSE,
    TRUE,
    UNKNOWN,
    Value,
    flags_around,
    integer,
    string,
    tuple_of,
)

Encoder = Callable[[Value], Any]
Decoder = Callable[[Any], Value]

_CACHED_TYPES: Final = 8192
_conforms: Final = lru_cache(maxsize=1024)(conforms)


class Codec(ABC):
    """A format says how it writes numbers, unknowns and values of a dynamic type; containers are alike in both."""

    def __init__(self) -> None:
        self.encoder: Callable[[Type], Encoder] = lru_cache(_CACHED_TYPES)(self._compile_encoder)
        self.decoder: Callable[[Type], Decoder] = lru_cache(_CACHED_TYPES)(self._compile_decoder)

    @abstractmethod
    def encode_number(self, value: Value) -> Any: ...

    @abstractmethod
    def encode_unknown(self, value: Value) -> Any: ...

    @abstractmethod
    def encode_dynamic(self, value: Value) -> Any:
        """The value together with its type."""

    @abstractmethod
    def decode_integer(self, data: int) -> Value: ...

    @abstractmethod
    def decode_other(self, data: Any, of: Type) -> Value | None:
        """Decodes data that is neither null nor the plain form of the type, such as an unknown. None if invalid."""

    def encode(self, value: Value, of: Type) -> Any:
        if value.type is not of and not _conforms(value.type, of):
            value = convert(value, of)
        return self.encoder(of)(value)

    def _compile_encoder(self, of: Type) -> Encoder:
        encode_unknown, encode_dynamic = self.encode_unknown, self.encode_dynamic
        if of is DYNAMIC:
            untyped = self.encoder(STRING)  # only a null or an unknown has no type
            return lambda value: untyped(value) if value.type is DYNAMIC else encode_dynamic(value)
        if of is STRING or of is BOOL:
            return lambda value: encode_unknown(value) if value.flags & UNKNOWN else value.raw
        encode_known = self.encode_number if of is NUMBER else self._container_encoder(of)

        def encode(value: Value) -> Any:
            if value.flags & UNKNOWN:
                return encode_unknown(value)
            return None if value.raw is None else encode_known(value)

        return encode

    def _container_encoder(self, of: Type) -> Encoder:
        if of.kind == "object":
            return self._object_encoder(of)
        if of.kind == "tuple":
            encoders = [self.encoder(each) for each in of.elements]
            return lambda value: [encode(item) for encode, item in zip(encoders, value.raw, strict=True)]
        element = self.encoder(of.element)
        if of.kind == "map":
            return lambda value: {key: element(item) for key, item in value.raw.items()}
        return lambda value: [element(item) for item in value.raw]

    def _object_encoder(self, of: Type) -> Encoder:
        encoders = {name: self.encoder(each) for name, each in of.attributes.items()}
        # A known string or bool is its own encoding, and most attributes of a resource are those.
        rest = [(name, encoders[name]) for name, each in of.attributes.items() if each not in (STRING, BOOL)]

        def encode(value: Value) -> Any:
            raw = value.raw
            if value.flags & ANY_UNKNOWN:
                return {name: encoders[name](item) for name, item in raw.items()}
            data = {name: item.raw for name, item in raw.items()}
            for name, encode_attribute in rest:
                data[name] = encode_attribute(raw[name])
            return data

        return encode

    def _compile_decoder(self, of: Type) -> Decoder:
        of = without_optional(of)
        null = Value(of, None)

        def otherwise(data: Any) -> Value:
            value = null if data is None else self.decode_other(data, of)
            if value is None:
                raise ConversionError(f"{of.description} required")
            return value

        if of is DYNAMIC:
            return otherwise
        if of is STRING:
            return lambda data: string(data) if type(data) is str else otherwise(data)
        if of is BOOL:
            return lambda data: TRUE if data is True else FALSE if data is False else otherwise(data)
        if of is NUMBER:
            decode_integer = self.decode_integer
            return lambda data: decode_integer(data) if type(data) is int else otherwise(data)
        compile_container = {"object": self._object_decoder, "map": self._map_decoder}.get(of.kind, self._array_decoder)
        return compile_container(of, otherwise)

    def _array_decoder(self, of: Type, otherwise: Decoder) -> Decoder:
        element = self.decoder(of.element)
        positions = [self.decoder(each) for each in of.elements]
        is_tuple = of.kind == "tuple"

        def decode(data: Any) -> Value:
            if type(data) is not list or (is_tuple and len(data) != len(positions)):
                return otherwise(data)
            items: list[Value] = []
            try:
                for index, item in enumerate(data):
                    items.append((positions[index] if is_tuple else element)(item))
            except ConversionError as error:
                raise error.within(integer(len(items))) from None
            if of.has_dynamic:
                return tuple_of(items) if is_tuple else collection_of(of.kind, items, empty=of.element)
            return set_of(of.element, items) if of.kind == "set" else Value(of, tuple(items), flags_around(items))

        return decode

    def _map_decoder(self, of: Type, otherwise: Decoder) -> Decoder:
        element = self.decoder(of.element)

        def decode(data: Any) -> Value:
            if type(data) is not dict:
                return otherwise(data)
            data = _with_normal_keys(data)
            # No key goes into an error's path: the map may be a sensitive one.
            entries = {key: element(data[key]) for key in sorted(data)}
            if of.has_dynamic:
                return collection_of("map", list(entries.values()), list(entries), of.element)
            return Value(of, entries, flags_around(entries.values()))

        return decode

    def _object_decoder(self, of: Type, otherwise: Decoder) -> Decoder:
        decoders = {name: self.decoder(each) for name, each in of.attributes.items()}
        nulls = {name: Value(each, None) for name, each in of.attributes.items()}
        names = tuple(nulls)

        def decode(data: Any) -> Value:
            if type(data) is not dict:
                return otherwise(data)
            if not data.keys() <= nulls.keys():
                data = _with_normal_keys(data)
                if extra := data.keys() - nulls.keys():
                    raise ConversionError(f'unsupported attribute "{min(extra)}"')
            attributes = nulls.copy()
            try:
                for name, item in data.items():
                    if item is not None:
                        attributes[name] = decoders[name](item)
            except ConversionError as error:
                raise error.within(name) from None
            values = attributes.values()
            actual = sorted_object_type(names, tuple([value.type for value in values])) if of.has_dynamic else of
            return Value(actual, attributes, flags_around(values))

        return decode


def _with_normal_keys(data: dict[Any, Any]) -> dict[str, Any]:
    try:
        return data if "".join(data).isascii() else {normalize("NFC", key): item for key, item in data.items()}
    except TypeError:
        raise ConversionError("keys must be strings") from None
