"""The call wrapper and the table, and what holds for every function."""

import json
from itertools import product

import pytest
from msgspec.structs import replace

from landform.diagnostics import Error
from landform.language.function import CallError, from_schema
from landform.language.scope import Scope
from landform.schema import FunctionSchema, Parameter
from landform.values.types import NUMBER, STRING, list_type
from landform.values.value import EPHEMERAL, SENSITIVE, null, string, unknown
from tests.support.commands import run
from tests.support.expressions import SCOPE, evaluate

TABLE = SCOPE.functions
NAMES = [name for name in TABLE.names() if TABLE.get(name)]
ODD_VALUES = [
    *("null", "tostring(null)", "true", "-1", "2", "0.5", "1e30", "1 / 0", '""', '"%d{["', '"10.0.0.0/8"'),
    *("[]", "{}", '["a", null]', "[[1], {}]", "{ a = null }", "toset([1, 2])", "tolist([null])", "tomap({ a = [] })"),
    *(f"terraform_data.{name}.output" for name in ("string", "number", "set", "map", "tuple", "object")),
    *("jsondecode(terraform_data.string.id)", "toset([terraform_data.string.id, 1])", "sensitive([sensitive(1)])"),
]


@pytest.mark.parametrize("peer", ["tofu", "terraform"])
def test_every_function_of_the_peer_exists_with_its_parameters(peer, tmp_path, env):
    signatures = json.loads(run(peer, tmp_path, "metadata", "functions", "-json", env=env).stdout)
    for name, signature in signatures["function_signatures"].items():
        if name.removeprefix("core::") not in ("try", "can", "convert"):
            found = TABLE.get(name)
            assert len(found.parameters) == len(signature.get("parameters", ())), name
            assert (found.variadic is not None) == ("variadic_parameter" in signature), name


@pytest.mark.parametrize("name", NAMES)
def test_odd_arguments_give_a_value_or_a_call_error_and_keep_marks(name):
    function = TABLE.get(name)
    table = replace(TABLE, pure=True)
    values = [evaluate(text) for text in ODD_VALUES]
    count = max(len(function.parameters), 2 if function.variadic else 0)
    for arguments in product(*[values] * min(count, 2), *[values[::5]] * (count - 2)):
        try:
            function.call(arguments, table)
        except CallError:
            continue
        if name != "issensitive" and count and all(each.is_wholly_known and not each.is_null for each in arguments):
            result = function.call([each.marked(EPHEMERAL) for each in arguments], table)
            assert result.marks & EPHEMERAL or (name == "ephemeralasnull" and result.is_null), arguments


@pytest.mark.parametrize(
    "call",
    [
        "lookup({}, %s)",
        "parseint(%s, 2)",
        "cidrhost(%s, 1)",
        "file(%s)",
        'regex("(${%s}", "")',
        'formatdate("D", %s)',
        'timeadd("2024-01-01T00:00:00Z", %s)',
        'yamldecode("*${%s}")',
        'textencodebase64("a", %s)',
        "transpose({ (%s) = 1 })",
        'templatestring("$${${%s}}", {})',
        'templatestring("$${file(a)}", { a = %s })',
        'provider::terraform::encode_tfvars({ "${%s} " = 1 })',
    ],
)
def test_an_error_quotes_an_argument_unless_it_is_sensitive(call):
    with pytest.raises(Error, match="hunter2"):
        evaluate(call % '"hunter2"')
    with pytest.raises(Error) as raised:
        evaluate(call % 'sensitive("hunter2")')
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "call",
    [
        'indent(1e12, "a\\nb")',
        'format("%99999999999d", 1)',
        "setproduct(range(1000), range(1000), range(1000))",
        'parseint(format("%09999d", 1), 10)',
        'yamldecode(replace(format("%0999d", 0), "0", "["))',
        'fileset(".", replace(format("%030d", 0), "0", "{a,b}"))',
        'yamldecode(join("\\n", ["- &a0 x"], [for n in range(40) : "- &a${n + 1} [*a${n}, *a${n}]"]))',
    ],
)
def test_a_runaway_result_is_refused(call):
    with pytest.raises(Error, match=r"more than|longer than|invalid verb"):
        evaluate(call)


def test_ephemeralasnull_keeps_types_and_other_marks():
    scope = replace(SCOPE, variables={"token": string("t").marked(EPHEMERAL | SENSITIVE)})
    assert evaluate("ephemeralasnull({ a = [token], b = 1 })", scope) == evaluate(
        "{ a = [sensitive(tostring(null))], b = 1 }"
    )


def _provider_function(received, **options):
    def implementation(arguments):
        received.append(list(arguments))
        return string("result")

    rest = Parameter("rest", list_type(NUMBER))
    return from_schema(FunctionSchema((Parameter("text", STRING, **options),), STRING, rest), implementation)


def test_a_provider_gets_converted_unmarked_arguments():
    received = []
    result = _provider_function(received).call([evaluate("sensitive(1)"), evaluate('["2"]')], TABLE)
    assert received == [[string("1"), evaluate("tolist([2])")]]
    assert result == string("result").marked(SENSITIVE)


def test_a_provider_sees_unknowns_and_nulls_only_if_it_asks():
    received = []
    assert _provider_function(received).call([unknown(STRING)], TABLE) == unknown(STRING)
    assert _provider_function(received).call([string(""), evaluate("[terraform_data.number.output]")], TABLE).flags
    with pytest.raises(CallError, match="null"):
        _provider_function(received).call([null(STRING)], TABLE)
    assert received == []
    _provider_function(received, allow_unknown=True).call([unknown(STRING)], TABLE)
    _provider_function(received, allow_null=True).call([null(STRING)], TABLE)
    assert received == [[unknown(STRING)], [null(STRING)]]


def test_only_provider_names_reach_the_provider():
    asked = []
    table = TABLE.with_provider(asked.append)
    for name in ("nope", "core::nope", "upper", "provider::terraform::encode_expr", "provider::aws::arn_parse"):
        table.get(name)
    assert asked == ["provider::aws::arn_parse"]
    assert evaluate("core::upper(1)", Scope(functions=table)) == string("1")
