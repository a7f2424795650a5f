"""A packaged provider as a plugin: landform's own client, and mutual TLS."""

import asyncio
import base64
import socket
import ssl
import subprocess
from pathlib import Path

import msgspec
import pytest
from cryptography.hazmat.primitives.serialization import Encoding

from landform.diagnostics import Error
from landform.operations.python_providers import package_provider, python_provider
from landform.plugins.endpoint import COOKIE, COOKIE_NAME
from landform.plugins.serving.tls import self_signed
from landform.provider import ChangeRequest
from landform.schema import Block
from landform.values.convert import convert
from landform.values.python import from_python, to_python
from landform.values.value import null
from tests.support.plugins import configuration, context_in, create, running, synchronously
from tests.support.sdk import filled

GARDEN = Path(__file__).with_name("garden")


@pytest.fixture
def plugin(tmp_path, env):
    return package_provider("garden", tmp_path / "a mirror", context_in(GARDEN, env), local_providers=True)


def plain(schema):
    """Blocks compare by identity."""
    if isinstance(schema, msgspec.Struct):
        return [plain(each) for each in msgspec.structs.astuple(schema)] + [isinstance(schema, Block)]
    return {name: plain(schema[name]) for name in schema} if hasattr(schema, "keys") else schema


@synchronously
async def test_the_schema_crosses_the_wire_unchanged(plugin, tmp_path, env):
    direct = await python_provider("garden", context_in(GARDEN, env), {})().schema()
    async with running(plugin, context_in(tmp_path, env)) as provider:
        assert plain(await provider.schema()) == plain(direct)


@synchronously
async def test_landforms_client_speaks_protocol_6(plugin, tmp_path, env):
    async with running(plugin, context_in(tmp_path, env)) as provider:
        schema = await provider.schema()
        block = schema.resources["garden_bed"].block
        assert not await provider.configure(configuration(schema.config))
        made, *others = await asyncio.gather(*[create(provider, "garden_bed", notes=[1, "a"]) for _ in range(150)])
        assert (to_python(made.value)["notes"], made.private) == ([1, "a"], b'{"updates":0}')
        assert all(other == made for other in others)

        gated = convert(from_python(filled(block, {"gate": {}})), block.type)
        planned = await provider.plan(ChangeRequest("garden_bed", made.value, gated, gated))
        assert planned.requires_replace == [("gate", "colour")]

        failed = await create(provider, "garden_bed", flooded=True)
        assert (to_python(failed.value)["id"], failed.diagnostics[0].summary) == (
            "bed-open",
            "Failed to create garden_bed",
        )
        assert to_python(provider.call_function("seedling", from_python(["fir", 1, {}]).raw))["water"] == 2
        nothing = null(block.type)
        assert (await provider.apply(ChangeRequest("garden_bed", made.value, nothing, nothing))).value.is_null


@synchronously
async def test_a_provider_that_fails_to_load_says_why(plugin, tmp_path, env):
    (plugin.parent / "providers" / "garden.py").write_text("import trowel")
    async with running(plugin, context_in(tmp_path, env)) as provider:
        with pytest.raises(Error, match="No module named 'trowel'"):
            await provider.schema()


def test_a_plugin_that_is_run_by_hand_says_what_it_is(plugin, env):
    done = subprocess.run([plugin], env=env, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr.partition(":")[0]) == (1, "", "This is a plugin")


def is_admitted(address, server_certificate, identity):
    context = ssl.create_default_context(cadata=server_certificate)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.set_alpn_protocols(["h2"])
    if identity:
        context.load_cert_chain(identity)
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(60)
        connection.connect(address)
        try:
            with context.wrap_socket(connection, server_hostname="localhost") as secure:
                return bool(secure.recv(9))  # An HTTP/2 server speaks first.
        except (ssl.SSLError, ConnectionError):
            return False


def test_only_the_engine_that_started_the_plugin_is_admitted(plugin, tmp_path, env):
    for name in ("stranger", "engine"):
        key, certificate = self_signed()
        (tmp_path / name).write_bytes(key + certificate.public_bytes(Encoding.PEM))
    settings = {COOKIE_NAME: COOKIE, "PLUGIN_PROTOCOL_VERSIONS": "5,6"}
    settings["PLUGIN_CLIENT_CERT"] = certificate.public_bytes(Encoding.PEM).decode()
    with subprocess.Popen([plugin], env=env | settings, stdout=subprocess.PIPE, text=True) as process:
        try:
            *_, address, _, encoded = process.stdout.readline().strip().split("|")
            server = base64.b64decode(encoded + "==")
            clients = [tmp_path / "engine", tmp_path / "stranger", None]
            assert [is_admitted(address, server, each) for each in clients] == [True, False, False]
        finally:
            process.terminate()
    assert not Path(address).parent.exists()


@pytest.mark.parametrize(
    ("name", "folder", "reason"),
    [
        ("../garden", "mirror", "Invalid provider name"),
        ("absent", "mirror", "not found"),
        ("garden", "providers", "within"),
    ],
)
def test_packaging_refuses_what_cannot_work(env, name, folder, reason):
    with pytest.raises(Error, match=reason):
        package_provider(name, Path(folder), context_in(GARDEN, env), local_providers=True)
