from contextlib import ExitStack, closing

import pytest

from tests.support.provider_folders import Folder
from tests.support.sdk import Bench


@pytest.fixture
def bench():
    with ExitStack() as benches:
        yield lambda resource: benches.enter_context(closing(Bench(resource)))


@pytest.fixture
def folder(tmp_path, env):
    return Folder(tmp_path, env)
