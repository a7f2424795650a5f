"""What the expression corpus cannot show: references, scopes, and the wording of errors."""

import pytest
from msgspec.structs import replace

from landform.diagnostics import ConfigError, Error
from landform.language.expression import Expression
from landform.language.scope import Scope
from landform.limits import MAX_NESTING
from landform.syntax.parser import parse_file
from landform.values.paths import path_text
from landform.values.python import from_python, to_python
from landform.values.value import SENSITIVE
from tests.support.expressions import SCOPE, evaluate, expression


def problems(text, scope=SCOPE):
    with pytest.raises(Error) as raised:
        evaluate(text, scope)
    return raised.value.diagnostics


@pytest.mark.parametrize(
    ("text", "kind", "subject", "rest", "output"),
    [
        ("var.a.b", "var", "var.a", ".b", None),
        ('a.b[0].c["d"][count.index].e', "resource", "a.b", '[0].c["d"]', None),
        ("data.a.b.c", "resource", "data.a.b", ".c", None),
        ("ephemeral.a.b", "resource", "ephemeral.a.b", "", None),
        ("resource.var.b[*].id", "resource", "var.b", "", None),
        ("module.m", "module", "module.m", "", None),
        ("module.m.o.p", "module", "module.m", ".o.p", "o"),
        ('module.m["k"].o', "module", "module.m", '["k"].o', "o"),
        ("module.m[each.key].o", "module", "module.m", "", None),
        ("tofu.workspace", "terraform", "terraform.workspace", "", None),
        ("self.id", "self", "self", ".id", None),
    ],
)
def test_reference(text, kind, subject, rest, output):
    first = expression(text).references[0]
    assert (first.kind, str(first), path_text(first.rest), first.output) == (kind, subject, rest, output)


@pytest.mark.parametrize("text", ["var", 'var["a"]', "word", "data.a", "a[0]", "true ? 1 : module", "try(local, 1)"])
def test_a_malformed_reference_is_an_error_wherever_it_stands(text):
    with pytest.raises(Error, match="Invalid reference"):
        _ = expression(text).references
    assert problems(text)[0].summary == "Invalid reference"


def test_loop_variables_are_not_references():
    compiled = expression("[for var in var.a : [for k, v in var.b : [k, v.c, local.d]]][k.e]")
    assert list(map(str, compiled.references)) == ["var.a", "local.d", "k.e"]
    assert [name.name for name in compiled.names] == ["var", "local", "k"]


def test_variables_come_before_references():
    scope = Scope({"each": from_python({"key": "a"})}, lambda reference: from_python({"b": str(reference)}))
    assert to_python(evaluate("[each.key, var.a.b]", scope)) == ["a", "var.a"]


@pytest.mark.parametrize("text", ["try(var.a, 1)", "can(var.a)", "true ? 1 : var.a", "false && var.a"])
def test_nothing_hides_an_undeclared_object(text):
    with pytest.raises(ConfigError, match="undeclared"):
        evaluate(text)


@pytest.mark.parametrize(
    ("text", "summary"),
    [
        ("var.a", "Variables not allowed"),
        ("max(1)", "Function calls not allowed"),
        ("try(1)", "Function calls not allowed"),
    ],
)
def test_an_empty_scope_allows_only_literals(text, summary):
    assert problems(text, Scope())[0].summary == summary


def test_each_mistake_is_reported_once_with_its_place():
    found = problems('[[for x in [1, 2, 3] : x.a],\n1 + "b"]')
    assert [(each.summary, each.at.line, each.at.text) for each in found] == [
        ("Unsupported attribute", 1, ".a"),
        ("Invalid operand", 2, '"b"'),
    ]


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("{ colour = 1 }.color", 'Did you mean "colour"?'),
        ('tomap({ colour = 1 })["color"]', 'Did you mean "colour"?'),
        ("lenght([])", 'Did you mean "length"?'),
        ("[{ a = 1 }].a", "write [*].a"),
        ("[1, 2][2]", "which is 2"),
        ("true ? { a = [1] } : { a = 1 }", 'in attribute "a", the true result has type tuple'),
        ('{ for x in ["a", "a"] : x => 1 }', 'the key "a"'),
        ("try([][0], {}.a)", 'no attribute named "a"'),
    ],
)
def test_errors_help(text, hint):
    assert hint in problems(text)[0].detail


