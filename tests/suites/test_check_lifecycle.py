"""`check_lifecycle` passes each kind of correct provider, and fails its nearest wrong twin."""

import dataclasses
import itertools
import json
from contextlib import nullcontext
from enum import Enum
from types import new_class
from typing import Any

import pytest

from landform import sdk
from landform.sdk import attribute, block, computed
from landform.testing import check_lifecycle
from tests.support.commands import write_files

ticks = itertools.count(1)


class Colour(Enum):
    RED = "red"
    BLUE = "blue"


class Rule(sdk.Object):
    label: str = attribute(normalize=str.lower)
    port: int = 80
    id: str = computed()


class Login(sdk.Object):
    user: str
    password: str = attribute(write_only=True)


def resource(annotation, declaration, *, save=None, show=lambda saved: saved, lacks=(), extra=None, **options):
    """A resource with the field `x`. Its service keeps `save(x)`, and answers a read with `show` of that."""
    service = {}

    def write(self):
        self.id = "one"
        service.update(x=save(self.x) if save else self.x, size=self.size)
        if save and declaration.computed:
            self.x = service["x"]

    def read(self):
        if not service:
            return None
        return sdk.replace(self, size=service["size"], x=show(service["x"]) if show else self.x)

    def import_id(self, id):
        self.id = id

    methods = {
        "create": write,
        "update": write,
        "read": read,
        "delete": lambda _: service.clear(),
        "import_id": import_id,
    }
    body = {"__annotations__": {"id": str, "size": int, "x": annotation}, "id": computed(), "size": 1, "x": declaration}
    body |= {name: method for name, method in methods.items() if name not in lacks} | (extra or {})
    made = new_class("Thing", (sdk.Resource,), options, lambda namespace: namespace.update(body))
    made.service = service
    return made


def tick(_):
    return f"at {next(ticks)}"


def reads(*answers):
    remaining = itertools.chain(answers, itertools.repeat(answers[-1]))
    return lambda _: next(remaining)


def lowered(rules):
    return type(rules)(sdk.replace(each, label=each.label.lower(), id=each.label.lower()) for each in rules)


def with_rules(annotation, show=lambda saved: saved):
    made = resource(annotation, block(), save=lowered, show=show)
    write = made.create

    def create(self):
        write(self)
        self.x = made.service["x"]

    made.create = made.update = create
    return made


def without_ids(rules):
    return type(rules)(dataclasses.replace(each, id=None) for each in rules)


