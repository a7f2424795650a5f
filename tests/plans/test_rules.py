"""The pure rules, from tables: no provider and no event loop."""

import pytest

from landform.diagnostics import Error
from landform.plans.model import Action
from landform.plans.rules.actions import choose_action, real_replace_paths
from landform.plans.rules.blocks import mark_sensitive, with_computed_unknown, with_empty_blocks, without_write_only
from landform.plans.rules.consistency import differences, plan_faults
from landform.plans.rules.ignore import restore_ignored
from landform.plans.rules.merge import proposed_state
from landform.schema import Attribute, Block, Nested
from landform.values.convert import convert
from landform.values.marks import marked_paths
from landform.values.python import UNKNOWN, from_python, to_python
from landform.values.types import STRING, map_type
from landform.values.value import SENSITIVE, integer, null, string

ARGUMENT = Attribute(type=STRING, optional=True)
COMPUTED = Attribute(type=STRING, computed=True)
RULE = Block({"port": ARGUMENT, "id": COMPUTED})
SETTINGS = Nested("single", RULE)
SCHEMA = Block(
    {
        "name": ARGUMENT,
        "id": COMPUTED,
        "zone": Attribute(type=STRING, optional=True, computed=True),
        "tags": Attribute(type=map_type(STRING), optional=True),
        "token": Attribute(type=STRING, optional=True, sensitive=True, write_only=True),
        "settings": Attribute(type=SETTINGS.type, nested=SETTINGS, optional=True, computed=True),
    },
    {"listed": Nested("list", RULE), "members": Nested("set", RULE), "keyed": Nested("map", RULE)},
)
ABSENT = null(SCHEMA.type)


def thing(**attributes):
    blank = dict.fromkeys(SCHEMA.attributes) | {"listed": [], "members": [], "keyed": {}}
    return convert(from_python(blank | attributes), SCHEMA.type)


def rule(port, id=None):
    return {"port": port, "id": id}


@pytest.mark.parametrize(
    ("prior", "config", "expected"),
    [
        ({"name": "a", "id": "1"}, {}, {"id": "1"}),
        ({"zone": "z"}, {}, {"zone": "z"}),
        ({"zone": "z"}, {"zone": UNKNOWN}, {"zone": UNKNOWN}),
        ({"listed": [rule("1", "a")]}, {"listed": [rule("2"), rule("1")]}, {"listed": [rule("2", "a"), rule("1")]}),
        ({"keyed": {"k": rule("1", "a")}}, {"keyed": {"k": rule("2")}}, {"keyed": {"k": rule("2", "a")}}),
        (
            {"members": [rule("1", "a"), rule("2", "b")]},
            {"members": [rule("2"), rule("3")]},
            {"members": [rule("2", "b"), rule("3")]},
        ),
        ({"listed": [rule("1", "a")]}, {"listed": UNKNOWN}, {"listed": UNKNOWN}),
        ({"settings": rule(None, "a")}, {}, {"settings": rule(None, "a")}),
        ({"settings": rule("1", "a")}, {}, {}),
    ],
)
def test_proposed_state(prior, config, expected):
    assert proposed_state(SCHEMA, thing(**prior), thing(**config)) == thing(**expected)


@pytest.mark.parametrize(
    ("path", "prior", "config", "expected"),
    [
        (("name",), {"name": "a"}, {"name": "b"}, {"name": "a"}),
        (("tags", string("k")), {"tags": {"k": "1"}}, {"tags": {"j": "2"}}, {"tags": {"j": "2", "k": "1"}}),
        (("tags", string("k")), {}, {"tags": {"k": "2"}}, {"tags": {}}),
        (("tags", string("k")), {}, {}, {}),
        (("tags", string("k")), {"tags": {"k": "1"}}, {"tags": UNKNOWN}, {"tags": UNKNOWN}),
        (("tags", "k"), {"tags": {"k": "1"}}, {"tags": {"k": "2"}}, {"tags": {"k": "2"}}),
        (("listed", integer(0), "port"), {"listed": [rule("1")]}, {"listed": [rule("2")]}, {"listed": [rule("1")]}),
        (("listed", integer(0), "port"), {}, {"listed": [rule("2")]}, {"listed": [rule("2")]}),
    ],
)
def test_ignore_changes(path, prior, config, expected):
    assert restore_ignored(thing(**prior), thing(**config), [path]) == thing(**expected)


