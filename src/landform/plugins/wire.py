"""Values, paths and diagnostics, to and from their messages."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from landform.diagnostics import Blame, Diagnostic, Severity
from landform.plugins import messages as pb
from landform.schema import FunctionSchema
from landform.values.json_codec import decode_json
from landform.values.msgpack_codec import decode_msgpack, encode_msgpack
from landform.values.paths import Path
from landform.values.types import Type
from landform.values.value import Value, integer, null, string

_ERROR: Final = 1
_WARNING: Final = 2


def write_value(value: Value, of: Type) -> pb.Dynamic:
    return pb.Dynamic(msgpack=encode_msgpack(value, of))


def read_value(message: pb.Dynamic, of: Type) -> Value:
    if data := message.msgpack:
        return decode_msgpack(data, of)
    return decode_json(message.json, of) if message.json else null(of)


def parameter_types(function: FunctionSchema, count: int) -> list[Type]:
    """The types in which that many arguments travel."""
    types = [parameter.type for parameter in function.parameters]
    return types + [function.variadic.type] * (count - len(types)) if function.variadic else types


def write_path(path: Path) -> pb.Path:
    """A set's element cannot be named, so the path ends before one."""
    steps: list[pb.Step] = []
    for step in path:
        if isinstance(step, str):
            steps.append(pb.Step(name=step))
        elif type(step.raw) in (str, int):
            steps.append(pb.Step(key=step.raw) if isinstance(step.raw, str) else pb.Step(index=step.raw))
        else:
            break
    return pb.Path(steps=steps)


def read_path(message: pb.Path) -> Path:
    return tuple([_read_step(step) for step in message.steps])


def _read_step(step: pb.Step) -> str | Value:
    if step.HasField("index"):
        return integer(step.index)
    return string(step.key) if step.HasField("key") else step.name


def write_diagnostics(diagnostics: Iterable[Diagnostic]) -> list[pb.Diagnostic]:
    return [
        pb.Diagnostic(
            severity=_ERROR if each.is_error else _WARNING,
            summary=each.summary,
            detail=each.detail,
            attribute=write_path(_as_path(each.attribute)) if each.attribute else None,
        )
        for each in diagnostics
    ]


def _as_path(attribute: tuple[str | int, ...]) -> Path:
    return tuple([step if isinstance(step, str) else integer(step) for step in attribute])


def read_diagnostics(messages: Iterable[pb.Diagnostic]) -> list[Diagnostic]:
    return [
        Diagnostic(
            Severity.WARNING if each.severity == _WARNING else Severity.ERROR,
            each.summary,
            each.detail,
            blame=Blame.PROVIDER,
            attribute=tuple([step if isinstance(step, str) else step.raw for step in read_path(each.attribute)]),
        )
        for each in messages
    ]
