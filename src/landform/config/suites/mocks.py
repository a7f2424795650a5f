"""Reads `mock_provider` blocks, the files that they name, and `override_*` blocks."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Final

from landform.addresses import Mode
from landform.addresses.parse import Target
from landform.config.arguments import optional, required, text
from landform.config.model import ProviderBlock
from landform.config.providers import check_local_name
from landform.config.suites import words
from landform.config.suites.discovery import files_ending
from landform.config.suites.model import Fake, Mock, Override, Stage, SuiteProvider
from landform.diagnostics import ConfigError, Range
from landform.syntax.native import NativeBody
from landform.syntax.parser import parse_file
from landform.syntax.source import read_source
from landform.syntax.tree import Block

STAGES: Final[tuple[Stage, ...]] = ("plan", "apply")
_MOCKS: Final[dict[str, Mode]] = {"mock_resource": "managed", "mock_data": "data", "mock_ephemeral": "ephemeral"}
_OVERRIDES: Final[dict[str, tuple[Mode | None, str]]] = {
    "override_resource": ("managed", "a resource"),
    "override_data": ("data", "a data source"),
    "override_ephemeral": ("ephemeral", "an ephemeral resource"),
    "override_module": (None, "a module"),
}
OVERRIDE_BLOCKS: Final[dict[str, tuple[str, ...]]] = dict.fromkeys(_OVERRIDES, ())
_MOCK_BLOCKS: Final[dict[str, tuple[str, ...]]] = {
    **dict.fromkeys(_MOCKS, ("type",)),
    **{name: () for name, (mode, _) in _OVERRIDES.items() if mode},
}


def read_mock_provider(block: Block, root: Path) -> SuiteProvider:
    content = block.body.content(("alias", "for_each", "source", "override_during"), _MOCK_BLOCKS)
    attributes = content.attributes
    source = text(attributes, "source")
    shared = _shared_blocks(root, source, attributes["source"].expr.range) if source else []
    mock = Mock(
        _read_types(shared) | _read_types(content.blocks),
        read_overrides(content.blocks) + read_overrides(shared),
        words.choice(attributes, "override_during", STAGES),
    )
    provider = ProviderBlock(
        name=check_local_name(block.labels[0], block.range),
        range=block.range,
        body=NativeBody({}, [], block.range),
        alias=text(attributes, "alias"),
        for_each=optional(attributes, "for_each"),
    )
    return SuiteProvider(provider, mock)


def read_overrides(blocks: Iterable[Block]) -> tuple[Override, ...]:
    found: dict[Target, Override] = {}
    for override in [_read_override(block) for block in blocks if block.type in _OVERRIDES]:
        if (first := found.setdefault(override.target, override)) is not override:
            detail = f"{override.target} is already overridden at {first.range}."
            raise ConfigError("Duplicate override block", detail, at=override.range)
    return tuple(found.values())


def _read_override(block: Block) -> Override:
    mode, noun = _OVERRIDES[block.type]
    values = "values" if mode else "outputs"
    attributes = block.body.content(("target", values, "override_during"), {}).attributes
    written = required(attributes, "target", block)
    target = words.target(written)
    if (target.resource.mode if target.resource else None) != mode:
        raise ConfigError("Invalid override target", f"The target of {block.type} must be {noun}.", at=written.range)
    fake = Fake(optional(attributes, values), words.choice(attributes, "override_during", STAGES))
    return Override(target, fake, block.range)


def _read_types(blocks: Iterable[Block]) -> dict[tuple[Mode, str], Fake]:
    found: dict[tuple[Mode, str], Fake] = {}
    for block in blocks:
        if block.type not in _MOCKS:
            continue
        key = (_MOCKS[block.type], block.labels[0])
        if key in found:
            raise ConfigError(f"Duplicate {block.type} block", f'"{key[1]}" is already mocked.', at=block.range)
        attributes = block.body.content(("defaults", "override_during"), {}).attributes
        found[key] = Fake(optional(attributes, "defaults"), words.choice(attributes, "override_during", STAGES))
    return found


def _shared_blocks(root: Path, source: str, at: Range) -> list[Block]:
    if not (root / source).is_dir():
        detail = f"There is no directory {source}. The path starts at the module that is tested."
        raise ConfigError("Failed to read mock data directory", detail, at=at)
    paths = files_ending(root, source, (".tfmock.hcl", ".tfmock.json"))
    bodies = [parse_file(path, read_source(root / path, path)) for path in paths]
    return [block for body in bodies for block in body.content((), _MOCK_BLOCKS).blocks]
