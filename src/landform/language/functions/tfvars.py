"""The functions of the built-in provider, which write and read values in the language's own syntax."""

from __future__ import annotations

from collections.abc import Mapping

from landform.addresses import quote
from landform.addresses.parse import is_identifier
from landform.diagnostics import Error
from landform.language.expression import Expression
from landform.language.function import CallError, function
from landform.language.functions.shapes import MAPPINGS, require_kind
from landform.language.scope import Scope
from landform.syntax.layout import lay_out
from landform.syntax.parser import parse_file
from landform.values.numbers import number_text
from landform.values.types import DYNAMIC, NUMBER, STRING
from landform.values.value import Value, object_of


def _source(value: Value) -> str:
    raw = value.raw
    if isinstance(raw, str):
        return quote(raw)
    if isinstance(raw, tuple):
        return f"[{', '.join(map(_source, raw))}]"
    if isinstance(raw, dict):
        return f"{{\n{_assignments(raw)}}}" if raw else "{}"
    if raw is None:
        return "null"
    return number_text(value) if value.type is NUMBER else str(raw).lower()


def _assignments(values: Mapping[str, Value]) -> str:
    return "".join(f"{key if is_identifier(key) else quote(key)} = {_source(item)}\n" for key, item in values.items())


@function(DYNAMIC, returns=STRING, wholly_known=True, nullable=True)
def encode_expr(value: Value) -> str:
    return lay_out(_source(value))


@function(DYNAMIC, returns=STRING, wholly_known=True, nullable=True)
def encode_tfvars(values: Value) -> str:
    require_kind(values, MAPPINGS, 0)
    for name in values.raw:
        if not is_identifier(name):
            raise CallError("every key must be a valid name for a variable", 0, quoting=quote(name))
    return lay_out(_assignments(values.raw))


@function(STRING, returns=DYNAMIC, nullable=True)
def decode_tfvars(text: str) -> Value:
    constants = Scope({}, None, None)
    try:
        attributes = parse_file("<tfvars>", text.encode()).just_attributes()
        return object_of({name: Expression(each.expr).evaluate(constants) for name, each in attributes.items()})
    except Error as error:
        raise CallError("this is not a valid file of variables", 0, quoting=str(error)) from None
