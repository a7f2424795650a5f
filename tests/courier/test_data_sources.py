import hashlib
import os
import platform
import tempfile
from base64 import b64encode
from contextlib import closing

import pytest

from landform import Error
from tests.support import servers, winrm
from tests.support.deployments import Stack, commit, git, serving, target
from tests.support.hosts import PASSWORD, Listener
from tests.support.servers import FileServer

JAR = b"not really a jar"
DIGEST = f"sha256:{hashlib.sha256(JAR).hexdigest()}"
AS_ROOT = f"Basic {b64encode(b'root:hunter2').decode()}"


def results(found):
    return found["digest"], found["type"], found["length"]


def test_a_target_over_ssh(stack, host):
    host.install("uname", "case $1 in -s) echo Linux ;; -m) echo aarch64 ;; -r) echo 6.1-RC1 ;; esac")
    found = stack.read("courier_target", host=target(host)["host"])
    assert (found["os"], found["arch"], found["version"]) == ("linux", "arm64", "6.1-rc1")
    assert (found["host"]["insecure"], found["host"]["authn"]["agent"]) == (None, None)
    assert stack.summaries == [f"Unknown SSH host key of {host.address}"]


def test_a_target_over_winrm(stack, host):
    with winrm.WinRm(host) as server:
        authn = {"type": "winrm", "user": winrm.USER, "secret": PASSWORD}
        found = stack.read("courier_target", host={"address": server.url, "authn": authn})
    assert (found["os"], found["arch"], found["version"]) == ("windows", "amd64", "10.0.20348")


def test_a_failed_probe_warns_and_a_failed_connection_is_an_error(stack, host):
    host.install("uname", "exit 1")
    assert stack.read("courier_target", host=target(host, insecure=True)["host"])["os"] is None
    assert stack.summaries == [f"Cannot probe the target {host.address}"]
    host.is_reachable = False
    with pytest.raises(Error, match=f"Cannot connect to the target: Host {host.address}"):
        stack.read("courier_target", host=target(host)["host"])


def test_whole_data_sources_are_arguments(stack, host):
    with FileServer({"/a.jar": JAR}) as files:
        data = {
            "courier_target": {"it": {"count": 1, "host": target(host)["host"]}},
            "courier_runtime": {"it": stack.arguments["runtime"]},
            "courier_artifact": {"it": {"refer": {"uri": f"{files.url}/a.jar"}, "volumes": ["a:/b"]}},
        }
        kinds = {"targets": "target", "runtime": "runtime", "artifact": "artifact"}
        app = {name: f"${{data.courier_{kind}.it}}" for name, kind in kinds.items()}
        stack.write_blocks(data=data, resource={"courier_deployment": {"app": app}})
        stack.workspace.apply()
        assert not stack.workspace.plan().has_changes
    assert serving(host) == [f"{files.url}/a.jar"]
    attributes = stack.instance["attributes"]
    assert (attributes["artifact"]["digest"], attributes["targets"][0]["os"]) == (DIGEST, platform.system().lower())


def test_credentials_default_to_basic_and_stay_at_their_origin(stack):
    with FileServer({"/c": JAR}) as other, FileServer({"/a": "/b", "/b": f"{other.url}/c"}) as origin:
        found = stack.read("courier_artifact", refer={"uri": f"{origin.url}/a", "authn": {"secret": "hunter2"}})
    assert results(found) == (DIGEST, "application/java-archive", len(JAR))
    assert (origin.seen, other.seen) == ([("/a", AS_ROOT), ("/b", AS_ROOT)], [("/c", None)])


def test_certificates_are_checked_unless_insecure(stack, tmp_path):
    with FileServer({"/a": JAR}) as files, closing(servers.Certificate(tmp_path).in_front_of(files.port)) as secure:
        refer = {"uri": f"https://{secure.address}/a"}
        assert results(stack.read("courier_artifact", refer=refer)) == (None, None, None)
        assert "CERTIFICATE_VERIFY_FAILED" in stack.warnings[0]
        assert stack.read("courier_artifact", refer=refer | {"insecure": True})["digest"] == DIGEST


def test_the_runs_proxy_variables_are_honoured(tmp_path, env):
    with FileServer({}) as origin, FileServer({"http://files.test/a": JAR, f"{origin.url}/a": JAR}) as proxy:
        for url, digest in [("http://files.test", DIGEST), (origin.url, None)]:  # this machine is reached directly
            stack = Stack(tmp_path, env | {"http_proxy": proxy.url})
            assert stack.read("courier_artifact", refer={"uri": f"{url}/a"})["digest"] == digest
    assert "answered 404" in stack.warnings[0]


