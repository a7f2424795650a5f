"""Test modules and providers with pytest. `docs/testing.md` is the guide."""

from __future__ import annotations

from typing import TYPE_CHECKING

from landform.exports import lazy_exports

if TYPE_CHECKING:
    from landform.testing.deployment import Deployment as Deployment
    from landform.testing.lifecycle import check_lifecycle as check_lifecycle
    from landform.testing.mocks import Mock as Mock
    from landform.testing.rules import try_rules as try_rules

_HOMES = {
    ".deployment": "Deployment",
    ".lifecycle": "check_lifecycle",
    ".mocks": "Mock",
    ".rules": "try_rules",
}

if not TYPE_CHECKING:
    __all__, __getattr__ = lazy_exports(_HOMES, __name__)
    __dir__ = __all__.copy
