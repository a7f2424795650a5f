"""What a method made is stored whatever fails afterwards, and only a deliberate None from `read` means "gone"."""

import json
import runpy
import shutil
from pathlib import Path

import pytest

from landform import sdk
from landform.addresses.parse import parse_provider_source
from landform.state.model import StoredObject
from landform.values.python import to_python
from tests.support.commands import run, write_files
from tests.support.sdk import Inert

KILN = Path(__file__).with_name("kiln")
SLIPS, Pot = map(runpy.run_path(KILN / "providers/kiln.py").get, ["SLIPS", "Pot"])
POTS = f"""
terraform {{
  required_providers {{
    kiln = {{ source = "landform.local/python/kiln" }}
  }}
}}
resource "kiln_pot" "each" {{
  for_each = toset({json.dumps(list(SLIPS))})
  slip     = each.key
}}
"""


@pytest.mark.parametrize("engine", ["landform", "tofu"])
def test_a_created_object_is_stored_as_tainted_and_can_be_destroyed(tmp_path, env, engine):
    def instances():
        resources = json.loads((tmp_path / "terraform.tfstate").read_text())["resources"]
        return [each for resource in resources for each in resource["instances"]]

    shutil.copytree(KILN, tmp_path, dirs_exist_ok=True)
    write_files(tmp_path, {"main.tf": POTS})
    if engine != "landform":
        run("landform", tmp_path, "providers", "package", "kiln", "mirror", env=env)
        run(engine, tmp_path, "init", "-plugin-dir=mirror", env=env)
    run(engine, tmp_path, "apply", "-auto-approve", env=env, status=1)
    stored = {each["index_key"]: (each["attributes"]["id"], each.get("status")) for each in instances()}
    assert stored == {slip: (f"made with {slip}", "tainted") for slip in SLIPS}
    run(engine, tmp_path, "destroy", "-auto-approve", env=env)
    assert instances() == []


@pytest.mark.parametrize("slip", SLIPS)
def test_an_update_is_stored_with_its_results(bench, slip):
    pot = bench(Pot)
    assert not pot.apply(slip="")
    assert any(each.is_error for each in pot.apply(slip=slip))
    assert (pot.state["id"], pot.state["slip"]) == (f"made with {slip}", slip)


def test_nothing_is_created_from_an_argument_that_cannot_be_stored(bench):
    made = []

    class Quota(Inert):
        limit: float

        def create(self):
            made.append(self)

    quota = bench(Quota)
    (error,) = quota.apply(limit=float("inf"))
    assert "at limit: a state cannot hold infinity" in error.detail
    assert (made, quota.state) == ([], None)


class Owner(sdk.Object):
    name: str


def file_that_reads(read, is_async=False):
    async def read_async(self):
        return read(self)

    class File(Inert):
        text: str = "a"
        tags: list[str]
        owner: Owner

    File.read = read_async if is_async else read
    return File


ARGUMENTS = {"text": "a", "tags": ["x"], "owner": {"name": "me"}}
FORGETFUL = {
    "drift": lambda self: setattr(self, "text", "b"),
    "no drift": lambda self: setattr(self, "text", "a"),
    "no drift, nested": lambda self: setattr(self.owner, "name", "me"),
    "in place": lambda self: self.tags.append("y"),
}


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("how", FORGETFUL)
def test_a_read_that_sets_fields_and_returns_nothing_is_an_error(bench, how, is_async):
    file = bench(file_that_reads(FORGETFUL[how], is_async))
    file.apply(**ARGUMENTS)
    (error,) = file.read()
    assert "File.read changed `self` and returned nothing" in error.detail
    assert (error.blame, file.state) == ("provider", ARGUMENTS)


GONE = {
    "plainly": lambda self: None,
    "after keeping a client": lambda self: setattr(self, "client", object()),
    "after making a copy": lambda self: sdk.replace(self, text="b", owner=Owner(name="you")) and None,
}


@pytest.mark.parametrize("how", GONE)
def test_a_read_that_sets_no_field_and_returns_none_means_gone(bench, how):
    file = bench(file_that_reads(GONE[how]))
    file.apply(**ARGUMENTS)
    assert (file.read(), file.state) == ([], None)


@pytest.mark.parametrize("read", [lambda self: 1 / 0, lambda self: False])
def test_a_failed_read_does_not_mean_gone(bench, read):
    file = bench(file_that_reads(read))
    file.apply(**ARGUMENTS)
    assert file.read()
    assert file.state == ARGUMENTS


def test_an_import_that_returns_nothing_means_its_self(bench):
    class Named(Inert):
        name: str

        def import_id(self, id):
            self.name = id

    named = bench(Named)
    assert to_python(named.run(named.provider.import_object("t_named", "a")).value) == {"name": "a"}


@pytest.mark.parametrize(
    ("methods", "complaint"),
    [
        ({}, 'A t_old has no "name", so Thing needs `move_state`.'),
        (
            {"move_state": classmethod(lambda _, name, version, old: old | {"nmae": old["label"]})},
            '`move_state` returned "nmae", which is not a field of t_thing.',
        ),
    ],
)
def test_a_move_that_would_leave_the_object_nameless_is_refused(bench, methods, complaint):
    thing = bench(type("Thing", (Inert,), {"__annotations__": {"name": str}, **methods}, moved_from="t_old"))
    stored = StoredObject(attributes=b'{"label":"crate"}')
    reply = thing.run(thing.provider.move("t_thing", parse_provider_source("a/t"), "t_old", stored))
    assert [each.detail for each in reply.diagnostics if each.is_error] == [complaint]
