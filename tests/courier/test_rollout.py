"""Rollouts over real SSH, with a runtime that only notes what it is asked."""

import base64
import json
import re
import shutil
import threading
from contextlib import closing
from pathlib import Path

import pytest

from landform import Action, Error
from tests.support import servers
from tests.support.deployments import (
    ARTIFACTS,
    SCRIPT,
    Stack,
    artifact,
    before,
    calls,
    commit,
    failing,
    plain_runtime,
    releases,
    rolling,
    serving,
    shared_journal,
    target,
)
from tests.support.hosts import PASSWORD, Listener

FAIL_V2 = failing("v2")


def test_the_life_of_a_deployment(stack, deployed):
    (host,) = deployed(1)
    id = stack.instance["attributes"]["id"]
    assert re.fullmatch("[0-9a-f]{16}", id)
    assert stack.hosts == {host.address: {"release": id, "status": "running"}}
    assert not stack.plan().has_changes

    (change,) = stack.plan(artifact=artifact("v2")).changes
    assert (change.action, change.after["id"]) == (Action.UPDATE, id)
    stack.apply()
    assert calls(host) == ["setup", "stop", "start", "cleanup"]
    assert releases(host) == [stack.hosts[host.address]["release"]] != [id]

    stack.destroy()
    assert (calls(host), releases(host)) == (["cleanup"], [])
    assert host.path("/var/local/courier/runtime/plain/linux/service.sh").exists()


def test_only_a_new_class_or_source_replaces(stack, deployed, tmp_path):
    deployed(1)
    (change,) = stack.plan(runtime=plain_runtime(tmp_path / "other")).changes
    assert (change.action, stack.warnings) == (Action.DELETE_THEN_CREATE, [])
    stack.plan(runtime=stack.arguments["runtime"] | {"class": "misspelt"})
    assert ['remove the service and then fail: there is no class "misspelt"' in each for each in stack.warnings] == [
        True
    ]


def test_credentials_strategy_and_order_change_only_the_state(stack, deployed):
    made = deployed(2)
    was = stack.hosts
    stack.apply(
        targets=[target(host, authn={"secret": PASSWORD}, address=f"ssh://{host.address}") for host in made[::-1]],
        artifact=artifact("v1", {"secret": "rotated"}),
        strategy=rolling(0.5),
        timeouts={"update": "1m"},
    )
    assert [calls(host) for host in made] == [[], []]
    assert stack.hosts == {f"ssh://{address}": entry for address, entry in was.items()}
    assert not stack.plan().has_changes


def test_all_are_set_up_and_then_each_batch_is_healthy_before_the_next(stack, deployed, tmp_path):
    made = deployed(3, strategy=rolling(0.3))
    journal = shared_journal(made, tmp_path / "journal")
    # The service takes a while to come up: the first look finds it stopped.
    before(made[0], "start", "touch /run/slow")
    before(made[0], "state", "if rm /run/slow; then exit 3; fi")
    stack.apply(artifact=artifact("v2"))
    lines = journal("setup", "stop", "start", "state")
    assert sorted(lines[3:6]) == ["setup 0", "setup 1", "setup 2"]
    assert ",".join(lines[6:]) == "stop 0,start 0,state 0,state 0,stop 1,start 1,state 1,stop 2,start 2,state 2"


def test_kept_hosts_are_left_alone_and_removed_ones_go_last(stack, deployed, hosts, tmp_path):
    kept, removed = deployed(2)
    added = hosts.one()
    journal = shared_journal([kept, removed, added], tmp_path / "journal")
    stack.apply(targets=[target(kept), target(added)])
    assert journal("setup", "stop", "start", "cleanup") == ["setup 2", "start 2", "cleanup 1"]
    assert stack.hosts.keys() == {kept.address, added.address}
    assert releases(added) == releases(kept)


@pytest.mark.parametrize("was_written_by_us", [True, False])
def test_a_machine_that_changes_address_keeps_its_release(stack, deployed, was_written_by_us):
    (host,) = deployed(1)
    (release,) = releases(host)
    if not was_written_by_us:
        host.path(f"{ARTIFACTS}/{release}/address").unlink()
    host.listener.close()
    moved = host.listen()
    stack.apply(targets=[target(moved)])
    assert calls(host) == []
    assert stack.hosts == {moved.address: {"release": release, "status": "running"}}
    assert host.path(f"{ARTIFACTS}/{release}/address").read_text() == f"{moved.address}\n"


