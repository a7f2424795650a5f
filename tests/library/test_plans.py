"""What a `Plan` and its changes tell."""

import json
import pickle

import pytest

import landform
from landform import Sensitive, Workspace
from tests.support.commands import run, write_files

MAIN = """
variable "key" {}
variable "zone" { default = "a" }
module "app" {
  source = "./app"
  count  = 1
  key    = var.key
  zone   = var.zone
}
output "key" {
  value     = var.key
  sensitive = true
}
output "big" { value = 123456789012345678901234567890 }
"""
APP = """
variable "key" {}
variable "zone" {}
resource "terraform_data" "web" {
  input            = { keys = ["open", var.key] }
  triggers_replace = var.zone
}
"""


@pytest.fixture
def open_app(make_module, env):
    path = make_module(MAIN)
    write_files(path, {"app/main.tf": APP})
    Workspace(path, env=env).init()
    return lambda **variables: Workspace(path, env=env, variables={"key": Sensitive("hunter2"), **variables})


def test_the_fields_of_a_change(open_app):
    open_app().apply()
    (change,) = open_app(zone="b").plan().changes
    assert (change.type, change.name, change.module) == ("terraform_data", "web", "module.app[0]")
    assert (change.provider, change.reason) == ("terraform.io/builtin/terraform", "replace_because_cannot_update")
    assert change.replace_paths == (("triggers_replace",),)
    assert change.unknown_paths == (("id",), ("output",))
    assert change.sensitive_paths == (("input", "keys", 1), ("output", "keys", 1))
    assert change.after["input"]["keys"][1] == "hunter2"


def test_sensitive_inputs_and_outputs(open_app):
    ws = open_app()
    plan = ws.plan()
    assert "hunter2" not in plan.render() + repr(Sensitive("hunter2")) + f"{Sensitive('hunter2')}"
    assert "hunter2" in plan.render(show_sensitive=True)
    ws.apply(pickle.loads(pickle.dumps(plan)))
    assert plan.sensitive_outputs == ws.state().sensitive_outputs == {"key"}


@pytest.mark.parametrize("saved", [False, True])
def test_a_sensitive_input_stays_so_in_the_state(open_app, tmp_path, saved):
    ws = open_app()
    plan = ws.plan()
    assert plan.changes[0].sensitive_paths == (("input", "keys", 1),)
    assert plan.to_json()["variables"]["key"] == {"value": "hunter2"}
    plan.save(tmp_path / "plan")
    ws.apply(tmp_path / "plan" if saved else plan)
    assert "hunter2" not in ws.render_state() + ws.plan(destroy=True).render()
    assert not ws.plan().has_changes


@pytest.mark.parametrize("format", ["text", "markdown", "html", "json"])
def test_rendering_is_what_show_prints(open_app, tmp_path, env, format):
    plan = open_app().plan()
    plan.save(tmp_path / "plan")
    shown = run("landform", tmp_path, "show", *[f"-{format}"] * (format != "text"), "plan", env=env).stdout
    assert "terraform_data.web" in shown
    assert (
        plan.render(format).rstrip() == landform.Plan.load(tmp_path / "plan").render(format).rstrip() == shown.rstrip()
    )


def test_the_json_document_is_plain_data(open_app):
    document = open_app().plan().to_json()
    assert document == json.loads(json.dumps(document))
    assert document["planned_values"]["outputs"]["big"]["value"] == 123456789012345678901234567890
    assert document["resource_changes"][0]["change"]["actions"] == ["create"]


def test_a_failed_plan_can_only_be_looked_at(make_module, env, tmp_path):
    broken = 'resource "terraform_data" "a" { input = "x" }\noutput "o" { value = tonumber(terraform_data.a.input) }'
    ws = Workspace(make_module(broken), env=env)
    with pytest.raises(landform.ConfigError) as raised:
        ws.plan()
    partial = landform.Plan.from_error(raised.value)
    assert "but then encountered a problem" in partial.render() and len(partial.changes) == 1
    for use in (ws.apply, pickle.dumps, landform.Plan.to_json, lambda plan: plan.save(tmp_path / "plan")):
        with pytest.raises(landform.ConfigError, match="The plan failed"):
            use(partial)
