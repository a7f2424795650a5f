"""Which files of a `providers` folder make up one provider. They are read, and none is run."""

from __future__ import annotations

import ast
import re
from codecs import BOM_UTF8
from collections.abc import Mapping
from fnmatch import fnmatch
from hashlib import sha256
from pathlib import Path
from typing import Final

from msgspec import Struct

from landform.files import reporting

_LITTER: Final = ("__pycache__", "*.pyc", "*.egg-info", ".*_cache", ".git", ".DS_Store")
_PRIVATE: Final = ("*.env", "*.key", "*.p12", "*.pfx", "*.tfvars", "*.tfvars.json", "*.tfstate", "*.tfstate.*")
_BACKUPS: Final = ("*.swp", "*~", "*.orig")
_PRIVATE_KEY: Final = rb"-----BEGIN [A-Z ]*PRIVATE KEY"
# The ways in which code learns where it lies, after which it can open or import anything there.
_OWN_PLACE: Final = (
    rb"__(file|package|path|spec|loader|module|import)__|\b(importlib|inspect|pkgutil|co_filename|sys\.path)\b"
    rb"|(?<!\.)(?<!getLogger\()__name__(?! ==)"
)


class File(Struct, frozen=True):
    content: bytes
    is_executable: bool = False


def digest(files: Mapping[str, File]) -> str:
    return sha256(repr(sorted((name, file.content) for name, file in files.items())).encode()).hexdigest()[:12]


class LocalFiles:
    """The provider's file or folder, and what it imports from beside it.

    If code outside the provider's own folder looks for its place, nothing tells what it will need, so all is taken.
    Names are paths from the `providers` folder.
    """

    def __init__(self, folder: Path, name: str) -> None:
        self.files: dict[str, File] = {}
        self.private: list[str] = []  # those among `files` that may hold a secret
        self._folder = folder
        self._passed_over: set[str] = set()
        self._walked: set[Path] = set()
        self._texts: set[str] = set()  # the strings in the code
        with reporting("Failed to read the Python provider", folder):
            self._add_module(folder, [name])
            loose = [each for each in self.files if each.endswith(".py") and not each.startswith(f"{name}/")]
            if any(re.search(_OWN_PLACE, self.files[each].content) for each in loose):
                self._add_folder(folder)
                self._add_named()

    @property
    def left_out(self) -> list[str]:
        return sorted(self._passed_over - self.files.keys())

    def _name_of(self, path: Path) -> str:
        return path.relative_to(self._folder).as_posix()

    def _add_module(self, parent: Path, names: list[str]) -> None:
        for name in names:
            if (parent / name / "__init__.py").is_file():
                self._add_folder(parent / name)
            elif (parent / f"{name}.py").is_file():
                self._add_file(parent / f"{name}.py")
            parent /= name

    def _add_folder(self, folder: Path) -> None:
        is_circle = folder.is_symlink() and folder.resolve() in {each.resolve() for each in folder.parents}
        if folder in self._walked or is_circle:
            return
        self._walked.add(folder)
        for path in sorted(folder.iterdir()):
            if _is_any(path, _LITTER):
                continue
            if path.name.startswith(".") or (path / "pyvenv.cfg").is_file() or _is_private(path):
                self._passed_over.add(self._name_of(path))
            elif path.is_dir():
                self._add_folder(path)
            elif path.is_file():
                self._add_file(path)

    def _add_file(self, path: Path) -> None:
        if (name := self._name_of(path)) in self.files:
            return
        content, is_executable = path.read_bytes(), bool(path.stat().st_mode & 0o100)
        if path.suffix != ".py":
            self.files[name] = File(content, is_executable)
            return
        # Checkouts differ in these, and Python ignores them.
        content = content.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
        self.files[name] = File(content, is_executable and content.startswith(b"#!"))
        for node in _nodes_of(content):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                self._texts.add(node.value)
            elif isinstance(node, ast.ImportFrom) and 0 < node.level <= len(Path(name).parts):
                for each in node.names:  # In `from .a import b`, `b` may be a module too.
                    module = f"{node.module}.{each.name}" if node.module else each.name
                    self._add_module(path.parents[node.level - 1], module.split("."))

    def _add_named(self) -> None:
        """A private file is needed if the code has the end of its name, as in `f"{stage}.key"`."""
        endings = tuple(end for text in self._texts if "." in (end := re.split(r"[/*}]", text)[-1]))
        for name in self.left_out:
            path = self._folder / name
            if path.name.endswith(endings) and path.is_file() and not path.name.startswith("."):
                self._add_file(path)
                self.private.append(name)


def _is_any(path: Path, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch(path.name, each) for each in patterns)


def _is_private(path: Path) -> bool:
    if path.suffix == ".py" or not path.is_file():
        return False
    return _is_any(path, _PRIVATE + _BACKUPS) or bool(re.search(_PRIVATE_KEY, path.read_bytes()))


def _nodes_of(source: bytes) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # Importing it says what is wrong, and where.
        return []
