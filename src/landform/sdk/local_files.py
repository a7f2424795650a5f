"""Which files of a `providers` folder make up one provider. They are read, and none is run."""

from __future__ import annotations

import ast
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Final

from msgspec import Struct

from landform.files import reporting

_LITTER: Final = ("__pycache__", "*.pyc", "*.egg-info", ".*_cache", ".git", ".DS_Store", "*.swp", "*~", "*.orig")
_TESTS: Final = ("tests", "test_*.py", "*_test.py", "conftest.py")
_PRIVATE: Final = (".*", "*.env", "*.key", "*.p12", "*.pfx", "*.tfvars", "*.tfvars.json", "*.tfstate", "*.tfstate.*")
_PRIVATE_KEY: Final = rb"-----BEGIN [A-Z ]*PRIVATE KEY"
_OWN_PLACE: Final = ("__file__", "__package__", "__path__", "__spec__")


class File(Struct, frozen=True):
    content: bytes
    is_executable: bool = False


class LocalFiles:
    """The provider's file or folder, what it imports from beside it, and the data files there that it names.

    `files` and `left_out` have paths from the `providers` folder. The latter are those that an author might miss.
    """

    def __init__(self, folder: Path, name: str) -> None:
        self.files: dict[str, File] = {}
        self._folder = folder
        self._passed_over: set[str] = set()
        self._walked: set[Path] = set()
        self._uses_sys_path = False  # after which an import without a dot may find a file beside its own
        with reporting("Failed to read the Python provider", folder):
            self._add_module(folder, [name])

    @property
    def left_out(self) -> list[str]:
        return sorted(self._passed_over - self.files.keys() - {self._name_of(each) for each in self._walked})

    def _name_of(self, path: Path) -> str:
        return path.relative_to(self._folder).as_posix()

    def _add_module(self, parent: Path, names: list[str]) -> None:
        """What is imported is needed, whatever it is called."""
        for name in names:
            if (parent / name / "__init__.py").is_file():
                self._add_folder(parent / name)
            elif (parent / f"{name}.py").is_file():
                self._add_file(parent / f"{name}.py")
            parent /= name

    def _add_folder(self, folder: Path) -> None:
        is_circle = folder.is_symlink() and folder.resolve() in {each.resolve() for each in folder.parents}
        if folder not in self._walked and not is_circle:
            self._walked.add(folder)
            for path in sorted(folder.iterdir()):
                self._offer(path)

    def _offer(self, path: Path) -> None:
        if _is_any(path, _LITTER):
            return
        if _is_any(path, _TESTS + _PRIVATE) or _is_environment(path) or _has_private_key(path):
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
        nodes = _nodes_of(content)
        self._uses_sys_path |= b"sys.path" in content
        for dots, module in _imports(nodes):
            if (dots or self._uses_sys_path) and dots <= len(Path(name).parts):
                self._add_module(path.parents[max(dots - 1, 0)], module.split("."))
        if any(isinstance(node, ast.Name) and node.id in _OWN_PLACE for node in nodes):
            self._add_named(path, nodes)

    def _add_named(self, module: Path, nodes: list[ast.AST]) -> None:
        """Code that knows where it lies may open a file there, or import a module by its name."""
        texts = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
        for text in texts:
            if re.fullmatch(r"(\.\w{1,100})+", text):
                self._add_module(module.parent, text[1:].split("."))
        named = {re.sub(r"^(\.{0,2}/)+", "", text).partition("/")[0] for text in texts}
        for path in sorted(self._folder.iterdir()):
            if path.name in named and not _is_package(path):
                self._offer(path)
            elif module.parent == self._folder and not (_is_package(path) or _is_any(path, ("*.py", ".*", *_LITTER))):
                self._passed_over.add(path.name)


def _is_any(path: Path, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch(path.name, each) for each in patterns)


def _is_package(path: Path) -> bool:
    return (path / "__init__.py").is_file()


def _is_environment(path: Path) -> bool:
    return (path / "pyvenv.cfg").is_file()


def _has_private_key(path: Path) -> bool:
    return path.suffix != ".py" and path.is_file() and bool(re.search(_PRIVATE_KEY, path.read_bytes()))


def _nodes_of(source: bytes) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # Importing it says what is wrong, and where.
        return []


def _imports(nodes: list[ast.AST]) -> Iterator[tuple[int, str]]:
    """Each module that may be meant, with its number of dots. In `from .a import b`, `b` may be one."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from ((0, each.name) for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.level, ".".join(filter(None, [node.module, each.name]))) for each in node.names)
