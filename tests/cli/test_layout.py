"""Shapes of schema that the small real providers lack."""

from hypothesis import given
from hypothesis import strategies as st

from landform.render.difference import compare, compare_blocks, forcing_tree
from landform.render.layout import Layout
from landform.render.paint import Painter
from landform.render.pairing import by_order
from landform.schema import Attribute, Block, Nested
from landform.values.convert import convert
from landform.values.marks import mark_paths
from landform.values.python import from_python
from landform.values.types import DYNAMIC, STRING
from landform.values.value import SENSITIVE, integer, object_of, string, unknown

TEXT = Attribute(type=STRING, optional=True)
PAIR = Block({"a": TEXT, "b": TEXT})
LAYOUT = Layout(Painter())


def diff(block, old, new, *, forcing=(), sensitive=()):
    old, new = (convert(from_python(side), block.type) for side in (old, new))
    return LAYOUT.text(compare_blocks(old, mark_paths(new, sensitive, SENSITIVE), block, forcing_tree(forcing)))


def pair(a, b="same"):
    return {"a": a, "b": b}


def test_nested_attributes():
    nested = {kind: Nested(kind, PAIR) for kind in ("list", "map", "single")}
    block = Block({kind: Attribute(type=each.type, nested=each) for kind, each in nested.items()})
    old = {"list": [pair("1"), pair("2")], "map": {"k": pair("1")}, "single": pair("1")}
    new = {"list": [pair("1"), pair("3")], "map": {}, "single": pair(None)}
    assert (
        diff(block, old, new, forcing=[("list", integer(1), "a")])
        == """{
      ~ list   = [
          ~ {
              ~ a = "2" -> "3" # forces replacement
                # (1 unchanged attribute hidden)
            },
            # (1 unchanged element hidden)
        ]
      ~ map    = {
          - "k" = {
              - a = "1" -> null
              - b = "same" -> null
            } -> null
        }
      ~ single = {
          - a = "1" -> null
            # (1 unchanged attribute hidden)
        }
    }"""
    )


def test_labelled_blocks():
    block = Block(blocks={"rule": Nested("map", PAIR)})
    old, new = {"rule": {"x": pair("1"), "y": pair("1")}}, {"rule": {"x": pair("2"), "y": pair("1")}}
    assert (
        diff(block, old, new)
        == """{
      ~ rule "x" {
          ~ a = "1" -> "2"
            # (1 unchanged attribute hidden)
        }

        # (1 unchanged block hidden)
    }"""
    )


def test_a_sensitive_set_of_blocks_shows_neither_side():
    block = Block(blocks={"rule": Nested("set", PAIR)})
    text = diff(
        block, {"rule": [pair("hunter1")]}, {"rule": [pair("hunter2")]}, forcing=[("rule",)], sensitive=[("rule",)]
    )
    assert "~ rule { # forces replacement" in text and "hunter" not in text


def test_a_value_that_becomes_sensitive_is_not_shown_one_last_time():
    old = from_python({"key": "hunter2"})
    for new in (object_of({"key": string("hunter2").marked(SENSITIVE)}), unknown(old.type).marked(SENSITIVE)):
        assert "hunter2" not in LAYOUT.text(compare(old, new))


def test_a_change_of_outer_space_is_visible():
    assert "\n      - \n" in LAYOUT.text(compare(string("a\nb\n"), string("a\nb")))


@given(*[st.lists(st.one_of(st.integers(0, 4), st.fixed_dictionaries({"a": st.integers(0, 2)})), max_size=12)] * 2)
def test_pairing_keeps_every_element_in_order(old, new):
    old, new = ([from_python(each) for each in side] for side in (old, new))
    pairs = by_order(old, new)
    assert [a for a, _ in pairs if a is not None] == old
    assert [b for _, b in pairs if b is not None] == new


def test_documents_in_a_list_are_compared_inside():
    old, new = (from_python([f'{{"a":{n},"b":0}}', f"same\nline {n}", f"word{n}"]) for n in (1, 2))
    lines = [line.strip() for line in LAYOUT.text(compare(old, new)).splitlines()]
    assert {"~ a = 1 -> 2", "same", "- line 1", "+ line 2", '- "word1",', '+ "word2",'} <= set(lines)


@given(st.one_of(st.text('a "{}[]\n\x1b1'), st.integers(), st.booleans(), st.none()), st.booleans())
def test_the_shortcuts_for_a_value_that_comes_or_goes_change_no_text(raw, goes):
    value, declared = from_python({"key": raw}), Nested("single", Block({"key": Attribute(type=DYNAMIC)}))
    old, new = (value, None) if goes else (None, value)
    # A value that forces a replacement takes no shortcut.
    forced = LAYOUT.text(compare(old, new, declared, forcing_tree([("key",)])))
    assert LAYOUT.text(compare(old, new, declared)) == forced.replace(" # forces replacement", "")
