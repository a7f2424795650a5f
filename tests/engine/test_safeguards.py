"""Warnings for a protection that left with its block, and for provisioners that will not run."""

import pytest
from msgspec.structs import replace

from landform.addresses.parse import parse_instance
from landform.plans.model import Action
from landform.provider import Reply
from landform.state.model import Slot

PROTECT = "lifecycle { prevent_destroy = true }"
CREATE_FIRST = "lifecycle { create_before_destroy = true }"
ON_CREATE = 'provisioner "local-exec" { command = "touch ran" }'
ON_DESTROY = 'provisioner "local-exec" {\n  when = destroy\n  command = "touch ran"\n}'
SLOT = Slot(parse_instance("fake_thing.a"))


def thing(*lines, name="a"):
    return f'resource "fake_thing" "{name}" {{\n' + "\n".join(lines) + "\n}\n"


def removed(*lines, destroy):
    return f"removed {{\nfrom = fake_thing.a\nlifecycle {{ destroy = {destroy} }}\n" + "\n".join(lines) + "\n}\n"


MOVED = "moved {\nfrom = fake_thing.a\nto = fake_thing.b\n}\n"
IMPORT = 'import {\nto = fake_thing.a\nid = "found"\n}\n'


def warned(engine, summary):
    return [each for each in engine.warnings if summary in each.summary]


@pytest.mark.parametrize(
    ("history", "last", "options", "expected"),
    [
        ([thing(PROTECT)], "", {}, ["fake_thing.a"]),
        ([thing(PROTECT)], "", {"mode": "destroy"}, ["fake_thing.a"]),
        ([thing(PROTECT)], "", {"refresh": False}, ["fake_thing.a"]),
        ([thing("count = 2", PROTECT)], "", {}, ["fake_thing.a[0]", "fake_thing.a[1]"]),
        ([thing(PROTECT)], thing(PROTECT, name="b"), {}, ["fake_thing.a"]),
        ([thing(), thing(PROTECT)], "", {}, ["fake_thing.a"]),
        ([thing(PROTECT), thing("value = 1", PROTECT)], "", {}, ["fake_thing.a"]),
        ([thing(PROTECT)], thing('name = "new"', name="b") + MOVED, {}, ["fake_thing.b"]),
        ([thing(PROTECT)], thing(name="b") + MOVED, {"mode": "destroy"}, ["fake_thing.b"]),
        ([thing(PROTECT)], removed(destroy="true"), {}, ["fake_thing.a"]),
        ([thing(PROTECT)], removed(destroy="false"), {}, []),
        ([thing(PROTECT)], thing(name="b") + MOVED, {}, []),
        ([thing(PROTECT)], thing('name = "new"'), {}, []),
        ([thing(PROTECT), thing()], "", {}, []),
        ([thing(PROTECT), thing("value = 1")], "", {}, []),
        ([thing()], "", {}, []),
    ],
)
def test_a_protection_that_leaves_with_its_block(engine, history, last, options, expected):
    for text in history:
        engine.apply(text)
    engine.plan(last, **options)
    warnings = warned(engine, "protected object")
    assert sorted(each.address for each in warnings) == expected
    assert all("prevent_destroy" in each.detail for each in warnings)


def test_the_warning_leaves_the_plan_as_the_peers_make_it(engine):
    engine.apply(thing(PROTECT))
    assert [each.action for each in engine.plan("").changes] == [Action.DELETE]


def test_the_note_keeps_the_peers_own_fields_and_is_absent_from_a_plain_object(engine):
    engine.apply(thing())
    assert engine.state.get(SLOT).extra is None
    provider = engine.state.resources[SLOT.address.whole].provider
    engine.state.put(SLOT, replace(engine.state.get(SLOT), extra={"theirs": 1}), provider)
    engine.apply(thing("value = 1", PROTECT))
    assert engine.state.get(SLOT).extra == {"theirs": 1, "landform_safeguards": ["prevent_destroy"]}
    engine.apply(thing("value = 1"))
    assert engine.state.get(SLOT).extra == {"theirs": 1}


