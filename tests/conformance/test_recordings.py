"""OpenTofu still gives the recorded answers. With `--record`, they are written anew."""

import pytest

from tests.conformance.corpus import NAMES, RECORDINGS, scenario_named
from tests.support.programs import require
from tests.support.scenarios import record


@pytest.mark.usefixtures("mirror")
@pytest.mark.parametrize("name", NAMES)
def test_opentofu_answers_as_recorded(name, env, pytestconfig):
    path = RECORDINGS / f"{name}.txt"
    live = record(scenario_named(name), require("tofu"), env).text()
    if pytestconfig.getoption("record"):
        path.write_text(live, "utf-8")
    assert live == path.read_text("utf-8")
