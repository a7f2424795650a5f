"""An update that is killed stores nothing. Later runs find the releases that it left on the hosts."""

import subprocess

import pytest

from tests.support import servers, winrm
from tests.support.commands import LANDFORM
from tests.support.deployments import ARTIFACTS, artifact, before, plain_runtime, releases, rolling, serving, target


def kill_update_at(host, stack, env):
    """Kills the update to v2 when this host has stopped the old release and not yet started the new one."""
    before(host, "start", "rm /run/before-start; touch /run/begun; while [ -e /run/begun ]; do sleep 0.1; done; exit 1")
    stack.write(artifact=artifact("v2"))
    command = [LANDFORM, "apply", "-auto-approve"]
    with subprocess.Popen(command, cwd=stack.directory, env=env, stdout=subprocess.DEVNULL) as process:
        try:
            servers.eventually(host.path("/run/begun").exists)
        finally:
            process.kill()
    host.run("rm /run/begun")
    host.wait_until_logged_out()


@pytest.mark.parametrize(
    ("on_failure", "then"), [("stop", "v1"), ("stop", "v2"), ("rollback", "v1"), ("rollback", "destroy")]
)
def test_the_releases_of_a_killed_update_are_found_and_removed(stack, deployed, env, on_failure, then):
    first, second, third = made = deployed(3, strategy=rolling(0.1) | {"on_failure": on_failure})
    kill_update_at(second, stack, env)
    assert [serving(host) for host in made] == [["v2"], [], ["v1"]]
    (stray,) = set(releases(third)) - {stack.hosts[third.address]["release"]}

    assert stack.plan(artifact=artifact("v1")).has_changes
    warning = "On {}: a run that was killed left the release " + stray
    assert [warning.format(host.address) in "".join(stack.warnings) for host in made] == [True, True, False]
    if then != "destroy":
        stack.apply(artifact=artifact(then))
        assert [serving(host) for host in made] == [[then]] * 3
        assert [len(releases(host)) for host in (first, second)] == [1, 1]
        assert not stack.plan().has_changes
    stack.destroy()
    assert [releases(host) for host in made] == [[], [], []]


@pytest.mark.parametrize("system", ["linux", "windows"])
def test_a_destroy_removes_only_the_strays_of_its_own_deployment_and_address(stack, host, tmp_path, system):
    if system == "windows":
        winrm.install_powershell(host)
    runtime = plain_runtime(tmp_path / "both", files={"plain/windows/service.ps1": "exit 0"})
    stack.apply(targets=[target(host) | {"os": system}], runtime=runtime)
    (own,), stray, other_deployment, other_address = releases(host), "a" * 16, "b" * 16, "c" * 16
    host.run(f"cd {ARTIFACTS}; for name in {stray} {other_deployment} {other_address} old; do cp -r {own} $name; done")
    host.path(f"{ARTIFACTS}/{other_deployment}/deployment-id").write_text(f"{other_deployment}\n")
    host.path(f"{ARTIFACTS}/{other_address}/address").write_text(f"{host.listen().address}\n")
    stack.workspace.apply(stack.workspace.plan(destroy=True, refresh=False))
    assert releases(host) == [other_deployment, other_address, "old"]
