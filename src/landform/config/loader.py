"""Loads a root module and every module that it calls into a `Config`.

The tree is built from the top down, because a call's source may use the caller's variables and locals (static.py).
The loader installs nothing: it asks a `Locator` for each source's directory. A `Module` is the content of one
directory and is read once; a `Config` is one place in the tree, so many may share a `Module`.
"""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from landform.addresses import ModulePath, module_text
from landform.config.constants import check_constants
from landform.config.files import Files, Generate
from landform.config.inputs import Inputs
from landform.config.model import Config, Module, ModuleCall
from landform.config.module import read_module
from landform.config.problems import Problems
from landform.config.static import StaticValues
from landform.config.wiring import check_wiring
from landform.diagnostics import ConfigError, Range, blaming
from landform.language.expression import Expression
from landform.language.function_table import Functions
from landform.limits import MAX_MODULE_CALLS, MAX_MODULE_DEPTH
from landform.values.convert import ConversionError, convert
from landform.values.types import STRING
from landform.versions import Constraints


class ModuleRequest(Struct, frozen=True):
    path: ModulePath
    source: str
    version: str | None
    parent_directory: str
    range: Range
    source_range: Range
    is_computed: bool = False  # whether the source or the version depends on a variable


# Gives the directory of a called module, from the root module.
Locator = Callable[[ModuleRequest], str]


def load_module(
    root: Path,
    directory: str = ".",
    sources: dict[str, bytes] | None = None,
    *,
    lenient: bool = False,
    generate: Generate | None = None,
) -> Module:
    """Loads one module, without those that it calls. Given `sources`, it does not read the disk."""
    return read_module(Files(root, sources, generate), directory, is_root=directory == ".", lenient=lenient)


def load_config(
    root: Path,
    *,
    inputs: Inputs,
    locate: Locator,
    functions: Functions,
    workspace: str,
    sources: dict[str, bytes] | None = None,
    directory: str = ".",
    lenient: bool = False,
    generate: Generate | None = None,
    is_installed: bool = False,
) -> Config:
    """Loads the whole tree. Given `sources`, taken from an earlier `Config`, it does not read the disk.

    With `lenient`, some faults pass (`Problems.late`), so the result must not be planned. `is_installed` says that
    `directory` holds a module from elsewhere.
    """
    files = Files(root, sources, generate)
    if is_installed:
        files.installed.add(directory)
    loader = _TreeLoader(files, locate, lenient)
    config = Config(module=loader.module(directory), sources=files.sources)
    loader.add_children(config, StaticValues.of_root(config.module, inputs, functions, workspace), (directory,))
    loader.problems.raise_errors()
    check_wiring(config, loader.problems)
    check_constants(config, loader.problems)
    loader.problems.raise_errors()
    config.warnings = list(dict.fromkeys(loader.problems.warnings))
    return config


def is_local_source(source: str) -> bool:
    return source.startswith(("./", "../", ".\\", "..\\"))


class _TreeLoader:
    def __init__(self, files: Files, locate: Locator, lenient: bool) -> None:
        self.problems = Problems(lenient=lenient)
        self._lenient = lenient
        self._files = files
        self._locate = locate
        self._modules: dict[str, Module] = {}
        self._calls = 0

    def module(self, directory: str) -> Module:
        """Reads the module in a directory, or returns the one read before."""
        if directory not in self._modules:
            module = read_module(self._files, directory, is_root=not self._modules, lenient=self._lenient)
            self._modules[directory] = module
            self.problems.warnings += module.warnings
        return self._modules[directory]

    def add_children(self, config: Config, values: StaticValues, ancestors: tuple[str, ...]) -> None:
        """Loads the modules below `config`. `ancestors` has the directories and remote sources on the way to it."""
        for name, call in sorted(config.module.calls.items()):
            if self._calls > MAX_MODULE_CALLS:
                return
            with self.problems:
                request = _request(config, call, values)
                self._count(request)
                directory = posixpath.normpath(self._locate(request))
                origin = directory if is_local_source(request.source) else f"{request.source} {request.version}"
                _check_recursion(origin, ancestors, call)
                if not is_local_source(request.source) or config.module.directory in self._files.installed:
                    self._files.installed.add(directory)
                child = config.children[name] = Config(
                    module=self._called_module(directory, call),
                    path=request.path,
                    call=call,
                    source=request.source,
                    version_constraint=request.version,
                )
                self.add_children(child, values.of_child(call, child.module), (*ancestors, directory, origin))

    def _count(self, request: ModuleRequest) -> None:
        self._calls += 1
        if len(request.path) > MAX_MODULE_DEPTH:
            self._calls = MAX_MODULE_CALLS + 1  # every other branch would only say the same
            detail = f"Modules call each other at most {MAX_MODULE_DEPTH} deep. Does one of them call itself?"
            raise ConfigError("Modules are nested too deeply", detail, at=request.range)
        if self._calls > MAX_MODULE_CALLS:
            detail = f"{module_text(request.path)} is past the limit of {MAX_MODULE_CALLS:,} calls in all."
            raise ConfigError("Too many module calls", detail, at=request.range)

    def _called_module(self, directory: str, call: ModuleCall) -> Module:
        with blaming(call.range):
            return self.module(directory)


def _request(parent: Config, call: ModuleCall, values: StaticValues) -> ModuleRequest:
    source = _static_text(call.source, "source", values)
    if not source:
        raise ConfigError("Invalid module source address", "The source is empty.", at=call.source.range)
    version = _static_text(call.version, "version", values) if call.version else None
    if call.version and version is not None:
        Constraints.parse(version, call.version.range, of_provider=False)
        if is_local_source(source):
            detail = "A version can be chosen only for a module from a registry, and this is a local path."
            raise ConfigError("Invalid registry module source address", detail, at=call.source.range)
    path = (*parent.path, call.name)
    is_computed = bool(call.source.references or (call.version and call.version.references))
    return ModuleRequest(path, source, version, parent.module.directory, call.range, call.source.range, is_computed)


def _static_text(expression: Expression, name: str, values: StaticValues) -> str | None:
    summary = f"Invalid module {name}"
    value = expression.evaluate(values.scope)
    if value.deep_marks:
        detail = f"The {name} is shown and stored, so it cannot be sensitive or ephemeral."
        raise ConfigError(summary, detail, at=expression.range)
    if not value.is_known:
        raise ConfigError(summary, f"The {name} must be known before anything is planned.", at=expression.range)
    try:
        text: str | None = convert(value, STRING).raw
    except ConversionError:
        raise ConfigError(summary, f"The {name} must be a string.", at=expression.range) from None
    return text


def _check_recursion(origin: str, ancestors: tuple[str, ...], call: ModuleCall) -> None:
    # A source that varies may come to an end, so only the limit on depth applies to it.
    if origin in ancestors and not call.source.references:
        detail = f'module "{call.name}" leads back to a module that calls it, so the recursion would never end.'
        raise ConfigError("Module calls itself", detail, at=call.range)
