"""What a release stored must open in every later one. Each numbered folder has that version's files: never edit one."""

import json
import shutil
from hashlib import sha256
from pathlib import Path

import pytest

import landform
from landform.install.providers.lockfile import LOCK_FILE, read_locks, write_locks
from landform.state.formats import decode_state, encode_state
from landform.storage.codec import CLEAR
from landform.storage.options import StateOptions
from landform.storage.store import Store
from landform.version import OPENTOFU_VERSION
from tests.support.commands import run, write_files
from tests.support.memory_backend import Contents, MemoryBackend, Service
from tests.support.plugins import context_in

FOLDER = Path(__file__).parent


def shown_then(directory):
    """`terraform_version` describes the release that shows a plan, and is not stored in it."""
    text = (directory / "plan.json").read_text("utf-8")
    return json.loads(text.replace('"1.15.5"', f'"{OPENTOFU_VERSION}"'))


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
    then = shown_then(tmp_path)
    planned = shown["planned_values"]["root_module"]["resources"]
    planned.remove(next(each for each in planned if each["name"] == "forgotten"))  # that release left it out
    assert {name: shown[name] for name in then} == then
    applied = run("landform", tmp_path, "apply", "-no-color", "saved.plan", env=env).stdout
    assert "1 imported, 2 added, 1 changed, 3 destroyed, 1 forgotten" in applied
    run("landform", tmp_path, "plan", "-detailed-exitcode", "-var=round=3", env=env)


def test_a_plan_of_version_2_applies_only_what_it_does_not_defer(tmp_path, env):
    shutil.copytree(FOLDER / "2/deferred", tmp_path, dirs_exist_ok=True)
    workspace, plan = landform.Workspace(tmp_path, env=env), landform.Plan.load(tmp_path / "saved.plan")
    then = shown_then(tmp_path)
    assert {name: plan.to_json()[name] for name in then} == then
    assert workspace.apply(plan) == landform.Applied(added=1, deferred=3)
    assert workspace.outputs() == {"records": ["1", 2]}
    assert workspace.apply(workspace.next_round(plan)) == landform.Applied(added=1, destroyed=3)
    assert workspace.outputs() == {"records": [2, 2]}


def test_a_plan_of_version_2_keeps_its_actions():
    [invocation] = landform.Plan.load(FOLDER / "2/actions/saved.plan").invocations
    assert (invocation.address, invocation.caller) == ("action.local_command.note", "terraform_data.site")
    assert (invocation.occasion.event, invocation.sensitive_paths) == ("after_create", (("stdin",),))
    assert invocation.config["arguments"] == ["-c", "cat > log"]


def test_a_plan_of_version_3_runs_its_rules(tmp_path, env):
    shutil.copytree(FOLDER / "3/policy", tmp_path, dirs_exist_ok=True)
    workspace, plan = landform.Workspace(tmp_path, env=env), landform.Plan.load(tmp_path / "saved.plan")
    assert [(each.verdict, each.at) for each in plan.findings] == [("waiting", "main.tf:2")]
    with pytest.raises(landform.PolicyError, match="Nothing may be public"):
        workspace.apply(plan)


def test_an_estate_plan_of_version_1_applies(tmp_path, env):
    shutil.copytree(FOLDER / "1/estate-plan", tmp_path, dirs_exist_ok=True)
    estate = landform.Estate(tmp_path, env=env, jobs=1)
    plan = estate.load_plan(tmp_path / "saved.plan")
    (change,) = plan.preview("app").changes
    assert change.after["input"] == {"cidr": "10.0.0.0/24", "id": landform.UNKNOWN, "key": "hidden"}
    assert change.sensitive_paths == (("input", "key"),)
    assert [each.counts for each in estate.apply(plan).stacks.values()] == [landform.Applied(added=1)] * 2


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


@pytest.mark.parametrize(
    ("version", "on_disk", "in_backend", "tracked", "doubtful"),
    [
        (1, True, False, ["first", "last", "second"], []),
        (2, True, False, ["done", "unsent"], ["doubtful"]),
        (2, False, True, ["done"], ["unsent", "doubtful"]),
        (2, True, True, ["done", "unsent"], ["doubtful"]),
    ],
)
def test_the_journal_of_a_remote_state_is_recovered(tmp_path, env, version, on_disk, in_backend, tracked, doubtful):
    sample = FOLDER / f"{version}/journal"
    objects = {path.name: path.read_bytes() for path in sample.glob("annex/*") if in_backend}
    service = Service(Contents((sample / "terraform.tfstate").read_bytes(), None, objects))
    store = Store(context_in(tmp_path, env), MemoryBackend(service), "default", CLEAR, StateOptions())
    if on_disk:
        name = f".terraform/landform/{sha256(b'memory').hexdigest()[:16]}.journal"
        write_files(tmp_path, {name: (sample / "terraform.tfstate.journal").read_bytes()})
    with store.locked("plan"):
        store.read()
    assert [each.resource.name for each in decode_state(service.contents.state, "saved").resources] == tracked
    found = [(each.slot.address.resource.name, json.loads(each.arguments)) for each in store.recovery.unsettled]
    assert found == [(name, {"input": name}) for name in doubtful]
