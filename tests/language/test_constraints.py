import pytest

from landform.diagnostics import Error
from landform.language.compiler import evaluate_constant
from landform.language.constraints import parse_constraint
from landform.syntax.parser import parse_expression, parse_file
from landform.values.convert import ConversionError
from landform.values.python import to_python
from tests.support.expressions import evaluate


def constraint(text):
    return parse_constraint(parse_expression(text, "type"), evaluate_constant)


@pytest.mark.parametrize(
    "text", ["any", "set(bool)", "tuple([string, map(any)])", "object({a=optional(number), b=any})"]
)
def test_a_type_prints_as_it_is_written(text):
    assert repr(constraint(text).type) == text


def test_json_holds_a_type_in_a_string():
    (attribute,) = parse_file("a.tf.json", b'{"type": "list(string)"}').just_attributes().values()
    assert repr(parse_constraint(attribute.expr, evaluate_constant).type) == "list(string)"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('"string"', "without quotes"),
        ("strng", 'Did you mean "string"'),
        ("string()", "takes no arguments"),
        ("list(list)", "takes one argument"),
        ("map(string, bool)", "takes one argument"),
        ("tuple(string)", "takes one argument"),
        ("list(optional(string))", "only for an attribute"),
        ('object({ "a" = string })', "bare name"),
        ("object({ a = string, a = bool })", "declared twice"),
        ("object({ a = optional() })", "takes the attribute's type"),
        ('object({ a = optional(number, "x") })', "Invalid default value"),
        ("object({ a = optional(number, var.a) })", "Variables not allowed"),
    ],
)
def test_invalid(text, message):
    with pytest.raises(Error, match=message):
        constraint(text)


@pytest.mark.parametrize(
    ("text", "given", "result"),
    [
        ("object({ a = optional(number, 1), b = optional(string) })", "{ a = null, c = 2 }", {"a": 1, "b": None}),
        ("object({ a = optional(number, 1) })", "null", None),
        ("object({ a = optional(object({ b = optional(string, 2) }), {}) })", "{}", {"a": {"b": "2"}}),
        ("object({ a = optional(object({ b = optional(string, 2) })) })", "{}", {"a": None}),
        ("set(object({ a = optional(number, 1) }))", "[{}, { a = 1 }, null]", [{"a": 1}, None]),
        ("map(object({ a = optional(bool, true) }))", "tomap({ k = {} })", {"k": {"a": True}}),
        ("tuple([any, object({ a = optional(bool, true) })])", "[{}, {}]", [{}, {"a": True}]),
        ("list(object({ a = optional(any, 1) }))", '[{}, { a = "x" }]', [{"a": "1"}, {"a": "x"}]),
    ],
)
def test_defaults(text, given, result):
    converted = constraint(text).convert(evaluate(given))
    assert to_python(converted) == result
    assert not converted.type.has_optional


def test_an_unknown_with_a_default_is_not_null_and_marks_stay():
    given = evaluate("sensitive({ a = terraform_data.string.output })")
    converted = constraint('object({ a = optional(string, "") })').convert(given)
    assert converted.raw["a"].raw.not_null and converted.marks == given.marks


def test_a_value_of_another_shape_is_refused():
    with pytest.raises(ConversionError, match="object required, but have tuple"):
        constraint("object({ a = optional(number, 1) })").convert(evaluate("[1]"))
