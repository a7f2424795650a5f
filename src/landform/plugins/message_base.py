"""Protobuf messages declared as annotated classes, so that one declaration serves both the wire and mypy.

A declared class has no instances of its own. Calling it, or its `parse`, gives a real protobuf message with the same
fields. The real classes are built on first use, because importing protobuf takes as long as starting a plugin, and the
two can then overlap.
"""

from __future__ import annotations

import re
import threading
from typing import TYPE_CHECKING, Any, ClassVar, Final, Generic, Self, TypeVar, dataclass_transform

if TYPE_CHECKING:
    from google.protobuf.descriptor_pb2 import FieldDescriptorProto

T = TypeVar("T")

_SCALARS: Final = {"bool": "TYPE_BOOL", "bytes": "TYPE_BYTES", "int": "TYPE_INT64", "str": "TYPE_STRING"}

_declared: Final[list[type[Message]]] = []
_built: Final[dict[type[Message], Any]] = {}
_building: Final = threading.Lock()


class Field(Generic[T]):
    """None leaves a field unset. One that is unset reads as its type's empty value."""

    def __init__(self, number: int) -> None:
        self.number = number

    if TYPE_CHECKING:

        def __get__(self, instance: object, owner: type) -> T: ...

        def __set__(self, instance: object, value: T | None) -> None: ...


@dataclass_transform(kw_only_default=True)
class Message:
    _fields: ClassVar[dict[str, tuple[int, str]]] = {}  # the number and the annotation

    def __init_subclass__(cls) -> None:
        own = {name: (vars(cls)[name].number, annotation) for name, annotation in cls.__annotations__.items()}
        cls._fields = cls._fields | own
        _declared.append(cls)

    @classmethod
    def parse(cls, data: bytes) -> Self:
        """Raises protobuf's `DecodeError`."""
        message: Self = protobuf_class(cls).FromString(data)
        return message

    if TYPE_CHECKING:

        def HasField(self, name: str) -> bool: ...

        def SerializeToString(self) -> bytes: ...

    else:

        def __new__(cls, **fields):
            return protobuf_class(cls)(**fields)


def protobuf_class(declared: type[Message]) -> Any:
    if declared not in _built:
        build_classes()
    return _built[declared]


def build_classes() -> None:
    """They get a pool of their own, so that their names cannot clash with a program's."""
    from google.protobuf import descriptor_pool, message_factory
    from google.protobuf.descriptor_pb2 import FileDescriptorProto

    with _building:  # Messages from two pools cannot be nested in each other.
        if _built:
            return
        # In proto2 every field knows whether it is set, which tells an index of 0 from none.
        file = FileDescriptorProto(name="plugin.proto", syntax="proto2")
        for cls in _declared:
            message = file.message_type.add(name=cls.__name__)
            for name, (number, annotation) in cls._fields.items():
                _set_type(message.field.add(name=name, number=number), annotation)
        pool = descriptor_pool.DescriptorPool()
        pool.Add(file)
        for cls in _declared:
            _built[cls] = message_factory.GetMessageClass(pool.FindMessageTypeByName(cls.__name__))


def _set_type(field: FieldDescriptorProto, annotation: str) -> None:
    *wrappers, kind = re.findall(r"\w+", annotation)
    field.label = field.LABEL_REPEATED if "Sequence" in wrappers else field.LABEL_OPTIONAL
    if kind in _SCALARS:
        field.type = field.Type.Value(_SCALARS[kind])
    else:
        field.type, field.type_name = field.TYPE_MESSAGE, kind
