"""The scenarios, written and generated, and OpenTofu's recorded answers to them."""

import os
from pathlib import Path

import pytest

from tests.differential import sequences
from tests.support.network import require_loopback_only
from tests.support.scenario_format import parse
from tests.support.scenario_transcripts import Recording

WRITTEN = Path(__file__).with_name("scenarios")
RECORDINGS = Path(__file__).with_name("recordings")
SEEDS = {f"sequence-{seed}": seed for seed in (1, 2, 3, 12)}
NAMES = [*sorted(path.stem for path in WRITTEN.glob("*.txt")), *SEEDS]


def scenario_named(name):
    source = sequences.scenario(SEEDS[name]) if name in SEEDS else (WRITTEN / f"{name}.txt").read_text("utf-8")
    if '"aws_' in source:
        require_loopback_only()
    return parse(source)


def recorded(name):
    """The scenario and its recording. The test is skipped if they need a plugin that is absent."""
    scenario = scenario_named(name)
    recording = Recording.parse((RECORDINGS / f"{name}.txt").read_text("utf-8"), scenario)
    if recording.plugins and "PEER_MIRROR" not in os.environ:
        pytest.skip(f"needs real plugins, which `make peers` installs: {', '.join(recording.plugins)}")
    return scenario, recording
