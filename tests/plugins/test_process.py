"""A plugin's process: bad starts, crashes, and that none outlives its run."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from landform.diagnostics import Error
from landform.plugins import process
from landform.plugins.output import Output
from tests.support.plugins import configuration, context_in, create, executable_of, running, synchronously


def script(directory, body):
    path = directory / "plugin"
    path.write_text(f"#!/bin/sh\necho $$ > pid\n{body}\n")
    path.chmod(0o755)
    return path


def is_running(directory):
    pid = (directory / "pid").read_text().strip()
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def eventually(condition):
    for _ in range(3000):
        if condition():
            return True
        time.sleep(0.01)
    return False


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("echo no licence found >&2; exit 3", "(?s)exited with status 3.*no licence found"),
        ("echo Hello; exec sleep 600", "not a plugin's handshake: 'Hello'"),
        ("echo '1|4|unix|/nowhere|grpc|'; exec sleep 600", "speaks plugin protocol 4"),
        ("echo '1|5|unix|/nowhere|netrpc|'; exec sleep 600", "does not speak gRPC"),
        ("echo '1|5|unix|/nowhere|grpc|'; exec sleep 600", "No such file"),
        ("echo '1|5|tcp|127.0.0.1:1|grpc|AAAA'; exec sleep 600", "certificate in its handshake cannot be read"),
        ("exec sleep 600 >&- 2>&-", "did not start"),
        ("exec sleep 600", "did not answer within"),
    ],
)
@synchronously
async def test_a_bad_start_is_explained_and_leaves_no_process(tmp_path, env, monkeypatch, body, message):
    if "did not answer" in message:
        monkeypatch.setattr(process, "HANDSHAKE_SECONDS", 0.5)
    async with running(script(tmp_path, body), context_in(tmp_path, env)) as provider:
        with pytest.raises(Error, match=message):
            await provider.schema()
    assert not is_running(tmp_path)


@synchronously
async def test_a_file_that_cannot_run_is_named(tmp_path, env):
    (tmp_path / "plugin").write_text("")
    async with running(tmp_path / "plugin", context_in(tmp_path, env)) as provider:
        with pytest.raises(Error, match="plugin: Permission denied"):
            await provider.schema()


@synchronously
async def test_a_death_in_a_call_fails_it_and_later_ones_with_the_last_words(tmp_path, env, mirror):
    plugin = script(tmp_path, f"echo disk is full >&2; exec {executable_of(mirror, 'external')}")
    async with running(plugin, context_in(tmp_path, env)) as provider:
        block = (await provider.schema()).data_sources["external"].block
        config = configuration(block, program=["sh", "-c", "kill -KILL $(cat pid)"])
        for _ in range(2):
            with pytest.raises(Error, match=r"(?s)died in ReadDataSource.*signal 9.*disk is full"):
                await provider.read_data("external", config)


@synchronously
async def test_close_ends_the_process_and_removes_its_folder(tmp_path, env, mirror):
    body = f'echo "$PLUGIN_UNIX_SOCKET_DIR" > folder; exec {executable_of(mirror, "null")}'
    async with running(script(tmp_path, body), context_in(tmp_path, env)) as provider:
        await create(provider, "null_resource")
        folder = Path((tmp_path / "folder").read_text().strip())
        assert (is_running(tmp_path), folder.stat().st_mode & 0o777) == (True, 0o700)
    assert (is_running(tmp_path), folder.exists()) == (False, False)


@synchronously
async def test_close_kills_a_plugin_that_does_not_answer(tmp_path, env, mirror):
    plugin = script(tmp_path, f"exec {executable_of(mirror, 'null')}")
    async with running(plugin, context_in(tmp_path, env)) as provider:
        await provider.schema()
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGSTOP)
    assert not is_running(tmp_path)


@synchronously
async def test_a_start_that_is_cancelled_leaves_no_process(tmp_path, env):
    async with running(script(tmp_path, "touch started; exec sleep 600"), context_in(tmp_path, env)) as provider:
        starting = asyncio.create_task(provider.schema())
        assert await asyncio.to_thread(eventually, (tmp_path / "started").exists)
        starting.cancel()
    assert not is_running(tmp_path)


ENGINE = """
import asyncio, os, pathlib
from tests.support.plugins import context_in, running

async def main():
    here = pathlib.Path(os.environ["FOLDER"])
    async with running(here / "plugin", context_in(here, dict(os.environ))) as provider:
        await provider.schema()
        print("ready", flush=True)
        await asyncio.sleep(600)

asyncio.run(main())
"""


def test_no_plugin_outlives_an_engine_that_is_killed(tmp_path, env, mirror):
    script(tmp_path, f'echo "$PLUGIN_UNIX_SOCKET_DIR" > folder; exec {executable_of(mirror, "null")}')
    settings = {"cwd": Path(__file__).parents[2], "env": env | {"FOLDER": str(tmp_path)}, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", ENGINE], **settings) as engine:
        try:
            assert engine.stdout.readline() == b"ready\n"
            assert is_running(tmp_path)
        finally:
            engine.kill()
    folder = Path((tmp_path / "folder").read_text().strip())
    assert eventually(lambda: not is_running(tmp_path) and not folder.exists())


def test_last_words_keep_the_start_of_a_panic_and_none_of_the_log():
    output = Output("test", None)
    output.feed(2, b'{"@level":"debug","@message":"token=secret"}\n2024/01/02 03:04:05 [DEBUG] request:\nsecret\npan')
    output.feed(2, b"ic: nil map\n" + b"goroutine\n" * 500)
    assert output.last_words().splitlines() == ["panic: nil map", *["goroutine"] * 39]


@pytest.mark.parametrize(
    ("size", "given", "expected"), [(1 << 20, {}, "300"), (1 << 20, {"GOGC": "50"}, "50"), (64 << 20, {}, "")]
)
@synchronously
async def test_only_a_small_plugin_is_told_to_collect_less_garbage(tmp_path, env, size, given, expected):
    plugin = script(tmp_path, 'printf %s "$GOGC" >seen; exit 1')
    os.truncate(plugin, size)
    async with running(plugin, context_in(tmp_path, env | given)) as provider:
        with pytest.raises(Error, match="exited with status 1"):
            await provider.schema()
    assert (tmp_path / "seen").read_text() == expected
