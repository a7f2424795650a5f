import json

import pytest
from msgspec.structs import replace

from landform.diagnostics import Error
from landform.language.bodies import CompiledBody
from landform.language.scope import Scope
from landform.schema import Attribute, Block, Nested
from landform.syntax.parser import parse_file
from landform.values.marks import marked_paths
from landform.values.paths import path_text
from landform.values.python import UNKNOWN, to_python
from landform.values.types import DYNAMIC, NUMBER, STRING, conforms, list_type, object_type
from landform.values.value import SENSITIVE
from tests.support.expressions import SCOPE


def optional(of, nested=None):
    return Attribute(type=of, nested=nested, optional=True)


PORT = Block({"port": Attribute(type=NUMBER, required=True)})
LOOSE = Block({"any": optional(DYNAMIC)})
SCHEMA = Block(
    {"name": optional(STRING), "routes": optional(list_type(object_type({"to": STRING, "via": STRING})))},
    {
        "one": Nested("single", PORT),
        "group": Nested("group", Block({"name": optional(STRING)})),
        "many": Nested("list", PORT, max_items=3),
        "unique": Nested("set", PORT),
        "named": Nested("map", PORT),
        "loose": Nested("list", LOOSE),
        "outer": Nested("list", Block(blocks={"inner": Nested("list", PORT, min_items=1)})),
    },
)
EMPTY = {"name": None, "routes": None, "one": None, "group": {"name": None}, "named": {}} | {
    name: [] for name in ("many", "unique", "loose", "outer")
}


def compiled(source, schema=SCHEMA):
    name, text = ("a.tf", source) if isinstance(source, str) else ("a.tf.json", json.dumps(source))
    return CompiledBody(parse_file(name, text.encode()), schema)


def dynamic(name, for_each, content, extra=""):
    return f'dynamic "{name}" {{\nfor_each = {for_each}\n{extra}\ncontent {{\n{content}\n}}\n}}\n'


def ports(*numbers):
    return [{"port": each} for each in numbers]


@pytest.mark.parametrize(
    ("source", "result"),
    [
        ("", {}),
        ('name = 1\none { port = "2" }', {"name": "1", "one": {"port": 2}}),
        ("unique { port = 2 }\nunique { port = 1 }\nunique { port = 2 }", {"unique": ports(1, 2)}),
        ('named "b" { port = 1 }', {"named": {"b": {"port": 1}}}),
        ('loose { any = 1 }\nloose { any = "a" }', {"loose": [{"any": 1}, {"any": "a"}]}),
        ("many { port = 9 }\n" + dynamic("many", "[5, 6]", "port = many.key + many.value"), {"many": ports(9, 5, 7)}),
        (dynamic("many", "toset([4, 3])", "port = it.key", "iterator = it"), {"many": ports(3, 4)}),
        (dynamic("one", "[]", "port = [][0]"), {}),
        (dynamic("named", "{ a = 1 }", "port = named.value", "labels = [named.key]"), {"named": {"a": {"port": 1}}}),
        (
            dynamic("outer", "[[1, 2]]", dynamic("inner", "outer.value", "port = inner.value * 10 + outer.key")),
            {"outer": [{"inner": ports(10, 20)}]},
        ),
        ("many { port = 1 }\n" + dynamic("many", "terraform_data.list.output", "port = 2"), {"many": UNKNOWN}),
        (dynamic("many", "[terraform_data.number.output]", "port = many.value"), {"many": ports(UNKNOWN)}),
        (dynamic("one", "terraform_data.list.output", "port = 2"), {"one": {"port": UNKNOWN}}),
        (dynamic("routes", "terraform_data.list.output", 'to = "a"'), {"routes": [{"to": UNKNOWN, "via": None}]}),
        ("routes = []", {"routes": []}),
        ('routes { to = "a" }', {"routes": [{"to": "a", "via": None}]}),
        (dynamic("routes", '["a"]', "via = routes.value"), {"routes": [{"to": None, "via": "a"}]}),
        # Null leaves what the provider has alone, where an empty list would delete it.
        (dynamic("routes", "[]", "via = routes.value"), {}),
        ({"name": "${1 + 1}", "many": [{"port": 1}, {"port": 2}], "//": ""}, {"name": "2", "many": ports(1, 2)}),
        ({"routes": [{"to": "a", "via": None}]}, {"routes": [{"to": "a", "via": None}]}),
        (
            {"dynamic": {"many": {"for_each": "${[7]}", "iterator": "it", "content": {"port": "${it.value}"}}}},
            {"many": ports(7)},
        ),
    ],
)
def test_value(source, result):
    value = compiled(source).evaluate(SCOPE)
    assert to_python(value) == EMPTY | result
    assert conforms(value.type, SCHEMA.type)
    assert value.is_wholly_known == ("UNKNOWN" not in repr(result))