def test_a_dead_service_is_started_and_a_rebuilt_host_gets_a_new_release(stack, deployed):
    well, dead, rebuilt = made = deployed(3)
    dead.run(f"rm {ARTIFACTS}/*/up")
    rebuilt.run("rm -r /var/local/courier")
    (change,) = stack.plan().changes
    assert [change.before["hosts"][host.address]["status"] for host in made] == ["running", "stopped", "missing"]
    stack.apply()
    assert [calls(well), calls(dead), calls(rebuilt)[-1:]] == [[], ["start"], ["start"]]
    assert [serving(host) for host in made] == [["v1"]] * 3
    assert releases(rebuilt) != releases(well)
    assert not stack.plan().has_changes


def test_neither_an_unreachable_host_nor_an_odd_answer_is_drift(stack, deployed):
    away, odd = deployed(2)
    away.is_reachable = False
    before(odd, "state", "exit 9")
    assert not stack.plan().has_changes
    assert [away.address in warning for warning in stack.warnings] == [True]
    stack.apply()
    assert stack.statuses([away, odd]) == ["unknown", "unknown"]


def test_a_failed_create_is_saved_and_then_cleaned(stack, hosts):
    good, bad = made = hosts.many(2)
    before(bad, "start", "echo cannot bind >&2; exit 7")
    with pytest.raises(Error, match=rf"Host {bad.address}, stage start: exit status 7\s+cannot bind"):
        stack.apply(targets=[target(host) for host in made])
    assert (stack.instance["status"], stack.statuses(made)) == ("tainted", ["running", "failed"])
    first = releases(good)
    before(bad, "start", "")
    stack.apply()
    assert len(releases(good)) == 1
    assert releases(good) == releases(bad) != first


def test_a_failed_update_restores_the_old_release_and_later_resumes(stack, deployed):
    first, second, third = made = deployed(3, strategy=rolling(0.3))
    before(second, "start", FAIL_V2)
    with pytest.raises(Error, match=f"Host {second.address}, stage start"):
        stack.apply(artifact=artifact("v2"))
    assert [serving(host) for host in made] == [["v2"], ["v1"], ["v1"]]
    assert (calls(third), "status" in stack.instance) == (["setup"], False)

    calls(first), calls(second)
    before(second, "start", "")
    stack.apply()
    assert [calls(host) for host in made] == [[], ["setup", "stop", "start", "cleanup"], ["stop", "start", "cleanup"]]
    assert [(serving(host), len(releases(host))) for host in made] == [(["v2"], 1)] * 3
    assert releases(first) == releases(third) != releases(second)


def test_a_failed_update_can_be_taken_back(stack, deployed):
    made = deployed(3, strategy=rolling(0.3))
    before(made[1], "start", FAIL_V2)
    with pytest.raises(Error):
        stack.apply(artifact=artifact("v2"))
    stack.apply(artifact=artifact("v1"))
    assert [(serving(host), len(releases(host))) for host in made] == [(["v1"], 1)] * 3
    assert not stack.plan().has_changes


def test_a_failed_setup_stops_no_service_and_cancels_no_other_setup(stack, deployed):
    bad, slow = made = deployed(2)
    before(bad, "setup", "exit 1")
    before(slow, "setup", "sleep 0.3")
    with pytest.raises(Error, match=f"Host {bad.address}, stage setup"):
        stack.apply(artifact=artifact("v2"))
    assert [(calls(host), serving(host)) for host in made] == [(["setup"], ["v1"])] * 2
    assert len(list(slow.path(ARTIFACTS).glob("*/made"))) == 2
    stack.destroy()
    assert [releases(host) for host in made] == [[], []]


def test_a_service_that_never_comes_up_is_rolled_back(stack, deployed):
    (host,) = deployed(1)
    before(host, "state", 'if grep -qx v2 "$dir/arguments"; then exit 3; fi')
    with pytest.raises(Error, match="stage state"):
        stack.apply(artifact=artifact("v2"), timeouts={"update": "4s"})
    assert serving(host) == ["v1"]


