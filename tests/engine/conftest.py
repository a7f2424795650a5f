import pytest

from tests.support.fake_provider import Engine
from tests.support.stacks import Stack


@pytest.fixture
def stack(tmp_path, env):
    return Stack(tmp_path, env)


@pytest.fixture
def engine(tmp_path, env):
    return Engine(tmp_path, env)
