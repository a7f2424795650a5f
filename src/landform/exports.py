"""Lets a package offer names without importing them, so that a command pays only for what it uses."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib import import_module


def lazy_exports(homes: Mapping[str, str], package: str) -> tuple[list[str], Callable[[str], object]]:
    """A package's `__all__` and `__getattr__`. `homes` has, for each module, the names that come from it."""
    modules = {name: home for home, names in homes.items() for name in names.split()}

    def find(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(modules[name], package), name)

    return sorted(modules), find
