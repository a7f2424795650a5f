"""Schemas that come from annotations, and those that cannot."""

import dataclasses
from enum import Enum, Flag
from typing import Any, Literal

import pytest

from landform import sdk
from landform.sdk import DefinitionError, attribute, block, computed
from landform.sdk.schemas import provider_schema
from tests.support.sdk import Inert

ABSENT = object()


def define(annotation, value=ABSENT, *, name="field", base=Inert):
    return type("Thing", (base,), {"__annotations__": {name: annotation}} | ({} if value is ABSENT else {name: value}))


def schema_of(resource):
    return provider_schema(type("P", (sdk.Provider,), {}, resources=[resource]), "t").resources


class Plain(sdk.Object):
    size: int = 1


@pytest.mark.parametrize(
    ("annotation", "value", "of", "flags"),
    [
        (str, ABSENT, "string", "required"),
        (float | None, ABSENT, "number", "optional"),
        (bool | None, None, "bool", "optional"),
        (Literal["a", "b"], "a", "string", "optional computed"),
        (list[int | None], [], "list(number)", "optional computed"),
        (frozenset[str], computed(), "set(string)", "computed"),
        (dict[str, list[str]], computed(optional=True), "map(list(string))", "optional computed"),
        (dict[str, Any], ABSENT, "any", "required"),
        (Plain, Plain(), "object({size=number})", "optional computed"),
        (str, attribute(sensitive=True, write_only=True), "string", "required sensitive write_only"),
    ],
)
def test_a_declaration_becomes_an_attribute(annotation, value, of, flags):
    made = schema_of(define(annotation, value))["t_thing"].block.attributes["field"]
    held = [name for name in ("required", "optional", "computed", "sensitive", "write_only") if getattr(made, name)]
    assert (repr(made.type), " ".join(held)) == (of, flags)


@pytest.mark.parametrize(
    ("annotation", "value", "reason"),
    [
        (bytes, ABSENT, "no counterpart"),
        (list, ABSENT, "no counterpart"),
        (Enum("Mixed", {"A": "a", "B": 2}), ABSENT, "all str, all int"),
        (Enum("Empty", {}), ABSENT, "needs members"),
        (Flag("Bits", "A B"), ABSENT, "use a set of an Enum"),
        (Enum("One", {"A": "a"}), "b", 'default must be one of "a"'),
        (int | str, ABSENT, "only union"),
        (dict[int, str], ABSENT, "keys of a dict"),
        (set[Any], ABSENT, "one type"),
        (set[list[str]], ABSENT, "hashable"),
        (list[list[Plain]], ABSENT, "within one collection"),
        (int, "many", "default does not fit"),
        (int, attribute(default=0, validate=sdk.between(1)), "default must be at least 1"),
        (Literal["a"], "b", 'default must be one of "a"'),
        (str, None, "must end in"),
        (str, block(), "a block is an Object"),
        (list[Plain], block(min_items=3, max_items=2), "no number of blocks"),
        (Plain, block(max_items=2), "only a list or set"),
        (str, attribute(write_only=True, forces_replacement=True), "never stored"),
        (set[define(str, attribute(write_only=True), base=sdk.Object)], ABSENT, "within a set"),
        (define(Plain, block(), base=sdk.Object), ABSENT, "must be a block too"),
        (str, computed(validate=sdk.length(1)), "only what a user can set"),
        (str, attribute(env="HOME"), "only a provider's arguments"),
        ("Missing", ABSENT, "'Missing' is not defined"),
    ],
)
def test_an_impossible_field_fails_when_it_is_defined(annotation, value, reason):
    with pytest.raises(DefinitionError, match=f"Thing.*{reason}"):
        define(annotation, value)


@pytest.mark.parametrize(("name", "reason"), [("count", "language"), ("context", "`context_`"), ("Size", "lower-case")])
def test_some_names_are_taken(name, reason):
    with pytest.raises(DefinitionError, match=reason):
        define(str, name=name)


@pytest.mark.parametrize(
    ("annotation", "value", "identity", "reason"),
    [
        (str, ABSENT, sdk.Identity(), "at least one"),
        (str, ABSENT, sdk.Identity("field", optional="other"), "`other`, which is not"),
        (str, attribute(sensitive=True), sdk.Identity("field"), "the secret `field`"),
        (set[str], ABSENT, sdk.Identity("field"), "must be a string"),
        (str, ABSENT, sdk.Identity("field", version=1), "needs `upgrade_identity`"),
    ],
)
def test_an_impossible_identity_fails_when_it_is_defined(annotation, value, identity, reason):
    with pytest.raises(DefinitionError, match=reason):
        type("Named", (define(annotation, value),), {}, identity=identity)