@pytest.mark.parametrize(
    ("prior", "planned", "replace", "create_first", "action"),
    [
        (ABSENT, thing(), True, False, Action.CREATE),
        (thing(), thing(), False, False, Action.NO_OP),
        (thing(), thing(id=UNKNOWN), False, False, Action.UPDATE),
        (thing(), thing(), True, False, Action.DELETE_THEN_CREATE),
        (thing(), thing(), True, True, Action.CREATE_THEN_DELETE),
    ],
)
def test_choose_action(prior, planned, replace, create_first, action):
    assert choose_action(prior, planned, replace=replace, create_first=create_first) is action


def test_only_paths_that_may_differ_force_a_replacement():
    prior, planned = thing(name="a", zone="z", tags={"k": "1"}), thing(name="a", zone=UNKNOWN, tags={})
    reported = [("name",), ("zone",), ("tags", string("k")), ("token",)]
    assert real_replace_paths(SCHEMA, prior, planned, reported) == tuple(reported[1:])
    assert real_replace_paths(SCHEMA, ABSENT, planned, reported) == ()
    with pytest.raises(Error, match="neither the object nor its plan has"):
        real_replace_paths(SCHEMA, prior, planned, [("tags", string("missing"))])


@pytest.mark.parametrize(
    ("config", "planned", "fault"),
    [
        ({"name": "new"}, {"name": "new", "id": UNKNOWN, "zone": "any"}, None),
        ({"name": "new"}, {"name": "old"}, None),
        ({"members": [rule("1")]}, {"members": [rule("1", UNKNOWN)]}, None),
        ({"name": "new"}, {"name": "other"}, "name is planned to be neither"),
        ({}, {"name": "old"}, "name is planned, but is neither configured nor computed"),
        ({"zone": "z"}, {"zone": UNKNOWN}, "zone is planned to be neither"),
        ({"token": "t"}, {"token": "t"}, "token is write-only"),
        ({"listed": [rule("1")]}, {}, "listed has 0 planned items for 1"),
        ({"listed": [rule("1")]}, {"listed": [rule("2")]}, "listed[0].port is planned to be neither"),
        ({"listed": UNKNOWN}, {}, "listed is planned as known"),
    ],
)
def test_plan_faults(config, planned, fault):
    found = list(plan_faults(SCHEMA, thing(name="old"), thing(**config), thing(**planned)))
    assert [each[: len(fault or "")] for each in found] == ([fault] if fault else [])


@pytest.mark.parametrize(
    ("promised", "actual", "complaint"),
    [
        ({"id": UNKNOWN}, {"id": "1"}, None),
        ({"members": [rule("1", UNKNOWN), rule(UNKNOWN)]}, {"members": [rule("1")]}, None),
        ({"members": [rule("1", UNKNOWN), rule("2", UNKNOWN)]}, {"members": [rule("2"), rule("1")]}, None),
        ({"members": [rule("1", UNKNOWN)]}, {"members": [rule("2")]}, "members has lost a planned member"),
        ({"name": "a"}, {"name": "b"}, "name has changed"),
        ({"name": "a"}, {"name": UNKNOWN}, "name was known, and is now unknown"),
        ({}, {"name": "a"}, "name was null, and now has a value"),
        ({"tags": {"a": "1"}}, {"tags": {"b": "1"}}, 'tags["a"] is gone'),
        ({"members": [rule("1")]}, {"members": [rule("2")]}, "members has lost a planned member"),
        ({"members": [rule("1")]}, {"members": [rule("1"), rule("2")]}, "members has a member that was not planned"),
    ],
)
def test_differences(promised, actual, complaint):
    assert list(differences(thing(**promised), thing(**actual))) == ([complaint] if complaint else [])


def test_a_deferred_read_knows_only_its_arguments():
    value = to_python(with_computed_unknown(SCHEMA, thing(zone="z", listed=[rule("1")])))
    assert (value["id"], value["zone"], value["name"], value["listed"]) == (UNKNOWN, "z", None, [rule("1", UNKNOWN)])


def test_the_schema_marks_and_strips_attributes():
    assert marked_paths(mark_sensitive(SCHEMA, thing(token="t")), SENSITIVE) == (("token",),)
    assert without_write_only(SCHEMA, thing(token="t", name="a")) == thing(name="a")


def test_null_collections_of_blocks_become_empty():
    assert with_empty_blocks(SCHEMA, thing(listed=None, members=None, keyed=None)) == thing()
