"""Where stored objects end up. Addresses leave out the resource type: "m[0].a[1]" is module.m[0].t.a[1]."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from landform.addresses import ProviderConfigAddress
from landform.addresses.parse import implied_provider, parse_instance
from landform.diagnostics import Error
from landform.plans.rules.moves import Rebinding, declared_moves
from landform.state.model import Slot, Snapshot, StoredObject
from tests.support.configs import load

PROVIDER = ProviderConfigAddress((), implied_provider("t"))
REPETITION = {"": "", "count": "count = 1", "each": "for_each = {}"}


def spelled(short):
    *modules, last = short.split(".")
    return "".join(f"module.{each}." for each in modules) + (f"module.{last}" if last[0] in "mn" else f"t.{last}")


def configuration(root, declared, moves):
    """Each module has the resources `a` and `b`. `declared` is the root's blocks, as in "a b:count m:each"."""
    text = ""
    for name, _, kind in (each.partition(":") for each in declared.split()):
        head = f'module "{name}" {{\nsource = "./child"' if name in "mn" else f'resource "t" "{name}" {{'
        text += f"{head}\n{REPETITION[kind]}\n}}\n"
    for source, _, target in (each.partition(">") for each in moves.split()):
        text += f"moved {{\nfrom = {spelled(source)}\nto = {spelled(target)}\n}}\n"
    return load(root, {"main.tf": text, "child/main.tf": 'resource "t" "a" {}\nresource "t" "b" {}'})


def rebind(config, stored):
    """Gives the new address of each object, in the order of `stored`, and the warnings."""
    state = Snapshot()
    for short in stored:
        state.put(Slot(parse_instance(spelled(short))), StoredObject(private=short.encode()), PROVIDER)
    rebinding = Rebinding(state, config, declared_moves(config))
    rebinding.run()
    now = {each.private.decode(): str(slot.address) for slot, each, _ in state.objects()}
    origins = {str(new): str(old) for new, old in rebinding.origins.items()}
    assert origins == {new: spelled(old) for old, new in now.items() if new != spelled(old)}
    return [now[short] for short in stored], len(rebinding.warnings)


@pytest.mark.parametrize(
    ("stored", "declared", "moves", "expected", "warnings"),
    [
        ("a", "b", "a>b", "b", 0),
        ("a[0] a[1]", "b:count", "a>b", "b[0] b[1]", 0),
        ("a[0] a[1]", "a:each", 'a[0]>a["x"]', 'a["x"] a[1]', 0),
        ("a", "c", "b>c a>b", "c", 0),
        ("b", "c", "a>b b>c", "c", 0),
        ("a b", "b", "a>b", "a b", 1),
        ("a[0] b[1]", "b:count", "a>b", "a[0] b[1]", 1),
        ("a[0] b[1]", "b:count", "a[0]>b[0]", "b[0] b[1]", 0),
        ("a", "m", "a>m.a", "m.a", 0),
        ("m.a m.b", "n", "m>n", "n.a n.b", 0),
        ("m[0].a m[1].a", "n:count", "m>n", "n[0].a n[1].a", 0),
        ("m.a", "m:each", 'm>m["x"]', 'm["x"].a', 0),
        ("m.a m.b", "n c", "m>n m.a>c", "c n.b", 0),
        ("m.a n.b", "n", "m>n", "m.a n.b", 1),
        ("a", "a:count", "", "a[0]", 0),
        ("a[0] a[1]", "a", "", "a a[1]", 0),
        ("a", "a:each", "", "a", 0),
        ("a a[0]", "a:count", "", "a a[0]", 1),
        ("m.a", "m:count", "", "m[0].a", 0),
        ("m[0].a m[1].a", "m", "", "m.a m[1].a", 0),
        ("a", "a:count", "a>a[2]", "a[2]", 0),
        ("a", "b:count", "a>b", "b", 0),
    ],
)
def test_where_objects_go(tmp_path, stored, declared, moves, expected, warnings):
    config = configuration(tmp_path, declared, moves)
    assert rebind(config, stored.split()) == (list(map(spelled, expected.split())), warnings)


@pytest.mark.parametrize(
    ("moves", "summary"),
    [("a>a", "Redundant"), ("a>b a>c", "Ambiguous"), ("a>c b>c", "Ambiguous"), ("a>b b>c c>a", "Cyclic")],
)
def test_moves_that_contradict_each_other(tmp_path, moves, summary):
    with pytest.raises(Error, match=summary):
        declared_moves(configuration(tmp_path, "", moves))


KEYS = st.sampled_from(["", "[0]", "[1]", '["x"]'])
ADDRESSES = st.builds("{}a{}".format, st.just("") | KEYS.map("m{}.".format), KEYS)


@given(stored=st.lists(ADDRESSES, unique=True), kinds=st.tuples(*[st.sampled_from(list(REPETITION))] * 2))
def test_passing_over_instances_that_cannot_move_changes_nothing(tmp_path_factory, stored, kinds):
    config = configuration(tmp_path_factory.mktemp("moves"), "a:{} m:{}".format(*kinds), "")
    quickly = rebind(config, stored)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Rebinding, "_may_move", lambda *_: True)
        assert rebind(config, stored) == quickly
