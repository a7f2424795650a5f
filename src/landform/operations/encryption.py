"""Finds the encryption settings. A run that has none imports nothing of `landform.encryption`."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Final

from landform.config.files import Files, Generate
from landform.config.loader import load_module
from landform.config.model import Module
from landform.context import Context
from landform.diagnostics import ConfigError
from landform.syntax.parser import parse_file

if TYPE_CHECKING:
    from landform.encryption.targets import Encryption
    from landform.language.scope import Scope

_VARIABLE: Final = "TF_ENCRYPTION"


def module_with_encryption(context: Context, generate: Generate) -> Module | None:
    """The root module, if it may matter to encryption.

    This is for commands that otherwise need no configuration, and must go on working beside a broken one. But
    nothing tells what a broken Python file would declare, so that is an error.
    """
    files = Files(context.directory, None, generate)
    if _variable(context) or any(_has_block(files, path) for path in files.of_module(".")):
        return load_module(context.directory, lenient=True, generate=generate)
    return None


def _has_block(files: Files, path: str) -> bool:
    try:
        data = files.read(path)
    except ConfigError:
        return False
    if not re.search(rb'\bencryption["\s]*[:{/]', data):  # spares most files their parsing
        return False
    settings = parse_file(path, data).partial((), {"terraform": ()}).blocks
    return any(block.body.partial((), {"encryption": ()}).blocks for block in settings)


def configured_encryption(context: Context, module: Module, scope: Callable[[], Scope]) -> Encryption | None:
    """The `encryption` block, with TF_ENCRYPTION merged over it."""
    config, text = module.encryption, _variable(context)
    if text:
        from landform.config.encryption import parse_encryption

        override = parse_encryption(_VARIABLE, text)
        config = config.merged(override) if config else override
    if config is None:
        return None
    from landform.encryption.targets import Encryption

    return Encryption(context, config, scope())


def _variable(context: Context) -> str:
    return context.env.get(_VARIABLE, "").strip()
