"""Finds test files."""

from __future__ import annotations

import posixpath
from pathlib import Path
from typing import Final

DEFAULT_DIRECTORY: Final = "tests"
_ENDINGS: Final = (".tftest.hcl", ".tftest.json", ".tofutest.hcl", ".tofutest.json")


def find_suites(root: Path, directory: str) -> list[str]:
    """The test files in the root module and in the test directory. A ".tofutest" file hides its ".tftest" twin."""
    found = {path for each in (".", directory) for path in files_ending(root, each, _ENDINGS)}
    twins = {".tftest.".join(path.rsplit(".tofutest.", 1)) for path in found if path.endswith(_ENDINGS[2:])}
    return sorted(found - twins)


def files_ending(root: Path, directory: str, endings: tuple[str, ...]) -> list[str]:
    if not (root / directory).is_dir():
        return []
    names = [each.name for each in (root / directory).iterdir() if each.name.endswith(endings) and each.is_file()]
    return sorted(posixpath.normpath(posixpath.join(directory, name)) for name in names if not name.startswith("."))


def module_key(suite_path: str, run_name: str) -> str:
    """The key of a run's `module` block in the manifest of installed modules, as the peers spell it."""
    return ".".join(["test", *suite_path.rsplit(".", 2)[0].split("/"), run_name])
