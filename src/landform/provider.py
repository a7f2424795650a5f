"""The one interface through which the engine knows a provider, and the one for provisioners.

Values cross it unmarked, and conform to the schema. A failure that the provider reports comes back in a reply's
diagnostics, because a failed call can still return an object; a provider that cannot be reached raises `Error`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from typing import Final, Protocol

from msgspec import Struct

from landform.addresses import Mode, ProviderSource
from landform.diagnostics import Diagnostic
from landform.plans.model import DeferralReason
from landform.schema import Block, ProviderSchema
from landform.state.model import Identity, StoredObject
from landform.values.paths import Path
from landform.values.value import Value

Diagnostics = Sequence[Diagnostic]

# Gives the sensitive text in the running call's values, so that a provider in this process can mask its log.
call_secrets: Final[ContextVar[Callable[[], Iterable[str]]]] = ContextVar("call_secrets", default=tuple)
# Shows a message about the running call, from a provider in this process. None if no operation is on show.
call_progress: Final[ContextVar[Callable[[str], None] | None]] = ContextVar("call_progress", default=None)
# The data source that is being read. Only `terraform_remote_state` asks, since its key goes by its address.
data_source_address: Final[ContextVar[object]] = ContextVar("data_source_address", default="")


class DeferringErrors:
    """Shows progress. What a listener raises is held until the call is over, since it could lose an object there."""

    def __init__(self, show: Callable[[str], None]) -> None:
        self._show = show
        self._error: BaseException | None = None

    def __call__(self, message: str) -> None:
        try:
            self._show(message)
        except BaseException as error:
            self._error = self._error or error

    def raise_any(self) -> None:
        if self._error:
            raise self._error


class Reply(Struct, frozen=True):
    """An object as the provider sees it. The value is null if there is none."""

    value: Value
    private: bytes = b""
    identity: Identity | None = None
    diagnostics: Diagnostics = ()
    requires_replace: Sequence[Path] = ()  # from `plan`
    legacy_types: bool = False  # from `plan` and `apply`
    renew_at: float | None = None  # from the ephemeral calls, in seconds since the epoch
    deferred: DeferralReason | None = None  # there is no answer yet, and so no value


class ChangeRequest(Struct, frozen=True):
    """`new` is the proposed state for `plan` and the planned state for `apply`. It is null for a delete."""

    type_name: str
    prior: Value
    new: Value
    config: Value
    private: bytes = b""
    identity: Identity | None = None
    meta: Value | None = None


class Provider(Protocol):
    """One provider configuration for one phase. Making one is free: a process starts when a call needs it."""

    async def schema(self) -> ProviderSchema: ...

    async def validate_config(self, config: Value) -> Diagnostics: ...

    async def configure(self, config: Value) -> Diagnostics: ...

    async def validate(self, mode: Mode, type_name: str, config: Value) -> Diagnostics: ...

    async def upgrade(self, type_name: str, stored: StoredObject) -> Reply:
        """Brings the stored attributes and identity to the current schema."""

    async def move(self, type_name: str, source: ProviderSource, source_type: str, stored: StoredObject) -> Reply:
        """Turns an object of another resource type into one of `type_name`."""

    async def read(self, type_name: str, prior: Reply, meta: Value | None = None) -> Reply: ...

    async def plan(self, request: ChangeRequest) -> Reply: ...

    async def apply(self, request: ChangeRequest) -> Reply:
        """Never cancelled, retried or given a deadline."""

    async def import_object(self, type_name: str, target: str | Value) -> Reply:
        """Finds an object by its id, or by a value of its identity schema."""

    async def read_data(self, type_name: str, config: Value, meta: Value | None = None) -> Reply: ...

    async def open_ephemeral(self, type_name: str, config: Value) -> Reply: ...

    async def renew_ephemeral(self, type_name: str, private: bytes) -> Reply: ...

    async def close_ephemeral(self, type_name: str, private: bytes) -> Diagnostics: ...

    def call_function(self, name: str, arguments: Sequence[Value]) -> Value:
        """Blocks, because evaluation is synchronous. It follows `schema`, and may come before or after `configure`.

        Raises `Error`.
        """

    async def stop(self) -> None:
        """Asks the calls in flight to end early. They still return, and their results still count."""

    async def close(self) -> None:
        """Releases everything. No process outlives this call."""


class ActionProvider(Provider, Protocol):
    """A provider whose schema has actions. `validate` takes them too."""

    async def plan_action(self, type_name: str, config: Value) -> Diagnostics: ...

    async def invoke_action(self, type_name: str, config: Value, progress: Callable[[str], None]) -> Diagnostics:
        """Passes on each message as it comes. Never cancelled, retried or given a deadline."""


# Keyed by `ProviderSource.identity`.
ProviderFactories = Mapping[ProviderSource, Callable[[], Provider]]


class Provisioner(Protocol):
    schema: Block
    connection_schema: Block | None  # None if it runs locally

    def validate(self, config: Value) -> None:
        """Raises `Error` for arguments that cannot work together. They may hold unknowns."""

    async def run(self, config: Value, connection: Value | None, output: Callable[[str], None]) -> None:
        """Passes on each line of output, and raises `Error` on failure. Cancelling it ends the work."""
