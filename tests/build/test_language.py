"""A configuration in Python plans as the same one in HCL does, under landform and both peers."""

import asyncio
import json
import re
from pathlib import Path

import pytest

import landform
import landform.build
from landform.build.document import render
from landform.bundled.terraform import BuiltinProvider
from tests.support.bindings import built, importable, real_schema, write_bindings
from tests.support.commands import run, write_files

HERE = Path(__file__).parent
GUIDE = (HERE.parents[1] / "docs/python-reference.md").read_text()
CHILD = 'variable "word" {}\noutput "loud" { value = upper(var.word) }\n'
STORED = {
    "version": 4,
    "serial": 1,
    "lineage": "a",
    "terraform_version": "1.5.0",
    "resources": [
        {
            "mode": "managed",
            "type": "terraform_data",
            "name": name,
            "provider": 'provider["terraform.io/builtin/terraform"]',
            "instances": [{"schema_version": 0, "attributes": {"id": name}}],
        }
        for name in ("old", "gone")
    ],
}


@pytest.fixture(scope="module")
def real_bindings(mirror, tmp_path_factory):
    directory = tmp_path_factory.mktemp("real")
    env = {"HOME": str(directory)}
    schemas = {name: real_schema(mirror, name, directory, env) for name in ("archive", "local", "random", "tls")}
    write_bindings(directory, schemas | {"terraform": asyncio.run(BuiltinProvider(None).schema())})
    return directory


def as_json(source, real_bindings):
    with importable(real_bindings):
        return render(built(source)).text


def planned(engine, directory, files, env):
    write_files(directory, files | {"child/main.tf": CHILD, "stored.tfstate": json.dumps(STORED)})
    run(engine, directory, "init", env=env)
    run(engine, directory, "plan", "-out=plan", env=env)
    return json.loads(run(engine, directory, "show", "-json", "plan", env=env).stdout)


def essence(plan):
    """Without the host of the registry, in which the peers differ."""
    changes = {each["address"]: each | {"provider_name": None} for each in plan["resource_changes"]}
    return changes, plan["output_changes"], plan["variables"], sorted(plan["checks"], key=str)


@pytest.fixture(scope="module")
def plan_of_hcl():
    """The first test fills it, since `env` is a test's own."""
    return {}


@pytest.mark.parametrize("engine", ["landform", "tofu", "terraform"])
def test_python_plans_as_hcl_does(engine, plan_of_hcl, real_bindings, tmp_path, env):
    if not plan_of_hcl:
        plan_of_hcl |= planned("landform", tmp_path / "hcl", {"main.tf": (HERE / "everything.tf").read_text()}, env)
    text = as_json((HERE / "everything.txt").read_text(), real_bindings)
    assert essence(planned(engine, tmp_path / "python", {"main.tf.json": text}, env)) == essence(plan_of_hcl)


@pytest.mark.parametrize("number", range(3))
def test_an_example_of_the_reference_applies(number, real_bindings, tmp_path, env):
    examples = re.findall(r"^```python\n(.*?)^```", GUIDE, re.DOTALL | re.MULTILINE)
    assert len(examples) == 3
    write_files(tmp_path, {"main.tf.json": as_json(examples[number], real_bindings)})
    workspace = landform.Workspace(tmp_path, env=env)
    workspace.init()
    workspace.apply()
    assert workspace.outputs() or (tmp_path / "1.txt").exists()


def test_the_reference_names_every_export_and_method():
    methods = [name for name in dir(landform.build.Config) if not name.startswith("_")]
    assert {*landform.build.__all__, *methods} <= set(re.findall(r"\w+", GUIDE))
