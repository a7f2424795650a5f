from pathlib import Path

import pytest

from landform.diagnostics import Error
from landform.state.view import State
from tests.support.states import APPLY, snapshot_of

LEGACY = Path(__file__).with_name("legacy-v3.tfstate")
EVERYTHING = "R static R 100 R 200 201 202 R 300 302 310 R - M R 400 R calm-otter M R 601 M R 500"


def summary(results):
    return " ".join(each.value["id"] if each.kind == "instance" else each.kind[0].upper() for each in results)


@pytest.mark.parametrize(
    ("addresses", "expected"),
    [
        ("", EVERYTHING),
        ("null_resource.web", "R 300 302 310"),
        ("null_resource.web[10]", "310"),
        ("null_resource.web.primary[2]", "302"),
        ("null_resource.web[2].primary", "302"),
        ("null_resource.swap", "R 200 201 202"),
        ("null_resource.swap.deposed", "201 202"),
        ("null_resource.swap.deposed.00000002", "202"),
        (".tainted", "100"),
        (".deposed", "201 202 601"),
        ("data.null_data_source.info", "R static"),
        ("module.app", "M R 400 R calm-otter M R 500"),
        ("module.app.", "M R 400 R calm-otter M R 500"),
        ("module.app.primary", "400 calm-otter 500"),
        ("module.app.null_resource.web", "R 400"),
        ("module.app2", "M R 601"),
        ("module.app.module.db null_resource.web[2] module.app.module.db.null_resource.web", "302 M R 500"),
        ("null_resource.swap.deposed null_resource.swap", "R 200 201 202"),
        ("null_data_source.info module.ap module.db null_resource.swap[0]", ""),
        ('null_resource.swap.tainted module.app2.primary null_resource.web["2"] null_resource.primary', ""),
    ],
)
def test_selects(addresses, expected):
    assert summary(State.load(LEGACY).filter(*addresses.split())) == expected


@pytest.mark.parametrize(
    "address",
    [
        *("null_resource", "null_resource.web.2", "null_resource.web[*]", "", "[2]", ".", "tainted", "module"),
        *("a.b.c", "a.b.primary.00000001", "a.b[1].primary[2]", ".deposed.00000001", "module.a.deposed.00000001"),
        *("a.b[key]", "module.a.0", "a.b.", ".a.b"),
    ],
)
def test_one_bad_address_fails_the_call(address):
    with pytest.raises(Error, match="Invalid address") as caught:
        State.load(LEGACY).filter("module.app", address)
    assert address in str(caught.value)


def test_parents_are_linked_even_when_not_selected():
    (result,) = State.load(LEGACY).filter("module.app.module.db.null_resource.web.primary")
    chain = []
    while result:
        chain.append((result.kind, result.address, result.module_path))
        result = result.parent
    assert chain == [
        ("instance", "module.app.module.db.null_resource.web", ("app", "db")),
        ("resource", "module.app.module.db.null_resource.web", ("app", "db")),
        ("module", "module.app.module.db", ("app", "db")),
        ("module", "module.app", ("app",)),
    ]


def test_each_address_finds_its_result_again():
    state = State.load(LEGACY)
    assert all(result in state.filter(result.address) for result in state.filter())


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("module.m", ["module.m[2]", "module.m[10]", 'module.m["a.b"]', "module.m[2].module.module"]),
        ("module.m[2]", ["module.m[2]", "module.m[2].module.module"]),
        ('module.m["a.b"]', ['module.m["a.b"]']),
        ("module.m.module.module", []),
        ("module.module", []),
    ],
)
def test_only_the_last_module_step_may_leave_out_its_key(address, expected):
    state = State(snapshot_of("module.m[10].a.b", 'module.m["a.b"].a.b', "module.m[2].module.module.a.b"))
    assert [each.address for each in state.filter(address) if each.kind == "module"] == expected


def test_a_container_gives_its_instances_and_no_repr_shows_them():
    state = State.load(LEGACY)
    module, resource, instance = state.filter("module.app2")
    assert module.value == resource.value == {"module.app2.null_resource.gone.deposed.00000001": {"id": "601"}}
    assert "601" not in repr(instance)
    assert state.outputs["zones"] == ["south", "north"]


DYNAMIC = """
resource "terraform_data" "a" {
  input            = { size = 2, look_alike = { value = "x", type = "string" }, names = ["a"], none = null }
  triggers_replace = tomap({ value = "x", type = "string" })
}
output "open" { value = 1 }
output "secret" {
  value     = "hush"
  sensitive = true
}
"""


@pytest.mark.parametrize("program", ["landform", "tofu", "terraform"])
def test_dynamic_attributes_are_values_and_sensitive_outputs_are_named(project, program):
    project.write("main.tf", DYNAMIC)
    project.run(program, *APPLY)
    state, look_alike = State.load(project / "terraform.tfstate"), {"type": "string", "value": "x"}
    value = state.filter("terraform_data.a.primary")[0].value
    assert value["input"] == value["output"] == {"size": 2, "look_alike": look_alike, "names": ["a"], "none": None}
    assert value["triggers_replace"] == look_alike
    assert (state.outputs, state.sensitive_outputs) == ({"open": 1, "secret": "hush"}, {"secret"})
