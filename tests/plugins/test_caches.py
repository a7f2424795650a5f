"""Each plugin cache is used, and a warm one gives what a cold one does when anything has changed."""

import hashlib
import os
import shutil
import time

import pytest

from landform.plugins import answers, hashes
from landform.plugins.hashes import file_sha256
from landform.plugins.link import Link
from landform.plugins.messages import ProviderVerdict
from landform.plugins.stub import Stub
from tests.support.network import require_loopback_only
from tests.support.plugins import configuration, context_in, create, executable_of, running, synchronously


@pytest.fixture
def context(tmp_path, env):
    return context_in(tmp_path, env | {"XDG_CACHE_HOME": str(tmp_path / "cache")})


@pytest.fixture
def calls(monkeypatch):
    """The methods that reach any plugin."""
    seen, call = [], Link.call
    monkeypatch.setattr(
        Link, "call", lambda self, method, request: seen.append(method.name) or call(self, method, request)
    )
    return seen


@pytest.fixture
def reads(monkeypatch):
    seen, digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda file, name: seen.append(file.name) or digest(file, name))
    return seen


def settled(path, content):
    path.write_bytes(content)
    while not hashes._is_settled(path.stat()):
        time.sleep(0.01)
    return path


def damage(context, kind, how):
    entries = list((context.cache_directory / kind).iterdir())
    assert entries
    for entry in entries:
        entry.write_bytes(how(entry.read_bytes()))


DAMAGE = [lambda data: data[:-1], lambda data: b"", lambda data: data[:-1] + bytes([data[-1] ^ 1])]


def test_a_hash_is_kept_until_the_file_changes_even_behind_its_old_mtime(context, tmp_path, reads):
    file = settled(tmp_path / "plugin", b"one")
    assert file_sha256(file, context) == file_sha256(file, context) == hashlib.sha256(b"one").hexdigest()
    assert len(reads) == 1
    before = file.stat()
    file.write_bytes(b"two")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert file_sha256(file, context) == hashlib.sha256(b"two").hexdigest()


def test_a_file_that_changed_a_moment_ago_is_not_remembered(context, tmp_path, reads, monkeypatch):
    file = settled(tmp_path / "plugin", b"one")
    monkeypatch.setattr(time, "time_ns", lambda: file.stat().st_ctime_ns)
    assert file_sha256(file, context) == file_sha256(file, context)
    assert len(reads) == 2


@pytest.mark.parametrize("how", DAMAGE)
def test_a_damaged_hash_is_worked_out_again(context, tmp_path, how):
    file = settled(tmp_path / "plugin", b"one")
    right = file_sha256(file, context)
    damage(context, "hashes", how)
    assert file_sha256(file, context) == right


# Answers are cached only for the AWS plugin, which is slow to start. So small plugins run under its name here.
CACHED = "aws"


def changed(context, **env):
    return context_in(context.directory, context.env | env)


@synchronously
async def resource_types(executable, context, name=CACHED):
    async with running(executable, context, name) as provider:
        return list((await provider.schema()).resources)


def test_a_schema_is_kept_until_the_plugin_changes(context, tmp_path, mirror, calls):
    plugin = tmp_path / "plugin"
    shutil.copy(executable_of(mirror, "null"), plugin)
    assert resource_types(plugin, context) == resource_types(plugin, context) == ["null_resource"]
    assert calls.count("GetProviderSchema") == 1
    shutil.copy(executable_of(mirror, "local"), plugin)
    assert "local_file" in resource_types(plugin, context)


@synchronously
async def test_a_kept_schema_has_its_actions(context, mirror, calls):
    for _ in range(2):
        async with running(executable_of(mirror, "local"), context, CACHED) as provider:
            assert "command" in (await provider.schema()).actions["local_command"].block.attributes
    assert calls.count("GetProviderSchema") == 1


def test_a_schema_is_kept_for_each_environment_up_to_a_limit(context, mirror, calls, monkeypatch):
    def is_asked(**env):
        calls.clear()
        resource_types(executable_of(mirror, "null"), changed(context, **env))
        return "GetProviderSchema" in calls

    monkeypatch.setitem(answers._MOST_ENTRIES, "schemas", 2)
    assert [is_asked(), is_asked(ADDRESS="a"), is_asked(), is_asked(ADDRESS="a")] == [True, True, False, False]
    assert is_asked(ADDRESS="b")
    assert len(list((context.cache_directory / "schemas").iterdir())) == 2


@pytest.mark.parametrize("how", DAMAGE)
def test_a_damaged_schema_is_fetched_again(context, mirror, calls, how):
    plugin = executable_of(mirror, "null")
    resource_types(plugin, context)
    damage(context, "schemas", how)
    assert resource_types(plugin, context) == resource_types(plugin, context) == ["null_resource"]
    assert calls.count("GetProviderSchema") == 2


