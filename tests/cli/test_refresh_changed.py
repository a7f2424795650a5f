"""What a plan says of the objects that -refresh=changed has not read."""

import json

import pytest

from landform import ConfigError, Plan, Workspace
from tests.support.commands import write_files
from tests.support.estates import InProcess, thing

STACK = thing("kept", 1, "count = 3") + thing("edited", 1)
EDITED = thing("kept", 1, "count = 3") + thing("edited", 2)


@pytest.fixture
def workspace(tmp_path, env, configure):
    configure(STACK)
    workspace = Workspace(tmp_path, env=env)
    workspace.apply()
    return workspace


@pytest.mark.parametrize(("text", "unread"), [(STACK, 4), (EDITED, 3)], ids=["same", "edited"])
def test_every_view_of_a_saved_plan_has_the_count(workspace, configure, tmp_path, text, unread):
    configure(text)
    workspace.plan(refresh="changed").save(tmp_path / "saved")
    plan = Plan.from_bytes((tmp_path / "saved").read_bytes())
    assert (plan.unread, plan.options.refresh, plan.to_json()["unread"]) == (unread, "changed", unread)
    for format in ("text", "markdown", "html"):
        assert f"{unread} objects were not read (-refresh=changed)." in plan.render(format)
        assert "infrastructure matches" not in plan.render(format)
    assert [each.fields["changes"]["unread"] for each in plan.messages() if each.kind == "change_summary"] == [unread]


def test_true_and_false_are_as_they_were(workspace):
    plans = [workspace.plan(refresh=each) for each in (True, False)]
    assert [(each.options.refresh, each.unread) for each in plans] == [(True, 0), (False, 4)]
    assert not any("not read" in each.render() or "unread" in each.to_json() for each in plans)


@pytest.mark.parametrize("options", [{"refresh": "change"}, {"refresh": "changed", "refresh_only": True}])
def test_what_the_library_refuses(workspace, options):
    with pytest.raises(ConfigError, match="refresh option"):
        workspace.plan(**options)


@pytest.mark.parametrize("command", ["refresh", "plan -refresh-only"])
def test_a_refresh_alone_refuses_it(landform, command):
    assert "With -refresh=changed" in landform(*command.split(), "-refresh=changed", status=1).stderr


def test_each_round_of_an_apply_keeps_the_mode(workspace, configure, landform):
    configure(EDITED + thing("first", 1) + thing("second", 1, "count = length(terraform_data.first.id) > 0 ? 1 : 0"))
    output = landform("apply", "-auto-approve", "-allow-deferral", "-refresh=changed").stdout
    assert "3 objects were not read" in output
    assert "5 objects were not read" in output
    assert output.count("Refreshing state") == 1


def test_an_estate_counts_its_unchanged_stacks_too(tmp_path, env, landform):
    backend = 'terraform {\nbackend "local" {}\n}\n'
    write_files(tmp_path, {"a/main.tf": backend + STACK, "b/main.tf": backend + STACK})
    with InProcess(tmp_path, env=env) as estate:
        estate.init()
        estate.apply(estate.plan())
        write_files(tmp_path, {"b/main.tf": backend + EDITED})
        report = json.loads(landform("all", "plan", "-refresh=changed", "-json", "-out=saved").stdout)
        assert [report["unread"], *(each["plan"]["unread"] for each in report["stacks"])] == [7, 4, 3]
        plan = estate.load_plan(tmp_path / "saved")
        assert all("7 objects were not read" in plan.render(each) for each in ("text", "markdown", "html"))
        assert estate.apply(plan).stacks["b"].counts.changed == 1
