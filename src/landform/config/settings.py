"""Reads `terraform` blocks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from landform.config.arguments import at_most_one, constant, unsupported
from landform.config.model import BackendBlock, Module
from landform.config.problems import Problems
from landform.config.providers import check_local_name, read_requirement, version_constraint
from landform.diagnostics import ConfigError
from landform.syntax.static import keyword, static_list
from landform.syntax.tree import Attribute, Block, Body
from landform.version import OPENTOFU_VERSION, TERRAFORM_VERSION
from landform.versions import Constraints, Version

_REFUSED: Final = {
    "cloud": "Keep the state in one of the supported backends.",
    "encryption": "It can neither read nor write an encrypted state or plan.",
    "state_store": "Keep the state in one of the supported backends.",
}
_BLOCKS: Final = {
    "backend": ("type",),
    "required_providers": (),
    "provider_meta": ("provider",),
    "cloud": (),
    "encryption": (),
    "state_store": ("type",),
}


def check_required_versions(primary: Sequence[Body], overrides: Sequence[Body]) -> None:
    """Checks `required_version`. This runs first, since a module for a later version may fail in misleading ways."""
    required = [attribute for file in primary for attribute in _required_versions(file)]
    for file in overrides:
        required = _required_versions(file) or required
    for attribute in required:
        written = version_constraint(attribute.expr) or ""
        constraints = Constraints.parse(written, of_provider=False)
        if not any(constraints.allows(Version.parse(each)) for each in (OPENTOFU_VERSION, TERRAFORM_VERSION)):
            versions = f"OpenTofu {OPENTOFU_VERSION} and Terraform {TERRAFORM_VERSION}"
            detail = f'landform has the language of {versions}, and required_version = "{written}" allows neither.'
            raise ConfigError("Unsupported Terraform Core version", detail, at=attribute.range)


def _required_versions(file: Body) -> list[Attribute]:
    blocks = file.partial((), {"terraform": ()}).blocks
    return [each for block in blocks for each in block.body.partial(("required_version",), {}).attributes.values()]


def read_settings(module: Module, blocks: Sequence[Block], problems: Problems, *, is_root: bool) -> None:
    """Adds the settings to `module`. Call it once for all the ordinary files, and then for each override file."""
    nested: list[Block] = []
    for block in blocks:
        with problems:
            content = block.body.content(("required_version", "experiments", "language"), _BLOCKS)
            nested += content.blocks
            _check_language(content.attributes)
    for block in nested:
        with problems:
            if is_root or block.type in ("required_providers", "provider_meta"):
                _read_nested(module, block, problems)
            else:
                detail = "Only the root module says where and how the state is kept."
                problems.warn(f"{block.type.capitalize()} configuration ignored", detail, block.range)
    for kind in ("backend", "required_providers"):
        with problems:
            at_most_one([block for block in nested if block.type == kind])
    for labels in {block.labels for block in nested if block.type == "provider_meta"}:
        with problems:
            at_most_one([block for block in nested if (block.type, block.labels) == ("provider_meta", labels)])


def _read_nested(module: Module, block: Block, problems: Problems) -> None:
    if block.type in _REFUSED:
        raise unsupported(f"the {block.type} block", _REFUSED[block.type], block.range)
    if block.type == "backend":
        module.backend = BackendBlock(block.labels[0], block.body, block.range)
    elif block.type == "provider_meta":
        for attribute in block.body.just_attributes().values():
            constant(attribute.expr)
        module.provider_meta[check_local_name(block.labels[0], block.range)] = block.body
    else:
        for name, attribute in block.body.just_attributes().items():
            with problems:
                module.required_providers[name] = read_requirement(attribute, problems)


def _check_language(attributes: dict[str, Attribute]) -> None:
    if "experiments" in attributes:
        for experiment in static_list(attributes["experiments"].expr):
            raise unsupported(f"the experiment {experiment.range.text}", "Remove it from the list.", experiment.range)
    if (edition := attributes.get("language")) and keyword(edition.expr) != "TF2021":
        raise ConfigError("Unsupported language edition", "The only edition is TF2021.", at=edition.expr.range)