@pytest.mark.parametrize("by_block", [True, False])
def test_an_import_is_protected_and_says_that_it_skips_provisioners(engine, by_block):
    engine.provider.on("read", lambda _, type_name, prior, meta: Reply(prior.value))
    if by_block:
        changeset = engine.plan(thing(PROTECT, ON_CREATE) + IMPORT)
    else:
        engine.write(thing(PROTECT, ON_CREATE))
        engine.import_resource("fake_thing.a", "found")
    assert ["imported" in each.detail for each in warned(engine, "skipped")] == [True]
    if by_block:
        engine.carry_out(changeset)
    engine.plan("")
    assert len(warned(engine, "protected object")) == 1


def taint(engine):
    provider = engine.state.resources[SLOT.address.whole].provider
    engine.state.put(SLOT, replace(engine.state.get(SLOT), tainted=True), provider)


def depose(engine):
    provider, stored = engine.state.resources[SLOT.address.whole].provider, engine.state.get(SLOT)
    engine.state.put(Slot(SLOT.address, "00000001"), stored, provider)
    engine.state.put(SLOT, None, provider)


@pytest.mark.parametrize(
    ("before", "prepare", "after", "options", "why"),
    [
        (thing(ON_DESTROY), taint, thing(ON_DESTROY), {}, "tainted"),
        (thing(ON_DESTROY), taint, thing(ON_DESTROY), {"mode": "destroy"}, "tainted"),
        (thing(ON_DESTROY), taint, removed(ON_DESTROY, destroy="true"), {}, "tainted"),
        (thing(ON_DESTROY), depose, thing(ON_DESTROY), {}, "deposed"),
        (thing(ON_DESTROY), None, thing('name = "new"', CREATE_FIRST, ON_DESTROY), {}, "create_before_destroy"),
        (
            thing(ON_DESTROY),
            None,
            thing('name = "new"', ON_DESTROY) + thing("value = fake_thing.a.id", CREATE_FIRST, name="b"),
            {},
            "create_before_destroy",
        ),
        (thing(ON_DESTROY), None, "", {}, "left the configuration"),
        (thing(ON_DESTROY), None, removed(destroy="true"), {}, "left the configuration"),
    ],
)
def test_the_plan_and_the_apply_both_name_a_skipped_provisioner(engine, before, prepare, after, options, why):
    engine.apply(before)
    if prepare:
        prepare(engine)
    changeset = engine.plan(after, **options)
    assert [why in each.detail for each in warned(engine, "skipped")] == [True]
    engine.carry_out(changeset)
    assert [why in each.detail for each in warned(engine, "skipped")] == [True]
    assert not (engine.directory / "ran").exists()


def test_a_move_to_a_block_without_the_provisioner_skips_it(engine):
    engine.apply(thing(ON_DESTROY))
    engine.plan(thing('name = "new"', name="b") + MOVED)
    assert ["put it in the new block" in each.detail for each in warned(engine, "skipped")] == [True]


def test_a_removed_block_that_forgets_skips_its_provisioners(engine):
    engine.apply(thing())
    engine.plan(removed(ON_DESTROY, destroy="false"))
    assert ["forgotten" in each.detail for each in warned(engine, "skipped")] == [True]


@pytest.mark.parametrize("mode", ["normal", "destroy", "refresh-only"])
def test_an_object_that_is_already_gone_skips_its_provisioners(engine, mode):
    engine.apply(thing(ON_DESTROY))
    engine.provider.objects.clear()
    engine.plan(mode=mode)
    assert ["already gone" in each.detail for each in warned(engine, "skipped")] == [True]


@pytest.mark.parametrize(
    ("after", "options"),
    [
        (thing(ON_DESTROY), {"mode": "destroy"}),
        (thing('name = "new"', ON_DESTROY), {}),
        (thing("count = 0", ON_DESTROY), {}),
        (removed(ON_DESTROY, destroy="true"), {}),
    ],
)
def test_a_provisioner_that_runs_gets_no_warning(engine, after, options):
    engine.apply(thing(ON_DESTROY))
    changeset = engine.plan(after, **options)
    assert engine.warnings == []
    engine.carry_out(changeset)
    assert engine.warnings == []
    assert (engine.directory / "ran").exists()
