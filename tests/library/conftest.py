import asyncio

import pytest

import landform
from tests.support.commands import write_files

HEADER = 'terraform {\n  required_providers {\n    lab = { source = "landform.local/python/lab" }\n  }\n}\n'


@pytest.fixture
def make_module(tmp_path):
    """Writes a root module. One that mentions `lab_` is given that Python provider's source."""

    def make(text, name="module"):
        write_files(tmp_path / name, {"main.tf": HEADER + text if "lab_" in text else text})
        return tmp_path / name

    return make


class Awaited:
    """An `AsyncWorkspace` with the face of a `Workspace`."""

    def __init__(self, *arguments, **options):
        self._workspace = landform.AsyncWorkspace(*arguments, **options)

    def __getattr__(self, name):
        return lambda *arguments, **options: asyncio.run(getattr(self._workspace, name)(*arguments, **options))


@pytest.fixture(params=[landform.Workspace, Awaited])
def open_workspace(request, env):
    return lambda path, **options: request.param(path, **{"env": env, **options})