@pytest.mark.parametrize(("plugin", "name"), [("null", "vault"), ("template", CACHED)])
def test_other_plugins_and_those_that_need_the_call_are_always_asked(context, mirror, calls, plugin, name):
    for _ in range(2):
        resource_types(executable_of(mirror, plugin), context, name)
    assert calls.count("GetProviderSchema") == 2


@synchronously
async def test_a_verdict_that_depends_on_a_file_follows_that_file(context, tmp_path, mirror):
    async def complaints():
        async with running(executable_of(mirror, "google"), context, "google") as provider:
            config = configuration((await provider.schema()).config, credentials="key.json")
            return [each.summary for each in await provider.validate_config(config)]

    require_loopback_only()
    (tmp_path / "key.json").write_text("{}")
    assert await complaints() == []
    (tmp_path / "key.json").unlink()
    assert "not valid" in "".join(await complaints())


@synchronously
async def test_a_cache_that_cannot_be_written_costs_only_time(context, tmp_path, mirror):
    (tmp_path / "cache").write_text("not a folder")
    async with running(executable_of(mirror, "null"), context, CACHED) as provider:
        assert not await provider.validate_config(configuration((await provider.schema()).config))
        assert not (await create(provider, "null_resource")).value.is_null


@pytest.fixture
def is_asked(context, mirror, calls):
    """Validates a configuration, and tells whether the plugin had to be asked."""

    @synchronously
    async def validate(proxy, name="tls", **env):
        calls.clear()
        async with running(executable_of(mirror, name), changed(context, **env), CACHED) as provider:
            arguments = {"proxy": [dict.fromkeys(["url", "username", "password", "from_env"]) | proxy]} if proxy else {}
            await provider.validate_config(configuration((await provider.schema()).config, **arguments))
        return "ValidateProviderConfig" in calls

    return validate


GOOD = {"url": "http://127.0.0.1:9", "username": "me", "password": "hunter2"}


def test_a_validation_is_kept_for_one_plugin_configuration_and_environment(is_asked, context):
    assert [is_asked(GOOD), is_asked(GOOD), is_asked(GOOD, OLDPWD="/")] == [True, False, False]
    assert is_asked(GOOD | {"password": "other"})
    assert is_asked(GOOD, SETTING="1")
    assert [is_asked({}, "null"), is_asked({}, "random")] == [True, True]
    assert not any(b"hunter2" in each.read_bytes() for each in context.cache_directory.glob("*/*"))


def test_a_configuration_with_a_diagnostic_is_validated_every_time(is_asked):
    assert [is_asked({"password": "alone"}), is_asked({"password": "alone"})] == [True, True]


@pytest.mark.parametrize("kind", ["validations", "keys"])
@pytest.mark.parametrize("how", DAMAGE)
def test_a_damaged_validation_is_repeated(is_asked, context, how, kind):
    is_asked(GOOD)
    damage(context, kind, how)
    assert [is_asked(GOOD), is_asked(GOOD)] == [True, False]


@synchronously
async def test_only_the_port_of_an_aws_endpoint_may_differ_from_a_kept_validation(context, mirror, calls, monkeypatch):
    require_loopback_only()
    async with running(executable_of(mirror, "aws"), context, CACHED) as provider:
        block = (await provider.schema()).config

        async def is_asked(**endpoints):
            calls.clear()
            endpoints = dict.fromkeys(block.blocks["endpoints"].block.attributes) | endpoints
            assert not await provider.validate_config(configuration(block, endpoints=[endpoints]))
            return "ValidateProviderConfig" in calls

        # The real plugin has nothing against any address, so a port cannot change its verdict.
        assert await is_asked(ec2="http://127.0.0.1:9/a", iam="http://127.0.0.1:99999", sts="no URL")

        async def at_once(self, request):
            calls.append("ValidateProviderConfig")
            return ProviderVerdict()

        monkeypatch.setattr(Stub, "_validate_aside", at_once)  # each real answer takes seconds
        assert not await is_asked(ec2="http://127.0.0.1:65535/a", iam="http://127.0.0.1:99999", sts="no URL")
        assert await is_asked(ec2="http://127.0.0.1:9/a", iam="http://127.0.0.1:99998", sts="no URL")
        assert await is_asked(ec2="http://127.0.0.1:9/b", iam="http://127.0.0.1:99999", sts="no URL")
        assert await is_asked(ec2="http://localhost:9/a", iam="http://127.0.0.1:99999", sts="no URL")
        assert await is_asked(sqs="http://127.0.0.1:9/a", iam="http://127.0.0.1:99999", sts="no URL")
