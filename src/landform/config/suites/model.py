"""The classes of a loaded test file, which is called a suite. Nothing in it is evaluated yet."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from landform.addresses import Mode
from landform.addresses.parse import Target
from landform.config.model import Condition, ProviderBlock, ProviderRef, Variable
from landform.diagnostics import Diagnostic, Range
from landform.language.expression import Expression

Stage = Literal["plan", "apply"]
RunMode = Literal["normal", "refresh-only"]
ProviderName = tuple[str, str | None]  # the local name and the alias


class Fake(Struct, frozen=True):
    """The values that a mock or an override gives in place of an object's computed attributes or a module's outputs."""

    values: Expression | None = None
    during: Stage | None = None  # when a new object's results become known; None if the file does not say


class Override(Struct, frozen=True):
    target: Target
    fake: Fake
    range: Range


class Mock(Struct, frozen=True):
    """The contents of a `mock_provider` block."""

    types: Mapping[tuple[Mode, str], Fake] = {}
    overrides: tuple[Override, ...] = ()
    during: Stage | None = None


class SuiteProvider(Struct, frozen=True):
    block: ProviderBlock
    mock: Mock | None = None


class ExpectedFailure(Struct, frozen=True):
    address: str  # of a variable, an output, a check, a resource or one of its instances
    range: Range

    def covers(self, address: str | None) -> bool:
        return address is not None and (address == self.address or address.startswith(f"{self.address}["))


class OtherModule(Struct, frozen=True):
    """The `module` block of a run."""

    source: str
    version: str | None
    range: Range


class RunOptions(Struct, frozen=True, kw_only=True):
    """The `plan_options` block of a run."""

    mode: RunMode = "normal"
    refresh: bool = True
    replace: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()


class RunBlock(Struct, frozen=True, kw_only=True):
    name: str
    range: Range
    command: Stage
    options: RunOptions
    variables: Mapping[str, Expression]
    module: OtherModule | None
    providers: Mapping[ProviderName, ProviderRef] | None
    state_key: str  # runs with the same key share a state
    overrides: tuple[Override, ...]
    assertions: tuple[Condition, ...]
    expected_failures: tuple[ExpectedFailure, ...]


class Suite(Struct, frozen=True, kw_only=True):
    path: str  # from the root module
    declarations: Mapping[str, Variable]
    variables: Mapping[str, Expression]
    providers: Mapping[ProviderName, SuiteProvider]
    overrides: tuple[Override, ...]
    runs: tuple[RunBlock, ...]
    warnings: tuple[Diagnostic, ...]
