"""The checks of `moved` blocks that need a plan. `plans/rules/moves.py` does the moving."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from landform.addresses import InstanceAddress
from landform.config.model import Config
from landform.diagnostics import ConfigError, Diagnostic, Error
from landform.engine.evaluate.module_tree import ModuleTree
from landform.engine.evaluate.module_values import ModuleValues
from landform.engine.graph.targeting import Targeting
from landform.plans.rules.moves import Move


def check_moves_are_targeted(origins: Mapping[InstanceAddress, InstanceAddress], targeting: Targeting) -> None:
    """Refuses targeting that leaves out a moved object: every move is saved, so the plan must show them all."""
    ends = {end for move in origins.items() for end in move if not targeting.covers(end)}
    if ends:
        listed = "".join(f"\n  {address}" for address in sorted({str(end.whole) for end in ends}))
        raise ConfigError(
            "Moved resource instances excluded by targeting",
            f"A plan must include both addresses of each object that moves. Plan everything, or also include:{listed}",
        )


def check_sources_are_undeclared(moves: Iterable[Move], root: Config, modules: ModuleTree) -> None:
    """Refuses a move whose source is still declared. That depends on `count` and `for_each`, so it follows the walk."""
    errors: list[Diagnostic] = []
    for move in moves:
        config = root.descendant(move.module)
        if config and any(_declares(module, move) for module in modules.instances(config)):
            detail = f"{move.source} is still declared. Declare it as {move.destination} instead."
            errors += ConfigError("Moved object still exists", detail, at=move.range).diagnostics
    if errors:
        raise Error(errors)


def _declares(module: ModuleValues, move: Move) -> bool:
    source, steps = move.source, move.source.module.steps
    for position, (name, key) in enumerate(steps, 1):
        if name not in module.calls:
            return False
        if position == len(steps) and source.resource is None and not move.is_of_one_instance:
            return True
        if key not in module.calls[name].instances:
            return False
        module = module.calls[name].instances[key]
    if source.resource is None:
        return True
    instances = module.resources.get(source.resource)
    return instances is not None and (not move.is_of_one_instance or source.key in instances.expansion.keys)
