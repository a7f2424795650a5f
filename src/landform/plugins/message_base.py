"""Protobuf messages declared as annotated classes, so that one declaration serves both the wire and mypy.

The plugin protocol needs only varints and length-prefixed fields, and its values travel as opaque bytes. Importing the
protobuf library for that would be a tenth of a short command. The tests hold this codec to that library's results.
"""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Final, Generic, NamedTuple, Self, TypeVar, dataclass_transform

T = TypeVar("T")

_VARINT, _FIXED_64, _PREFIXED, _FIXED_32 = 0, 1, 2, 5
_FIXED_SIZES: Final = {_FIXED_64: 8, _FIXED_32: 4}
_MASK_64: Final = 2**64 - 1
_SMALL_VARINTS: Final = [bytes([number]) for number in range(0x80)]

_kinds: Final[dict[str, Any]] = {"bool": bool, "bytes": bytes, "int": int, "str": str}


class DecodeError(ValueError):
    """The bytes are not a protobuf message."""


class Field(Generic[T]):
    """None leaves a field unset. One that is unset reads as its type's empty value."""

    def __init__(self, number: int) -> None:
        self.number = number

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type) -> T:
        """A field that is set is in the instance's dictionary, where Python looks first."""
        layout = _by_name(owner.__name__)[self.name]
        empty: Any = () if layout.is_repeated else layout.kind()
        return empty  # type: ignore[no-any-return]

    if TYPE_CHECKING:

        def __set__(self, instance: object, value: T | None) -> None: ...


class _Layout(NamedTuple):
    name: str
    kind: Any  # bool, bytes, int, str or a kind of message
    is_repeated: bool
    tag: int
    encoded_tag: bytes


@dataclass_transform(kw_only_default=True)
class Message:
    _fields: ClassVar[dict[str, tuple[int, str]]] = {}  # the number and the annotation

    def __init_subclass__(cls) -> None:
        own = {name: (vars(cls)[name].number, annotation) for name, annotation in cls.__annotations__.items()}
        cls._fields = cls._fields | own
        _kinds[cls.__name__] = cls

    def __init__(self, **fields: object) -> None:
        if None in fields.values():
            fields = {name: value for name, value in fields.items() if value is not None}
        self.__dict__ = fields

    def HasField(self, name: str) -> bool:
        return name in vars(self)

    def SerializeToString(self) -> bytes:
        layouts = _by_name(type(self).__name__)
        parts: list[bytes] = []
        for name, content in self.__dict__.items():
            _, kind, is_repeated, _, tag = layouts[name]
            for value in content if is_repeated else (content,):
                if kind is int or kind is bool:
                    parts += tag, _varint(value & _MASK_64)
                else:
                    data = value if kind is bytes else value.encode() if kind is str else value.SerializeToString()
                    parts += tag, _SMALL_VARINTS[size] if (size := len(data)) < 0x80 else _varint(size), data
        return b"".join(parts)

    @classmethod
    def parse(cls, data: bytes) -> Self:
        """Raises `DecodeError`. A field that is not declared is passed over."""
        message = cls.__new__(cls)
        try:
            _read_fields(data, _by_tag(cls.__name__), vars(message))
        except IndexError:
            raise DecodeError("it ends inside a number") from None
        return message


@cache
def _by_name(message: str) -> dict[str, _Layout]:
    """Worked out on first use, when the messages that this one names have been declared too."""
    layouts = {}
    for name, (number, annotation) in _kinds[message]._fields.items():
        *wrappers, kind_name = annotation.rstrip("]").split("[")
        kind = _kinds[kind_name]
        wire_type = _VARINT if kind in (int, bool) else _PREFIXED
        tag = number << 3 | wire_type
        layouts[name] = _Layout(name, kind, "Sequence" in wrappers, tag, _varint(tag))
    return layouts


@cache
def _by_tag(message: str) -> dict[int, _Layout]:
    return {layout.tag: layout for layout in _by_name(message).values()}


def _read_fields(data: bytes, layouts: dict[int, _Layout], fields: dict[str, Any]) -> None:
    at, end = 0, len(data)
    value: Any
    while at < end:
        tag, at = _read_varint(data, at)
        wire_type = tag & 7
        if wire_type == _PREFIXED:
            size, start = _read_varint(data, at)
            value = data[start : (at := start + size)]
        elif wire_type == _VARINT:
            value, at = _read_varint(data, at)
        elif wire_type in _FIXED_SIZES:
            at += _FIXED_SIZES[wire_type]
        else:
            raise DecodeError(f"it has the wire type {wire_type}")
        if at > end or tag < 8:
            raise DecodeError("a field has no number, or runs past the end")
        if layout := layouts.get(tag):
            name, kind, is_repeated, _, _ = layout
            if kind is not bytes:
                value = _as_kind(value, kind)
            if is_repeated:
                fields.setdefault(name, []).append(value)
            else:
                fields[name] = value


def _as_kind(value: Any, kind: Any) -> object:
    if kind is str:
        return value.decode(errors="replace")
    if kind is int:
        return value - 2**64 if value >= 2**63 else value
    return bool(value) if kind is bool else kind.parse(value)


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where the next thing starts."""
    if (byte := data[at]) < 0x80:
        return byte, at + 1
    number = 0
    for index in range(10):
        byte = data[at + index]
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number & _MASK_64, at + index + 1
    raise DecodeError("a number has more than ten bytes")


def _varint(number: int) -> bytes:
    if number < 0x80:
        return _SMALL_VARINTS[number]
    return bytes([number & 0x7F | 0x80]) + _varint(number >> 7)
