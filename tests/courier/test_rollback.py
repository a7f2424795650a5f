"""`on_failure = "rollback"` over real SSH: what each outcome leaves on the hosts, in the state and in the next plan."""

import threading

import pytest

from landform import Action, Error
from tests.support import servers
from tests.support.deployments import (
    artifact,
    before,
    calls,
    failing,
    releases,
    rolling,
    serving,
    shared_journal,
    target,
)

ONE_BY_ONE = rolling(0.1) | {"on_failure": "rollback"}


def fail_to_apply(stack, **changes):
    with pytest.raises(Error) as failure:
        stack.apply(**changes)
    return str(failure.value)


def interrupt_at(stack, host, stage, uri):
    before(host, stage, f'if grep -qx {uri} "$dir/arguments"; then touch /run/begun; sleep 777; fi')
    threading.Thread(
        target=lambda: servers.eventually(host.path("/run/begun").exists) and stack.workspace.interrupt()
    ).start()


def assert_the_state_is_true(stack, hosts):
    for host in hosts:
        entry = stack.hosts[host.address]
        up = [path.parent.name for path in host.path("/var/local/courier/artifact").glob("*/up")]
        assert up == [entry["release"]] * (entry["status"] == "running")


def assert_settles_on(uri, stack, hosts):
    for host in hosts:
        host.run("rm -f /run/before-*")
    stack.apply(artifact=artifact(uri))
    assert [(serving(host), len(releases(host))) for host in hosts] == [([uri], 1)] * len(hosts)
    assert not stack.plan().has_changes


def test_the_earlier_batches_go_back_in_reverse_order(stack, deployed, tmp_path):
    made = deployed(4, strategy=ONE_BY_ONE)
    was, journal = stack.hosts, shared_journal(made, tmp_path / "journal")
    before(made[2], "start", failing("v2"))
    message = fail_to_apply(stack, artifact=artifact("v2"))
    assert [line[-1] for line in journal("start")] == list("012210")
    assert [f"{host.address}: rolled back" in message for host in made] == [True, True, True, False]
    assert [(serving(host), len(releases(host))) for host in made] == [(["v1"], 1)] * 4
    assert stack.hosts == was

    assert not stack.plan(artifact=artifact("v1")).has_changes
    (change,) = stack.plan(artifact=artifact("v2")).changes
    assert [side["artifact"]["refer"]["uri"] for side in (change.before, change.after)] == ["v1", "v2"]
    assert_settles_on("v2", stack, made)


def test_a_host_that_succeeded_in_the_failed_batch_goes_back_too(stack, deployed):
    made = deployed(2, strategy={"on_failure": "rollback"})
    before(made[0], "start", failing("v2"))
    fail_to_apply(stack, artifact=artifact("v2"))
    assert [serving(host) for host in made] == [["v1"]] * 2


def test_a_host_whose_old_release_does_not_start_keeps_the_new_one(stack, deployed):
    _, second, third = made = deployed(3, strategy=ONE_BY_ONE)
    before(second, "start", failing("v1"))
    before(third, "start", failing("v2"))
    message = fail_to_apply(stack, artifact=artifact("v2"))
    assert f"Rollback failed on {second.address}" in message
    assert f"{second.address}: on the new release {stack.hosts[second.address]['release']}, not rolled back" in message
    assert [serving(host) for host in made] == [["v1"], ["v2"], ["v1"]]
    assert_the_state_is_true(stack, made)
    assert_settles_on("v1", stack, made)


def test_a_rollback_that_leaves_a_host_down_goes_no_further(stack, deployed):
    _, second, third = made = deployed(3, strategy=ONE_BY_ONE)
    before(second, "start", "mkdir /run/started-once")
    before(third, "start", failing("v2"))
    fail_to_apply(stack, artifact=artifact("v2"))
    assert [serving(host) for host in made] == [["v2"], [], ["v1"]]
    assert stack.statuses(made) == ["running", "failed", "running"]
    assert_the_state_is_true(stack, made)
    assert_settles_on("v2", stack, made)


def test_a_first_deployment_has_nothing_to_go_back_to(stack, hosts):
    first, second, _ = made = hosts.many(3)
    before(second, "start", failing("v1"))
    message = fail_to_apply(stack, targets=[target(host) for host in made], strategy=ONE_BY_ONE)
    assert "with no earlier one to return to" in message
    assert (stack.statuses(made), serving(first)) == (["running", "failed", "stopped"], ["v1"])
    assert [change.action for change in stack.plan().changes] == [Action.DELETE_THEN_CREATE]
    assert_settles_on("v1", stack, made)


def test_a_removed_host_keeps_serving_when_the_rollout_fails(stack, deployed, hosts):
    kept, removed = deployed(2, strategy=ONE_BY_ONE)
    added = hosts.one()
    before(added, "start", failing("v2"))
    fail_to_apply(stack, targets=[target(kept), target(added)], artifact=artifact("v2"))
    assert [serving(host) for host in (kept, removed, added)] == [["v1"], ["v1"], []]
    assert_the_state_is_true(stack, [kept, removed, added])


@pytest.mark.parametrize("then", ["resume", "fail", "revert", "destroy"])
def test_an_interrupt_rolls_back_no_batch_but_keeps_the_old_release(stack, deployed, then):
    first, second = made = deployed(2, strategy=ONE_BY_ONE)
    was = stack.hosts
    interrupt_at(stack, second, "start", "v2")
    assert "not rolled back" in fail_to_apply(stack, artifact=artifact("v2"))
    assert [serving(host) for host in made] == [["v2"], ["v1"]]
    assert_the_state_is_true(stack, made)
    calls(first)
    if then == "resume":
        assert_settles_on("v2", stack, made)
        assert calls(first) == ["cleanup"]
    elif then == "destroy":
        stack.destroy()
        assert [releases(host) for host in made] == [[], []]
    else:
        if then == "fail":
            before(second, "start", failing("v2"))
            fail_to_apply(stack)
        else:
            assert_settles_on("v1", stack, made)
        assert (calls(first), stack.hosts) == (["stop", "start", "cleanup"], was)


def test_an_interrupt_during_the_rollback_leaves_no_host_down(stack, deployed):
    first, second = made = deployed(2, strategy=ONE_BY_ONE)
    before(second, "start", failing("v2"))
    interrupt_at(stack, first, "start", "v1")
    fail_to_apply(stack, artifact=artifact("v2"))
    assert [serving(host) for host in made] == [["v2"], ["v1"]]
    assert_the_state_is_true(stack, made)
    assert_settles_on("v1", stack, made)
