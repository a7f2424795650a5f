"""What a runtime's script finds on the host, and what a configuration may say."""

import logging
import re

import pytest

from landform import Error
from tests.support.deployments import ARTIFACTS, artifact, before, plain_runtime, releases, rolling, target
from tests.support.servers import FileServer, free_port

SECRET = "s3c$x 'a' \"b\" `c`; \\"


def release_of(host):
    (release,) = releases(host)
    return host.path(f"{ARTIFACTS}/{release}")


def test_the_files_of_a_release_for_a_user_with_sudo(stack, hosts):
    host = hosts.one(own_network=True)
    for port in (443, 8080):
        hosts.enter_context(FileServer({}, host, port))
    host.run("install -m 666 /dev/null /run/calls")
    envs = {"B": '$HOME `x` "q" \\ é', "A": None, "a.b": ""}
    given = artifact("u r i", command=" a  b", ports=[8080, None, 443], volumes=["b:/b", "B:/c", None], envs=envs)
    stack.apply(targets=[target(host, user="deploy")], artifact=given)
    release = release_of(host)
    assert {name: (release / name).read_text() for name in ("command", "ports", "volumes", "envs", "arguments")} == {
        "command": " a  b",
        "ports": "443\n8080\n",
        "volumes": "B:/c\nb:/b\n",
        "envs": 'A=\nB="\\$HOME \\`x\\` \\"q\\" \\\\ é"\na.b=""\n',
        "arguments": f"setup\n{release.name}\nu r i\n\n",
    }
    modes = host.run(f"cd {ARTIFACTS}/*; stat -c '%U %a' . command envs").splitlines()
    assert modes == ["deploy 755", "deploy 600", "deploy 600"]
    assert not host.path("/var/local/courier/runtime/.git").exists()


def test_an_older_script_gets_the_secret_intact_as_an_argument_and_it_is_masked(stack, host, caplog):
    caplog.set_level(logging.INFO, "landform.provider")
    before(host, "start", 'cat "$dir/arguments"; cp "$dir/arguments" /run; exit 1')
    with pytest.raises(Error) as failure:
        stack.apply(targets=[target(host)], artifact=artifact("v1", {"secret": SECRET}))
    assert host.path("/run/arguments").read_text().split("\n")[2:] == ["v1", "", "basic", "", SECRET, ""]
    for shown in (str(failure.value), caplog.text):
        assert "basic" in shown
        assert "s3c" not in shown


def test_with_options_v2_the_secret_is_in_no_process_list(stack, host, tmp_path):
    before(host, "setup", "ps axeww > /run/processes")
    stack.apply(
        targets=[target(host)],
        runtime=plain_runtime(tmp_path / "v2", files={"plain/linux/options-v2": ""}),
        artifact={"refer": {"uri": "v1", "insecure": True, "authn": {"type": "bearer", "secret": SECRET}}},
    )
    release = release_of(host)
    assert (release / "arguments").read_text().endswith("bearer\n\n-\n")
    assert (release / "input").read_text() == SECRET
    assert (release / "insecure").exists()
    assert "service.sh setup" in (processes := host.path("/run/processes").read_text())
    assert "s3c" not in processes


@pytest.mark.parametrize(
    ("class_name", "os", "message"),
    [
        ("absent", "linux", 'no class "absent"; the classes are: crlf, plain'),
        ("plain", "windows", 'no script for the OS "windows"'),
        ("crlf", "linux", "CRLF"),
    ],
)
def test_the_class_and_os_are_checked_before_connecting(stack, host, tmp_path, class_name, os, message):
    runtime = plain_runtime(tmp_path / "two", files={"crlf/linux/service.sh": "#!/bin/sh\r\n"}) | {"class": class_name}
    with pytest.raises(Error, match=message):
        stack.apply(targets=[target(host) | {"os": os}], runtime=runtime)
    assert host.listener.connections == 0


