"""What `fmt -diff` prints is a patch that gives the formatted file."""

import difflib
import random
import subprocess

import pytest

from landform.cli.views.file_diff import file_diff
from tests.support.programs import require


def edited(seed, length):
    draw = random.Random(seed)
    old = [draw.choice(["}\n", "\n", f"line {number}\n", f"line {number}\n"]) for number in range(length)]
    new = [each for line in old for each in draw.choices([[line], [], [f" {line}"], [line, "more\n"]], [9, 1, 1, 1])[0]]
    return old, new


@pytest.mark.parametrize("length", [1, 2, 20, 150])
@pytest.mark.parametrize("seed", range(5))
def test_a_short_file_gives_what_difflib_does(seed, length):
    old, new = edited(seed, length)
    expected = "".join(difflib.unified_diff(old, new, "old/a.tf", "new/a.tf"))
    assert file_diff("a.tf", "".join(old).encode(), "".join(new).encode()) == expected


@pytest.mark.parametrize("length", [299, 300, 301, 2000])
@pytest.mark.parametrize("seed", range(3))
def test_the_diff_of_a_long_file_applies_and_is_about_as_short(tmp_path, seed, length):
    old, new = edited(seed, length)
    (path := tmp_path / "a.tf").write_text("".join(old) + "end")
    patch = file_diff("a.tf", path.read_bytes(), "".join(new).encode())
    subprocess.run([require("git"), "apply"], input=patch.encode(), cwd=tmp_path, check=True)
    assert path.read_text() == "".join(new)
    assert patch.count("\n") < 1.1 * len(list(difflib.unified_diff([*old, "end"], new)))
