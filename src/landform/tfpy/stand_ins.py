"""A `bindings` package that has every name, so that a file can show what to install.

The names of types are guessed, and no argument is checked. So the result is only an outline.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Final

from landform.build import Config, ProviderRef, Resource
from landform.build.blocks import Declarable, ProviderBody
from landform.build.bodies import Body, untyped_section
from landform.build.checking import checked
from landform.diagnostics import Error
from landform.tfpy.messages import BINDINGS

_KINDS: Final = {"data": "data", "ephemeral": "ephemeral", "actions": "action"}


def install() -> None:
    sys.meta_path.insert(0, _Finder())


def use_imported_providers(config: Config) -> None:
    """For a file that has failed halfway. Its real error shows only once its imports work."""
    for package in [name.split(".") for name in sys.modules]:
        if package[0] == BINDINGS and len(package) == 2 and package[1] != "modules":
            config.add(f"outline_of_{package[1]}", Resource("outline"), provider=ProviderRef(_local_name(package[1])))


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        is_ours = name.partition(".")[0] == BINDINGS
        return ModuleSpec(name, self, is_package=True) if is_ours else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Package(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


class _Package(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        if name[0].islower():
            return import_module(f"{self.__name__}.{name}")
        _, package, *rest = self.__name__.split(".")
        provider = _local_name(package)
        if name == "Provider":
            return _stand_in(name, ProviderBody, _type=provider)
        kind = "module" if package == "modules" else _KINDS[rest[0]] if rest else "resource"
        words = re.sub("(?=[A-Z])", "_", name).lower()
        return _stand_in(name, Declarable, _kind=kind, _type=provider.partition("-")[0] + words, _provider=provider)


class _WithEveryBlock(type(Declarable)):  # type: ignore[misc]
    def __getattr__(cls, name: str) -> type:
        if not name[0].isupper():
            raise AttributeError(name)
        return _stand_in(name, Body)


def _stand_in(name: str, base: type, **settings: str) -> type:
    return _WithEveryBlock(name, (base,), {"__init__": _take_any, **settings})


def _take_any(self: Body, /, *source: object, **arguments: Any) -> None:
    self._section = untyped_section({})
    if source:
        self._source = checked(source[0])
    for name, value in arguments.items():
        with suppress(Error):  # some need the schema
            self._section.update(untyped_section({name: value}))


def _local_name(package: str) -> str:
    return package.rstrip("_").replace("_", "-")
