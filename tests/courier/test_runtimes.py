"""The built-in runtimes, with real Java, Tomcat and Docker. Each host has a network of its own."""

import json
import shlex
import subprocess
import threading
from contextlib import ExitStack

import bcrypt
import httpx
import pytest

from landform import Error
from landform.bundled.courier.model import Login
from tests.support import artifacts, commands, servers, winrm
from tests.support.artifacts import PORT, digest_of, page
from tests.support.deployments import ARTIFACTS, Stack, artifact, releases, rolling, target
from tests.support.hosts import PASSWORD
from tests.support.programs import require
from tests.support.servers import FileServer

FILES = "http://127.0.0.1:9000"
SECRET = "s3c$x 'a' \"b\" \\"
AUTHN = {"user": "builder", "secret": SECRET}
GREETING = '$HOME "q" \\ `x`\nsecond line'
SETTINGS = {
    "command": "one 'two words' \"\" $HOME;id",
    "envs": {"GREETING": GREETING, "a.b": "dotted", "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"},
    "ports": [PORT],
}
ECHOED = f"|one|two words||$HOME;id|{GREETING}|dotted"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return artifacts.jars(tmp_path_factory.mktemp("jars")) | artifacts.wars()


@pytest.fixture
def new_host(hosts, files):
    def make():
        host = hosts.one(own_network=True)
        host.files = hosts.enter_context(FileServer(dict(files), host, 9000, Login("basic", **AUTHN).header))
        return host

    return make


@pytest.fixture
def stack(tmp_path, env):
    return Stack(tmp_path / "stack", env, runtime={"class": "openjdk"})


def download(name, **settings):
    return artifact(f"{FILES}/{name}", AUTHN, **SETTINGS | settings)


def watch(hosts, during):
    """Returns each set of hosts that a client found down at one time."""
    outages, done = set(), threading.Event()

    def poll():
        while not done.wait(0.02):
            # Of those that a sweep found down, only the ones that still are were down together.
            down = [number for number, host in enumerate(hosts) if page(host) is None]
            outages.add(frozenset(number for number in down if page(hosts[number]) is None))

    client = threading.Thread(target=poll)
    client.start()
    try:
        during()
    finally:
        done.set()
        client.join()
    return outages


def test_five_hosts_roll_with_never_more_than_a_batch_down(stack, new_host):
    hosts = [new_host() for _ in range(5)]
    stack.apply(targets=[target(host) for host in hosts], artifact=download("v1.jar"), strategy=rolling(0.3))
    assert [page(host) for host in hosts] == [f"v1{ECHOED}"] * 5

    def fail():
        with pytest.raises(Error, match=rf"(?s)Host {hosts[0].address}, stage start.*this version cannot start"):
            stack.apply(artifact=download("broken.jar"))

    assert set().union(*watch(hosts, fail)) == {0, 1}
    assert [page(host) for host in hosts] == [f"v1{ECHOED}"] * 5

    outages = watch(hosts, lambda: stack.apply(artifact=download("v2.jar")))
    assert set().union(*outages) == {0, 1, 2, 3, 4}
    assert all(down <= {0, 1} or down <= {2, 3} or down == {4} for down in outages)
    assert [(page(host), len(releases(host))) for host in hosts] == [(f"v2{ECHOED}", 1)] * 5


def test_a_jar_that_opens_no_port_fails_its_host_and_goes_no_further(stack, new_host):
    hosts = [new_host(), new_host()]
    stack.apply(targets=[target(host) for host in hosts], artifact=download("v1.jar"), strategy=rolling(0.5))
    untouched = hosts[1].run("pidof java")
    # Port 9000 is open, but another program holds it.
    with pytest.raises(Error, match=f"(?s)Host {hosts[0].address}, stage start.*does not listen on port 8080 9000"):
        stack.apply(artifact=download("deaf.jar", ports=[PORT, 9000]), health={"path": "", "timeout": "1s"})
    assert ([page(host) for host in hosts], hosts[1].run("pidof java")) == ([f"v1{ECHOED}"] * 2, untouched)


