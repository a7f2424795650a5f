"""Where the engine saves work, the result is the one that the full work gives."""

import random

import pytest

from landform.diagnostics import Diagnostic, Error, Severity
from landform.engine.evaluate.expansion import Expansion
from landform.engine.evaluate.module_values import Instances
from landform.engine.validate import validate_config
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
