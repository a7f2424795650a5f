"""Where the engine saves work, the result is the one that the full work gives."""

import random

import pytest
from msgspec.structs import replace

from landform.diagnostics import Diagnostic, Error, Severity
from landform.engine.evaluate.expansion import Expansion
from landform.engine.evaluate.module_values import Instances
from landform.engine.validate import validate_config
from landform.language.function_table import Functions, is_pure
from landform.values.value import NULL, integer

PROVIDER = 'provider "fake" { region = "mars" }\n'


@pytest.mark.parametrize(
    "user",
    [
        'resource "fake_thing" "a" {}',
        'resource "fake_thing" "a" { count = 0 }',
        'data "fake_thing" "a" { for_each = {} }',
        'module "inner" {\n  source = "./inner"\n  count = 0\n}',
    ],
)
def test_a_plan_refuses_the_provider_block_that_validate_refuses(engine, user):
    engine.provider.on("validate_config", lambda *_: [Diagnostic(Severity.ERROR, "No such region", "")])
    engine.write('resource "fake_thing" "a" {}', "inner/main.tf")
    engine.write(PROVIDER + user)
    for operation in (lambda: engine.perform(validate_config), engine.plan):
        with pytest.raises(Error, match="No such region") as caught:
            operation()
        assert len(caught.value.diagnostics) == 1


@pytest.mark.parametrize(("count", "configured"), [(0, 0), (3, 1)])
def test_a_plan_validates_a_provider_once_and_configures_it_only_for_an_object(engine, count, configured):
    engine.plan(PROVIDER + f'resource "fake_thing" "a" {{ count = {count} }}')
    assert len(engine.provider.calls_of("validate_config")) == 1
    assert len(engine.provider.calls_of("configure")) == configured


@pytest.mark.parametrize("seed", range(20))
def test_a_reference_never_sees_an_old_value_of_an_instance_that_it_uses(seed):
    chance, current = random.Random(seed), dict.fromkeys(range(5), 0)
    instances = Instances(Expansion("count", dict.fromkeys(current, NULL)), lambda key: integer(0))
    for step in range(1, 200):
        key = chance.choice(list(current))
        match chance.choice(["write", "read one", "read all"]):
            case "write":
                current[key] = step
                instances.put(key, integer(step))
            case "read one":
                assert instances.whole(key).raw[key].raw == current[key]
            case "read all":
                assert [each.raw for each in instances.whole().raw] == list(current.values())


INPUTS = """
variable "plain" { default = "a" }
variable "secret" {
  default   = "b"
  sensitive = true
}
variable "token" {
  default   = "c"
  ephemeral = true
}
resource "fake_thing" "source" {}
locals {
  fixed = upper(var.plain)
  read  = file("note")
}
"""
CONSTANT = [
    '"text"',
    "[for each in [var.plain, local.fixed] : core::lower(each)]",
    'try(jsondecode(var.secret), "${var.secret}!")',
]
VARYING = [
    "local.read",
    'try(file("absent"), "")',
    'core::fileexists("note")',
    'false ? timestamp() : "never"',
    "uuid()",
    "templatestring(var.plain, {})",
    'abspath(".")',
    "path.cwd",
    "issensitive(var.token)",
    "ephemeralasnull(terraform.applying)",
    "fake_thing.source.id",
]


@pytest.mark.parametrize("expression", CONSTANT + VARYING)
def test_an_apply_reuses_a_local_only_if_nothing_behind_it_can_change(engine, expression):
    engine.write("text", "note")
    engine.write('variable "given" { ephemeral = true }\nlocals { inner = [var.given] }', "inner/main.tf")
    changeset = engine.plan(
        INPUTS
        + f"""
        locals {{ tested = {expression} }}
        module "direct" {{
          source = "./inner"
          given  = local.tested
        }}
        module "repeated" {{
          source   = "./inner"
          for_each = {{ key = [local.tested] }}
          given    = each.value
        }}
        """
    )
    reused = {(str(module), name) for module, name in changeset.constant_locals} - {("", "fixed")}
    following = {("", "tested"), ("module.direct", "inner"), ('module.repeated["key"]', "inner")}
    assert reused == (following if expression in CONSTANT else set())


@pytest.mark.parametrize("expression", CONSTANT)
def test_an_apply_stores_the_same_with_and_without_the_planned_locals(engine, expression):
    engine.write("text", "note")
    output = 'output "out" {\n  value = [local.tested, issensitive(local.tested)]\n  sensitive = true\n}'
    changeset = engine.plan(f"{INPUTS}\nlocals {{ tested = {expression} }}\n{output}")
    engine.carry_out(changeset)
    with_them = engine.state.outputs["out"]
    engine.carry_out(replace(changeset, constant_locals={}))
    assert engine.state.outputs["out"] == with_them


def test_the_functions_that_look_beyond_their_arguments_are_not_pure(tmp_path):
    names = set(Functions(tmp_path, tmp_path).names()) - {"can", "convert", "try"}
    impure = {name for name in names if not is_pure(name)}
    files = {name for name in names if name.startswith("file")} | {"abspath", "pathexpand", "templatefile"}
    assert impure == files | {"bcrypt", "plantimestamp", "templatestring", "timestamp", "uuid"}
    assert not is_pure("provider::fake::anything")
