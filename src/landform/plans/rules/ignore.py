"""`ignore_changes`: prior values copied over the configuration."""

from __future__ import annotations

from collections.abc import Iterable

from landform.plans.rules.blocks import is_concrete, items_of, with_items
from landform.values.paths import Path, Step, step_key
from landform.values.value import Value


def restore_ignored(prior: Value, config: Value, paths: Iterable[Path]) -> Value:
    """The configuration, with the prior value at each path. A path that either side lacks is skipped."""
    for path in paths:
        config = _restore(prior, config, path)
    return config


def _restore(prior: Value, config: Value, path: Path) -> Value:
    if not path:
        return prior
    step, key = path[0], step_key(path[0])
    if len(path) == 1 and isinstance(step, Value) and isinstance(key, str):
        # In the peers, a last key in brackets on anything but a map ignores all of that value.
        return _restore_key(prior, config, key) if config.type.kind == "map" else prior
    if not all(is_concrete(side) and takes_step(side, step) for side in (prior, config)):
        return config
    earlier, items = items_of(prior), items_of(config)
    if key not in earlier or key not in items:
        return config
    items[key] = _restore(earlier[key].marked(prior.marks), items[key], path[1:])
    return with_items(config, items)


def takes_step(value: Value, step: Step) -> bool:
    """Whether the step suits the value. Unlike in an expression, a map needs brackets and an object needs a dot."""
    return value.type.kind in (("object",) if isinstance(step, str) else ("map", "list", "tuple"))


def _restore_key(prior: Value, config: Value, key: str) -> Value:
    """Gives the map's key its prior value, or removes the key if it had none."""
    if not config.is_known:
        return config
    items = {name: item for name, item in (config.raw or {}).items() if name != key}
    if isinstance(prior.raw, dict) and key in prior.raw:
        items[key] = prior.raw[key].marked(prior.marks)
    return config if config.is_null and not items else with_items(config, items)
