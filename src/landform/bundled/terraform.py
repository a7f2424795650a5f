"""The built-in provider: `terraform_data` and `terraform_remote_state`.

It is written on the engine's own interface, not on the SDK, since its attributes must keep their exact types.

Only Terraform 1.16 has the `store` block, whose attribute would change the value of every `terraform_data`. So the
schema has it only where it is used, and all other plans and states stay those of the other releases.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Final, NoReturn

from msgspec import DecodeError, Raw, Struct, json
from msgspec.structs import replace

from landform.addresses import Mode, ProviderSource
from landform.config.model import Config, ResourceBlock
from landform.diagnostics import ConfigError, Diagnostic, ProviderError, Severity
from landform.plans.rules.blocks import empty_object, with_attributes
from landform.plans.stored import without_unset
from landform.provider import ChangeRequest, Diagnostics, Reply, data_source_address
from landform.schema import Attribute, Block, ProviderSchema, ResourceSchema
from landform.state.model import Snapshot, StoredObject
from landform.values.json_codec import decode_implied, decode_json
from landform.values.paths import ConversionError
from landform.values.types import DYNAMIC, STRING
from landform.values.value import NOT_NULL, NULL, Value, object_of, string, unknown

_DATA: Final = Block(
    {
        "id": Attribute(type=STRING, computed=True),
        "input": Attribute(type=DYNAMIC, optional=True),
        "output": Attribute(type=DYNAMIC, computed=True),
        "triggers_replace": Attribute(type=DYNAMIC, optional=True),
    }
)
_REMOTE_STATE: Final = Block(
    {
        "backend": Attribute(type=STRING, required=True, description="The type of the backend, such as s3."),
        "config": Attribute(type=DYNAMIC, optional=True, description="The backend's arguments."),
        "defaults": Attribute(type=DYNAMIC, optional=True, description="Values for outputs that the state lacks."),
        "outputs": Attribute(type=DYNAMIC, computed=True, description="The root outputs of the other state."),
        "workspace": Attribute(type=STRING, optional=True, description="The workspace to read."),
    }
)
_SCHEMA: Final = ProviderSchema(
    config=Block(),
    resources={"terraform_data": ResourceSchema(_DATA, stored_if_set=("store",))},
    data_sources={"terraform_remote_state": ResourceSchema(_REMOTE_STATE)},
    moves_state=True,
)
_NEW_ID: Final = unknown(STRING, NOT_NULL)
_unknown: Final = lru_cache(64)(unknown)  # instances share one

# Given the data source's address, a backend's type, its arguments and a workspace.
StateReader = Callable[[str, str, Value, str], Snapshot | None]


class _Stored(Struct):
    store: dict[str, Raw] | None = None


def uses_store(config: Config, state: Snapshot) -> bool:
    blocks = (block for each in config.walk() for block in each.module.resources.values())
    resources = (each for address, each in state.resources.items() if address.resource.type == "terraform_data")
    return any(_declares_store(block) for block in blocks if block.address.type == "terraform_data") or any(
        _holds_store(stored.attributes or b"") for each in resources for stored in each.objects.values()
    )


def _declares_store(block: ResourceBlock) -> bool:
    with suppress(ConfigError):  # reported when the body is compiled
        nested = block.body.partial((), {"store": (), "dynamic": ("type",)}).blocks
        return any(each.labels in ((), ("store",)) for each in nested)
    return True


def _holds_store(attributes: bytes) -> bool:
    if b'"store"' in attributes:
        with suppress(DecodeError):  # reported when the object is upgraded
            return json.decode(attributes, type=_Stored).store is not None
    return False


def builtin_schema(*, with_store: bool) -> ProviderSchema:
    if not with_store:
        return _SCHEMA
    from landform.bundled.data_store import STORE

    data = replace(_SCHEMA.resources["terraform_data"], block=Block(_DATA.attributes, {"store": STORE}))
    return replace(_SCHEMA, resources={"terraform_data": data})


class BuiltinProvider:
    def __init__(self, read_state: StateReader, *, with_store: bool = False) -> None:
        self._read_state, self._schema = read_state, builtin_schema(with_store=with_store)
        self._data = self._schema.resources["terraform_data"]

    async def schema(self) -> ProviderSchema:
        return self._schema

    async def validate_config(self, config: Value) -> Diagnostics:
        return ()

    configure = validate_config

    async def validate(self, mode: Mode, type_name: str, config: Value) -> Diagnostics:
        computed = ("id", "output") if mode == "managed" else ("outputs",)
        return [
            Diagnostic(Severity.ERROR, "Invalid configuration", f'"{name}" is read-only.', attribute=(name,))
            for name in computed
            if config.raw[name].raw is not None
        ]

    async def upgrade(self, type_name: str, stored: StoredObject) -> Reply:
        try:
            return Reply(decode_json(without_unset(stored.attributes or b"null", self._data), self._data.block.type))
        except ConversionError as error:
            raise ProviderError("Unreadable object in the state", f"{error}.") from None

    async def move(self, type_name: str, source: ProviderSource, source_type: str, stored: StoredObject) -> Reply:
        if (source.namespace, source.type, source_type) != ("hashicorp", "null", "null_resource"):
            detail = f"Only a null_resource can become a terraform_data, and this is a {source_type}."
            raise ConfigError("Unsupported source resource type", detail)
        old = decode_implied(stored.attributes or b"{}").raw
        moved = {"id": old.get("id", NULL), "triggers_replace": old.get("triggers", NULL)}
        return Reply(with_attributes(empty_object(self._data.block), moved))

    async def read(self, type_name: str, prior: Reply, meta: Value | None = None) -> Reply:
        return prior

    async def plan(self, request: ChangeRequest) -> Reply:
        reply = self._plan_arguments(request)
        if "store" not in request.config.raw:
            return reply
        from landform.bundled.data_store import plan_store

        prior = NULL if request.prior.is_null else request.prior.raw["store"]
        store, replaces = plan_store(prior, request.config.raw["store"])
        paths = [*reply.requires_replace, *([("store", "input")] if replaces else [])]
        return Reply(object_of(reply.value.raw | {"store": store}), requires_replace=paths)

    def _plan_arguments(self, request: ChangeRequest) -> Reply:
        prior, proposed = request.prior.raw, request.new.raw
        given = proposed["input"]
        output = given if given.is_null else _unknown(given.type)
        if prior is None:
            return Reply(with_attributes(request.new, {"id": _NEW_ID, "output": output}))
        if prior["triggers_replace"] != proposed["triggers_replace"]:
            replaced = with_attributes(request.new, {"id": _NEW_ID, "output": output})
            return Reply(replaced, requires_replace=[("triggers_replace",)])
        if prior["input"] != given:
            return Reply(with_attributes(request.new, {"output": unknown(given.type)}))
        return Reply(request.new)

    async def apply(self, request: ChangeRequest) -> Reply:
        planned = request.new.raw
        if planned is None:
            return Reply(request.new)
        identifier = planned["id"] if planned["id"].is_known else _random_id()
        output = planned["output"] if planned["output"].is_known else planned["input"]
        changed = {"id": identifier, "output": output}
        if "store" in planned:
            from landform.bundled.data_store import apply_store

            changed["store"] = apply_store(planned["store"], request.config.raw["store"])
        return Reply(with_attributes(request.new, changed))

    async def import_object(self, type_name: str, target: str | Value) -> Reply:
        return Reply(with_attributes(empty_object(self._data.block), {"id": string(str(target))}))

    async def read_data(self, type_name: str, config: Value, meta: Value | None = None) -> Reply:
        import asyncio

        arguments = config.raw
        workspace, defaults = arguments["workspace"].raw or "default", arguments["defaults"].raw or {}
        if not isinstance(defaults, dict):
            raise ConfigError("Invalid default values", '"defaults" must be an object.')
        address, backend = str(data_source_address.get()), arguments["backend"].raw
        state = await asyncio.to_thread(self._read_state, address, backend, arguments["config"], workspace)
        if state is None:
            raise ConfigError("Unable to find remote state", f'That backend has no state for workspace "{workspace}".')
        outputs = defaults | {name: output.value for name, output in state.outputs.items()}
        return Reply(object_of(arguments | {"outputs": object_of(outputs)}))

    async def open_ephemeral(self, type_name: str, config: Value) -> Reply:
        _lacks("ephemeral resource", type_name)

    async def renew_ephemeral(self, type_name: str, private: bytes) -> Reply:
        _lacks("ephemeral resource", type_name)

    async def close_ephemeral(self, type_name: str, private: bytes) -> Diagnostics:
        _lacks("ephemeral resource", type_name)

    def call_function(self, name: str, arguments: Sequence[Value]) -> Value:
        """The language itself has `provider::terraform::*`."""
        _lacks("function", name)

    async def stop(self) -> None:
        """Every call returns at once."""

    async def close(self) -> None:
        """It holds nothing."""


def _random_id() -> Value:
    digits = os.urandom(16).hex()
    return string("-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:])))


def _lacks(kind: str, name: str) -> NoReturn:
    raise ProviderError(f"Unsupported {kind}", f'The built-in provider has no {kind} "{name}".')