def test_a_jar_that_answers_500_fails_its_host_and_the_next_apply_resumes(stack, new_host):
    first, second, third = hosts = [new_host() for _ in range(3)]
    stack.apply(targets=[target(host) for host in hosts], artifact=download("v1.jar"), strategy=rolling(0.3))
    untouched = third.run("pidof java")
    first.run("touch /run/immune")
    with pytest.raises(Error, match=f"(?s)Host {second.address}, stage health.*answered 500.*no database"):
        stack.apply(artifact=download("sick.jar"), health={"timeout": "5s"})
    assert [page(host) for host in hosts] == [f"sick{ECHOED}", f"v1{ECHOED}", f"v1{ECHOED}"]
    assert (stack.statuses(hosts), third.run("pidof java")) == (["running"] * 3, untouched)
    assert stack.plan(artifact=download("v1.jar"), health=None).has_changes

    upgraded = first.run("pidof java")
    for host in (second, third):
        host.run("touch /run/immune")
    stack.apply(artifact=download("sick.jar"), health={})
    assert [(page(host), len(releases(host))) for host in hosts] == [(f"sick{ECHOED}", 1)] * 3
    assert first.run("pidof java") == upgraded


def test_a_jar_that_answers_500_is_rolled_back_on_every_host(stack, new_host):
    _, second, third = hosts = [new_host() for _ in range(3)]
    strategy = rolling(0.3) | {"on_failure": "rollback"}
    stack.apply(targets=[target(host) for host in hosts], artifact=download("v1.jar"), strategy=strategy, health={})
    was, untouched = stack.hosts, third.run("pidof java")
    hosts[0].run("touch /run/immune")
    with pytest.raises(Error, match=f"(?s)Host {second.address}, stage health.*answered 500.*no database") as end:
        stack.apply(artifact=download("sick.jar"), health={"timeout": "5s"})
    assert [f"{host.address}: rolled back" in str(end.value) for host in hosts] == [True, True, False]
    assert [(page(host), len(releases(host))) for host in hosts] == [(f"v1{ECHOED}", 1)] * 3
    assert (stack.hosts, third.run("pidof java")) == (was, untouched)
    assert stack.plan().has_changes
    assert not stack.plan(artifact=download("v1.jar"), health={}).has_changes


def test_openjdk_under_tofu(stack, new_host, env, files, tmp_path):
    host = new_host()

    def tofu(*arguments, status=0):
        return commands.run("tofu", stack.directory, *arguments, "-no-color", env=env, status=status)

    stack.write(targets=[target(host, user="deploy")], artifact=download("v1.jar", digest=digest_of(files["/v1.jar"])))
    commands.run("landform", stack.directory, "providers", "package", "courier", tmp_path / "mirror", env=env)
    tofu("init", f"-plugin-dir={tmp_path}/mirror")
    assert "no systemd" in tofu("apply", "-auto-approve").stdout
    assert page(host) == f"v1{ECHOED}"

    stack.write(artifact=download("broken.jar"))
    assert f"Failed on {host.address}" in tofu("apply", "-auto-approve", status=1).stderr
    tofu("plan", "-detailed-exitcode", status=2)
    stack.write(artifact=download("v2.jar"))
    assert "0 added, 1 changed, 0 destroyed" in tofu("apply", "-auto-approve").stdout
    assert page(host) == f"v2{ECHOED}"
    assert not stack.plan().has_changes

    tofu("destroy", "-auto-approve")
    assert (page(host), releases(host)) == (None, [])


