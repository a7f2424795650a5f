"""-refresh=changed reads what the plan would change, and changes it as a full plan would."""

import json
import random
import re

import pytest
from msgspec.structs import replace

from landform.addresses.parse import parse_instance
from landform.diagnostics import Error, ProviderError, warning
from landform.plans.model import Action
from landform.plans.rules.blocks import with_attributes
from landform.state.model import Slot
from landform.values.value import string


def thing(name, value='"v"', more=""):
    return f'resource "fake_thing" "{name}" {{\nvalue = {value}\n{more}\n}}\n'


def ids(engine):
    """The address of each object in the cloud."""
    return {json.loads(stored.attributes)["id"]: str(slot) for slot, stored, _ in engine.state.objects()}


def drift(engine, address, **attributes):
    """With no attributes, the object is gone."""
    objects, id = engine.provider.objects, next(id for id, each in ids(engine).items() if each == address)
    before = objects.pop(id)
    if attributes:
        objects[id] = with_attributes(before, {name: string(text) for name, text in attributes.items()})


def restore(engine, address, deposed=None, **fields):
    slot = Slot(parse_instance(address))
    stored, provider = engine.state.get(slot), engine.state.resources[slot.address.whole].provider
    engine.state.put(slot, None, provider)
    engine.state.put(Slot(slot.address, deposed), replace(stored, **fields), provider)


def plan(engine, text=None, **options):
    """The plan, and the names of the objects that it has read, as often as it has."""
    engine.events.clear()
    engine.provider.calls.clear()
    changeset = engine.plan(text, refresh="changed", **options)
    read = [e.address for e in engine.events if type(e).__name__ == "OperationStarted" and e.operation == "refresh"]
    assert len(read) == len(engine.provider.calls_of("read"))
    return changeset, " ".join(sorted(each.removeprefix("fake_thing.") for each in read))


def changes(changeset):
    return {str(each.slot): each for each in changeset.changes if each.action is not Action.NO_OP or each.moved_from}


TRIGGERED = thing("b", more="lifecycle { replace_triggered_by = [fake_thing.a] }")
FORGOTTEN = "removed {\nfrom = fake_thing.a\nlifecycle { destroy = false }\n}\n"
MOVED = "moved {\nfrom = fake_thing.a\nto = fake_thing.z\n}\n"


@pytest.mark.parametrize(
    ("text", "options", "read", "unread"),
    [
        (thing("a") + thing("b"), {}, "", 3),
        (thing("a") + thing("b") + thing("new"), {}, "", 3),
        (thing("a", '"edited"') + thing("b"), {}, "a", 2),
        (thing("a", more='name = "other"') + thing("b"), {}, "a", 2),
        (thing("a", 'sensitive("v")') + thing("b"), {}, "a", 2),
        (thing("a", '"edited"') + thing("b", "fake_thing.a.value"), {}, "a b", 1),
        (thing("a", '"edited"') + TRIGGERED, {}, "a b", 1),
        (thing("a") + thing("b"), {"replace": ("fake_thing.b",)}, "b", 2),
        (thing("b"), {}, "a", 2),
        (thing("b") + FORGOTTEN, {}, "a", 2),
        (thing("z") + thing("b") + MOVED, {}, "z", 2),
        (thing("a") + thing("b"), {"mode": "destroy"}, "a b c", 0),
        (thing("a") + thing("b", "fake_thing.a.value"), {"mode": "destroy", "targets": ("fake_thing.b",)}, "b", 1),
        (thing("a") + thing("b", "fake_thing.a.value"), {"targets": ("fake_thing.b",)}, "", 2),
    ],
    ids=range(14),
)
def test_what_is_read(engine, text, options, read, unread):
    engine.apply(thing("a") + thing("b") + thing("c"))
    changeset, found = plan(engine, text + thing("c"), **options)
    assert (found, changeset.unread) == (read, unread)


def test_tainted_and_deposed_objects_are_read(engine):
    engine.apply(thing("a") + thing("b") + thing("c"))
    restore(engine, "fake_thing.a", tainted=True)
    restore(engine, "fake_thing.b", deposed="00000001")
    assert plan(engine)[1] == "a b"


def test_an_edit_that_the_object_already_has_changes_and_triggers_nothing(engine):
    engine.apply(thing("a") + TRIGGERED)
    drift(engine, "fake_thing.a", value="edited")
    changeset, read = plan(engine, thing("a", '"edited"') + TRIGGERED)
    assert (changes(changeset), read, len(changeset.drift)) == ({}, "a", 1)


def test_dependents_see_what_was_read(engine):
    dependent = thing("b", "fake_thing.a.id")
    engine.apply(thing("a") + dependent)
    drift(engine, "fake_thing.a")
    changeset, _ = plan(engine, thing("a", '"edited"') + dependent)
    assert [each.action for each in changeset.changes] == [Action.CREATE, Action.UPDATE]


def test_the_limit_is_that_a_change_can_use_a_stale_attribute_of_an_unread_object(engine):
    source = thing("a", more="lifecycle { ignore_changes = [value] }")
    engine.apply(source)
    drift(engine, "fake_thing.a", value="fresh")
    changeset, _ = plan(engine, source + thing("b", "fake_thing.a.value"))
    values = [changes(each)["fake_thing.b"].after.raw["value"].raw for each in (changeset, engine.plan())]
    assert values == ["v", "fresh"]


