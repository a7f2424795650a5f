"""Evaluates expressions in-process, and describes results as the expression corpus does."""

import json
from functools import partial
from pathlib import Path

import msgspec

from landform.diagnostics import ConfigError, Error
from landform.language.expression import Expression
from landform.language.function_table import Functions
from landform.language.scope import Scope
from landform.syntax.parser import parse_file
from landform.values.json_codec import to_plain, type_to_json
from landform.values.msgpack_codec import as_saved
from landform.values.types import STRING
from landform.values.value import DYNAMIC_UNKNOWN, NOT_NULL, SENSITIVE, children, object_of, string, unknown

CORPUS = Path(__file__).parent.parent / "conformance" / "expressions"
COMPARED = ("error", "type", "value", "unknown", "sensitive", "marks")

# The inputs of `terraform_data` resources that are never applied: each has an unknown `output` of that type.
UNAPPLIED = {
    "string": '"text"',
    "number": "7",
    "bool": "true",
    "list": 'tolist(["a", "b"])',
    "set": 'toset(["a", "b"])',
    "map": "tomap({ a = 1, b = 2 })",
    "tuple": '["a", 1]',
    "object": '{ name = "a", port = 1 }',
}


def _resolve(phase, reference):
    if str(reference) in ("path.module", "path.root"):
        return string(".")
    if reference.resource and reference.resource.type == "terraform_data" and reference.name in UNAPPLIED:
        if phase == "validate":
            return object_of({"id": unknown(STRING), "input": DYNAMIC_UNKNOWN, "output": DYNAMIC_UNKNOWN})
        given = evaluate(UNAPPLIED[reference.name])
        return object_of({"id": unknown(STRING, NOT_NULL), "input": given, "output": unknown(given.type)})
    raise ConfigError("Reference to undeclared object", str(reference), at=reference.range)


def _scope(phase):
    functions = Functions(CORPUS, Path.home(), pure=phase != "apply", plan_timestamp="2001-02-03T04:05:06Z")
    return Scope({}, partial(_resolve, phase), functions)


SCOPE = _scope("apply")


def expression(text):
    return Expression(parse_file("case.tf", f"value = {text}\n".encode()).just_attributes()["value"].expr)


def evaluate(text, scope=SCOPE):
    return expression(text).evaluate(scope)


def decode(text):
    """JSON, with each number as its text, since the digits must match."""
    return json.loads(text, parse_int=_Number, parse_float=_Number)


class _Number(msgspec.Struct):
    text: str


def read_cases(path):
    return [decode(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def expected(case):
    return {field: case[field] for field in COMPARED if field in case}


def outcome(case):
    """What landform makes of a case, in the fields of `expected`; and the summary of its error, if it has one."""
    planning = case["group"].startswith("unknown")
    try:
        compiled = expression(case["expr"])
        for reference in compiled.references:
            SCOPE.resolve(reference)
        if planning:
            compiled.evaluate(_scope("validate"))
        value = as_saved(compiled.evaluate(_scope("plan") if planning else SCOPE))
    except Error as error:
        return {"error": True}, error.diagnostics[0].summary
    result = {"value": decode(msgspec.json.encode(_known_part(value))), "sensitive": bool(value.deep_marks & SENSITIVE)}
    if planning:
        result["unknown"] = not value.is_wholly_known and _mask(value, lambda each: not each.is_known)
    else:
        result["type"] = type_to_json(value.type)
    if result["sensitive"]:
        result["marks"] = _mask(value, lambda each: each.marks & SENSITIVE)
    return result, None


def _known_part(value):
    if value.is_wholly_known:
        return to_plain(value)
    if isinstance(value.raw, dict):
        return {key: _known_part(item) for key, item in value.raw.items() if item.is_known}
    return [_known_part(item) for item in value.raw] if value.is_known else None


def _mask(value, holds):
    """The form of `after_unknown` and `after_sensitive` in a plan's JSON."""
    if holds(value):
        return True
    if value.is_null or value.type.is_primitive or value.type.kind == "dynamic":
        return False
    if value.type.kind in ("map", "object"):
        masks = {key: _mask(item, holds) for key, item in (value.raw.items() if value.is_known else ())}
        return {key: mask for key, mask in masks.items() if mask is not False}
    return [_mask(item, holds) for item in children(value)]