RULES = {"x": [{"label": "Zed", "port": 1}, {"label": "a"}]}
UNREAD = {"import_id": None, "drift": None}
ONLY_IMPORT = {"update": None, "drift": None}
NO_DELETE = {"delete": lambda _: None}
# The resource, the arguments that create it, and what else differs from the usual steps.
CORRECT = {
    "write-only": (resource(str, attribute(write_only=True), show=None), {"x": "hunter2"}, {}),
    "nested write-only": (resource(Login, block()), {"x": Login(user="u", password="hunter2")}, {}),
    "normalized": (resource(str, attribute(normalize=str.lower), save=str.lower), {"x": "Tea"}, {}),
    "normalized default": (resource(str, attribute(default="Tea", normalize=str.lower), save=str.lower), {}, {}),
    "normalized result": (resource(str, computed(normalize=str.lower), save=lambda _: "ID", show=str.lower), {}, {}),
    "optional computed": (resource(str, computed(optional=True), save=lambda x: x or "chosen"), {}, {}),
    "new at each read": (resource(str, computed(), show=tick), {}, {}),
    "a count that falls to nothing": (resource(int, computed(), show=reads(3, 2, 0, 1)), {}, ONLY_IMPORT),
    "a map with other keys at each read": (resource(dict[str, int], computed(), show=lambda _: {tick(_): 1}), {}, {}),
    "JSON, read compacted": (
        resource(str, attribute(normalize=json.loads), save=lambda x: json.dumps(json.loads(x))),
        {"x": '{ "a" :  "${b}" }'},
        {},
    ),
    "a list, read sorted": (resource(list[str], attribute(normalize=sorted), save=sorted), {"x": ["b", "a"]}, {}),
    "unset by the update": (resource(str | None, attribute()), {"x": "a"}, {"update": {"x": None}}),
    "blocks removed by the update": (with_rules(list[Rule]), RULES, {"update": {"x": []}}),
    "any": (resource(Any, attribute()), {"x": {"a": [1, "b", None], "c": 0.1}}, {}),
    "shown only once": (
        resource(str, computed(sensitive=True, stable=True), save=lambda _: "hunter2", show=None),
        {},
        {"not_imported": ["x"]},
    ),
    "an identity with an unset part and an enum": (
        resource(Colour | None, attribute(), identity=sdk.Identity("id", optional="x")),
        {},
        {"import_identity": True},
    ),
    "a setting that a delete leaves": (resource(int, 0, extra=NO_DELETE), {}, {"outlives_destroy": True}),
    "new at each update": (resource(str, computed(), save=tick), {}, {}),
    "optional, new at each update": (resource(str, computed(optional=True, stable=False), save=tick), {}, {}),
    "defaulted": (resource(int, attribute(default=3)), {}, {"update": {"x": 4}}),
    "unset, read as a word": (resource(str | None, attribute(same_as_unset="$D"), save=lambda _: "$D"), {}, {}),
    "a word, read as unset": (
        resource(str | None, attribute(same_as_unset="$D"), save=lambda _: None),
        {"x": "$D"},
        {},
    ),
    "empty, read as unset": (resource(dict[str, str] | None, attribute(), save=lambda _: None), {"x": {}}, {}),
    "set": (resource(set[str], attribute()), {"x": {"b", "a"}}, {"update": {"x": ["c"]}}),
    "set of blocks": (with_rules(set[Rule]), RULES, {}),
    "list of blocks": (with_rules(list[Rule]), RULES, {}),
    "sensitive": (resource(str, attribute(sensitive=True)), {"x": "hunter2"}, {"update": {"x": "hunter3"}}),
    "enum": (resource(set[Colour], attribute()), {"x": {Colour.RED}}, {"update": {"x": [Colour.BLUE]}}),
    "timeouts": (resource(int, 0, timeouts=sdk.Timeouts(create="1m")), {"timeouts": {"create": "2m"}}, {}),
    "identity": (resource(int, 0, identity=sdk.Identity("id")), {}, {"import_identity": True}),
    "no update": (
        resource(str, attribute(normalize=str.lower), save=str.lower, lacks=["update"]),
        {"x": "Tea"},
        {"replaces": True},
    ),
    "no read": (resource(int, 0, lacks=["read"]), {}, UNREAD),
    "no import": (resource(int, 0, lacks=["import_id"]), {}, {"import_id": None}),
    "not importable": (
        resource(str, attribute(forces_replacement=True), show=None),
        {"x": "a"},
        {"not_imported": ["x"]},
    ),
}
DIFFERS = "import: the imported object differs from the applied one in x$"
WRONG = {
    "not normalized": (resource(str, attribute(), save=str.lower), {"x": "Tea"}, {}, r"create: .* update \(x\)"),
    "unset, read as a word": (resource(str | None, attribute(), save=lambda _: "$D"), {}, {}, "create: the next plan"),
    "default ignored": (resource(int, attribute(default=3), save=lambda _: 0), {}, {}, "create: the next plan"),
    "argument new at each read": (resource(str, attribute(), show=tick), {"x": "a"}, {}, "create: the next plan"),
    "argument not imported": (resource(str, attribute(normalize=str.lower), show=None), {"x": "Tea"}, {}, DIFFERS),
    "secret not imported": (resource(str, attribute(sensitive=True), show=None), {"x": "hunter2"}, {}, DIFFERS),
    "enum left at its default": (resource(Colour, Colour.RED, show=None), {"x": Colour.BLUE}, {}, DIFFERS),
    "chosen value not imported": (
        resource(str, computed(optional=True), save=lambda _: "a", show=None),
        {},
        {},
        DIFFERS,
    ),
    "result not imported": (resource(str, computed(), save=tick, show=None), {}, {}, DIFFERS),
    "result imported wrongly": (
        resource(
            str, computed(), save=tick, show=None, extra={"import_id": lambda self, id: sdk.replace(self, id=id, x="?")}
        ),
        {},
        {},
        DIFFERS,
    ),
    "no identity": (resource(int, 0), {}, {"import_identity": True}, "import by identity: the object has no identity"),
    "no update": (resource(int, 0, lacks=["update"]), {}, {}, "update: an update in place is expected"),
    "no read": (resource(int, 0, lacks=["read"]), {}, {"import_id": None}, "drift: the plan is empty"),
}


def check(thing, create, steps, directory, env):
    usual = {"update": {"size": 2}, "import_id": "one", "drift": lambda _: thing.service.update(size=9)}
    check_lifecycle(thing, "t_thing", directory=directory, env=env, create=create, **usual | steps)


@pytest.mark.parametrize("case", CORRECT)
def test_a_correct_provider_passes(tmp_path, env, case):
    check(*CORRECT[case], tmp_path, env)


@pytest.mark.parametrize("case", WRONG)
def test_a_wrong_provider_fails(tmp_path, env, case):
    thing, create, steps, complaint = WRONG[case]
    with pytest.raises(AssertionError, match=complaint):
        check(thing, create, steps, tmp_path, env)
    assert not thing.service


def test_a_delete_that_leaves_the_object_is_noticed(tmp_path, env):
    with pytest.raises(AssertionError, match="destroy: the object can still be read"):
        check(resource(int, 0, extra=NO_DELETE), {}, {}, tmp_path, env)


def test_a_nested_result_that_an_import_loses_is_noticed(tmp_path, env):
    thing = with_rules(set[Rule])
    read = thing.read
    thing.read = lambda self: (found := read(self)) and sdk.replace(found, x=self.x or without_ids(found.x))
    with pytest.raises(AssertionError, match=DIFFERS):
        check(thing, RULES, {}, tmp_path, env)


BY_ADDRESS = """
from landform import sdk

class Thing(sdk.Resource):
    name: str = sdk.attribute(normalize=str.lower)
    seed: str

    def create(self): ...
    def delete(self): ...

    def import_id(self, id):
        self.name = id
"""


@pytest.mark.parametrize(("id", "is_correct"), [("tea", True), ("jam", False)])
def test_without_its_class_the_providers_plan_judges_the_spelling(tmp_path, env, id, is_correct):
    write_files(tmp_path, {"providers/t.py": BY_ADDRESS})
    steps = {"create": {"name": "Tea", "seed": "a"}, "import_id": id, "not_imported": ["seed"]}
    with nullcontext() if is_correct else pytest.raises(AssertionError, match=r"applied one in name$"):
        check_lifecycle("landform.local/python/t", "t_thing", directory=tmp_path, env=env, **steps)
