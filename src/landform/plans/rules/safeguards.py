"""The lifecycle rules that stand between an object and its deletion."""

from __future__ import annotations

from landform.config.model import ResourceBlock
from landform.diagnostics import ConfigError
from landform.plans.model import ResourceChange


def check_destroy_allowed(block: ResourceBlock | None, change: ResourceChange) -> None:
    """A deposed object has been replaced already, so nothing protects it."""
    if block and block.prevent_destroy and change.action.deletes and not change.deposed:
        raise ConfigError(
            "Instance cannot be destroyed",
            f"The plan would destroy {change.slot}, which has lifecycle.prevent_destroy set. Turn that off, or "
            "leave the resource out with -target or -exclude.",
            at=block.range,
        )
