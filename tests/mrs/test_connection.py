import socket
import ssl
import sys

import pytest
import trustme

from landform import sdk
from tests.support.mrs import ACCESS_KEY, HANG_UP, PASSWORD, SECRET_KEY, TOKEN, FakeMrs, error
from tests.support.servers import free_port

THROTTLED, BROKEN = error("APIGW.0308", "Throttled", 429), (503, b"")
BY_NAME = {"name": "eu-west-0", "domain": {"name": "acme"}}


def by_password(**user):
    return {"methods": ["password"], "password": {"user": {**user, "password": PASSWORD}}}


@pytest.mark.parametrize(
    ("arguments", "identity", "scope", "project"),
    [
        (
            {"token": TOKEN, "user_id": "u1", "password": "outranked", "domain_name": "acme"},
            {"methods": ["token"], "token": {"id": TOKEN}},
            BY_NAME,
            "p0",
        ),
        (
            {"user_name": "ops", "password": PASSWORD, "domain_name": "acme"},
            by_password(name="ops", domain={"name": "acme"}),
            BY_NAME,
            "p0",
        ),
        (
            {"user_name": "ops", "password": PASSWORD, "domain_id": "d1", "tenant_name": "team"},
            by_password(name="ops", domain={"id": "d1"}),
            {"name": "team", "domain": {"id": "d1"}},
            "p2",
        ),
        ({"user_id": "u1", "password": PASSWORD, "tenant_id": "p1"}, by_password(id="u1"), {"id": "p1"}, "p1"),
    ],
)
def test_a_token_or_password_outranks_the_key_pair(stack, fake, arguments, identity, scope, project):
    stack.provider |= arguments
    stack.job().apply()
    assert fake.sent("login")[0].body == {"auth": {"identity": identity, "scope": {"project": scope}}}
    (submit,) = fake.sent("submit")
    assert submit.path.startswith(f"/v2/{project}/") and "Authorization" not in submit.headers


@pytest.mark.parametrize(
    ("arguments", "asked", "project"),
    [({}, {"eu-west-0"}, "p0"), ({"tenant_name": "team"}, {"team"}, "p2"), ({"tenant_id": "p1"}, set(), "p1")],
)
def test_the_project_of_a_key_pair(stack, fake, arguments, asked, project):
    stack.provider |= arguments
    stack.job().apply()
    assert {each.path.partition("=")[2] for each in fake.sent("projects")} == asked
    assert fake.sent("submit")[0].path.startswith(f"/v2/{project}/")


def test_settings_come_from_the_environment_of_the_run(stack, fake, monkeypatch):
    monkeypatch.setenv("OS_AUTH_TOKEN", "of-the-process")
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{free_port()}")
    stack.provider = {"endpoints": {"mrsv2": f"{fake.url}/"}}
    stack.env |= {"OS_REGION_NAME": "eu-west-1", "OS_AUTH_URL": f"{fake.url}/v3/", "OS_MAX_RETRIES": "0"}
    stack.env |= {"OS_ACCESS_KEY": ACCESS_KEY, "OS_SECRET_KEY": SECRET_KEY, "OS_INSECURE": "true"}
    assert stack.job().apply()["region"] == "eu-west-1"


def test_an_expired_token_is_renewed(stack, fake):
    stack.provider |= {"token": TOKEN}
    fake.before["submit"] = fake.tokens.clear
    assert stack.job().apply()["status"] == "FINISHED"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"access_key": None, "secret_key": None}, "No Flexible Engine credentials"),
        ({"access_key": None}, '"secret_key" needs "access_key"'),
        ({"password": "wrong"}, '"password" needs "user_name" or "user_id"'),
        ({"password": "guess", "user_id": "u1"}, "log in was refused (HTTP 401): The username or password is wrong"),
        ({"secret_key": "wrong"}, "APIGW.0301"),
        ({"tenant_name": "a b&c"}, 'no project "a b&c"'),
        ({"region": None}, "OS_REGION_NAME"),
        ({"endpoints": {"mrs": " "}}, "must be a host name or a URL"),
        ({"max_retries": -1}, "must be at least 0"),
        ({"cert": "client.pem"}, '"cert" needs "key"'),
        ({"cacert_file": "missing.pem"}, '"cacert_file" cannot be loaded: No such file'),
        ({"cacert_file": "-----BEGIN nonsense"}, '"cacert_file" cannot be loaded'),
    ],
)
def test_bad_settings_fail_the_plan(stack, arguments, message):
    stack.provider |= arguments
    assert message in stack.job().error("plan")


def test_a_missing_library_is_named(stack, monkeypatch):
    monkeypatch.setitem(sys.modules, "huaweicloudsdkcore.sdk_request", None)
    assert "needs huaweicloudsdkcore. Install landform[flexibleengine]" in stack.job().error()


