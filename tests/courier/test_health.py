"""Port and health checks over real SSH. The runtime runs nothing, and a server of the test answers in its place."""

import pytest

from landform import Error
from tests.support import winrm
from tests.support.deployments import artifact, calls, plain_runtime, rolling, serving, target
from tests.support.programs import require
from tests.support.servers import FileServer

PORT = 8080
WELL = {"/": b""}
QUICK = {"port": PORT, "timeout": "100ms"}


@pytest.fixture
def new_host(hosts):
    def make(pages):
        host = hosts.one(own_network=True)
        host.service = hosts.enter_context(FileServer(dict(pages), host, PORT))
        return host

    return make


def test_a_closed_port_fails_a_runtime_from_git(stack, new_host):
    first, second = made = [new_host(WELL), new_host(WELL)]
    stack.apply(targets=[target(host) for host in made], artifact=artifact("v1", ports=[PORT]), strategy=rolling(0.5))
    calls(second)
    with pytest.raises(Error, match=f"Host {first.address}, stage health: .*nothing listens on port 8081"):
        stack.apply(artifact=artifact("v2", ports=[PORT, 8081]), timeouts={"update": "5s"})
    assert ([serving(host) for host in made], calls(second)) == ([["v1"]] * 2, ["setup"])


def test_an_unhealthy_host_goes_back_and_no_further_batch_begins(stack, new_host):
    first, second, third = made = [new_host({"/ready": b""}), new_host({}), new_host({"/ready": b""})]
    stack.apply(targets=[target(host) for host in made], strategy=rolling(0.3))
    with pytest.raises(Error, match=f"Host {second.address}, stage health: .*/ready answered 404, not 200"):
        stack.apply(artifact=artifact("v2"), health=QUICK | {"path": "/ready"})
    assert [serving(host) for host in made] == [["v2"], ["v1"], ["v1"]]
    # The old release never had this page, so it is not asked for it.
    assert (stack.statuses(made), len(first.service.seen), third.service.seen) == (["running"] * 3, 1, [])


def test_the_check_waits_for_the_status(stack, new_host):
    host = new_host({})

    class ReadyAtThirdRequest(dict):
        def get(self, _):
            return b"" if len(host.service.seen) >= 3 else None

    host.service.files = ReadyAtThirdRequest()
    stack.apply(targets=[target(host)], artifact=artifact("v1", ports=[PORT]), health={})
    assert len(host.service.seen) == 3


def test_a_new_check_is_tried_on_the_running_service(stack, new_host):
    host = new_host(WELL)
    stack.apply(targets=[target(host)])
    calls(host)
    with pytest.raises(Error, match="/misspelt answered 404") as failure:
        stack.apply(health=QUICK | {"path": "/misspelt?token=hush"})
    assert ("hush" in str(failure.value), stack.statuses([host])) == (False, ["failed"])
    # `state` says that it runs, which is not enough to clear the failure.
    assert stack.plan(health=None).has_changes
    stack.apply(health=QUICK)
    assert (calls(host), stack.statuses([host])) == ([], ["running"])
    assert not stack.plan().has_changes


def test_an_empty_path_asks_only_for_an_open_port(stack, new_host):
    host = new_host({})
    stack.apply(targets=[target(host)], health=QUICK | {"path": ""})
    with pytest.raises(Error, match="nothing listens on port 8081"):
        stack.apply(health=QUICK | {"path": "", "port": 8081})
    assert host.service.seen == []


@pytest.mark.parametrize("client", ["curl", "wget", "pwsh"])
def test_the_path_stays_text_and_no_proxy_or_redirect_diverts_the_request(stack, hosts, new_host, tmp_path, client):
    require(client)
    sent = "/a%20b/%22'$(id)%60id%60%5C%7B1,2%7D%C3%A9%2F%25%23?q=;&r"
    host = new_host({})
    proxy = hosts.enter_context(FileServer({}, host))
    host.service.files[sent] = f"{proxy.url}/elsewhere"
    host.sshd_options = ["-o", f"SetEnv=PATH=/run/bin:/usr/bin:/bin http_proxy={proxy.url} ALL_PROXY={proxy.url}"]
    host.path("/run/home/root/.curlrc").write_text(f"location\nproxy = {proxy.url}\n")
    host.path("/run/home/root/.wgetrc").write_text(f"http_proxy = {proxy.url}\nmethod = POST\n")
    health = {"port": PORT, "path": "/a b/\"'$(id)`id`\\{1,2}é%2F%#?q=;&r", "status": 302}
    if client == "wget":
        host.hide("curl")
    if client == "pwsh":
        winrm.install_powershell(host)
        runtime = plain_runtime(tmp_path / "windows", files={"plain/windows/service.ps1": "exit 0"})
        stack.write(runtime=runtime, targets=[target(host) | {"os": "windows"}])
    else:
        stack.write(targets=[target(host)])
    stack.apply(health=health)
    assert (host.service.seen, proxy.seen) == ([(sent, None)], [])

    for wrong, message in (
        ({"path": "/absent"}, "answered 404, not 302"),
        ({"port": 8081}, "got no answer: .*(refused|connect)"),
    ):
        stack.write(health=health | wrong | {"timeout": "1ms"})
        with pytest.raises(Error, match=message):
            stack.workspace.apply(stack.workspace.plan(refresh=False))


def test_a_host_without_an_http_client_is_found_before_any_service_stops(stack, new_host):
    host = new_host(WELL)
    stack.apply(targets=[target(host)])
    host.run("for name in curl wget; do ! command -v $name || mount --bind /dev/null $(command -v $name); done")
    calls(host)
    with pytest.raises(Error, match="needs curl or GNU wget"):
        stack.apply(artifact=artifact("v2"), health=QUICK)
    assert calls(host) == ["setup"]