def test_a_killed_process_is_noticed_and_its_pid_is_not_trusted(stack, new_host):
    host = new_host()
    # The launcher itself must not depend on the service's PATH.
    stack.apply(targets=[target(host)], artifact=download("v1.jar", envs=SETTINGS["envs"] | {"PATH": "/absent"}))
    # Process 1 stands for a stranger that has been given the same pid.
    host.run(f"cd {ARTIFACTS}/*; read pid birth < pid; kill -9 $pid; echo 1 $birth > pid")
    servers.eventually(lambda: page(host) is None)
    stack.apply()
    assert page(host) == f"v1{ECHOED}"


def test_tomcat(stack, new_host):
    require("tomcat10-instance-create")
    host = new_host()
    stack.apply(
        targets=[target(host, user="deploy")], runtime={"class": "tomcat"}, artifact=download("v1.war", ports=None)
    )
    assert page(host) == "v1"
    with pytest.raises(Error, match="could not deploy the WAR"):
        stack.apply(artifact=download("broken.war"))
    assert page(host) == "v1"
    stack.apply(artifact=download("v2.war", ports=[8081, 8082]))
    assert [page(host, port) for port in (8080, 8081, 8082)] == [None, "v2", "v2"]
    stack.destroy()
    assert (page(host, 8081), releases(host)) == (None, [])


@pytest.mark.parametrize("tool", ["curl", "wget"])
def test_a_download_checks_certificate_and_digest_and_keeps_credentials_home(stack, hosts, tmp_path, tool):
    require(tool)
    host = hosts.one()
    if tool == "wget":
        host.hide("curl")
    with ExitStack() as owner:
        other = owner.enter_context(FileServer({"/c": b"content"}))
        origin = owner.enter_context(FileServer({"/a": "/b", "/b": f"{other.url}/c"}))
        secure = servers.Certificate(tmp_path).in_front_of(origin.port)
        owner.callback(secure.close)
        refer = {"uri": f"https://{secure.address}/a", "authn": {"type": "bearer", "secret": "t0ken"}}
        with pytest.raises(Error, match=r"(?s)certificate.*the download failed"):
            stack.apply(targets=[target(host)], artifact={"refer": refer})
        with pytest.raises(Error, match="does not have the digest"):
            stack.apply(artifact={"refer": refer | {"insecure": True}, "digest": digest_of(b"other")})
    assert (origin.seen, other.seen) == ([("/a", "Bearer t0ken"), ("/b", "Bearer t0ken")], [("/c", None)])


def test_java_comes_from_the_distribution_without_an_upgrade(stack, new_host):
    host = new_host()
    host.hide("java")
    host.install("apt-get", 'echo "$*" >> /run/apt; [ "$2" = update ]')
    with pytest.raises(Error, match="stage setup"):
        stack.apply(targets=[target(host)], artifact=download("v1.jar"))
    update, install = host.path("/run/apt").read_text().splitlines()
    assert (update, install.split()[-2:]) == ("-qq update", ["install", "default-jre-headless"])


# Does what the unit says, and notes what it is asked.
SYSTEMCTL = """
echo "$*" >> /run/systemctl
eval unit=\\${$#}
case $* in
start*) $(sed -n 's/^ExecStart=//p' /etc/systemd/system/$unit) > /dev/null 2>&1 < /dev/null & echo $! > /run/$unit ;;
*is-active*) [ -e /run/$unit ] ;;
*--now*) [ ! -e /run/$unit ] || { kill $(cat /run/$unit); rm /run/$unit; } ;;
esac
"""


def test_with_systemd_a_unit_is_enabled_while_it_serves(stack, new_host):
    host = new_host()
    host.run("mkdir -p /run/systemd/system")
    host.install("systemctl", SYSTEMCTL)
    stack.apply(targets=[target(host)], artifact=download("v1.jar"))
    unit = f"openjdk-{releases(host)[0]}.service"
    assert page(host) == f"v1{ECHOED}"
    assert {"Restart=on-failure", "RestartSec=10"} <= set(host.run(f"cat /etc/systemd/system/{unit}").splitlines())
    stack.destroy()
    asked = [line for line in host.path("/run/systemctl").read_text().splitlines() if "able" in line]
    assert asked == [f"--quiet enable {unit}", f"--quiet disable --now {unit}"]
    assert not list(host.path("/etc/systemd/system").iterdir())


