"""Packages of a Python provider, as each release wrote them. In that of format 1, PYTHON stands for an interpreter."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest

import landform
from landform.diagnostics import Error
from tests.support.plugins import context_in, running, synchronously

FOLDER = Path(__file__).parent
LAUNCHER = "terraform-provider-lab_v1.0.0"


def copy_of(format, directory, old, new):
    shutil.copytree(FOLDER / format / "package", directory, dirs_exist_ok=True)
    launcher = directory / LAUNCHER
    launcher.write_text(launcher.read_text().replace(old, new))
    return launcher


@pytest.mark.parametrize("format", ["1", "2"])
@synchronously
async def test_a_package_runs(tmp_path, env, format):
    launcher = copy_of(format, tmp_path, "PYTHON", shlex.quote(sys.executable))
    async with running(launcher, context_in(tmp_path, env)) as provider:
        assert list((await provider.schema()).functions) == ["one"]


@synchronously
async def test_a_later_format_is_refused(tmp_path, env):
    launcher = copy_of("2", tmp_path, " 2 1.0.0", " 3 1.0.0 more")
    with pytest.raises(Error, match="format 3, which needs a newer landform"):
        async with running(launcher, context_in(tmp_path, env)) as provider:
            await provider.schema()


def test_packaging_again_keeps_the_checksum_that_lock_files_have(tmp_path, env):
    launcher = landform.Workspace(FOLDER / "2/package", env=env).package_provider("lab", tmp_path)
    for name in (LAUNCHER, "providers/lab.py"):
        assert (launcher.parent / name).read_bytes() == (FOLDER / "2/package" / name).read_bytes()
