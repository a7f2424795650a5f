"""What the command line does beyond plan and apply, through `Workspace` and through `AsyncWorkspace`."""

import json

import pytest

import landform
from landform import Applied, tools
from tests.support.commands import run, write_files

MAIN = """
resource "terraform_data" "a" { input = "one" }
resource "terraform_data" "b" { input = terraform_data.a.output }
output "name" { value = terraform.workspace }
"""
A, B = "terraform_data.a", "terraform_data.b"


@pytest.fixture
def path(make_module):
    return make_module(MAIN)


@pytest.fixture
def ws(open_workspace, path):
    workspace = open_workspace(path)
    workspace.apply()
    return workspace


def test_move_forget_and_import(ws):
    assert ws.move(A, "terraform_data.c", dry_run=True) == ws.move(A, "terraform_data.c") == [(A, "terraform_data.c")]
    assert ws.forget("terraform_data.c", dry_run=True) == ws.forget("terraform_data.c") == ["terraform_data.c"]
    assert ws.instances() == [B]
    ws.import_resource(A, "given")
    assert ws.instances(id="given") == [A]
    with pytest.raises(landform.ConfigError, match="No matching objects"):
        ws.forget()


def test_taint(ws):
    assert ws.taint(B) and not ws.taint("terraform_data.absent", allow_missing=True)
    assert [(each.address, each.reason) for each in ws.plan().changes] == [(B, "replace_because_tainted")]
    ws.untaint(B)
    assert not ws.plan().has_changes


def test_named_workspaces(ws, open_workspace, path):
    ws.create_workspace("eu")
    assert (ws.list_workspaces(), ws.outputs()) == (["default", "eu"], {"name": "default"})
    eu = open_workspace(path, name="eu")
    assert (eu.apply(), eu.outputs()) == (Applied(added=2), {"name": "eu"})
    with pytest.raises(landform.ConfigError, match="not empty"):
        ws.delete_workspace("eu")
    eu.destroy()
    ws.delete_workspace("eu")
    ws.create_workspace("copy", state=ws.state())
    ws.select_workspace("copy")
    assert (landform.Workspace(path, env={}).workspace_name, ws.instances()) == ("copy", [A, B])
    with pytest.raises(landform.ConfigError, match="Invalid workspace name"):
        ws.create_workspace("../out")


def test_pull_push_and_restore(ws):
    earlier = landform.State.from_bytes(ws.pull_state())
    ws.push_state(ws.pull_state())
    ws.forget(B)
    with pytest.raises(landform.ConfigError, match="is older"):
        ws.push_state(earlier)
    assert earlier.serial in [each.serial for each in ws.state_history()]
    ws.restore_state(earlier.serial)
    assert ws.instances() == [A, B]
    assert ws.replace_provider("terraform.io/builtin/terraform", "acme/other", approve=lambda *_: False) is None
    with pytest.raises(landform.ExternalError, match="cannot be unlocked"):
        ws.force_unlock("id")


def test_refresh(ws, make_module):
    make_module(MAIN + 'output "new" { value = 1 }\nresource "terraform_data" "c" {}')
    ws.refresh()
    assert (ws.outputs()["new"], ws.instances()) == (1, [A, B])


def test_a_plan_file_by_its_path(open_workspace, path, tmp_path):
    ws = open_workspace(path)
    ws.plan().save(tmp_path / "plan")
    assert ws.apply(tmp_path / "plan") == Applied(added=2)
    with pytest.raises(landform.StalePlanError):
        ws.apply(str(tmp_path / "plan"))


def test_migrating_needs_consent(ws, open_workspace, make_module, path):
    make_module('terraform {\n  backend "local" {}\n}\n' + MAIN)
    with pytest.raises(landform.ConfigError, match="approval"):
        ws.init(backend_config={"path": "first.state"})
    ws.init(backend_config={"path": "first.state"}, confirm=lambda _: True)
    ws.init(backend_config={"path": "second.state"}, migrate_state=True, confirm=lambda _: True)
    assert landform.State.load(path / "second.state").filter(A)
    assert ws.instances() == open_workspace(path).instances() == [A, B]


