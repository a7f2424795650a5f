"""The benchmarks' workloads still run, and a figure counts only if the work was done. Nothing here is about speed."""

import sys
from pathlib import Path

import pytest

from benchmarks.lane import Failure, Lane
from benchmarks.shapes import SHAPES, run_shape
from benchmarks.stopwatch import measure
from tests.support.commands import LANDFORM

CAP = 300
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks run only on Linux")


@pytest.mark.parametrize("workload", ["wide", "linked", "modules", "chain", "locals"])
def test_landform_gives_the_result_that_a_workload_expects(workload, tmp_path, env):
    lane = Lane(Path(LANDFORM), workload, 3, tmp_path, None)
    assert [lane.run(phase, env, CAP).status for phase in ("init", "apply")] == [0, 0]
    lane.check_validation(env, CAP)


@pytest.mark.parametrize("shape", SHAPES)
def test_landform_gives_the_result_that_a_shape_expects(shape, env):
    run_shape(Path(LANDFORM), shape, 3, env)
    with pytest.raises(Failure):
        run_shape(Path("/bin/true"), shape, 3, env)


@pytest.mark.parametrize(
    ("phase", "problem"),
    [("plan", "exit status 0"), ("apply", "state is unusable"), ("replan", "lacks 'No changes'")],
)
def test_an_engine_that_does_nothing_fails(phase, problem, tmp_path, env):
    with pytest.raises(Failure, match=problem):
        Lane(Path("/bin/true"), "wide", 3, tmp_path, None).run(phase, env, CAP)


def test_a_command_is_stopped_at_the_cap(tmp_path, env):
    assert measure(["/bin/sleep", "300"], tmp_path, env, 0.01)[0].status is None


def test_an_orphan_is_ended(tmp_path, env):
    sample, orphan = measure(["/bin/sh", "-c", "sleep 300 & echo $!"], tmp_path, env, CAP)
    assert sample.status == 0
    assert not Path("/proc", orphan.strip()).exists()