def test_each_kind_refuses_what_it_cannot_have():
    with pytest.raises(DefinitionError, match="an action has no results"):
        define(str, computed(), base=sdk.Action)
    with pytest.raises(DefinitionError, match="nothing here is stored"):
        define(str, attribute(write_only=True), base=sdk.Ephemeral)
    with pytest.raises(DefinitionError, match="needs an `open` method"):
        type("P", (sdk.Provider,), {}, ephemerals=[define(str, base=sdk.Ephemeral)])


def test_an_enum_is_checked_by_value_and_a_stored_value_without_a_member_can_be_left(bench):
    sizes = Enum("Size", {"TENTH": 0.1, "WHOLE": 1.0})
    thing = bench(define(list[sizes]))
    assert not thing.validate(field=[0.1, 1])
    assert [each.detail for each in thing.validate(field=[0.2])] == ['"field[0]" must be one of 0.1, 1.0.']
    assert not thing.apply(field=[0.2])  # as an earlier version of the provider allowed
    assert not thing.read() and thing.state == {"field": [0.2]}
    assert not thing.apply(field=[0.1]) and thing.state == {"field": [0.1]}


def test_names_come_from_the_class_and_lose_a_final_underscore():
    class HTTPCheck(Inert):
        class_: str
        context_: str

    assert list(schema_of(HTTPCheck)["t_http_check"].block.attributes) == ["class", "context"]


def test_postponed_annotations_find_local_classes():
    class Local(sdk.Object):
        size: int

    class Holder(Inert):
        items: "list[Local] | None" = None

    assert repr(schema_of(Holder)["t_holder"].block.type) == "object({items=list(object({size=number}))})"


def test_a_class_is_an_ordinary_dataclass():
    thing = define(list[str], ["a"])
    thing().field.append("b")
    assert dataclasses.asdict(thing()) == {"field": ["a"]}


def test_missing_and_misleading_methods_are_refused():
    with pytest.raises(DefinitionError, match="needs a `create` method"):
        schema_of(define(str, base=sdk.Resource))
    with pytest.raises(DefinitionError, match="needs an `upgrade` method"):
        type("Thing", (Inert,), {}, version=1)
    with pytest.raises(DefinitionError, match="`NAME_thing` twice"):
        type("P", (sdk.Provider,), {}, resources=[define(str), define(int)])
    with pytest.raises(DefinitionError, match="None says that it is gone"):

        class Forgetful(Inert):
            def read(self) -> None:
                pass


def test_names_that_were_free_before_identity_moves_and_actions_still_are(bench):
    class Thing(Inert):
        move_state: str
        import_identity: bool = True
        upgrade_identity: str = sdk.computed()

        def _moved_from(self):
            return self.move_state

        def create(self):
            self.upgrade_identity = self._moved_from()

    class Old(sdk.Provider, resources=[Thing]):
        _actions = _ephemerals = "its own"

    thing = bench(Thing)
    assert not thing.apply(move_state="a")
    assert thing.state == {"move_state": "a", "import_identity": True, "upgrade_identity": "a"}
    assert Old._actions == Old._ephemerals == "its own"
    with pytest.raises(DefinitionError, match="write `move_state_`"):
        type("Moved", (Thing,), {}, moved_from="t_old")
    with pytest.raises(DefinitionError, match="write `import_identity_`"):
        type("Known", (Thing,), {}, identity=sdk.Identity("move_state"))


def untyped(text) -> str: ...
def defaulted(text: str = "") -> str: ...
async def awaited() -> str: ...


@pytest.mark.parametrize(("function", "reason"), [(untyped, "annotation"), (defaulted, "position"), (awaited, "async")])
def test_a_function_that_no_expression_could_call_is_refused(function, reason):
    with pytest.raises(DefinitionError, match=reason):
        sdk.function(function)


def test_the_public_names_are_pinned():
    kinds = "Action Ephemeral Identity"
    classes = "Context DataSource DefinitionError Failure Object Provider Resource Stopped TimedOut Timeouts"
    others = "UNKNOWN attribute between block computed each function is_known length matches one_of reference replace"
    assert set(sdk.__all__) == {*kinds.split(), *classes.split(), *others.split()}