REGISTRY = "127.0.0.1:5000"
SERVE = """#!/bin/sh
[ "$(cat /version)" != broken ] || { echo this version cannot start; exit 1; }
(IFS='|'; printf %s "$(cat /version)|$*|$GREETING|$(cat /data/mounted)") > /index.html
trap exit TERM
httpd -f -p 8080 & wait
"""


@pytest.fixture
def docker_host(new_host):
    """A Docker engine, and a registry that wants a password, both of which exist only inside the host."""
    host = new_host()
    host.path("/run/users").write_bytes(b"builder:" + bcrypt.hashpw(SECRET.encode(), bcrypt.gensalt(4)))
    host.path("/run/registry.yml").write_text(
        f"version: 0.1\nhttp: {{addr: '{REGISTRY}'}}\nstorage: {{filesystem: {{rootdirectory: /run/images}}}}\n"
        "auth: {htpasswd: {realm: test, path: /run/users}}\n"
    )
    host.path("/run/serve").write_text(SERVE)
    quietly = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    host.start([require("docker-registry"), "serve", "/run/registry.yml"], **quietly)
    host.run("mount -t tmpfs none /etc/docker")
    host.start(
        [require("dockerd"), "--data-root=/var/local/docker", "--iptables=false", "--storage-driver=vfs"], **quietly
    )
    servers.eventually(lambda: host.run("docker version > /dev/null 2>&1 && echo up", status=None))
    host.run(f"""set -e
        export DOCKER_CONFIG=/run/pusher
        printf %s {shlex.quote(SECRET)} | docker login -u builder --password-stdin {REGISTRY}
        mkdir -p /run/image/bin /run/data; cd /run/image; echo volume > /run/data/mounted
        cp {require("busybox")} bin; install /run/serve .
        for name in sh cat httpd; do ln -s busybox bin/$name; done
        for version in v1 v2 broken; do
            echo $version > version
            tar c . | docker import -c 'ENTRYPOINT ["/serve"]' -c 'ENV PATH=/bin' - {REGISTRY}/app:$version
            docker push {REGISTRY}/app:$version | sed -n 's/.*digest: \\([^ ]*\\).*/\\1/p' > /run/$version.digest
            docker rmi {REGISTRY}/app:$version
        done""")
    yield host
    host.run("docker ps -aq | xargs -r docker rm -f")


def image(tag, **settings):
    return artifact(f"{REGISTRY}/app:{tag}", AUTHN, **SETTINGS | settings, volumes=["/run/data:/data"])


def served_by_image(version):
    return version + ECHOED.replace("dotted", "volume")


def test_docker(stack, docker_host):
    host = docker_host
    stack.apply(targets=[target(host, user="deploy")], runtime={"class": "docker"}, artifact=image("v1"))
    assert page(host) == served_by_image("v1")
    with pytest.raises(Error, match="this version cannot start"):
        stack.apply(artifact=image("broken"))
    assert page(host) == served_by_image("v1")
    # The engine's proxy listens on 8081, but the container does not.
    with pytest.raises(Error, match="does not listen on port 8081"):
        stack.apply(artifact=image("v2", ports=[PORT, 8081]), health={"timeout": "1s"})
    assert host.run("docker inspect -f '{{.HostConfig.RestartPolicy.Name}}' $(docker ps -aq)") == "always\n"
    # The digest decides, whatever the tag says.
    stack.apply(artifact=image("v1", digest=host.path("/run/v2.digest").read_text().strip()), health={})
    assert page(host) == served_by_image("v2")
    assert host.run("find /run/home -name config.json") == ""
    stack.destroy()
    assert (host.run("docker ps -aq"), releases(host)) == ("", [])


