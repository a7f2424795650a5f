"""Reads the files of one directory into a `Module`."""

from __future__ import annotations

from landform.config.calls import read_call
from landform.config.compatibility import check_compatibility
from landform.config.declarations import Declarations
from landform.config.files import ORIGINS, Files, is_override
from landform.config.model import Local, Module, ProviderRef, ResourceBlock
from landform.config.named_values import read_output, read_variable
from landform.config.problems import Problems
from landform.config.providers import read_provider
from landform.config.refactoring import check_duplicate_imports, read_import, read_moved, read_removed
from landform.config.resources import read_check, read_resource
from landform.config.settings import read_settings
from landform.diagnostics import ConfigError
from landform.language.expression import Expression
from landform.syntax.parser import parse_file
from landform.syntax.tree import Block, Body


def read_module(files: Files, directory: str, *, is_root: bool, lenient: bool = False) -> Module:
    problems = Problems(lenient=lenient)
    paths = files.of_module(directory)
    declarations = _declarations(files, paths, problems)
    module = Module(directory=directory, files=tuple(paths), warnings=problems.warnings)
    for blocks in declarations.settings:
        read_settings(module, blocks, problems, is_root=is_root)
    for name, attribute in declarations.locals.items():
        module.locals[name] = Local(name, Expression(attribute.expr), attribute.range)
    for block in (*declarations.named.values(), *declarations.unnamed):
        with problems:
            _add_block(module, block, problems)
    _check_provider_keys(module, problems)
    check_duplicate_imports(module.imports, problems)
    if not problems.errors and any(each.action_triggers for each in module.resources.values()):
        from landform.config.actions import check_action_refs

        check_action_refs(module, problems.late)
    problems.raise_errors()
    return module


def _declarations(files: Files, paths: list[str], problems: Problems) -> Declarations:
    primary: list[Body] = []
    overrides: list[Body] = []
    for path in paths:
        with problems:
            (overrides if is_override(path) else primary).append(_parsed(files, path))
    with problems:
        check_compatibility(primary, overrides)
    problems.raise_errors()
    declarations = Declarations(problems)
    for index, file in enumerate(primary + overrides):
        with problems:
            declarations.add(file, override=index >= len(primary))
    return declarations


def _parsed(files: Files, path: str) -> Body:
    body = parse_file(path, files.read(path))
    if origins := files.sources.get(path + ORIGINS):
        from landform.config.origins import origin_finder

        body.range.file.origin_of = origin_finder(origins)
    return body


def _add_block(module: Module, block: Block, problems: Problems) -> None:
    match block.type:
        case "variable":
            module.variables[block.labels[0]] = read_variable(block, problems)
        case "output":
            module.outputs[block.labels[0]] = read_output(block, problems)
        case "module":
            module.calls[block.labels[0]] = read_call(block, problems)
        case "provider":
            provider = read_provider(block, problems)
            module.providers[provider.name, provider.alias] = provider
        case "check":
            module.checks[block.labels[0]], data = read_check(block, problems)
            if data:
                _add_resource(module, data)
        case "action":
            from landform.config.actions import read_action

            action = read_action(block, problems)
            module.actions[action.address] = action
        case "moved":
            module.moved.append(read_moved(block, problems))
        case "removed":
            module.removed.append(read_removed(block, problems))
        case "import":
            module.imports.append(read_import(block, problems))
        case _:
            _add_resource(module, read_resource(block, problems))


def _add_resource(module: Module, resource: ResourceBlock) -> None:
    # Only a data source inside a check can still clash here.
    if (first := module.resources.setdefault(resource.address, resource)) is not resource:
        detail = f"{resource.address} is already declared at {first.range}."
        raise ConfigError(f'Duplicate data "{resource.address.type}" configuration', detail, at=resource.range)


def _check_provider_keys(module: Module, problems: Problems) -> None:
    """Checks that a reference to a provider has a key if, and only if, that provider block has `for_each`."""
    references: list[ProviderRef] = [resource.provider for resource in module.resources.values()]
    references += [each for call in module.calls.values() for each in (call.providers or {}).values()]
    references += [action.provider for action in module.actions.values()]
    _check_keys(module, references, problems)
    _check_keys(module, [each.provider for each in module.imports if each.provider], problems.late)


def _check_keys(module: Module, references: list[ProviderRef], problems: Problems) -> None:
    for reference in references:
        block = module.providers.get((reference.name, reference.alias))
        repeated = block is not None and block.for_each is not None
        name = f"{reference.name}.{reference.alias}"
        if repeated and reference.key is None:
            detail = f"{name} has for_each, so choose one instance: {name}[KEY]."
            problems.error("Provider instance key required", detail, reference.range)
        elif reference.key and not repeated:
            detail = f"{name} has no for_each in this module, so it takes no key."
            problems.error("Unexpected provider instance key", detail, reference.range)
