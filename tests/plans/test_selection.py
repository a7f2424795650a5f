import pytest

from landform.addresses.parse import parse_instance
from landform.diagnostics import Error
from landform.plans.selection import Pattern, Selection


@pytest.mark.parametrize(
    ("pattern", "address", "matches"),
    [
        ("a.b", "a.b[1]", True),
        ("a.b[0]", "a.b[1]", False),
        ("a.web_*", 'a.web_1["k"]', True),
        ("a.web_*", "a.db", False),
        ("a.*", "data.a.b", False),
        ("a.*", "module.m.a.b", False),
        ("aws_*", "aws_vpc.main", True),
        ("a.b[*]", "a.b[3]", True),
        ("module.*.a.b", "module.m[2].a.b", True),
        ("module.*.a.b", "module.m.module.n.a.b", False),
        ("module.m[*].a.b[0]", 'module.m["k"].a.b[1]', False),
        ("module.app_*", "module.app_1.module.n.a.b", True),
        ("module.m.a.b", "module.m[0].a.b", False),
        ('a.b["*.example.com"]', 'a.b["www.example.com"]', False),
        ('a.b["*.example.com"]', 'a.b["*.example.com"]', True),
    ],
)
def test_what_a_pattern_selects(pattern, address, matches):
    assert Pattern(pattern, "-target").contains(parse_instance(address)) is matches


def test_a_selection_finds_what_its_patterns_would_one_by_one():
    modules = ["module.m", "module.m[0]", "module.m[1]", "module.m[0].module.n", 'module.m[0].module.n["k"]']
    addresses = [f"{start}a.b{key}" for start in ["", *(f"{each}." for each in modules)] for key in ("", "[0]", "[1]")]
    wild = ["module.*.a.b", "module.m[*]", "module.m[0].module.*", "module.m.a.b[*]", "module.m[*].a.b[1]", "*.b", "a*"]
    for text in [*modules, *addresses, *wild, "data.a.b", 'a.b["0"]']:
        pattern, selection = Pattern(text, "-target"), Selection([text, "x.y"], "-target")
        for address in map(parse_instance, addresses):
            assert selection.contains(address) == pattern.contains(address)
            assert selection.names(address) == pattern.names(address)
            assert selection.touches(address.config) == pattern.touches(address.config)


def test_a_bad_pattern_is_quoted_as_it_was_typed():
    with pytest.raises(Error, match=r"Invalid -target address.* a\.\*\.c\.d"):
        Pattern("a.*.c.d", "-target")