def test_a_silent_server_ends_at_the_read_timeout(stack):
    held = []
    with closing(Listener(held.append)) as silent:
        url, timeouts = f"http://{silent.address}/a", {"read": "200ms"}
        assert stack.read("courier_artifact", refer={"uri": url}, timeouts=timeouts)["digest"] is None
        with pytest.raises(Error, match=r"timeouts\.read has passed"):
            stack.read("courier_runtime", source=url, timeouts=timeouts, **{"class": "a"})


def test_other_schemes_are_refused(stack):
    with pytest.raises(Error, match="Invalid artifact URI"):
        stack.read("courier_artifact", refer={"uri": "ftp://127.0.0.1/a"})


class TokenRegistry(servers.QuietHandler):
    def do_HEAD(self):
        if self.headers["Authorization"] == "Bearer granted":
            self.answer(200, JAR, {"Docker-Content-Digest": DIGEST, "Content-Type": "manifest"})
        else:
            self.answer(401, headers={"WWW-Authenticate": f'Bearer realm="{self.server.tokens}",service="s"'})


def test_a_registry_that_wants_a_token(stack, tmp_path):
    tokens = FileServer({"/t?service=s&scope=repository%3Aapp%3Apull": b'{"token": "granted"}'}, authorization=AS_ROOT)
    certificate = servers.Certificate(tmp_path)
    with (
        tokens,
        servers.Server(TokenRegistry) as registry,
        closing(certificate.in_front_of(tokens.port)) as secure_tokens,
        closing(certificate.in_front_of(registry.port)) as secure,
    ):
        refer = {"uri": f"{secure.address}/app", "insecure": True, "authn": {"secret": "hunter2"}}
        registry.tokens = f"{tokens.url}/t"
        assert (stack.read("courier_artifact", refer=refer)["digest"], tokens.seen) == (None, [])
        registry.tokens = f"https://{secure_tokens.address}/t"
        assert results(stack.read("courier_artifact", refer=refer)) == (DIGEST, "manifest", len(JAR))


def classes(stack, name, source=None, **arguments):
    return stack.read("courier_runtime", source=source, **{"class": name}, **arguments)["classes"]


def test_the_built_in_classes(stack):
    assert classes(stack, "docker") == {name: ["linux", "windows"] for name in ("docker", "openjdk", "tomcat")}


def test_branches_tags_commits_and_subpaths(stack, tmp_path, monkeypatch):
    repository, scratch = tmp_path / "repository", tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    first = commit(
        repository, dict.fromkeys(["README.md", ".ci/x/y", "lib/x/y", "a/windows/s", "a/linux/s", "a/f"], "x")
    )
    git(repository, "tag", "v1")
    git(repository, "tag", "both")
    commit(repository, {"b/c/linux/s": "x"})
    git(repository, "branch", "both")
    old = {"a": ["linux", "windows"]}
    for suffix in ("?ref=v1", f"?ref={first}"):
        assert classes(stack, "a", f"file://{repository}{suffix}") == old
    for suffix in ("", "?ref=main", "?ref=both"):
        assert classes(stack, "a", f"file://{repository}{suffix}") == old | {"b": ["c"]}
    assert classes(stack, "c", "../repository//b") == {"c": ["linux"]}
    for suffix, message in [("?ref=none", "find remote ref"), ("//../..", "no directory"), ("//b", 'no class "a"')]:
        with pytest.raises(Error, match=message):
            classes(stack, "a", f"file://{repository}{suffix}")
    assert not list(scratch.iterdir())


def test_a_link_out_of_the_repository_is_refused(stack, tmp_path):
    (tmp_path / "private").write_text("not for the hosts")
    os.symlink(tmp_path / "private", tmp_path / "runtime/plain/link")
    commit(tmp_path / "runtime", {})
    with pytest.raises(Error, match="plain/link leads out of the repository"):
        classes(stack, "plain", stack.arguments["runtime"]["source"])


@pytest.mark.parametrize(
    ("authn", "header"), [({"secret": "hunter2"}, AS_ROOT), ({"type": "bearer", "secret": "t0ken\n"}, "Bearer t0ken")]
)
def test_git_credentials_follow_a_redirect_only_within_their_origin(stack, authn, header):
    refs = "/info/refs?service=git-upload-pack"
    with (
        FileServer({}) as other,
        FileServer({f"/near{refs}": f"/near.git{refs}", f"/far{refs}": f"{other.url}/r{refs}"}) as origin,
    ):
        for name, last in [("near", f"{origin.url}/near.git"), ("far", f"{other.url}/r")]:
            with pytest.raises(Error, match=f"repository '{last}/' not found"):
                classes(stack, "a", f"{origin.url}/{name}", authn=authn)
    assert {sent for _, sent in origin.seen} == {header}
    assert {sent for _, sent in other.seen} == {None}
