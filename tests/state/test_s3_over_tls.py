"""The s3 backend against MinIO, behind a certificate that only the test knows."""

import secrets
from base64 import b64encode
from contextlib import closing
from hashlib import sha256

import boto3
import pytest

from landform.diagnostics import Error, LockError
from landform.storage.backends.registry import BackendSettings, open_backend
from landform.storage.opening import store_at
from landform.storage.options import StateOptions
from tests.support import state_servers
from tests.support.network import require_loopback_only
from tests.support.servers import Certificate, QuietHandler, Server

KEYS = {"access_key": secrets.token_hex(8), "secret_key": secrets.token_hex(16)}


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def minio(tmp_path_factory, certificate):
    with state_servers.minio(tmp_path_factory.mktemp("minio"), certificate, **KEYS) as url:
        session = boto3.Session(*KEYS.values(), region_name="us-east-1")
        with closing(session.client("s3", endpoint_url=url, verify=str(certificate.path))) as client:
            yield client


def settings_for(url, bucket, **more):
    place = {"bucket": bucket, "key": "main.tfstate", "region": "us-east-1", "endpoints": {"s3": url}}
    flags = ("use_path_style", "use_lockfile", "skip_credentials_validation", "skip_requesting_account_id")
    return BackendSettings("s3", place | dict.fromkeys(flags, True) | KEYS | {"max_retries": 0} | more)


@pytest.fixture
def bucket(minio):
    name = secrets.token_hex(8)
    minio.create_bucket(Bucket=name, ObjectLockEnabledForBucket=True)
    retention = {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 1}}
    minio.put_object_lock_configuration(
        Bucket=name, ObjectLockConfiguration={"ObjectLockEnabled": "Enabled", "Rule": retention}
    )
    return settings_for(minio.meta.endpoint_url, name)


def test_landform_and_opentofu_take_turns(project, use_backend, bucket, certificate):
    project.env["SSL_CERT_FILE"] = str(certificate.path)
    use_backend(bucket)
    for count, program in enumerate(("landform", "tofu", "landform"), 1):
        project.write("main.tf", f'resource "terraform_data" "a" {{ count = {count} }}')
        project.run(program, "init")
        assert "1 added, 0 changed, 0 destroyed" in project.run(program, "apply", "-auto-approve", "-no-color").stdout


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR", "AWS_CA_BUNDLE"])
def test_the_server_is_trusted_only_once_its_certificate_is_named(context, bucket, certificate, variable):
    with (
        closing(open_backend(context, bucket, "default")) as backend,
        pytest.raises(Error, match="CERTIFICATE_VERIFY_FAILED"),
    ):
        backend.read()
    context.env[variable] = str(certificate.path.parent if variable == "SSL_CERT_DIR" else certificate.path)
    with closing(open_backend(context, bucket, "default")) as backend:
        backend.write(b"{}")
        assert backend.read() == b"{}"


def test_the_lock_file_keeps_a_second_run_out(context, bucket, certificate):
    context.env["SSL_CERT_FILE"] = str(certificate.path)
    first, second = (store_at(context, StateOptions(), bucket, "default") for _ in range(2))
    with closing(first), closing(second):
        with first.locked("apply"), pytest.raises(LockError, match="OperationTypeApply"), second.locked("plan"):
            pass
        with second.locked("plan"):
            assert second.read().is_empty


def test_a_lock_that_cannot_be_read_is_still_a_held_lock(context, bucket, certificate):
    context.env["SSL_CERT_FILE"] = str(certificate.path)
    keys = [{"encrypt": True, "sse_customer_key": b64encode(secrets.token_bytes(32)).decode()} for _ in range(2)]
    first, second = (
        store_at(context, StateOptions(), BackendSettings("s3", bucket.arguments | key), "default") for key in keys
    )
    with closing(first), closing(second), first.locked("apply"), pytest.raises(LockError), second.locked("plan"):
        pass


class Listening(QuietHandler):
    def do_PUT(self):
        self.server.put = self.headers, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.answer(200)


@pytest.mark.parametrize("skips_checksum", [False, True])
def test_a_put_is_the_plain_state_with_its_length(context, certificate, skips_checksum):
    """MinIO takes aws-chunked bodies, which many other stores refuse, so this looks at the request itself."""
    require_loopback_only()
    with Server(Listening) as server, closing(certificate.in_front_of(server.port)) as secure:
        trust = {"custom_ca_bundle": str(certificate.path), "skip_s3_checksum": skips_checksum}
        with closing(open_backend(context, settings_for(f"https://{secure.address}", "b", **trust), "default")) as s3:
            s3.write(b"{}")
    headers, body = server.put
    assert (body, headers["Content-Encoding"], headers["Transfer-Encoding"]) == (b"{}", None, None)
    assert headers["x-amz-checksum-sha256"] == (None if skips_checksum else b64encode(sha256(body).digest()).decode())