@pytest.mark.parametrize(
    ("arguments", "sources"),
    [
        ("name = fake_thing.a.value", ["fake_thing.a"]),
        ("name = local.through", ["fake_thing.a"]),
        ("name = data.fake_thing.through.value", ["fake_thing.a"]),
        ("name = each.value.value", ["fake_thing.a"]),
        ('name = "edited"', []),
        ("name = fake_thing.read.value", []),
        ('name = "${fake_thing.a.value}${timestamp()}"', []),
    ],
)
def test_a_replacement_that_rests_on_an_unread_object_is_pointed_out(engine, arguments, sources):
    def stack(arguments, read):
        return (
            thing("a", more="lifecycle { ignore_changes = [value] }")
            + thing("read", read)
            + thing("b", "fake_thing.a.id", f"for_each = {{ x = fake_thing.a, y = fake_thing.a }}\n{arguments}")
            + 'locals { through = fake_thing.a.value }\ndata "fake_thing" "through" { value = local.through }\n'
        )

    engine.apply(stack('name = "fresh"', '"v"'))
    drift(engine, "fake_thing.a", value="fresh")
    changeset, _ = plan(engine, stack(arguments, '"edited"'))
    assert changes(changeset)['fake_thing.b["x"]'].action.replaces
    assert [re.search(r'"name", which uses (\S+)', each.detail)[1] for each in engine.warnings] == sources
    if sources:
        assert [*changes(engine.plan())] == ["fake_thing.read"]


def prior_value(request):
    return request.prior.raw["value"].raw


def test_only_the_plan_that_counts_warns(engine):
    engine.apply(thing("a") + thing("b"))
    drift(engine, "fake_thing.a", value="fresh")
    engine.provider.on("plan", lambda reply, request: replace(reply, diagnostics=[warning(prior_value(request), "")]))
    plan(engine, thing("a", '"edited"') + thing("b"))
    assert sorted((each.address, each.summary) for each in engine.warnings) == [
        ("fake_thing.a", "fresh"),
        ("fake_thing.b", "v"),
    ]


def test_an_error_counts_only_if_it_stays_after_the_read(engine):
    def refuse_stale(reply, request):
        if prior_value(request) == "v":
            raise ProviderError("Stale")
        return reply

    engine.apply(thing("a"))
    engine.provider.on("plan", refuse_stale)
    with pytest.raises(Error) as failure:
        plan(engine)
    assert [each.summary for each in failure.value.diagnostics] == ["Stale"]
    drift(engine, "fake_thing.a", value="fresh")
    assert plan(engine)[0].changes[0].action is Action.UPDATE


def test_a_postcondition_is_not_failed_on_a_stale_object(engine):
    engine.apply(thing("a"))
    drift(engine, "fake_thing.a", value="fresh")
    rule = 'postcondition {\ncondition = self.value == "fresh"\nerror_message = "Stale."\n}'
    changeset, read = plan(engine, thing("a", more=f"lifecycle {{\nignore_changes = [value]\n{rule}\n}}"))
    assert (read, [each.status for each in changeset.checks]) == ("a", ["pass"])


def test_a_failed_precondition_keeps_the_arguments_from_the_provider(engine):
    engine.apply(thing("a"))
    rule = 'precondition {\ncondition = path.module == ""\nerror_message = "No."\n}'
    with pytest.raises(Error, match="precondition failed"):
        plan(engine, thing("a", more=f"lifecycle {{\n{rule}\n}}"))
    assert not engine.provider.calls_of("plan")


def random_blocks(chance, names, creates_first):
    blocks = {}
    for position, name in enumerate(names):
        earlier = chance.choice(names[:position]) if position else None
        value = chance.choice(
            ['"x"', '"y"', *([f"fake_thing.{earlier}[*].{a}" for a in ("id", "name")] * bool(earlier))]
        )
        rules = ["", "ignore_changes = [value]"]
        rule = chance.choice(rules + [f"replace_triggered_by = [fake_thing.{earlier}]"] * bool(earlier))
        rule += "\ncreate_before_destroy = true" * creates_first
        more = f'count = {chance.randint(1, 3)}\nname = "{chance.choice("mn")}"\nlifecycle {{\n{rule}\n}}'
        blocks[name] = thing(name, value, more)
    return blocks


@pytest.mark.parametrize("seed", range(40))
def test_it_is_the_full_plan_of_a_cloud_in_which_no_unread_object_has_drifted(engine, seed):
    chance, names = random.Random(seed), list("abcdefgh")
    blocks, edits = (random_blocks(chance, names, seed % 2) for _ in range(2))
    engine.apply("".join(blocks.values()) + thing("last"))
    owners, undrifted = ids(engine), dict(engine.provider.objects)
    addresses = sorted(owners.values())
    restore(engine, chance.choice(addresses), tainted=chance.random() < 0.3)
    for address in chance.sample(addresses, len(addresses) // 2):
        drift(engine, address, **chance.choice([{}, {"value": "x"}, {"name": "m"}, {"name": "n"}]))
    blocks |= {name: edits[name] for name in chance.sample(names, 2)}
    options = {"replace": tuple(chance.sample(addresses, chance.randrange(2)))}

    partial, read = plan(engine, "".join(blocks.values()) + chance.choice(["", thing("last")]), **options)
    unread = {id for id, address in owners.items() if address.removeprefix("fake_thing.") not in read.split()}
    assert partial.unread == len(unread) == len(owners) - len(read.split())
    assert not {owners[id] for id in unread} & changes(partial).keys()

    drifted = dict(engine.provider.objects)
    engine.provider.objects |= {id: undrifted[id] for id in unread}
    full = engine.plan(**options)
    assert (partial.changes, partial.drift) == (full.changes, full.drift)
    assert {s: o for s, o, _ in partial.prior_state.objects()} == {s: o for s, o, _ in full.prior_state.objects()}

    # Nothing is read without need: an object that did not drift was read only because it changes.
    steady = {address for id, address in owners.items() if id not in unread and drifted.get(id) == undrifted[id]}
    assert steady <= changes(partial).keys()
