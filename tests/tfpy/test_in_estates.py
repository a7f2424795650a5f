"""Stacks that are written in Python."""

import subprocess

import pytest

import landform
from tests.support.commands import write_files
from tests.support.programs import require
from tests.support.python_files import data, python

NETWORK = """\
import sys

sys.path.append("../lib")
from bindings import terraform
from sizes import SIZE


def build(config):
    config.output("size", config.add("a", terraform.Data(input=SIZE)).output)
"""
APP = """\
from bindings import terraform
from landform.build import Module


def build(config):
    state = terraform.data.RemoteState(backend="local", config={"path": "../network/terraform.tfstate"})
    config.output("size", config.add("network", state).outputs["size"])
    config.add("m", Module("../modules/m"))
"""


def test_they_are_found_ordered_applied_and_selected(tmp_path, env):
    files = {
        "network/main.tf.py": NETWORK,
        "app/main.tf.py": APP,
        "other/main.tf": 'resource "terraform_data" "a" {}',
        "modules/m/main.tf.py": python(data("a")),
        "lib/sizes.py": "SIZE = 3",
        "examples/main.tf.py": python("open('ran', 'w')"),
        "landform.toml": 'exclude = ["examples"]',
        ".gitignore": ".terraform\n*.tfstate*",
    }
    write_files(tmp_path, files)
    estate = landform.Estate(tmp_path, env=env, jobs=1)
    estate.init()
    assert not list(tmp_path.rglob("*.tf.json"))
    estate.apply()
    assert estate.outputs() == {"network": {"size": 3}, "other": {}, "app": {"size": 3}}
    assert not (tmp_path / "examples/ran").exists()

    git = [require("git"), "-c", "user.name=a", "-c", "user.email=a@example.com"]
    for command in (["init"], ["add", "."], ["commit", "-m", "a"]):
        subprocess.run([*git, *command], cwd=tmp_path, env=env, check=True, capture_output=True)
    write_files(tmp_path, {"lib/sizes.py": "SIZE = 4"})
    changed = landform.Estate(tmp_path, env=env, changed_since="HEAD")
    assert [each.name for each in changed.stacks] == ["network", "app"]


def test_a_file_that_fails_stops_discovery(tmp_path, env):
    """It might have called the other folder, which would then be taken for a stack."""
    write_files(tmp_path, {"a/main.tf.py": python("1 / 0"), "b/main.tf": ""})
    with pytest.raises(landform.ConfigError, match=r"a/main\.tf\.py:5"):
        landform.Estate(tmp_path, env=env, stacks="b").plan()
