"""What a release stored must open in every later one. Each numbered folder has that version's files: never edit one."""

import json
import shutil
from pathlib import Path

import landform
from landform.install.providers.lockfile import LOCK_FILE, read_locks, write_locks
from landform.state.formats import decode_state, encode_state
from tests.support.commands import run
from tests.support.plugins import context_in

FOLDER = Path(__file__).parent


def test_a_plan_of_version_1_applies(tmp_path, env):
    shutil.copytree(FOLDER / "1/plan", tmp_path, dirs_exist_ok=True)
    plan = landform.Plan.load(tmp_path / "saved.plan")
    assert [change.action.value for change in plan.changes] == ["update", "delete-then-create"]
    assert plan.changes[0].after["input"] == {"size": "2", "ratio": 1 / 3, "secret": "hidden"}
    workspace = landform.Workspace(tmp_path, env=env)
    assert workspace.apply(plan) == landform.Applied(added=1, changed=1, destroyed=1)
    assert workspace.outputs() == {"size": "2"}


def test_a_plan_with_every_action_shows_and_applies_as_it_did(tmp_path, env):
    """`plan.json` is what the release that saved the plan showed of it."""
    shutil.copytree(FOLDER / "1/every-action", tmp_path, dirs_exist_ok=True)
    run("landform", tmp_path, "init", env=env)
    shown = json.loads(run("landform", tmp_path, "show", "-json", "saved.plan", env=env).stdout)
    then = json.loads((tmp_path / "plan.json").read_text("utf-8"))
    assert {name: shown[name] for name in then} == then
    applied = run("landform", tmp_path, "apply", "-no-color", "saved.plan", env=env).stdout
    assert "1 imported, 2 added, 1 changed, 3 destroyed, 1 forgotten" in applied
    run("landform", tmp_path, "plan", "-detailed-exitcode", "-var=round=3", env=env)


def test_a_state_of_version_4_is_written_back_whole():
    data = (FOLDER / "1/every-action/terraform.tfstate").read_bytes()
    assert encode_state(decode_state(data, "sample")) == data


def test_a_lock_file_is_written_back_whole(tmp_path, env):
    write_locks(context_in(tmp_path, env), read_locks(context_in(FOLDER / "1/lock", env)))
    assert (tmp_path / LOCK_FILE).read_bytes() == (FOLDER / "1/lock" / LOCK_FILE).read_bytes()


def test_a_journal_of_version_1_is_recovered(tmp_path, env):
    shutil.copytree(FOLDER / "1/journal", tmp_path, dirs_exist_ok=True)
    state = landform.Workspace(tmp_path, env=env).state()
    assert [each.address for each in state.filter(".tainted")] == ["terraform_data.last"]
    assert state.filter("terraform_data.first")[-1].value["input"]["size"] == "2"
