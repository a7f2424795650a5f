import pytest

import landform
from tests.support.commands import write_files


@pytest.fixture
def folder(tmp_path, env):
    """Writes files, and gives a workspace on them."""

    def make(files, **options):
        write_files(tmp_path, files)
        return landform.Workspace(tmp_path, **{"env": env} | options)

    return make
