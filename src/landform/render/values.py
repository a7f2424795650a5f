"""A value as `output` and `console` print it: with enough conversions written out to show its type."""

from __future__ import annotations

from landform.values.numbers import number_text
from landform.values.quoting import go_quote
from landform.values.types import DYNAMIC, NUMBER, STRING, Type
from landform.values.value import EPHEMERAL, SENSITIVE, Value


def primitive_text(value: Value) -> str:
    """A known string, number or bool, unquoted."""
    if value.type is NUMBER:
        return number_text(value)
    return str(value.raw) if value.type is STRING else "true" if value.raw else "false"


def value_text(value: Value, indent: str = "") -> str:
    if value.flags & SENSITIVE:
        return "(sensitive value)"
    if value.flags & EPHEMERAL:
        return "(ephemeral value)"
    if not value.is_known:
        return "(known after apply)"
    kind = value.type.kind
    if value.is_null:
        return _null_text(value.type)
    if kind == "string":
        return _heredoc(value.raw, indent) if "\n" in value.raw else go_quote(value.raw)
    if value.type.is_primitive:
        return primitive_text(value)
    inner = indent + "  "
    if kind in ("map", "object"):
        brackets, lines = (
            "{}",
            [f"{inner}{go_quote(key)} = {value_text(each, inner)}\n" for key, each in value.raw.items()],
        )
    else:
        brackets, lines = "[]", [f"{inner}{value_text(each, inner)},\n" for each in value.raw]
    text = f"{brackets[0]}\n{''.join(lines)}{indent}{brackets[1]}" if lines else brackets
    return f"to{kind}({text})" if value.type.is_collection else text


def _null_text(of: Type) -> str:
    if of is DYNAMIC:
        return "null"
    if of.is_primitive:
        return f"to{of.kind}(null)"
    if of.is_collection:
        return f"to{of.kind}(null) /* of {of.element.description} */"
    return f"null /* {of.kind} */"


def _heredoc(text: str, indent: str) -> str:
    lines = text.split("\n")
    taken = {line.strip() for line in lines}
    marker = "EOT"
    while marker in taken:
        marker += "_"
    body = "".join([f"{indent}{line}\n" for line in lines])
    return f"{'<<-' if indent else '<<'}{marker}\n{body}{indent}{marker}"


def type_text(of: Type, indent: str = "") -> str:
    """The answer to the console's `type()`."""
    inner = indent + "    "
    if of.kind == "object":
        lines = [f"{inner}{name}: {type_text(each, inner)},\n" for name, each in of.attributes.items()]
        return f"object({{\n{''.join(lines)}{indent}}})" if lines else "object({})"
    if of.kind == "tuple":
        lines = [f"{inner}{type_text(each, inner)},\n" for each in of.elements]
        return f"tuple([\n{''.join(lines)}{indent}])" if lines else "tuple([])"
    return f"{of.kind}({type_text(of.element, indent)})" if of.is_collection else of.kind
