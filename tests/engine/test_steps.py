"""The order of an apply's steps, read from the step graph. "+a" writes fake_thing.a, and "-a" deletes it."""

import pytest

from landform.diagnostics import Error, ProviderError
from landform.engine.apply.steps import Delete, Write, build_steps

FIRST = "lifecycle { create_before_destroy = true }"


def things(**bodies):
    return "".join(f'resource "fake_thing" "{name}" {{\n{body}\n}}\n' for name, body in bodies.items())


def order(engine, changeset):
    """Every pair of steps of which the second waits for the first."""

    async def build(run):
        return build_steps(run.graph(), changeset).dag

    dag = engine.perform(build)
    names = {
        number: ("+" if isinstance(step, Write) else "-") + str(step.change.address).removeprefix("fake_thing.")
        for number, step in enumerate(dag.items)
        if isinstance(step, Write | Delete)
    }
    return {
        f"{names[first]}<{names[then]}" for then in names for first in dag.ancestors([then]) & names.keys() - {then}
    }


ON_A = "value = fake_thing.a.id"
CASES = {
    "independent creates": ("", things(a="", b=""), ""),
    "a reference orders creates": ("", things(a="", b=ON_A), "+a<+b"),
    "so does one through a local": ("", things(a="", b="value = local.x") + "locals { x = fake_thing.a.id }", "+a<+b"),
    "and depends_on": ("", things(a="", b="depends_on = [fake_thing.a]"), "+a<+b"),
    "a literal key waits for one instance": ("", things(a="count = 2", b="value = fake_thing.a[1].id"), "+a[1]<+b"),
    "a splat waits for all": ("", things(a="count = 2", b="value = fake_thing.a[*].id"), "+a[0]<+b +a[1]<+b"),
    "deletes run backwards, from the state": (things(a="", b=ON_A), "", "-b<-a"),
    "also past an object that is kept": (
        things(a="", b="depends_on = [fake_thing.a]", c="depends_on = [fake_thing.b]"),
        things(b=""),
        "-c<-a",
    ),
    "a replacement deletes first": (things(a='name = "1"'), things(a='name = "2"'), "-a<+a"),
    "unless it is to create first": (things(a='name = "1"'), things(a=f'name = "2"\n{FIRST}'), "+a<-a"),
    "a dependent is updated after the replacement": (
        things(a='name = "1"', b=ON_A),
        things(a='name = "2"', b=ON_A),
        "-a<+a -a<+b +a<+b",
    ),
    "or between its halves": (
        things(a=f'name = "1"\n{FIRST}', b=ON_A),
        things(a=f'name = "2"\n{FIRST}', b=ON_A),
        "+a<+b +a<-a +b<-a",
    ),
    "two replacements nest": (
        things(a='name = "1"', b="name = fake_thing.a.id"),
        things(a='name = "2"', b="name = fake_thing.a.id"),
        "-b<-a -b<+a -b<+b -a<+a -a<+b +a<+b",
    ),
    "create_before_destroy spreads to dependencies": (
        things(a='name = "1"', b=f"name = fake_thing.a.id\n{FIRST}"),
        things(a='name = "2"', b=f"name = fake_thing.a.id\n{FIRST}"),
        "+a<+b +a<-b +a<-a +b<-b +b<-a -b<-a",
    ),
    "an orphan goes before its dependency changes": (things(a="value = 1", b=ON_A), things(a="value = 2"), "-b<+a"),
    "a dependency goes before its old user changes": (things(a="", b=ON_A), things(b="value = 2"), "-a<+b"),
    "or after, if it was to be created first": (things(a=FIRST, b=ON_A), things(b="value = 2"), "+b<-a"),
}


@pytest.mark.parametrize(("before", "after", "expected"), CASES.values(), ids=CASES)
def test_order(engine, before, after, expected):
    engine.apply(before)
    assert order(engine, engine.plan(after)) == set(expected.split())


def test_nothing_is_deleted_for_a_replacement_that_cannot_be_planned_again(engine):
    def refuse(*_):
        raise ProviderError("Out of stock")

    engine.apply(things(a='name = "1"'))
    changeset = engine.plan(things(a='name = "2"'))
    engine.provider.on("plan", refuse)
    with pytest.raises(Error, match="Out of stock"):
        engine.carry_out(changeset)
    assert list(engine.provider.objects) == ["id-1"]
