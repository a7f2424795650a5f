"""Runs engines through a workload, taking turns phase by phase so that all meet the same noise."""

import os
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.cloud import mock_cloud
from benchmarks.lane import PHASES, Failure, Lane
from benchmarks.shapes import run_shape
from benchmarks.stopwatch import Sample

ENGINE = "landform"
_ENGINE_CAP, _PEER_CAP = 1200, 30  # seconds for one command


@dataclass(frozen=True)
class Course:
    workload: str
    size: int
    phases: tuple[str, ...]
    has_empty_cache: bool = False
    repeats: int = 1  # for each run that is asked for; short commands vary the most

    @property
    def steps(self) -> list[str]:
        """The phases, and those that they need."""
        needed = {"init", *self.phases, *(["apply"] if {"replan", "destroy"} & set(self.phases) else [])}
        return [phase for phase in PHASES if phase in needed]


@dataclass(frozen=True)
class Figures:
    seconds: float  # the median
    megabytes: float  # the peak
    is_capped: bool

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Figures":
        seconds, megabytes, statuses = zip(*samples, strict=True)
        return cls(statistics.median(seconds), max(megabytes), None in statuses)


@dataclass(frozen=True)
class Race:
    programs: dict[str, Path]
    runs: int
    cache: Path

    def alone(self) -> "Race":
        return replace(self, programs={ENGINE: self.programs[ENGINE]})

    def run(self, course: Course) -> dict[str, dict[str, Figures]]:
        """Figures by phase and engine. A peer that reaches the cap sits out the later phases."""
        if course.workload != "statelist":
            self._warm_up(course.workload)
        samples: dict[str, dict[str, list[Sample]]] = defaultdict(lambda: defaultdict(list))
        names = list(self.programs)
        for run in range(self.runs * course.repeats):
            first = run % len(names)
            for phase, name, sample in self._heat(course, names[first:] + names[:first]):
                samples[phase][name].append(sample)
        return {phase: {name: Figures.of(each) for name, each in samples[phase].items()} for phase in course.phases}

    def run_shape(self, shape: str, size: int) -> Figures:
        env = _environment(self.cache, self.cache)
        return Figures.of([run_shape(self.programs[ENGINE], shape, size, env) for _ in range(self.runs)])

    def _warm_up(self, workload: str) -> None:
        """Fills landform's cache and Python's bytecode. The peers have neither."""
        list(self._heat(Course(workload, 1, ("validate", "plan")), [ENGINE]))

    def _heat(self, course: Course, order: list[str]) -> Iterator[tuple[str, str, Sample]]:
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
            env = _environment(self.cache, self.cache)
            cloud = stack.enter_context(mock_cloud(scratch, env)) if course.workload == "aws" else None
            lanes = {name: Lane(self.programs[name], course.workload, course.size, scratch, cloud) for name in order}
            for phase in course.steps:
                if course.has_empty_cache:
                    env = _environment(self.cache, scratch / f"cache-{phase}")
                for name, lane in list(lanes.items()):
                    sample = _run_engine(lane, phase, env) if name == ENGINE else lane.run(phase, env, _PEER_CAP)
                    yield phase, name, sample
                    if sample.status is None:
                        del lanes[name]


def _run_engine(lane: Lane, phase: str, env: dict[str, str]) -> Sample:
    sample = lane.run(phase, env, _ENGINE_CAP)
    if sample.status is None:
        raise Failure(f"{ENGINE} {phase}: still running after {_ENGINE_CAP} s")
    if phase == "validate":
        lane.check_validation(env, _ENGINE_CAP)
    return sample


def _environment(home: Path, cache: Path) -> dict[str, str]:
    """Holds no setting or credential of the person who runs this. It is the same in each run, as a user's is."""
    kept = {name: os.environ[name] for name in ("PATH", "LANG", "TF_CLI_CONFIG_FILE") if name in os.environ}
    return kept | {
        "HOME": str(home),
        "XDG_CACHE_HOME": str(cache),
        "CHECKPOINT_DISABLE": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
