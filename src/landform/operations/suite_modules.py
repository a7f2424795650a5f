"""The modules that `run` blocks of tests use in place of the root module."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace

from landform.config.inputs import Inputs
from landform.config.loader import Locator, ModuleRequest, is_local_source, load_config
from landform.config.model import Config
from landform.config.suites.discovery import DEFAULT_DIRECTORY, find_suites, module_key
from landform.diagnostics import Diagnostic, Error, Severity
from landform.operations.selection import current_workspace
from landform.operations.session import Building, Session

if TYPE_CHECKING:
    from landform.config.suites.model import OtherModule


def load_other_module(
    session: Session,
    inputs: Inputs,
    locate: Locator,
    building: Building,
    key: str,
    module: OtherModule,
    *,
    lenient: bool = False,
) -> Config:
    """Loads a run's module as a root module. The modules that it calls are recorded under `key`."""
    context = session.context
    return load_config(
        context.directory,
        inputs=inputs,
        locate=lambda request: locate(replace(request, path=(key, *request.path))),
        functions=session.functions(),
        workspace=current_workspace(context),
        directory=locate(ModuleRequest((key,), module.source, module.version, ".", module.range, module.range)),
        lenient=lenient,
        generate=building.sources,
        is_installed=not is_local_source(module.source),
    )


def modules_of_tests(
    session: Session, inputs: Inputs, locate: Locator, building: Building, directory: str | None
) -> list[Config]:
    """The modules that `init` installs for tests. A broken test file only warns, so as not to block a plan."""
    root, configs = session.context.directory, []
    for path in find_suites(root, directory or DEFAULT_DIRECTORY):
        from landform.config.suites.reader import read_suites

        try:
            for run in read_suites(root, [path])[0].runs:
                if run.module:
                    key = module_key(path, run.name)
                    configs.append(load_other_module(session, inputs, locate, building, key, run.module, lenient=True))
        except Error as error:
            for each in error.diagnostics:
                session.context.warn(replace(each, severity=Severity.WARNING))
    return configs


def check_tests(session: Session, directory: str | None) -> list[Diagnostic]:
    """For `validate`: reads the test files, and returns their warnings."""
    root = session.context.directory
    if not (paths := find_suites(root, directory or DEFAULT_DIRECTORY)):
        return []
    from landform.config.suites.reader import read_suites

    return [each for suite in read_suites(root, paths) for each in suite.warnings]
