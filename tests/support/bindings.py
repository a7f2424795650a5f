"""Generates bindings, and runs Python configurations against them with no runner."""

import asyncio
import json
import sys
import textwrap
from contextlib import contextmanager

from landform.build import Config
from landform.build.document import render
from landform.build.generator import generate_bindings
from tests.support.commands import write_files
from tests.support.plugins import context_in, executable_of, running


def real_schema(mirror, name, directory, env):
    async def ask():
        async with running(executable_of(mirror, name), context_in(directory, env), name) as provider:
            return await provider.schema()

    return asyncio.run(ask())


def write_bindings(directory, providers, modules=()):
    write_files(directory / "bindings", generate_bindings(providers, modules))


@contextmanager
def importable(directory):
    sys.path.insert(0, str(directory))
    try:
        yield
    finally:
        sys.path.remove(str(directory))
        for name in [name for name in sys.modules if name.partition(".")[0] == "bindings"]:
            del sys.modules[name]


def built(source, name="main.tf.py"):
    """Runs a whole file, and then its `build`."""
    namespace, config = {}, Config()
    exec(compile(textwrap.dedent(source), name, "exec"), namespace)
    namespace["build"](config)
    return config


def document(config):
    return json.loads(render(config).text)