def test_a_new_release_follows_a_moved_branch_and_the_old_one_keeps_its_scripts(stack, deployed, tmp_path):
    (host,) = deployed(1)
    commit(tmp_path / "runtime", {"plain/linux/service.sh": SCRIPT.replace('touch "$dir/up"', "exit 7")})
    assert not stack.plan().has_changes
    with pytest.raises(Error, match="stage start: exit status 7"):
        stack.apply(artifact=artifact("v2"))
    assert serving(host) == ["v1"]

    calls(host)
    commit(tmp_path / "runtime", {"plain/linux/service.sh": SCRIPT, "lib/linux/name.sh": "NAME=mended"})
    stack.apply()
    used = {tuple(line.split()[::2]) for line in host.path("/run/calls").read_text().splitlines()}
    assert {("setup", "mended"), ("stop", "plain"), ("start", "mended"), ("cleanup", "plain")} <= used
    assert host.path("/var/local/courier/runtime/lib/linux/name.sh").read_text() == "NAME=mended"


def test_a_second_address_of_a_target_is_refused_and_its_removal_ends_no_service(stack, deployed):
    (host,) = deployed(1)
    with pytest.raises(Error, match="already holds the release"):
        stack.apply(targets=[target(host), target(host.listen())])
    stack.apply(targets=[target(host)])
    assert (calls(host), serving(host), list(stack.hosts)) == ([], ["v1"], [host.address])


def test_a_failed_cleanup_is_reported_and_tried_again(stack, deployed):
    (host,) = deployed(1)
    before(host, "cleanup", "exit 1")
    with pytest.raises(Error, match="stage cleanup"):
        stack.apply(artifact=artifact("v2"))
    before(host, "cleanup", "")
    stack.apply()
    assert (serving(host), len(releases(host))) == (["v2"], 1)


@pytest.mark.parametrize("leaving", ["destroy", "removal"])
def test_an_unreachable_host_stays_in_the_state_while_the_others_are_cleaned(stack, deployed, leaving):
    kept, away, other = deployed(3)
    leave = stack.destroy if leaving == "destroy" else lambda: stack.apply(targets=[target(kept)])
    away.is_reachable = False
    with pytest.raises(Error, match=f"Host {away.address}, stage connect"):
        leave()
    assert (away.address in stack.hosts, other.address in stack.hosts, releases(other)) == (True, False, [])
    away.is_reachable = True
    leave()
    assert releases(away) == []


def test_the_deadline_ends_the_remote_work_and_restores_the_old_release(stack, host):
    host.run("install -m 666 /dev/null /run/calls")
    stack.apply(targets=[target(host, user="deploy")])
    before(host, "start", 'if grep -qx v2 "$dir/arguments"; then sudo sh -c "trap : TERM; sleep 777; sleep 777"; fi')
    with pytest.raises(Error, match=rf"did not finish in 3 s. Still running: {host.address} \(stage start\)"):
        stack.apply(artifact=artifact("v2"), timeouts={"update": "3s"})
    assert serving(host) == ["v1"]
    assert "sleep 777" not in host.run("ps ax")
    host.wait_until_logged_out()


def test_the_deadline_covers_connecting_which_is_done_in_parallel(stack):
    held = []
    with closing(Listener(held.append)) as one, closing(Listener(held.append)) as other:
        waiting = ", ".join(rf"{address} \(stage connect\)" for address in sorted([one.address, other.address]))
        with pytest.raises(Error, match=waiting):
            stack.apply(targets=[target(one), target(other)], timeouts={"create": "2s"})
        assert len(held) == 2


def test_an_interrupt_ends_the_remote_work_and_saves_what_was_begun(stack, host):
    before(host, "setup", "touch /run/begun; sleep 777")
    threading.Thread(
        target=lambda: servers.eventually(host.path("/run/begun").exists) and stack.workspace.interrupt()
    ).start()
    with pytest.raises(Error, match=r"interrupted.*\(stage setup\)"):
        stack.apply(targets=[target(host)])
    assert "sleep 777" not in host.run("ps ax")
    assert releases(host) == [stack.hosts[host.address]["release"]]


def test_an_operation_connects_once_and_uploads_no_unchanged_runtime(stack, deployed, tmp_path):
    (host,) = deployed(1)
    script = host.path("/var/local/courier/runtime/plain/linux/service.sh")
    uploaded = script.stat()
    shutil.rmtree(tmp_path / "runtime")
    stack.apply(artifact=artifact("v2"))
    assert script.stat().st_ctime_ns == uploaded.st_ctime_ns
    assert ["Cannot fetch the runtime" in warning for warning in stack.warnings] == [True]
    stack.destroy()
    assert host.listener.connections == len(["create", "read", "update", "read", "delete"])
    host.wait_until_logged_out()