@pytest.mark.parametrize(
    "form",
    [
        "%s({ hunter2 = 1 }).hunter",
        '%s({ hunter2 = 1 })["hunter"]',
        '{ a = 1 }[%s("hunter2")]',
        '{ for x in %s(["hunter2", "hunter2"]) : x => 1 }',
        '{ for x in [1, 2] : %s("hunter2") => 1 }',
        '[for x in %s(["hunter2"]) : { a = 1 }[x]]',
        '[for x in %s(["hunter2"]) : cidrhost(x, 1)]',
        "%s([{ hunter2 = 1 }])[*].hunter",
        "true ? %s({ hunter2 = [] }) : { z = 1 }",
        'try({}[%s("hunter2")])',
        "convert(%s({ hunter2 = [] }), map(string))",
    ],
)
def test_errors_show_a_value_unless_it_is_sensitive(form):
    assert "hunter2" in str(Error(problems(form % "")))
    assert "hunter2" not in "".join(each.detail for each in problems(form % "sensitive"))


@pytest.mark.parametrize(
    "form",
    ["[%s]", "{ a = %s }", "[for x in [1] : %s]", "try(%s)", "coalesce(%s)", '"a${%s}"', "-(1 + %s)", "[0, 1][%s]"],
)
def test_the_deepest_expression_that_parses_can_be_evaluated(form):
    texts = ["1"]
    for _ in range(MAX_NESTING):
        texts.append(form % texts[-1])
    for text in reversed(texts):
        try:
            compiled = expression(text)
        except Error:
            continue
        assert compiled.evaluate(SCOPE).is_wholly_known
        return
    pytest.fail("none parsed")


def test_json_strings_are_templates_and_keys_may_not_repeat():
    body = parse_file("a.tf.json", b'{"good": {"${1 + 1}": ["${[1]}", "a${1}"]}, "bad": {"${1}": 1, "1": 2}}')
    good, bad = (Expression(each.expr) for each in body.just_attributes().values())
    assert to_python(good.evaluate(SCOPE)) == {"2": [[1], "a1"]}
    with pytest.raises(Error, match="Duplicate object attribute"):
        bad.evaluate(SCOPE)


def test_a_splat_is_reused_only_for_the_same_source_and_keys():
    fixed, keyed = expression("items[*].a"), expression("items[*][key]")
    first, second = from_python([{"a": 1, "b": 2}]), from_python([{"a": 3}])

    def scope(items, key="a"):
        return Scope({"items": items, "key": from_python(key)})

    assert fixed.evaluate(scope(first)) is fixed.evaluate(scope(first))
    assert to_python(fixed.evaluate(scope(second))) == [3]
    assert [to_python(keyed.evaluate(scope(first, key))) for key in "ab"] == [[1], [2]]
    broken = scope(from_python([{}]))
    for _ in range(2):
        with pytest.raises(Error, match="Unsupported attribute"):
            fixed.evaluate(broken)


def test_a_call_is_repeated_only_if_its_result_could_differ(tmp_path):
    keys, mapping = expression("keys(m)"), evaluate("{ a = 1 }")
    first, again, secret, other = (
        keys.evaluate(replace(SCOPE, variables={"m": each}))
        for each in (mapping, mapping, mapping.marked(SENSITIVE), evaluate("{ b = 1 }"))
    )
    assert again is first
    assert (first.marks, secret.marks, to_python(first), to_python(other)) == (0, SENSITIVE, ["a"], ["b"])

    assert len(evaluate("toset([for each in range(3) : uuid()])").raw) == 3
    reading = expression(f'file("{tmp_path}/note")')
    for text in ("one", "two"):
        (tmp_path / "note").write_text(text)
        assert reading.evaluate(SCOPE).raw == text
