"""Each public operation, through `Workspace` and through `AsyncWorkspace`."""

import os
import pickle
from decimal import Decimal
from pathlib import Path

import pytest

import landform
from landform import UNKNOWN, Action, Applied, events

MAIN = """
variable "size" { default = 1 }
resource "terraform_data" "a" { input = var.size }
resource "terraform_data" "b" {}
output "size" { value = terraform_data.a.output }
"""


def actions(plan):
    return {change.address: change.action for change in plan.changes}


def test_a_whole_life(open_workspace, make_module, capfd):
    before = (os.getcwd(), dict(os.environ))
    ws = open_workspace(make_module(MAIN))
    ws.init()
    assert ws.validate() == []
    plan = ws.plan()
    assert actions(plan) == {"terraform_data.a": Action.CREATE, "terraform_data.b": Action.CREATE}
    assert plan.changes[0].before is None and plan.changes[0].after["id"] is UNKNOWN
    assert plan.outputs == {"size": UNKNOWN} and ws.outputs() == {}
    assert ws.apply(plan) == Applied(added=2)
    assert ws.outputs() == ws.state().outputs == {"size": 1}
    assert not ws.plan().has_changes
    assert ws.destroy() == Applied(destroyed=2)
    assert ws.state().filter() == []
    assert (os.getcwd(), dict(os.environ)) == before and capfd.readouterr() == ("", "")


def test_plan_options(open_workspace, make_module):
    ws = open_workspace(make_module(MAIN))
    assert actions(ws.plan(targets=["terraform_data.a"])) == {"terraform_data.a": Action.CREATE}
    assert actions(ws.plan(excludes=["terraform_data.a"])) == {"terraform_data.b": Action.CREATE}
    assert ws.plan(refresh_only=True).changes == []
    ws.apply()
    assert actions(ws.plan(replace=["terraform_data.b"])) == {"terraform_data.b": Action.DELETE_THEN_CREATE}
    assert set(actions(ws.plan(destroy=True)).values()) == {Action.DELETE}
    assert ws.destroy(targets=["terraform_data.b"]) == Applied(destroyed=1)
    assert ws.destroy(excludes=["terraform_data.a"]) == Applied()
    with pytest.raises(landform.Error, match="Incompatible plan mode"):
        ws.plan(destroy=True, refresh_only=True)


def test_drift_of_a_real_plugin(open_workspace, make_module, mirror):
    path = make_module('resource "local_file" "f" {\n  filename = "made"\n  content = "x"\n}')
    ws = open_workspace(path)
    ws.init()
    ws.apply()
    (path / "made").unlink()
    assert not ws.plan(refresh=False).has_changes
    assert [(each.address, each.action) for each in ws.plan().drift] == [("local_file.f", Action.DELETE)]


def test_moves_and_imports(open_workspace, make_module):
    ws = open_workspace(make_module('resource "terraform_data" "a" {}'))
    ws.apply()
    make_module(
        'resource "terraform_data" "b" {}\nmoved {\n  from = terraform_data.a\n  to = terraform_data.b\n}\n'
        'resource "terraform_data" "c" {}\nimport {\n  to = terraform_data.c\n  id = "c"\n}\n'
    )
    moved, imported = ws.plan().changes
    assert (moved.moved_from, moved.action, imported.importing) == ("terraform_data.a", Action.NO_OP, True)
    assert ws.apply() == Applied(imported=1)


def test_a_saved_plan_applies_once(open_workspace, make_module, tmp_path):
    path = make_module(MAIN)
    open_workspace(path, variables={"size": 7}).plan().save(tmp_path / "plan")
    ws = open_workspace(path)
    ws.apply(landform.Plan.load(tmp_path / "plan"))
    assert ws.outputs() == {"size": 7}
    with pytest.raises(landform.Error, match="Saved plan is stale"):
        ws.apply(landform.Plan.load(tmp_path / "plan"))


def test_the_sources_of_variables(open_workspace, make_module, env):
    path = make_module("".join(f'variable "{n}" {{}}\noutput "{n}" {{ value = var.{n} }}\n' for n in "abc"))
    (path / "given.tfvars").write_text('a = "file"\nb = "file"')
    rich = {"list": (1, Decimal("0.5")), "set": {"x"}, "path": Path("p"), "null": None}
    env = env | {f"TF_VAR_{name}": "env" for name in "abc"}
    plan = open_workspace(path, variables={"a": rich}, var_files=["given.tfvars"], env=env).plan()
    assert plan.outputs == {"a": {"list": [1, 0.5], "set": ["x"], "path": "p", "null": None}, "b": "file", "c": "env"}