@pytest.mark.parametrize(
    ("source", "summary"),
    [
        ("nam = 1", "Unsupported argument"),
        ("many = []", "Unsupported argument"),
        ("name {}", "Unsupported block type"),
        ("one {}", "Missing required argument"),
        ("name = []", "Incorrect attribute value type"),
        ("name = word", "Invalid reference"),
        ("one { port = 1 }\n" * 2, "Duplicate one block"),
        ('named "a" { port = 1 }\n' * 2, "Duplicate named block"),
        (dynamic("many", "range(4)", "port = 1"), "Too many many blocks"),
        ("outer {}", "Insufficient inner blocks"),
        ('routes = []\nroutes { to = "a" }', "Unsupported argument"),
        ('routes = [{ to = "a" }]', "Incorrect attribute value type"),
        (dynamic("name", "[]", ""), "Unsupported block type"),
        (dynamic("many", "null", "port = 1"), "Invalid dynamic for_each value"),
        (dynamic("many", '"a"', "port = 1"), "Invalid dynamic for_each value"),
        (dynamic("many", "[1]", "port = 1", "iterator = a.b"), "Invalid dynamic iterator name"),
        (dynamic("named", "[1]", "port = 1", "labels = [null]"), "Invalid dynamic block label"),
        ('dynamic "many" { for_each = [] }', "Missing dynamic content block"),
    ],
)
def test_error(source, summary):
    with pytest.raises(Error) as raised:
        compiled(source).evaluate(SCOPE)
    assert [each.summary for each in raised.value.diagnostics] == [summary]


def test_a_file_is_noted_in_blocks_whose_number_is_unknown():
    noted = []
    functions = replace(SCOPE.functions, on_file_read=lambda probe, arguments, sensitive: noted.extend(arguments))
    body = compiled(dynamic("many", "terraform_data.list.output", 'port = many.value + file("absent")'))
    value = body.evaluate(Scope(SCOPE.variables, SCOPE.resolve, functions))
    assert (noted, to_python(value)["many"]) == (["absent"], UNKNOWN)


def test_nested_attributes_may_leave_out_what_is_not_required():
    nested = Nested("map", Block({"port": PORT.attributes["port"], "id": Attribute(type=STRING, computed=True)}))
    schema = Block({"rules": optional(nested.type, nested)})
    value = compiled("rules = { a = { port = 1 } }", schema).evaluate(SCOPE)
    assert (to_python(value), value.type) == ({"rules": {"a": {"id": None, "port": 1}}}, schema.type)
    with pytest.raises(Error, match='at a: attribute "port" is required'):
        compiled("rules = { a = {} }", schema).evaluate(SCOPE)


def test_marks():
    source = "unique { port = sensitive(1) }\none { port = sensitive(1) }\n" + dynamic(
        "many", "sensitive([1])", "port = 1"
    )
    paths = marked_paths(compiled(source).evaluate(SCOPE), SENSITIVE)
    assert list(map(path_text, paths)) == [".many[0].port", ".one.port", ".unique"]


def test_references_leave_out_iterators():
    body = compiled("name = var.a\n" + dynamic("many", "many.x", "port = many.value + local.b"))
    assert list(map(str, body.references)) == ["var.a", "many.x", "local.b"]
    assert {name: len(found) for name, found in body.argument_references.items()} == {"name": 1, "many": 2}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (("name",), "name = 0"),
        (("many", 1, "port"), "port = 2"),
        (("many", 5, "port"), "port = 3"),
        (("named", "b", "port"), "port = 5"),
        (("group", "name"), "group"),
        (("one", "port"), None),
        ((), None),
    ],
)
def test_locate(path, text):
    source = "name = 0\nmany { port = 1 }\nmany { port = 2 }\n" + dynamic("many", "[]", "port = 3")
    found = compiled(source + 'named "a" { port = 4 }\nnamed "b" { port = 5 }\ngroup {}').locate(path)
    assert (found and found.text) == text
