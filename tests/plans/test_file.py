import pytest

from landform import Workspace
from landform.diagnostics import Error
from landform.plans.file import decode_plan, encode_plan
from landform.workspace.results import changeset_of
from tests.support.commands import write_files

CONFIGURATION = """
variable "v" {}
resource "terraform_data" "a" { triggers_replace = var.v }
resource "terraform_data" "b" {
  for_each = toset(["k"])
  input = {
    numbers = [1 / 3, 1e100, -0.5]
    secret  = tomap({ a = sensitive("hunter2"), b = "" })
    unknown = toset(["prefix-${terraform_data.a.id}", "known"])
    nulls   = [null, tostring(null)]
  }
}
output "o" { value = terraform_data.b["k"].input.unknown }
"""


@pytest.fixture
def changeset(tmp_path, env):
    write_files(tmp_path, {"main.tf": CONFIGURATION})
    Workspace(tmp_path, env=env, variables={"v": 1}).apply()
    return changeset_of(Workspace(tmp_path, env=env, variables={"v": 2}).plan())


def test_a_plan_comes_back_as_it_was(changeset):
    loaded = decode_plan(encode_plan(changeset), "saved")
    for name in set(changeset.__struct_fields__) - {"schemas", "prior_state", "settled_locals"}:
        assert getattr(loaded, name) == getattr(changeset, name), name
    assert {key: each.block.type for key, each in loaded.schemas.items()} == {
        key: each.block.type for key, each in changeset.schemas.items()
    }
    assert loaded.prior_state == changeset.prior_state


def test_what_is_not_our_plan_is_refused_by_name(changeset):
    data = encode_plan(changeset)
    flipped = data[:200] + bytes([data[200] ^ 1]) + data[201:]
    for content, message in [
        (b"", "not a saved plan"),
        (b"PK\x03\x04", "Terraform or OpenTofu"),
        (data.replace(b"plan 3\n", b"plan 4\n", 1), "format version 4"),
        (data[:-1], "damaged"),
        (flipped, "damaged"),
    ]:
        with pytest.raises(Error, match=f"saved .*{message}"):
            decode_plan(content, "saved")