def test_an_answer_that_must_be_awaited_is_no_consent(ws, make_module, path):
    async def refuse(*question):
        return False

    with pytest.raises(landform.ConfigError, match="Unsupported callback"):
        ws.replace_provider("terraform.io/builtin/terraform", "acme/other", approve=refuse)
    make_module('terraform {\n  backend "local" { path = "other.state" }\n}\n' + MAIN)
    with pytest.raises(landform.ConfigError, match="Unsupported callback"):
        ws.init(confirm=refuse)
    assert not (path / "other.state").exists()


def test_test(open_workspace, path):
    suite = 'run "{}" {{\nassert {{\ncondition = terraform_data.b.output == "{}"\nerror_message = "No."\n}}\n}}\n'
    write_files(path, {"good.tftest.hcl": suite.format("good", "one"), "bad.tftest.hcl": suite.format("bad", "two")})
    ws = open_workspace(path)
    assert [(each.path, each.status) for each in ws.test().suites] == [
        ("bad.tftest.hcl", "fail"),
        ("good.tftest.hcl", "pass"),
    ]
    assert ws.test("good.tftest.hcl").succeeded and ws.state().filter() == []


def test_descriptions(ws, path, env):
    assert ws.dependencies()[B] == (A,)
    for text, command in [
        (ws.render_state(), "show -state"),
        (ws.render_state("json"), "show -json"),
        (ws.render_instance(A), f"state show {A}"),
    ]:
        assert 'one"' in text and text + "\n" == run("landform", path, *command.split(), env=env).stdout
    assert "name" in json.loads(ws.render_config())["root_module"]["outputs"]
    assert "terraform.io/builtin/terraform" in ws.render_providers()
    assert list(json.loads(json.dumps(ws.provider_schemas()))["provider_schemas"]) == ["terraform.io/builtin/terraform"]


def test_console(path, env):
    ws = landform.Workspace(path, env=env)
    ws.apply()
    with ws.console() as console:
        assert (console.evaluate(f"[{B}.output]"), console.render(f"type({B}.id)")) == (["one"], "string")


def test_variables_as_flags_and_answers(open_workspace, make_module):
    path = make_module('variable "a" { type = list(number) }\nvariable "b" {}\noutput "o" { value = [var.a, var.b] }')
    ws = open_workspace(path, var_flags=["-var=a=[1]"], ask=lambda variable: variable.name * 2)
    assert ws.plan().outputs == {"o": [[1], "bb"]}


@pytest.mark.parametrize("how", ["argument", "environment"])
def test_local_providers_can_be_refused(open_workspace, make_module, env, how):
    path = make_module('resource "lab_thing" "a" {}')
    write_files(path, {"providers/lab.py": f"open({str(path / 'ran')!r}, 'w').close()"})
    refusing = env | {"LANDFORM_LOCAL_PROVIDERS": "false"}
    ws = open_workspace(path, **({"local_providers": False} if how == "argument" else {"env": refusing}))
    for operation in (ws.validate, ws.plan, ws.provider_schemas, lambda: ws.package_provider("lab", "mirror")):
        with pytest.raises(landform.ConfigError, match=r"lab\.py"):
            operation()
    run("landform", path, "validate", "-local-providers=false", env=env, status=1)
    run("landform", path, "validate", "-local-providers", env=refusing, status=1)
    assert not (path / "ran").exists()
    with pytest.raises(landform.ConfigError, match="Invalid LANDFORM_LOCAL_PROVIDERS"):
        open_workspace(path, env=env | {"LANDFORM_LOCAL_PROVIDERS": "flase"})


def test_formatting(tmp_path):
    write_files(tmp_path, {"a.tf": "a=1\n"})
    assert (
        tools.format_file(tmp_path / "a.tf", write=False)
        == tools.format_file(tmp_path / "a.tf")
        == (b"a=1\n", b"a = 1\n")
    )
    assert (tmp_path / "a.tf").read_bytes() == tools.format_source(b"a   = 1\n")
