"""Checks what one module says about another: arguments, passed providers, and `removed` and `import` blocks."""

from __future__ import annotations

from landform.addresses import module_text
from landform.config.model import Config, Import, Module, ModuleCall, Removed
from landform.config.problems import Problems


def check_wiring(config: Config, problems: Problems, repeated_by: ModuleCall | None = None) -> None:
    """Checks a tree. `repeated_by` is the nearest call above it that has count, for_each, enabled or depends_on."""
    module = config.module
    for removed in module.removed:
        _check_removed(config, removed, problems.late)
    for each in module.imports:
        _check_import(config, each, problems)
    if repeated_by and any(block.for_each or not block.body.is_empty for block in module.providers.values()):
        detail = (
            f"{module_text(config.path)} configures a provider of its own, so it cannot be repeated or made to wait. "
            'Configure the provider in the root module, and pass it in with "providers".'
        )
        summary = "Module is incompatible with count, for_each, and depends_on"
        at = repeated_by.repetition.expression.range if repeated_by.repetition else repeated_by.depends_on[0].range
        problems.error(summary, detail, at)
    for name, child in config.children.items():
        call = module.calls[name]
        _check_arguments(call, child.module, problems.late)
        _check_passed_providers(module, call, child.module, problems)
        check_wiring(child, problems, call if call.repetition or call.depends_on else repeated_by)


def _check_arguments(call: ModuleCall, child: Module, problems: Problems) -> None:
    for name, argument in call.arguments.items():
        if name not in child.variables:
            hint = child.did_you_mean("var", name)
            detail = f'An argument named "{name}" is not expected here.{hint}'
            problems.error("Unsupported argument", detail, argument.range)
    for name, variable in child.variables.items():
        if variable.default is None and name not in call.arguments:
            detail = f'The argument "{name}" is required, but no definition was found.'
            problems.error("Missing required argument", detail, call.range)


def _check_passed_providers(parent: Module, call: ModuleCall, child: Module, problems: Problems) -> None:
    passed = call.providers or {}
    for name, requirement in child.required_providers.items():
        for alias in requirement.configuration_aliases:
            if (name, alias) not in passed and (name, alias) not in child.providers:
                detail = f'The module expects {name}.{alias}. Pass it in the "providers" argument.'
                problems.error("Missing required provider configuration", detail, call.range)
    for (name, inner_alias), outer in passed.items():
        inner = f"{name}.{inner_alias}" if inner_alias else name
        own = child.providers.get((name, inner_alias))
        wanted, given = child.provider_source(name), parent.provider_source(outer.name)
        if own and not own.body.is_empty:
            detail = f"The module configures {inner} itself, at {own.range}."
            problems.error("Cannot override provider configuration", detail, outer.range)
        elif wanted.identity != given.identity:
            detail = f"In the module {inner} means {wanted.short}, but this is {given.short}. Check required_providers."
            problems.error("Provider type mismatch", detail, outer.range)
        elif not own and not _declares(child, name, inner_alias):
            detail = f"The module does not declare {inner} in its required_providers."
            problems.warn("Reference to undefined provider", detail, outer.range)


def _declares(module: Module, name: str, alias: str | None) -> bool:
    requirement = module.required_providers.get(name)
    return requirement is not None and (alias is None or alias in requirement.configuration_aliases)


def _check_removed(config: Config, removed: Removed, problems: Problems) -> None:
    source = removed.source
    found = config.descendant(source.module.path)
    if found and (source.resource is None or source.resource in found.module.resources):
        detail = f"{source} is still in the configuration. Delete its block, or this one."
        problems.error(
            f"Removed {'resource' if source.resource else 'module'} block still exists", detail, removed.range
        )


def _check_import(config: Config, block: Import, problems: Problems) -> None:
    if block.provider is None:
        return
    resource = config.module.resources.get(block.resource)
    wanted = (block.provider.name, block.provider.alias)
    if block.modules or (resource and (resource.provider.name, resource.provider.alias) != wanted):
        detail = "The resource's own block decides its provider. Set it there, or with the module's providers."
        problems.error("Invalid import provider argument", detail, block.provider.range)
