"""Takes a client's variables to the workers, past Temporal's history.

They wait on one stack's shelf. The stack's own keys may depend on them, so they are encrypted with a new key, and only
that goes through Temporal.
"""

from __future__ import annotations

import os
from pathlib import Path

from msgspec import msgpack
from msgspec.structs import replace

from landform.diagnostics import ConfigError, Error
from landform.encryption.methods import AesGcm
from landform.estate.discovery import discover
from landform.estate.graph import Graph, Stack
from landform.estate.site import Site
from landform.estate.temporal.messages import Request, Variables
from landform.estate.temporal.reports import shelf_of
from landform.operations.python_values import values_of
from landform.plans.file import decode_value, encode_value


def send_variables(site: Site, stack: Stack, run: str) -> Variables | None:
    if not site.var_flags and not site.variables:
        return None
    bare = Site(site.root, site.env, local_providers=site.local_providers)
    try:
        found = discover(bare).graph.by_name.get(stack.name)
    except Error:
        found = None
    if found is None or found.state != stack.state:
        detail = (
            "Workers fetch the variables from a backend, so they must find the stacks and their states without them. "
            "Put the variables that a backend or a module's source needs in a committed terraform.tfvars."
        )
        raise ConfigError("Variables cannot reach the workers", detail)
    values = {name: encode_value(value) for name, value in values_of(site.variables).items()}
    flags, key = [_portable(flag, site.root) for flag in site.var_flags], os.urandom(32)
    with shelf_of(bare, found, run, with_keys=False) as shelf:
        return Variables(stack.name, shelf.put(AesGcm(key).encrypt(msgpack.encode((flags, values)))), key)


def withdraw_variables(site: Site, graph: Graph, request: Request) -> None:
    """For a run that no worker could begin, and so none can sweep."""
    if request.variables:
        with shelf_of(site, graph.by_name[request.variables.stack], request.run, with_keys=False) as shelf:
            shelf.clear()


def _portable(flag: str, root: Path) -> str:
    name, _, file = flag.partition("=")
    return f"{name}={os.path.relpath((root / file).resolve(), root.resolve())}" if name == "-var-file" else flag


def with_variables(bare: Site, request: Request, tree: Path) -> Site:
    """`tree` is the checkout, and no file outside it is read."""
    if (variables := request.variables) is None:
        return bare
    with shelf_of(bare, discover(bare).graph.by_name[variables.stack], request.run, with_keys=False) as shelf:
        data = AesGcm(variables.key).decrypt(shelf.get(variables.digest))
    flags, values = msgpack.decode(data, type=tuple[tuple[str, ...], dict[str, bytes]])
    site = replace(bare, var_flags=flags, variables={name: decode_value(each) for name, each in values.items()})
    if not all(file.resolve().is_relative_to(tree) for file in site.var_files()):
        raise ConfigError("Invalid -var-file", "Workers read only files in the commit.")
    return site