def at(address, **settings):
    return {"host": {"address": address, "authn": {}} | settings, "os": "linux", "arch": "amd64"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"targets": []}, "at least 1"),
        ({"targets": [at("Web"), at("ssh://web:22")]}, "targets[0] and targets[1] have the same address"),
        ({"targets": [at("")]}, "Invalid address"),
        ({"targets": [at("a", authn={"type": "telnet"})]}, 'one of "ssh", "winrm"'),
        ({"targets": [at("a", authn={"type": "winrm"})]}, 'needs os = "windows"'),
        ({"targets": [at("a", proxies=[{"address": "p:3128", "authn": {}}])]}, "scheme of a proxy"),
        ({"runtime": {"class": "nginx"}}, "docker, openjdk, tomcat"),
        ({"artifact": artifact("")}, "not empty"),
        ({"artifact": artifact("u", digest="md5:00")}, "ALGORITHM:HEX"),
        ({"artifact": artifact("u", {"type": "bearer", "secret": "a\nb"})}, "of one line"),
        ({"artifact": artifact("u", ports=[0])}, "1 to 65535"),
        ({"artifact": artifact("u", ports=[1.5])}, "whole number"),
        ({"artifact": artifact("u", envs={"a b": ""})}, "names that match"),
        ({"artifact": artifact("u", envs={"A": "\0"})}, "NUL"),
        ({"artifact": artifact("u", envs={"A": "1\n2"})}, "A has a newline"),
        ({"artifact": artifact("u", volumes=["a\nb"])}, "one line"),
        ({"strategy": rolling(0.09)}, "0.1 to 1"),
        ({"strategy": {"on_failure": "undo"}}, 'one of "stop", "rollback"'),
        ({"health": {}}, "Set health.port"),
        ({"health": {"port": 65536}}, "1 to 65535"),
        ({"health": {"port": 80, "path": "healthz"}}, "must begin with `/`"),
        ({"health": {"port": 80, "path": "/a\r\nHost: b"}}, "no control character"),
        ({"health": {"port": 80, "status": 101}}, "200 to 599"),
        ({"health": {"port": 80, "timeout": "10"}}, "must be a duration"),
        ({"health": {"port": 80, "timeout": "0s"}}, "longer than zero"),
        ({"health": {"port": 80, "timeout": "25h"}}, "at most 24h"),
        ({"timeouts": {"create": "10"}}, "must be a duration"),
    ],
)
def test_bad_arguments_are_refused_with_their_place(stack, arguments, message):
    stack.write(**{"targets": [at("a")]} | arguments)
    with pytest.raises(Error, match=rf"main\.tf\.json:1: .*{re.escape(message)}"):
        stack.workspace.validate()


@pytest.mark.parametrize(("digits", "warns"), [("AB" * 32, False), ("abc", True)])
def test_a_digest_of_the_wrong_length_warns(stack, digits, warns):
    stack.plan(targets=[at("a")], artifact=artifact("u", digest=f"sha256:{digits}"))
    assert any("has 64 digits" in warning for warning in stack.warnings) is warns


def test_defaults_are_planned(stack):
    jump = {"address": "socks5://p", "authn": {}}
    (change,) = stack.plan(targets=[at("a", proxies=[jump])], strategy={"rolling": {}}, health={"port": 80}).changes
    assert change.after["targets"][0]["host"] == {
        "address": "a",
        "authn": {"type": "ssh", "user": "root", "secret": "", "agent": False},
        "insecure": False,
        "proxies": [jump | {"authn": {"type": "proxy", "user": "", "secret": ""}, "insecure": False}],
    }
    assert change.after["strategy"] == {"type": "recreate", "rolling": {"max_surge": 0.3}, "on_failure": None}
    assert change.after["health"] == {"path": "/", "port": 80, "status": 200, "timeout": "60s"}


def test_an_address_may_be_unknown_until_the_apply(stack):
    address = f"127.0.0.1:{free_port()}"
    deployment = stack.arguments | {"targets": [at("${terraform_data.it.output}")]}
    stack.write_blocks(
        resource={"terraform_data": {"it": {"input": address}}, "courier_deployment": {"app": deployment}}
    )
    with pytest.raises(Error, match=f"Host {address}, stage connect"):
        stack.workspace.apply()
    assert stack.workspace.state().filter("courier_deployment.app")
    stack.destroy()  # needs no connection, since nothing was put there
