"""A graph is written as "a>b b>c", where b waits for a. Each node has one job unless the case says otherwise."""

import asyncio
from functools import partial

import pytest

from landform.diagnostics import ConfigError
from landform.engine.graph.scheduler import Scheduler
from landform.engine.interrupt import Interrupt
from landform.plans.dag import Dag


class Trial:
    def __init__(self, edges, *, jobs=None, failing="", broken="", crashing="", interrupting="", only=None, workers=10):
        self.log, self.errors, self.running, self.most_at_once = [], [], 0, 0
        self._jobs, self._interrupt = jobs or {}, Interrupt()
        self._failing, self._broken, self._crashing, self._interrupting = failing, broken, crashing, interrupting
        dag = Dag()
        ids = {name: dag.add(None if name == "_" else name) for name in sorted(set(edges) - set("> "))}
        for edge in edges.split():
            if ">" in edge:
                dag.connect(ids[edge[0]], ids[edge[2]])
        chosen = None if only is None else {ids[name] for name in only}
        self._scheduler = Scheduler(dag, self._visit, self._note, self._interrupt, workers, chosen)

    def run(self):
        asyncio.run(self._scheduler.run())
        return self

    def _note(self, error):
        self.errors.append(error.diagnostics[0].summary)

    def _visit(self, name):
        if name in self._broken:
            raise ConfigError(name)
        return [partial(self._job, name, number) for number in range(self._jobs.get(name, 1))]

    async def _job(self, name, number):
        self.log.append(name)
        self.running += 1
        self.most_at_once = max(self.most_at_once, self.running)
        await asyncio.sleep(0)
        self.running -= 1
        if name in self._interrupting:
            self._interrupt.request()
        if name in self._crashing:
            raise ZeroDivisionError
        if name in self._failing and number == 0:
            raise ConfigError(name)
        self.log.append(name.upper())


# In a log, "a" is the start of a job and "A" its success.
@pytest.mark.parametrize(
    ("edges", "options", "log", "errors"),
    [
        ("c>b b>a", {}, "cCbBaA", []),
        ("a>b a>c b>d c>d", {}, "aAbcBCdD", []),
        ("a>_ b>_ _>c", {}, "abABcC", []),
        ("a>b b>c", {"jobs": {"b": 0}}, "aAcC", []),
        ("a>b", {"jobs": {"a": 3}}, "aaaAAAbB", []),
        ("a b c", {"workers": 1}, "aAbBcC", []),
        ("a>b b>c", {"only": "ac"}, "aAcC", []),
        ("a>b b>c d", {"failing": "a"}, "adD", ["a"]),
        ("a>c b>c", {"failing": "ab"}, "ab", ["a", "b"]),
        ("a>b", {"jobs": {"a": 2}, "failing": "a"}, "aaA", ["a"]),
        ("a>b c", {"broken": "a"}, "cC", ["a"]),
        ("a>c b", {"interrupting": "a"}, "abAB", []),
        ("a b", {"interrupting": "a", "workers": 1}, "aA", []),
    ],
)
def test_what_runs_and_in_which_order(edges, options, log, errors):
    trial = Trial(edges, **options).run()
    assert ("".join(trial.log), trial.errors) == (log, errors)


@pytest.mark.parametrize(("workers", "expected"), [(1, 1), (3, 3), (50, 20)])
def test_parallelism_is_used_and_never_passed(workers, expected):
    assert Trial("a>b a>c", jobs={"b": 10, "c": 10}, workers=workers).run().most_at_once == expected


def test_after_a_bug_the_jobs_in_flight_finish_and_no_other_starts():
    trial = Trial("a b>c", crashing="a")
    with pytest.raises(ZeroDivisionError):
        trial.run()
    assert "".join(trial.log) == "abB"
