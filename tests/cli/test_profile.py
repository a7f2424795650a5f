"""-profile and `Workspace.profile`. No test depends on how long anything takes."""

import asyncio
import json
import subprocess
import sys

import pytest

from landform import AsyncWorkspace, Error, ExternalError, Workspace
from landform.events import OperationFinished, Warned
from landform.operations.profiling.profiler import Walk
from landform.operations.profiling.timeline import MAIN_LANE, Span
from landform.operations.profiling.trace import encode_trace
from landform.plans.dag import Dag
from tests.support.estates import runs, thing

CHAIN = thing("a", '"a-value"', "count = 3") + thing("b", 'sensitive("a-secret")', "depends_on = [terraform_data.a]")


def slices(data):
    """Checks that each lane has a name, and that its slices nest."""
    events = json.loads(data)["traceEvents"]
    lanes = {each["tid"]: [] for each in events if each["name"] == "thread_name"}
    found = [each for each in events if each["ph"] == "X"]
    for each in sorted(found, key=lambda each: (each["ts"], -each["dur"])):
        ends = lanes[each["tid"]]
        ends[:] = [*(end for end in ends if end > each["ts"]), each["ts"] + each["dur"]]
        assert each["dur"] >= 0 and ends == sorted(ends, reverse=True)
    return found


def named(path):
    return {(each["name"], each["args"].get("address")) for each in slices(path.read_bytes())}


@pytest.fixture
def events():
    return []


@pytest.fixture
def workspace(tmp_path, env, configure, events):
    configure(CHAIN)
    return Workspace(tmp_path, env=env, on_event=events.append)


def test_the_trace_of_an_apply_names_each_call_and_no_value(landform, configure, tmp_path, mirror):
    configure(CHAIN + f'resource "null_resource" "c" {{\n{runs("true a-command")}\n}}')
    landform("init")
    output = landform("apply", "-auto-approve", "-profile=trace.json").stdout
    stages = ["Wait for the lock", "Plan", "Apply", "Start the plugin", "Wait for the journal", "Save the state"]
    assert named(tmp_path / "trace.json") >= {
        *((name, None) for name in (*stages, "terraform_data.a[2]")),
        *((kind, "terraform_data.a[2]") for kind in ("validate", "plan", "create")),
        ("local-exec", "null_resource.c"),
        ("configure", 'provider["hashicorp/null"]'),
    }
    summary = output[output.index("Profile of") :]
    assert all(
        each in summary for each in ("Critical path of the plan", "Critical path of the apply", "null_resource:")
    )
    assert not any(each in summary + (tmp_path / "trace.json").read_text() for each in ("a-value", "a-secret", "a-com"))


@pytest.mark.parametrize(("command", "call"), [("plan", "read"), ("refresh", "read"), ("destroy", "delete")])
def test_json_stays_json(landform, workspace, tmp_path, command, call):
    workspace.apply()
    done = landform(command, "-json", "-profile", "trace.json", *["-auto-approve"] * (command == "destroy"))
    assert all(map(json.loads, done.stdout.splitlines())) and "Critical path" in done.stderr
    assert (call, "terraform_data.b") in named(tmp_path / "trace.json")


def test_an_estate_refuses_it(landform):
    assert "does not take -profile" in landform("all", "plan", "-profile=trace.json", status=1).stderr


def test_a_failed_run_has_a_profile(landform, configure, tmp_path):
    configure(thing("a", 1, runs("false")))
    assert "Critical path of the apply" in landform("apply", "-auto-approve", "-profile=trace.json", status=1).stdout
    failed = {each["name"] for each in slices((tmp_path / "trace.json").read_bytes()) if each["args"].get("raised")}
    assert failed == {"Apply", "terraform_data.a", "local-exec"}


def test_an_interrupted_run_has_a_profile(tmp_path, env, configure):
    configure(CHAIN)
    workspace = Workspace(
        tmp_path, env=env, on_event=lambda e: isinstance(e, OperationFinished) and workspace.interrupt()
    )
    with pytest.raises(Error, match="Interrupted"), workspace.profile(tmp_path / "trace.json"):
        workspace.apply()
    created = {address for name, address in named(tmp_path / "trace.json") if name == "create"}
    assert "terraform_data.a[0]" in created and "terraform_data.b" not in created


@pytest.mark.parametrize("name", ["absent/trace.json", ".", "terraform.tfstate", "saved", "main.tf"])
def test_a_file_that_cannot_take_the_trace_is_found_first(workspace, tmp_path, name):
    workspace.apply()
    workspace.plan().save(tmp_path / "saved")
    with pytest.raises(ExternalError, match="Cannot write the profile"), workspace.profile(tmp_path / name):
        workspace.destroy()
    assert len(workspace.load_plan(tmp_path / "saved").changes) == 0 and len(workspace.instances()) == 4


@pytest.mark.parametrize("name", ["folder/trace.json", "terraform.tfstate"])
def test_a_file_that_fails_at_the_end_loses_no_result(workspace, tmp_path, events, name):
    (tmp_path / "folder").mkdir()
    with workspace.profile(tmp_path / name):
        workspace.apply()
        (tmp_path / "folder").rmdir()
    assert [each.diagnostic.summary for each in events if isinstance(each, Warned)] == ["Cannot write the profile"]
    assert len(workspace.instances()) == 4


@pytest.mark.parametrize("before", [b"", encode_trace([])], ids=["empty", "trace"])
def test_an_empty_file_or_an_earlier_trace_is_overwritten(workspace, tmp_path, before):
    (tmp_path / "trace.json").write_bytes(before)
    with workspace.profile(tmp_path / "trace.json"):
        workspace.plan()
    assert ("Plan", None) in named(tmp_path / "trace.json")


def test_the_library_gives_the_critical_path_and_the_types(workspace, tmp_path, env):
    async def apply():
        async with AsyncWorkspace(tmp_path, env=env) as stack, stack.profile() as profile:
            await stack.apply()
        await stack.destroy()
        return profile

    profile = asyncio.run(apply())
    path = [(phase, address.partition("[")[0]) for phase, address, _ in profile.critical_path]
    assert path == [(phase, f"terraform_data.{name}") for phase in ("Plan", "Apply") for name in "ab"]
    assert list(profile.seconds_by_type) == ["terraform_data"]


def test_the_critical_path_is_the_slowest_chain_and_not_the_longest():
    dag = Dag()
    for _ in range(6):
        dag.add()
    for edge in [(0, 1), (1, 2), (3, 4), (4, 5), (0, 5)]:
        dag.connect(*edge)
    times = [(0, "a", 1), (1, "b", 1), (2, "c", 1), (3, "d[0]", 1), (3, "d[1]", 3), (5, "e", 1)]
    walk = Walk(dag, [(node, Span(name, "operation", MAIN_LANE, 0, time)) for node, name, time in times])
    assert [each.name for each in walk.critical_path()] == ["d[1]", "e"]


def test_a_slice_that_would_overlap_gets_its_own_lane():
    spans = [Span("x", "call", MAIN_LANE, *times) for times in [(0, 10), (0, 4), (5, 10), (10, 1)]]
    assert [(each["ts"], each["tid"]) for each in slices(encode_trace(spans))] == [(0, 2), (0, 2), (10, 2), (5, 3)]


def test_nothing_of_it_is_imported_without_the_flag(workspace, tmp_path, env):
    script = "import landform, sys; landform.Workspace().apply(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=env, text=True).split()
    assert [each for each in modules if each.startswith("landform") and "profil" in each] == []
