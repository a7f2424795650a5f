"""What a release stored must open in every later one. Each numbered folder has that version's files: never edit one."""

import shutil
from pathlib import Path

import landform

FOLDER = Path(__file__).parent


def test_a_plan_of_version_1_applies(tmp_path, env):
    shutil.copytree(FOLDER / "1/plan", tmp_path, dirs_exist_ok=True)
    plan = landform.Plan.load(tmp_path / "saved.plan")
    assert [change.action.value for change in plan.changes] == ["update", "delete-then-create"]
    assert plan.changes[0].after["input"] == {"size": "2", "ratio": 1 / 3, "secret": "hidden"}
    workspace = landform.Workspace(tmp_path, env=env)
    assert workspace.apply(plan) == landform.Applied(added=1, changed=1, destroyed=1)
    assert workspace.outputs() == {"size": "2"}


def test_a_journal_of_version_1_is_recovered(tmp_path, env):
    shutil.copytree(FOLDER / "1/journal", tmp_path, dirs_exist_ok=True)
    state = landform.Workspace(tmp_path, env=env).state()
    assert [each.address for each in state.filter(".tainted")] == ["terraform_data.last"]
    assert state.filter("terraform_data.first")[-1].value["input"]["size"] == "2"