def test_an_image_is_looked_up_in_a_real_registry(stack, tmp_path):
    port = servers.free_port()
    (tmp_path / "users").write_bytes(b"builder:" + bcrypt.hashpw(SECRET.encode(), bcrypt.gensalt(4)))
    (tmp_path / "registry.yml").write_text(
        f"version: 0.1\nhttp: {{addr: '127.0.0.1:{port}'}}\nstorage: {{inmemory: {{}}}}\n"
        f"auth: {{htpasswd: {{realm: test, path: {tmp_path}/users}}}}\n"
    )
    kind = "application/vnd.oci.image.manifest.v1+json"
    config = {"mediaType": "application/vnd.oci.image.config.v1+json", "digest": digest_of(b"{}"), "size": 2}
    manifest = json.dumps({"schemaVersion": 2, "mediaType": kind, "config": config, "layers": []}).encode()
    with (
        servers.running([require("docker-registry"), "serve", tmp_path / "registry.yml"], port),
        httpx.Client(base_url=f"http://127.0.0.1:{port}/v2/app", auth=("builder", SECRET), trust_env=False) as client,
    ):
        upload = client.post("/blobs/uploads/").headers["Location"]
        client.put(f"{upload}&digest={config['digest']}", content=b"{}").raise_for_status()
        client.put("/manifests/latest", content=manifest, headers={"Content-Type": kind}).raise_for_status()
        refer = {"uri": f"127.0.0.1:{port}/app", "authn": AUTHN}
        assert stack.read("courier_artifact", refer=refer)["digest"] is None
        found = stack.read("courier_artifact", refer=refer | {"insecure": True})
    assert (found["digest"], found["type"], found["length"]) == (digest_of(manifest), kind, len(manifest))


def as_windows(server):
    authn = {"type": "winrm", "user": winrm.USER, "secret": PASSWORD}
    return {"host": {"address": server.url, "authn": authn}, "os": "windows", "arch": "amd64"}


def test_openjdk_on_the_windows_stand_in(stack, new_host):
    host = new_host()
    with winrm.WinRm(host) as server:
        stack.apply(targets=[as_windows(server)], artifact=download("v1.jar"))
        assert page(host) == f"v1{ECHOED}"
        stack.write(artifact=download("broken.jar"))
        with pytest.raises(Error, match=r"(?s)stage start: exit status 1.*this version cannot start"):
            stack.workspace.apply(stack.workspace.plan(refresh=False))
        stack.write(artifact=download("deaf.jar"), health={"timeout": "1s"})
        with pytest.raises(Error, match="does not listen on port 8080"):
            stack.workspace.apply(stack.workspace.plan(refresh=False))
    assert (page(host), len(releases(host))) == (f"v1{ECHOED}", 1)
    assert not server.open_shells
    assert len(set(server.command_lines)) == 1, "no user's text is on a command line"


def test_the_windows_tomcat_script_over_ssh(stack, new_host, files):
    require("tomcat10-instance-create")
    host = new_host()
    winrm.install_powershell(host)
    given = download("v1.war", digest=digest_of(files["/v1.war"]))
    stack.apply(targets=[target(host) | {"os": "windows"}], runtime={"class": "tomcat"}, artifact=given)
    assert (page(host), stack.statuses([host])) == ("v1", ["running"])


def test_docker_on_the_windows_stand_in(stack, docker_host):
    with winrm.WinRm(docker_host) as server:
        stack.apply(targets=[as_windows(server)], runtime={"class": "docker"}, artifact=image("v1"))
        assert page(docker_host) == served_by_image("v1")
        stack.write(artifact=image("v2", ports=[PORT, 8081]), health={"timeout": "1s"})
        with pytest.raises(Error, match="does not listen on port 8081"):
            stack.workspace.apply(stack.workspace.plan(refresh=False))
        stack.workspace.apply(stack.workspace.plan(destroy=True, refresh=False))
    assert (docker_host.run("docker ps -aq"), releases(docker_host)) == ("", [])
