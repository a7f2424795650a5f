"""OpenTofu still gives the recorded answers. With `--record`, they are written anew."""

import pytest

from tests.conformance.corpus import NAMES, RECORDINGS, scenario_named
from tests.support.programs import require
from tests.support.scenarios import record


def pytest_generate_tests(metafunc):
    """OpenTofu is pinned, and the recording of an edited scenario is refused, so a sample is enough to check."""
    metafunc.parametrize("name", NAMES if metafunc.config.getoption("record") else NAMES[::8])


@pytest.mark.usefixtures("mirror")
def test_opentofu_answers_as_recorded(name, env, pytestconfig):
    path = RECORDINGS / f"{name}.txt"
    live = record(scenario_named(name), require("tofu"), env).text()
    if pytestconfig.getoption("record"):
        path.write_text(live, "utf-8")
    assert live == path.read_text("utf-8")
