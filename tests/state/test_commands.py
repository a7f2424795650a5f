"""The commands that edit a state, held against OpenTofu's."""

import json
import re
import shlex
from pathlib import Path

import pytest

from landform.state.formats import decode_state, encode_state
from tests.support.states import APPLY, BUILTIN, Project, addresses_in, said, slot, snapshot_of, stored

A, C = "terraform_data.a", "terraform_data.c"


def sample():
    inside = ("module.m[0]", "module.m[1]", "module.n", "module.n.module.k")
    snapshot = snapshot_of(A, f"{C}[2]", f"{C}[10]", f"data.{A}", *(f"{each}.{A}" for each in inside), serial=5)
    snapshot.put(slot(A, "0000abcd"), stored("old"), BUILTIN)
    snapshot.put(slot("terraform_data.b"), stored(tainted=True, dependencies=(A,)), BUILTIN)
    snapshot.put(slot("terraform_data.d"), stored(dependencies=(f"module.m.{A}", f"module.n.module.k.{A}")), BUILTIN)
    return snapshot


@pytest.fixture
def sampled(project):
    project.write("terraform.tfstate", encode_state(sample()))
    return project


def state_of(project, name="terraform.tfstate"):
    return decode_state((project / name).read_bytes(), name)


def as_the_peers_read(project):
    text = re.sub(r',"landform_dependencies":\[.*?\]', "", (project / "terraform.tfstate").read_text())
    return decode_state(text.encode(), "state").resources


@pytest.mark.parametrize(
    "line",
    [
        "state list",
        f"state list module.m[1] {C} module.n",
        f"state list -id={A}",
        "state list -id=old",
        f"state list {C}[3]",
        f"state mv {A} terraform_data.z",
        f"""state mv {A} 'module.x.terraform_data.z["k"]'""",
        f"state mv {C} terraform_data.z",
        f"state mv {C}[2] {A}[0]",
        f"state mv {C} terraform_data.z[0]",
        f"state mv {C}[2] {C}[10]",
        f"state mv {A} data.terraform_data.z",
        f"state mv {A} module.z",
        f"state mv -dry-run {A} terraform_data.z",
        "state mv module.n module.z.module.n",
        "state mv module.n module.n.module.deeper",
        "state mv module.m[0] module.z",
        "state mv module.m module.z",
        "state mv module.m[0] module.m[1]",
        f"state rm {A} {C}[2]",
        f"state rm module.m {A}z",
        f"state rm {A}z",
        f"state rm -dry-run {A}z",
        f"taint {C}[2]",
        f"taint {C}",
        f"taint data.{A}",
        "untaint terraform_data.b",
        f"untaint {A}",
    ],
)
def test_does_what_opentofu_does(tmp_path, env, line):
    outcomes = []
    for program in ("tofu", "landform"):
        project = Project(tmp_path / program, env, "")
        project.write("terraform.tfstate", encode_state(sample()))
        done = project.run(program, *shlex.split(line), "-no-color", status=None)
        lines = done.stdout.strip().splitlines() if done.returncode == 0 else []
        outcomes.append((done.returncode, lines if "list" in line else sorted(lines), as_the_peers_read(project)))
    assert outcomes[1] == outcomes[0]


def test_a_suffix_reaches_deposed_and_tainted_objects_alone(sampled):
    assert sampled.landform("state", "list", ".deposed", ".tainted").stdout.split() == [
        f"{A}.deposed.0000abcd",
        "terraform_data.b",
    ]
    assert '"old"' in sampled.landform("state", "show", f"{A}.deposed").stdout
    sampled.landform("state", "rm", f"{A}.deposed")
    assert set(addresses_in(sample())) - set(addresses_in(state_of(sampled))) == {f"{A} (deposed object 0000abcd)"}


def test_objects_move_into_another_file(sampled):
    sampled.landform("state", "mv", "-state-out=other.json", "module.n", "module.o")
    assert addresses_in(state_of(sampled, "other.json")) == [f"module.o.module.k.{A}", f"module.o.{A}"]
    assert not [each for each in addresses_in(state_of(sampled)) if each.startswith("module.n")]
    assert state_of(sampled, "other.json").lineage != state_of(sampled).lineage


@pytest.mark.parametrize(
    ("lineage", "serial", "reason"), [("x", 9, "unrelated"), ("lineage", 4, "older"), ("lineage", 5, "same serial")]
)
def test_push_refuses_to_go_back_unless_forced(sampled, lineage, serial, reason):
    pushed = encode_state(snapshot_of(A, lineage=lineage, serial=serial)).decode()
    assert reason in said(sampled.landform("state", "push", "-", stdin=pushed, status=1))
    assert state_of(sampled) == sample()
    sampled.landform("state", "push", "-force", "-", stdin=pushed)
    assert addresses_in(state_of(sampled)) == [A]
    assert state_of(sampled).serial > 5


def test_restore_undoes_an_edit_under_a_new_serial(sampled):
    sampled.landform("state", "rm", "module.m")
    assert [line.split()[0] for line in sampled.landform("state", "history").stdout.splitlines()] == [
        "SERIAL",
        "6",
        "5",
    ]
    sampled.landform("state", "restore", "4", status=1)
    sampled.landform("state", "restore", "5")
    assert (state_of(sampled).serial, state_of(sampled).resources) == (7, sample().resources)


def test_replace_provider_needs_approval(sampled):
    words = ("state", "replace-provider", "terraform.io/builtin/terraform", "example.com/acme/data")
    sampled.landform(*words, stdin="no\n")
    assert state_of(sampled) == sample()
    sampled.landform(*words, stdin="yes\n")
    assert {str(provider) for _, _, provider in state_of(sampled).objects()} == {'provider["example.com/acme/data"]'}


def test_a_workspace_in_use_is_not_deleted(sampled):
    sampled.landform("workspace", "new", "-state=terraform.tfstate", "copy")
    assert sampled.run("tofu", "workspace", "show").stdout == "copy\n"
    assert A in sampled.listed()
    assert "active workspace" in said(sampled.landform("workspace", "delete", "-force", "copy", status=1))
    sampled.landform("workspace", "select", "-or-create", "other")
    assert "not empty" in said(sampled.landform("workspace", "delete", "copy", status=1))
    sampled.landform("workspace", "delete", "-force", "copy")
    assert sampled.landform("workspace", "list").stdout == sampled.run("tofu", "workspace", "list").stdout


def test_a_version_3_state_is_planned_backed_up_and_upgraded(project, mirror):
    legacy = json.loads(Path(__file__).with_name("legacy-v3.tfstate").read_bytes())
    root, app = legacy["modules"][:2]
    root["resources"] = {"random_shuffle.zones": root["resources"]["random_shuffle.zones"]}
    app["resources"]["null_resource.web"]["provider"] = ""
    original = json.dumps(legacy | {"modules": [root, app]})
    project.write("terraform.tfstate", original)
    project.write(
        "main.tf", 'module "app" { source = "./app" }\nresource "random_shuffle" "zones" { input = ["north", "south"] }'
    )
    project.write("app/main.tf", 'resource "null_resource" "web" {}\nresource "random_pet" "name" {}')
    project.landform("init")
    assert '"calm-otter"' in project.landform("state", "show", "module.app.random_pet.name").stdout
    project.landform("plan")
    assert (project / "terraform.tfstate").read_text() == original
    assert "0 added, 0 changed, 0 destroyed" in said(project.landform(*APPLY))
    assert (project / "terraform.tfstate.backup").read_text() == original
    project.run("tofu", "init")
    project.run("tofu", "plan", "-detailed-exitcode")
