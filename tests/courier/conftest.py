import pytest

from tests.support.deployments import Stack, artifact, calls, plain_runtime, target
from tests.support.hosts import host, hosts  # noqa: F401


@pytest.fixture
def stack(tmp_path, env):
    return Stack(tmp_path / "stack", env, runtime=plain_runtime(tmp_path / "runtime"), artifact=artifact("v1"))


@pytest.fixture
def deployed(stack, hosts):  # noqa: F811
    def deploy(count, **arguments):
        made = hosts.many(count)
        stack.apply(targets=[target(each) for each in made], **arguments)
        assert [calls(each) for each in made] == [["setup", "start"]] * count
        return made

    return deploy