def test_two_sources_share_a_host(tmp_path, env, host):
    stack = Stack(tmp_path / "stack", env)
    both = {
        name: {"targets": [target(host)], "runtime": plain_runtime(tmp_path / name, name), "artifact": artifact(name)}
        for name in ("one", "two")
    }
    # A script must still find its own tree when it is well under way.
    before(host, "setup", 'sleep 0.2; grep -q "=$NAME" /var/local/courier/runtime/lib/linux/name.sh')
    stack.write_blocks(resource={"courier_deployment": both})
    stack.workspace.apply()
    ids = {each["instances"][0]["attributes"]["id"]: each["name"] for each in stack.state["resources"]}
    for name in both:
        shutil.rmtree(tmp_path / name)
    stack.destroy()
    assert {tuple(line.split()[1:]) for line in host.path("/run/calls").read_text().splitlines()} == set(ids.items())


def test_a_changed_host_key_is_refused_unless_insecure(stack, deployed):
    (host,) = deployed(1)
    assert [f"New SSH host key of {host.address}" in warning for warning in stack.warnings] == [True]
    host.change_host_key()
    with pytest.raises(Error, match="contradicts the key recorded"):
        stack.apply(artifact=artifact("v2"))
    assert calls(host) == []
    stack.apply(targets=[target(host, insecure=True)])
    assert serving(host) == ["v2"]


def test_a_state_of_the_original_provider_is_taken_over(stack, deployed):
    (host,) = deployed(1)

    def as_the_original_wrote_it(instance):
        del instance["private"], instance["attributes"]["hosts"]
        instance["attributes"]["timeouts"] = {"create": "5m", "update": None, "delete": None}

    stack.edit_instance(as_the_original_wrote_it)
    host.run("cd /var/local/courier; rm -r trees runtime/.tree artifact/*/address")
    stack.write(timeouts={"create": "5m"})
    assert not stack.workspace.plan(refresh=False).has_changes
    assert not stack.plan().has_changes
    stack.apply(artifact=artifact("v2"))
    assert (calls(host), len(releases(host))) == (["setup", "stop", "start", "cleanup"], 1)


def test_a_state_of_format_1_plans_no_change(stack):
    """The files in stored/ were written by a release: never edit one."""
    shutil.copytree(Path(__file__).with_name("stored") / "1", stack.directory, dirs_exist_ok=True)
    assert not stack.workspace.plan(refresh=False).has_changes


def test_each_warning_names_one_host_in_its_summary(stack, hosts):
    made = hosts.many(2)
    for host in made:
        before(host, "start", "echo courier-warning: the disk is nearly full")
    stack.apply(targets=[target(host) for host in made])
    kinds = ("New SSH host key of", "Warning about the service on")
    assert sorted(stack.summaries) == sorted(f"{kind} {host.address}" for kind in kinds for host in made)
    for host in made:
        host.is_reachable = False
    stack.plan()
    assert sorted(stack.summaries) == sorted(f"The state of {host.address} is unknown" for host in made)


def test_private_state_of_a_later_format_is_refused(stack, deployed):
    deployed(1)
    later = base64.b64encode(json.dumps({"courier": {"format": 2}}).encode()).decode()
    stack.edit_instance(lambda instance: instance.update(private=later))
    with pytest.raises(Error, match="format 2"):
        stack.plan()


def test_hosts_are_reached_through_their_proxies(stack, hosts, tmp_path):
    jump, host = hosts.many(2)
    login = {"user": servers.PROXY_USER, "secret": servers.PROXY_PASSWORD}
    with servers.http_proxy(tmp_path) as http, servers.socks_proxy() as socks:
        proxies = [
            {"address": f"http://127.0.0.1:{http}", "authn": login},
            target(jump)["host"],
            {"address": f"socks5://127.0.0.1:{socks}", "authn": login},
        ]
        stack.apply(targets=[target(host, proxies=proxies)])
        assert (serving(host), jump.listener.connections) == (["v1"], 1)
        jump.change_host_key()
        with pytest.raises(Error, match=f"the host key of {jump.address} contradicts"):
            stack.destroy()