def test_throttling_is_waited_out_for_at_most_half_an_hour_at_a_time(stack, fake, pauses):
    fake.faults["submit"] = [THROTTLED] * 5
    stack.job().apply()
    assert ([pause / 60 for pause in pauses], len(fake.jobs)) == ([2, 4, 8, 16, 30], 1)


def test_throttling_gives_way_to_the_timeout(stack, fake):
    fake.faults["read"] = [THROTTLED]
    message = stack.job('timeouts { create = "300ms" }').error()
    assert "timed out" in message and "HTTP 429" in message and stack.is_tainted


def test_a_read_is_repeated_after_a_5xx_or_a_lost_connection(stack, fake, pauses):
    fake.faults["read"] = [BROKEN, HANG_UP, BROKEN]
    assert (stack.job().apply()["status"], pauses) == ("FINISHED", [2, 4, 8])


def test_when_retries_run_out_the_job_is_in_the_state(stack, fake, pauses):
    stack.provider["max_retries"], fake.faults["read"] = 1, [BROKEN] * 2
    assert "HTTP 503" in stack.job().error()
    assert (stack.is_tainted, pauses) == (True, [2])


def test_a_submit_that_never_arrived_is_sent_again(stack, fake, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        ports = [closed.getsockname()[1]]
        stack.provider["tenant_id"] = "p0"
        redirect(monkeypatch, lambda: ports[-1])
        monkeypatch.setattr(sdk.Context, "sleep", lambda *_: ports.append(fake.port))
        stack.job().apply()
    assert (len(ports), len(fake.jobs)) == (2, 1)


def redirect(monkeypatch, port):
    """Every host is at this port of the loopback."""
    connect = socket.create_connection
    monkeypatch.setattr(socket, "create_connection", lambda _, *a, **k: connect(("127.0.0.1", port()), *a, **k))


def test_the_proxy_of_the_run_is_used(stack, fake):
    with FakeMrs() as proxy:
        proxy.handle = lambda method, url, *rest: fake.handle(method, url.removeprefix("http://mrs.test"), *rest)
        stack.provider["endpoints"], stack.env["http_proxy"] = {"mrs": "http://mrs.test"}, proxy.url
        stack.job().apply()
    assert fake.sent("submit")[0].headers["Host"] == "mrs.test"


@pytest.fixture
def authority(stack, fake, monkeypatch):
    """Puts the fake behind TLS, as every host of the cloud `test`."""
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("*.eu-west-0.test", "*.eu-west-1.test").configure_cert(tls)
    authority.configure_trust(tls)
    tls.verify_mode = ssl.CERT_OPTIONAL
    accept, fake.clients = fake.get_request, []

    def accept_tls():
        plain, address = accept()
        secure = tls.wrap_socket(plain, server_side=True)
        fake.clients.append(secure.getpeercert())
        return secure, address

    fake.get_request = accept_tls
    redirect(monkeypatch, lambda: fake.port)
    stack.provider |= {"cloud": "test", "auth_url": None, "endpoints": None}
    return authority


def test_a_job_in_another_region_uses_its_host_and_project(stack, fake, authority):
    stack.provider |= {"cacert_file": authority.cert_pem.bytes().decode(), "tenant_id": "p0"}
    stack.job(region="eu-west-1").apply()
    assert [(each.headers["Host"], each.path[:12]) for each in fake.requests[:2]] == [
        ("iam.eu-west-0.test", "/v3/projects"),
        ("mrs.eu-west-1.test", "/v2/p1/clust"),
    ]


@pytest.mark.parametrize("arguments", [{}, {"endpoints": None, "token": TOKEN}])
def test_another_region_needs_a_key_pair_and_no_custom_endpoint(stack, arguments):
    stack.provider |= arguments
    assert "needs a key pair and no custom endpoint" in stack.job(region="eu-west-1").error("plan")


def test_an_untrusted_server_is_refused_at_once_unless_insecure(stack, authority, pauses):
    assert ("CERTIFICATE_VERIFY_FAILED" in stack.job().error(), pauses) == (True, [])
    stack.provider |= {"insecure": True, "endpoints": {"mrs": "elsewhere.test"}}
    assert stack.job().apply()["status"] == "FINISHED"


def test_an_authority_from_the_environment(stack, authority):
    authority.cert_pem.write_to_path(stack.directory / "ca.pem")
    stack.env["SSL_CERT_FILE"] = "ca.pem"
    assert stack.job().apply()["status"] == "FINISHED"


def test_a_client_certificate_from_a_file_and_from_text(stack, fake, authority):
    client = authority.issue_cert("client.test")
    authority.cert_pem.write_to_path(stack.directory / "ca.pem")
    client.cert_chain_pems[0].write_to_path(stack.directory / "client.pem")
    stack.provider |= {"cacert_file": "ca.pem", "cert": "client.pem", "key": client.private_key_pem.bytes().decode()}
    stack.job().apply()
    assert {each["subjectAltName"] for each in fake.clients} == {(("DNS", "client.test"),)}
