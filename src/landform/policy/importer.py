"""Runs rule files and their helpers as modules that nothing else can see.

They have an `__import__` of their own, so `sys.path` and `sys.modules` never learn a helper's name. Two workspaces may
each have a `helpers.py`, and an edit counts at once.
"""

from __future__ import annotations

import builtins
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from types import ModuleType

from landform.policy.rules import declared_rules
from landform.policy.sources import Sources, file_of


class Importer:
    def __init__(self) -> None:
        self.modules: dict[Path, ModuleType] = {}  # by file, or by folder for a package that has none

    def run(self, sources: Sources, file: Path) -> ModuleType:
        """Each file runs once."""
        if file in self.modules:
            return self.modules[file]
        module = self.modules[file] = ModuleType(f"_landform_policy_{id(self)}_{len(self.modules)}")
        module.__file__ = str(file)
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": partial(self._import, sources, file)}
        sys.modules[module.__name__] = module  # where `dataclass` and the like look for it
        try:
            # Under -O, an `assert` in a rule must still deny.
            exec(compile(sources.texts[file], file, "exec", dont_inherit=True, optimize=0), vars(module))
        except BaseException:
            del self.modules[file]
            raise
        finally:
            del sys.modules[module.__name__]
        return module

    def _import(
        self,
        sources: Sources,
        importer: Path,
        name: str,
        globals: object = None,
        locals: object = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        if (path := sources.start_of(importer, name, level)) is None:
            # An installed package runs only once in a process, so the rules that it makes cannot count by themselves.
            token = declared_rules.set(None)
            try:
                return builtins.__import__(name, fromlist=fromlist or ())
            finally:
                declared_rules.reset(token)
        chain: list[ModuleType] = []
        for part in filter(None, name.split(".")):
            path /= part
            chain.append(self._module(sources, path))
            if len(chain) > 1:
                setattr(chain[-2], part, chain[-1])
        if not fromlist:
            return chain[0]
        module = chain[-1] if chain else self._package(sources, path)
        self._add_submodules(sources, module, path, fromlist)
        return module

    def _add_submodules(self, sources: Sources, package: ModuleType, folder: Path, names: Iterable[str]) -> None:
        for name in names:
            if not hasattr(package, name) and (file_of(folder / name) or (folder / name).is_dir()):
                setattr(package, name, self._module(sources, folder / name))

    def _module(self, sources: Sources, path: Path) -> ModuleType:
        file = file_of(path)
        if file in sources.texts:
            return self.run(sources, file)
        if file is None and path.is_dir():
            return self._package(sources, path)
        raise ModuleNotFoundError(f"No import statement of the policy names a module {path.name!r} that is beside it")

    def _package(self, sources: Sources, folder: Path) -> ModuleType:
        if (file := folder / "__init__.py") in sources.texts:
            return self.run(sources, file)
        return self.modules.setdefault(folder, ModuleType(folder.name))
