"""The architecture page's tour names files and functions that exist."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PLACES = sorted(set(re.findall(r"`([\w/]+\.py)(?::(\w+))?`", (ROOT / "docs/architecture.md").read_text())))


def test_the_tour_is_found():
    assert ("engine/plan/planning.py", "make_plan") in PLACES


@pytest.mark.parametrize(("file", "name"), PLACES)
def test_a_place_on_the_tour_exists(file, name):
    tree = ast.parse((ROOT / "src/landform" / file).read_text())
    definitions = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    assert not name or name in {node.name for node in ast.walk(tree) if isinstance(node, definitions)}
