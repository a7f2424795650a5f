"""The longest chain starts first. Each read and each change takes one round of a simulated clock."""

import asyncio
import selectors

import pytest
from msgspec.structs import replace

from landform.engine.apply import applier
from landform.engine.graph.ready import chain_lengths
from landform.engine.plan import planning
from tests.support import fake_provider


class SimulatedLoop(asyncio.SelectorEventLoop):
    """Its clock jumps to the next timer whenever nothing else can run."""

    def __init__(self):
        self.now, selector = 0, selectors.SelectSelector()
        selector.select = self._jump
        super().__init__(selector)

    def _jump(self, seconds):
        self.now += seconds
        return []

    def time(self):
        return self.now


@pytest.fixture
def rounds(engine, monkeypatch):
    """Gives the rounds of a create, of a refresh and of a destroy."""
    taken, limits = [], {}

    def slowed(call):
        async def slow(*arguments):
            await asyncio.sleep(1)
            return await call(*arguments)

        return slow

    def timed(work):
        async def measure(run, *arguments):
            result = await work(replace(run, parallelism_for=limits), *arguments)
            taken.append(asyncio.get_running_loop().time())
            return result

        return measure

    def measure(text, parallelism_for=()):
        limits.update(parallelism_for)
        engine.apply(text)
        engine.apply(mode="destroy")
        return taken[1:]

    engine.provider.read, engine.provider.apply = slowed(engine.provider.read), slowed(engine.provider.apply)
    monkeypatch.setitem(fake_provider.SCHEMA.resources, "fake_dns", fake_provider.SCHEMA.resources["fake_thing"])
    monkeypatch.setattr(asyncio.events, "new_event_loop", SimulatedLoop)
    monkeypatch.setattr(fake_provider, "make_plan", timed(planning.make_plan))
    monkeypatch.setattr(fake_provider, "apply_plan", timed(applier.apply_plan))
    return measure


def chain(length, kind="fake_thing", name="link"):
    links = [f'resource "{kind}" "{name}{n}" {{ value = {kind}.{name}{n - 1}.id }}\n' for n in range(1, length)]
    return f'resource "{kind}" "{name}0" {{}}\n' + "".join(links)


COUNTED = 'resource "fake_thing" "free" { count = 200 }\n'
SEPARATE = "".join(f'resource "fake_thing" "free{n}" {{}}\n' for n in range(200))


@pytest.mark.parametrize("text", [COUNTED + chain(20), SEPARATE + chain(20), chain(20, name="a") + COUNTED], ids=len)
def test_a_chain_beside_independent_objects_takes_the_least_possible_time(rounds, text):
    assert rounds(text) == [22, 22, 22]


def test_a_chain_is_followed_through_modules_and_their_instances(engine, rounds):
    engine.write(
        'variable "after" {}\nresource "fake_thing" "a" { value = var.after }\noutput "id" { value = fake_thing.a.id }',
        "link/main.tf",
    )
    after = ['""', *(f"module.m{n}[each.key].id" for n in range(19))]
    calls = [
        f'module "m{n}" {{\nsource = "./link"\nfor_each = toset(["x", "y"])\nafter = {each}\n}}\n'
        for n, each in enumerate(after)
    ]
    assert rounds(COUNTED + "".join(calls)) == [24, 24, 24]


def test_locals_make_no_chain_longer(rounds):
    steps = "".join(f"l{n + 1} = local.l{n}\n" for n in range(30))
    assert rounds(f"{COUNTED}locals {{\nl0 = fake_thing.free\n{steps}}}\n{chain(20)}") == [22, 22, 22]


@pytest.mark.parametrize(
    ("text", "limits", "best"),
    [
        (COUNTED + chain(20), {"fake_thing": 5}, 44),
        (COUNTED + chain(20, "fake_dns"), {"fake_thing": 10}, 22),
        (COUNTED + chain(20, "fake_dns"), {"fake_dns": 1}, 22),
        (COUNTED + chain(20, "fake_dns"), {"fake_*": 5, "fake_dns": 1}, 44),
        (COUNTED + 'resource "fake_dns" "held" { count = 20 }', {"fake_dns": 1}, 22),
    ],
    ids=range(5),
)
def test_with_limits_by_type(rounds, text, limits, best):
    assert rounds(text, limits) == [best] * 3


def test_chains_are_measured_along_the_longest_path_and_without_recursion():
    assert chain_lengths([[], [0], [0], [2], [1, 3, 3]], lambda node: node != 2) == [3, 2, 2, 2, 1]
    assert chain_lengths([[], *([n] for n in range(5000))], lambda _: 1)[0] == 5001
