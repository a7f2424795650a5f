"""In every scenario, landform gives the plans, states and error lines that OpenTofu was recorded to give."""

import pytest

from tests.conformance.corpus import NAMES, RECORDINGS, WRITTEN, recorded
from tests.support.commands import LANDFORM
from tests.support.scenario_format import Failure, parse
from tests.support.scenario_transcripts import Recording
from tests.support.scenarios import replay


@pytest.mark.parametrize("name", NAMES)
def test_same_as_opentofu(name, env):
    replay(*recorded(name), [LANDFORM], env)


def test_each_recording_has_its_scenario():
    assert sorted(path.stem for path in RECORDINGS.iterdir()) == sorted(NAMES)


def test_the_recording_of_an_edited_scenario_is_refused():
    source, text = ((folder / "lifecycle-taint.txt").read_text() for folder in (WRITTEN, RECORDINGS))
    with pytest.raises(Failure, match="make recordings"):
        Recording.parse(text, parse(source + 'output "added" { value = 1 }\n'))


@pytest.mark.parametrize(("old", "new"), [('["delete","create"]', '["update"]'), (' status="tainted"', "")])
def test_another_plan_or_state_is_noticed(env, old, new):
    scenario, recording = recorded("lifecycle-taint")
    altered = Recording.parse(recording.text().replace(old, new), scenario)
    with pytest.raises(Failure, match="engine: "):
        replay(scenario, altered, [LANDFORM], env)