def test_backend_config(open_workspace, make_module):
    path = make_module('terraform {\n  backend "local" {}\n}\n' + MAIN)
    ws = open_workspace(path)
    ws.init(backend_config={"path": "elsewhere.tfstate"})
    ws.apply()
    assert landform.State.load(path / "elsewhere.tfstate").outputs == {"size": 1}


def test_a_failed_apply_reports_and_keeps_what_it_did(open_workspace, make_module):
    failing = 'resource "terraform_data" "c" {\n  provisioner "local-exec" { command = "echo said; false" }\n}'
    seen = []
    ws = open_workspace(make_module(MAIN + failing), on_event=seen.append)
    with pytest.raises(landform.Error) as raised:
        ws.apply()
    (problem,) = raised.value.diagnostics
    assert (problem.address, problem.at.filename, problem.severity) == ("terraform_data.c", "main.tf", "error")
    assert len([each for each in ws.state().filter() if each.kind == "instance"]) == 3
    assert events.ApplyStarted(3) in seen
    assert events.ProvisionerOutput("terraform_data.c", "local-exec", "said") in seen
    failed = [each.address for each in seen if isinstance(each, events.OperationFinished) and each.failed]
    assert failed == ["terraform_data.c"]


def test_validate_returns_warnings_and_raises_errors(open_workspace, make_module):
    ws = open_workspace(make_module('resource "terraform_data" "a" {\n  lifecycle { ignore_changes = [id] }\n}'))
    assert [each.summary for each in ws.validate()] == ["Redundant ignore_changes element"]
    make_module('output "a" { value = var.absent }')
    with pytest.raises(landform.Error, match=r"main\.tf:1: Reference to undeclared input variable"):
        ws.validate()


def test_secrets_stay_out_of_reprs(open_workspace, make_module):
    ws = open_workspace(make_module('resource "terraform_data" "a" { input = sensitive("hunter2") }'))
    plan = ws.plan()
    assert plan.changes[0].after["input"] == "hunter2" and "hunter2" not in repr([plan, plan.changes])


@pytest.mark.parametrize(
    ("options", "summary"),
    [({"variables": {"a": object()}}, "Invalid Python value"), ({"parallelism": 0}, "Invalid parallelism")],
)
def test_bad_arguments(open_workspace, tmp_path, options, summary):
    with pytest.raises(landform.Error, match=summary):
        open_workspace(tmp_path, **options)


def test_evaluate():
    assert landform.evaluate("{ for n in names : n => length(n) }", names=["a", "bb"]) == {"a": 1, "bb": 2}
    assert landform.evaluate("expression + 1", expression=UNKNOWN) is UNKNOWN


@pytest.mark.parametrize(("text", "names"), [("1 +", {}), ("absent", {}), ("upper(1, 2)", {}), ("a", {"a": b"bytes"})])
def test_evaluate_raises_our_error(text, names):
    with pytest.raises(landform.Error):
        landform.evaluate(text, **names)


def test_reading_a_module(make_module, tmp_path):
    text = 'variable "a" {\n  type = list(number)\n  default = ["1"]\n}\ndata "x_y" "b" {}\nlocals { c = 1 }\n'
    module = landform.Module.load(make_module(text + 'module "d" { source = "./absent" }\n'))
    variable = module.variables["a"]
    assert (variable.type, variable.default, variable.required) == ("list(number)", [1], False)
    assert [(each.kind, each.address, each.line) for each in module.blocks] == [
        ("variable", "var.a", 1),
        ("data", "data.x_y.b", 5),
        ("local", "local.c", 6),
        ("module", "module.d", 7),
    ]
    with pytest.raises(landform.Error, match="No such directory"):
        landform.Module.load(tmp_path / "absent")


def test_results_can_be_pickled(open_workspace, make_module):
    def carried(thing):
        return pickle.loads(pickle.dumps(thing))

    ws = open_workspace(make_module(MAIN), variables={"size": {"a": [0.5]}})
    plan, empty = ws.plan(), carried(ws.state())
    assert (empty.lineage, empty.serial, empty.filter()) == ("", 0, [])
    assert carried(plan).changes == carried(plan.changes) == plan.changes
    assert carried(plan.changes[0]).after["id"] is UNKNOWN
    assert carried(ws.apply(carried(plan))) == Applied(added=2)
    state = ws.state()
    assert (repr(carried(state)), carried(state).outputs) == (repr(state), {"size": {"a": [0.5]}})
    assert [each.value for each in carried(state.filter())] == [each.value for each in state.filter()]
