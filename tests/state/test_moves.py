"""What a move does to the dependencies in the state, and so to the order of a destroy."""

import json

import pytest

from landform.addresses.parse import parse_target
from landform.state.formats import decode_state, encode_state
from landform.state.model import Snapshot
from landform.state.moves import move
from tests.support.states import APPLY, BUILTIN, slot, stored


def state_with(objects):
    snapshot = Snapshot("lineage", 1)
    for address, dependencies in objects.items():
        snapshot.put(slot(*address.split()), stored(dependencies=tuple(dependencies.split())), BUILTIN)
    return snapshot


def dependencies_in(snapshot):
    reread = decode_state(encode_state(snapshot), "state")
    return {str(at.address): " ".join(each.dependencies) for at, each, _ in reread.objects() if each.dependencies}


def mv(source, old, new, destination=None):
    move(source, parse_target(old), destination or source, parse_target(new))


CHAIN = {"t.a": "", "t.b": "t.a", "t.c": "t.a t.b"}
PAIRS = {f"module.m[{n}].{name}": on for n in (0, 1) for name, on in (("t.a", ""), ("t.b", "module.m.t.a"))}
MOVES = {
    "the middle of a chain": (CHAIN, ["t.b t.x"], {"t.x": "t.a", "t.c": "t.a t.x"}),
    "twice": (CHAIN, ["t.a t.x", "t.x t.y"], {"t.b": "t.y", "t.c": "t.b t.y"}),
    "only a key": (CHAIN, ["t.a t.a[0]"], {"t.b": "t.a", "t.c": "t.a t.b"}),
    "a swap": (CHAIN, ["t.a t.x", "t.b t.a", "t.x t.b"], {"t.a": "t.b", "t.c": "t.a t.b"}),
    "one instance": ({"t.a[0]": "", "t.a[1]": "", "t.b": "t.a"}, ["t.a[1] t.x"], {"t.b": "t.a t.x"}),
    "a deposed dependent": ({"t.a": "", "t.b 00000001": "t.a"}, ["t.a t.x"], {"t.b": "t.a t.x"}),
    "a module": (
        {"module.m.module.k.t.a": "", "module.m.t.b": "module.m.module.k.t.a", "t.c": "module.m.t.b"},
        ["module.m module.n"],
        {"module.n.t.b": "module.n.module.k.t.a", "t.c": "module.n.t.b"},
    ),
    "one instance of a module": (
        PAIRS | {"t.c": "module.m.t.b"},
        ["module.m[1] module.n"],
        {
            "module.m[0].t.b": "module.m.t.a",
            "module.n.t.b": "module.m.t.a module.n.t.a",
            "t.c": "module.m.t.b module.n.t.b",
        },
    ),
    "both ends into one block": (CHAIN, ["t.c t.x[1]", "t.a t.x[0]"], {"t.b": "t.x", "t.x[1]": "t.x"}),
}


@pytest.mark.parametrize("case", MOVES)
def test_dependencies_follow_a_move(case):
    objects, moves, expected = MOVES[case]
    snapshot = state_with(objects)
    for each in moves:
        snapshot = decode_state(encode_state(snapshot), "state")
        mv(snapshot, *each.split())
    assert dependencies_in(snapshot) == expected


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_objects_that_cross_to_another_state_one_by_one_keep_their_order(order):
    source, destination = state_with({"t.a": "", "t.b": "t.a"}), Snapshot("other", 1)
    for name in order:
        mv(source, f"t.{name}", f"t.new_{name}", destination)
    assert "t.new_a" in dependencies_in(destination)["t.new_b"].split()


def test_a_namesake_in_the_other_state_is_another_object():
    source, destination = state_with(CHAIN | {"t.x": ""}), state_with(CHAIN)
    mv(source, "t.a", "t.x", destination)
    assert dependencies_in(source) == dependencies_in(destination) == {"t.b": "t.a", "t.c": "t.a t.b"}


PAIR = 'resource "terraform_data" "base" {}\nresource "terraform_data" "roof" { input = terraform_data.base.id }\n'
MODULE = 'module "old" { source = "./pair" }\n'


@pytest.mark.parametrize("by", ["state mv", "moved"])
@pytest.mark.parametrize(
    ("config", "old", "new"),
    [(PAIR, "terraform_data.base", "terraform_data.floor"), (MODULE, "module.old", "module.new")],
    ids=["resource", "module"],
)
def test_a_destroy_after_a_move_takes_the_dependent_first(project, config, old, new, by):
    project.write("pair/main.tf", PAIR)
    project.write("main.tf", config)
    project.landform("init")
    project.landform(*APPLY)
    if by == "state mv":
        project.landform("state", "mv", old, new)
    project.write("main.tf", f"moved {{\n from = {old}\n to = {new}\n}}\n" if by == "moved" else "")
    lines = project.landform(*APPLY).stdout.splitlines()
    assert ["roof" in line for line in lines if ": Destr" in line] == [True, True, False, False]


@pytest.mark.parametrize("program", ["landform", "tofu", "terraform"])
def test_the_next_apply_leaves_only_the_peers_field(project, program):
    def roof():
        instance = json.loads((project / "terraform.tfstate").read_text())["resources"][1]["instances"][0]
        return {name: value for name, value in instance.items() if "dependencies" in name}

    project.write("main.tf", PAIR)
    project.landform(*APPLY)
    project.landform("state", "mv", "terraform_data.base", "terraform_data.floor")
    assert roof() == {"landform_dependencies": ["terraform_data.floor"]}
    project.write("main.tf", PAIR.replace("base", "floor"))
    assert "0 added, 0 changed, 0 destroyed" in project.run(program, *APPLY).stdout
    assert roof() == {"dependencies": ["terraform_data.floor"]}
