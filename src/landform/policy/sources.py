"""Reads the files of a policy path, and the helpers that they import, without running any.

So a file that has changed since a plan is found out before it runs, and what runs is what was compared.
"""

from __future__ import annotations

import ast
import os
import sys
from collections.abc import Iterator
from fnmatch import fnmatch
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Final

from landform.diagnostics import ConfigError, Range, SourceFile
from landform.files import reporting

_NOT_RULES: Final = (".*", "__pycache__", "test_*.py", "*_test.py", "conftest.py", "*.tf.py")


class Sources:
    def __init__(self, path: Path, given: str) -> None:
        if not path.exists():
            raise ConfigError("No such policy", f"{given} is not a file or folder.")
        self.given, path = given, path.resolve()
        self.folder = path if path.is_dir() else path.parent
        self._named_from = path.parent
        self.texts: dict[Path, bytes] = {}
        with reporting("Failed to read the policy", given):
            self.entries = sorted(_rule_files(path, set())) if path.is_dir() else [path]
            waiting = list(self.entries)
            while waiting:
                if (file := waiting.pop()) not in self.texts:
                    self.texts[file] = file.read_bytes().replace(b"\r\n", b"\n").removeprefix(b"\xef\xbb\xbf")
                    waiting += self._imported_by(file)

    @property
    def digests(self) -> dict[str, str]:
        return {
            Path(os.path.relpath(file, self.folder)).as_posix(): sha256(text.rstrip(b"\n")).hexdigest()
            for file, text in sorted(self.texts.items())
        }

    def name(self, file: Path) -> str:
        """For messages. It is the same in any checkout, and from any stack."""
        return Path(os.path.relpath(file, self._named_from)).as_posix()

    def line(self, file: Path, number: int) -> Range:
        source = SourceFile(self.name(file), self.texts[file].decode(errors="replace"))
        lines = source.text.split("\n")[: max(number, 1)]
        end = len("\n".join(lines))
        return Range(source, end - len(lines[-1]), end)

    def start_of(self, importer: Path, name: str, level: int) -> Path | None:
        """The folder in which an import looks. None if it is not of a helper."""
        if level:
            return importer.parents[min(level, len(importer.parents)) - 1]
        top = name.partition(".")[0]
        if top in sys.stdlib_module_names or top == "landform":
            return None
        for folder in (importer.parent, self.folder):
            # As in Python, a folder without `__init__.py` gives way to an installed package.
            if file_of(folder / top) or ((folder / top).is_dir() and not find_spec(top)):
                return folder
        return None

    def _imported_by(self, file: Path) -> Iterator[Path]:
        """An import inside a function counts too, since it may first run in the apply."""
        try:
            tree = ast.parse(self.texts[file], str(file))
        except (SyntaxError, ValueError):
            return  # reported when it is run
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                names, level = [each.name for each in node.names], 0
            elif isinstance(node, ast.ImportFrom):
                names, level = [f"{node.module or ''}.{each.name}".lstrip(".") for each in node.names], node.level
                yield from filter(None, [_package_file(self.start_of(file, "", level))] if level else [])
            else:
                continue
            for name in names:
                if start := self.start_of(file, name, level):
                    parts = name.split(".")
                    yield from filter(None, (file_of(start.joinpath(*parts[: n + 1])) for n in range(len(parts))))


def file_of(module: Path) -> Path | None:
    """The source of a module, which is named by its path without `.py`."""
    file = module.parent / f"{module.name}.py"
    return _package_file(module) or (file if file.is_file() else None)


def _package_file(folder: Path | None) -> Path | None:
    return folder / "__init__.py" if folder and (folder / "__init__.py").is_file() else None


def _rule_files(folder: Path, above: set[Path]) -> Iterator[Path]:
    if folder.resolve() in above or (folder / "pyvenv.cfg").exists():
        return
    for path in folder.iterdir():
        if any(fnmatch(path.name, pattern) for pattern in _NOT_RULES):
            continue
        if path.is_dir():
            yield from _rule_files(path, above | {folder.resolve()})
        elif path.suffix == ".py":
            yield path
