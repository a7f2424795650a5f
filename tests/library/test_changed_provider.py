"""A saved plan meets a Python provider that has been edited or upgraded since."""

import pytest

from landform import Plan, StalePlanError, Workspace, sdk
from tests.support.sdk import Inert

CONFIG = """
terraform {
  required_providers {
    shed = { source = "landform.local/python/shed" }
  }
}
variable "round" {}
resource "terraform_data" "first" { input = var.round }
resource "shed_box" "a" {
  for_each = toset(["kept", "round ${var.round}"])
  label    = sensitive(var.round)
  lid      = { colour = "red" }
  shelves  = [{ colour = terraform_data.first.output }, { colour = "blue" }]
  spares   = []
}
resource "shed_box" "unchanged" { label = "same" }
output "box" { value = shed_box.unchanged }
"""


def shed(*, box=(), part=(), without=()):
    """Each of `box` and `part` is a list of extra fields: a name, a type and a default."""

    def define(name, base, fields):
        fields = [each for each in fields if each[0] not in without]
        return type(name, (base,), {"__annotations__": {n: t for n, t, _ in fields}} | {n: d for n, _, d in fields})

    piece = define("Part", sdk.Object, [("colour", str | None, None), *part])
    parts = [("lid", piece | None, None), *((name, list[piece] | None, None) for name in ("shelves", "spares"))]
    resource = define("Box", Inert, [("label", str | None, None), ("note", str | None, None), *parts, *box])

    class Shed(sdk.Provider, resources=[resource]):
        pass

    return Shed


@pytest.fixture
def workspace(tmp_path, env):
    (tmp_path / "main.tf").write_text(CONFIG)

    def open_with(provider, round):
        return Workspace(tmp_path, variables={"round": round}, providers={"shed": provider}, env=env)

    open_with(shed(), "one").apply()
    return open_with


@pytest.mark.parametrize("options", [{}, {"replace": ['shed_box.a["kept"]']}, {"destroy": True}])
def test_new_optional_arguments_are_null(workspace, tmp_path, options):
    workspace(shed(), "two").plan(**options).save(tmp_path / "saved")
    later = workspace(shed(box=[("size", int | None, None)], part=[("gloss", bool | None, None)]), "two")
    later.apply(Plan.load(tmp_path / "saved"))
    boxes = {each.address: each.value for each in later.state().filter() if each.kind == "instance"}
    if options.get("destroy"):
        assert boxes == {}
    else:
        kept = boxes['shed_box.a["kept"]']
        assert (kept["label"], kept["size"], kept["shelves"][0]) == ("two", None, {"colour": "two", "gloss": None})
        assert later.outputs()["box"]["size"] is None
        assert not later.plan().has_changes


@pytest.mark.parametrize(
    ("edit", "path"),
    [
        ({"box": [("size", int, 3)]}, "size"),
        ({"part": [("gloss", bool, True)]}, "lid.gloss"),
        ({"box": [("note", int | None, None)]}, "note"),
        ({"without": ["note"]}, "note"),
    ],
)
def test_any_other_change_refuses_the_plan_before_its_first_step(workspace, tmp_path, edit, path):
    plan, before = workspace(shed(), "two").plan(), (tmp_path / "terraform.tfstate").read_bytes()
    with pytest.raises(StalePlanError, match=f'shed_box.*"{path}"'):
        workspace(shed(**edit), "two").apply(plan)
    assert (tmp_path / "terraform.tfstate").read_bytes() == before
