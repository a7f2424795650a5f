"""What landform is held to, and how each kind of target is measured."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from benchmarks.lane import Failure
from benchmarks.race import ENGINE, Course, Figures, Race
from benchmarks.shapes import SHAPES

GROWTH = 10
PEERS = {"tofu": "OpenTofu", "terraform": "Terraform"}


@dataclass(frozen=True)
class Result:
    """One line of a table."""

    workload: str
    phase: str
    cells: dict[str, str]  # by column heading
    score: float  # what the limit applies to
    limit: float

    @property
    def is_met(self) -> bool:
        return self.score <= self.limit


@dataclass(frozen=True)
class Target(ABC):
    course: Course
    limit: float
    exceptions: Mapping[str, float] = field(default_factory=dict)  # phases with a limit of their own

    def resized(self, size: int) -> "Target":
        return replace(self, course=replace(self.course, size=size))

    @abstractmethod
    def measure(self, race: Race) -> Iterator[Result]: ...

    def _result(self, phase: str, cells: dict[str, str], score: float) -> Result:
        workload = f"{self.course.workload}:{self.course.size}" + ", empty cache" * self.course.has_empty_cache
        return Result(workload, phase, cells, score, self.exceptions.get(phase, self.limit))


class Speed(Target):
    """landform's time over that of the faster peer."""

    def measure(self, race: Race) -> Iterator[Result]:
        for phase, figures in race.run(self.course).items():
            ours = figures.pop(ENGINE)
            if not figures:
                raise Failure(f"both peers reached the cap before {phase}, so there is nothing to compare with")
            ratio = ours.seconds / min(peer.seconds for peer in figures.values())
            peers = {title: _seconds(figures.get(name)) for name, title in PEERS.items()}
            yield self._result(phase, {ENGINE: _seconds(ours), **peers, "Ratio": f"{ratio:.2f}"}, ratio)


class Growth(Target):
    """The time and memory at GROWTH times the size, over those at the size."""

    def measure(self, race: Race) -> Iterator[Result]:
        smaller = race.alone().run(self.course)
        larger = race.alone().run(replace(self.course, size=self.course.size * GROWTH))
        for phase in self.course.phases:
            yield self._compare(phase, smaller[phase][ENGINE], larger[phase][ENGINE])

    def _compare(self, phase: str, small: Figures, large: Figures) -> Result:
        time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
        cells = {
            "At that size": f"{_seconds(small)}, {small.megabytes:.0f} MB",
            f"At {GROWTH} times that": f"{_seconds(large)}, {large.megabytes:.0f} MB",
            "Growth of time": f"{time:.1f}",
            "Growth of memory": f"{memory:.1f}",
        }
        return self._result(phase, cells, max(time, memory))


class ShapeGrowth(Growth):
    """The same for one of the `SHAPES`, which has a single command."""

    def measure(self, race: Race) -> Iterator[Result]:
        shape, size = self.course.workload, self.course.size
        command = SHAPES[shape](1).words[0]
        yield self._compare(command, race.run_shape(shape, size), race.run_shape(shape, size * GROWTH))


class Teardown(Target):
    """The time of a destroy over that of the apply."""

    def measure(self, race: Race) -> Iterator[Result]:
        figures = race.alone().run(self.course)
        apply, destroy = figures["apply"][ENGINE], figures["destroy"][ENGINE]
        ratio = destroy.seconds / apply.seconds
        cells = {"Time": _seconds(destroy), "Time of the apply": _seconds(apply), "Ratio": f"{ratio:.2f}"}
        yield self._result("destroy", cells, ratio)


class Memory(Target):
    """Peak megabytes. They vary little, so there is one run."""

    def measure(self, race: Race) -> Iterator[Result]:
        for phase, figures in replace(race.alone(), runs=1).run(self.course).items():
            ours = figures[ENGINE]
            yield self._result(phase, {"Time": _seconds(ours), "Peak MB": f"{ours.megabytes:.0f}"}, ours.megabytes)


def _seconds(figures: Figures | None) -> str:
    return f"{'over ' * figures.is_capped}{figures.seconds:.2f} s" if figures else "not run"


_LIFE = ("plan", "apply", "replan", "destroy")
TARGETS: dict[str, Target] = {
    "tiny": Speed(Course("tiny", 1, ("validate", *_LIFE), repeats=7), 0.8),
    "wide": Speed(Course("wide", 3000, _LIFE), 0.15),
    "linked": Speed(Course("linked", 300, _LIFE), 0.07),
    "modules": Speed(Course("modules", 1000, _LIFE), 0.07),
    "plugin": Speed(Course("plugin", 1000, _LIFE), 0.4),
    "locals": Speed(Course("locals", 10_000, ("validate", *_LIFE), repeats=3), 0.5, {"validate": 1.5}),
    "aws": Speed(Course("aws", 37, ("validate", "plan", "replan")), 0.25, {"plan": 0.2}),
    "aws-empty": Speed(Course("aws", 37, ("plan",), has_empty_cache=True), 0.8),
    "statelist": Speed(Course("statelist", 100_000, ("list",)), 0.25),
    **{f"growth-{workload}": Growth(Course(workload, 3000, _LIFE), 12) for workload in ("wide", "linked", "modules")},
    **{f"growth-{shape}": ShapeGrowth(Course(shape, 2000, ()), 12) for shape in SHAPES},
    "chain": Teardown(Course("chain", 2000, ("apply", "destroy")), 2),
    "memory": Memory(Course("wide", 100_000, (*_LIFE, "save", "apply-saved")), 400),
    "million": Memory(Course("wide", 1_000_000, (*_LIFE, "save", "apply-saved")), 4000),
}
