"""The mark in a generated JSON file, and the Python's lines in a saved plan."""

import shutil
from pathlib import Path

import pytest

import landform

SAMPLE = Path(__file__).parent / "1/python-file"


def test_json_of_version_1_is_known_as_generated(tmp_path, env):
    shutil.copytree(SAMPLE, tmp_path, dirs_exist_ok=True)
    assert landform.Workspace(tmp_path, env=env).validate() == []


def test_a_plan_points_at_the_python_by_origins_of_version_1(tmp_path, env):
    with pytest.raises(landform.ConfigError, match=r"^main\.tf\.py:6: "):
        landform.Workspace(tmp_path, env=env).apply(SAMPLE / "saved.plan")
