"""Finds the local values that an apply cannot compute differently from its plan. Often they are most of the work.

An expression is constant if it calls only pure functions and refers only to constants. The chain starts at the root
variables that are not ephemeral, whose values the apply takes from the plan. Files, clocks, providers, resources,
module outputs, `path` and `terraform` are never constant.
"""

from __future__ import annotations

from landform.addresses import ModulePath
from landform.engine.evaluate.module_tree import ModuleTree
from landform.engine.graph.model import Graph
from landform.engine.graph.nodes import LocalNode, VariableNode
from landform.language.expression import Expression
from landform.language.function_table import is_pure
from landform.plans.model import LocalValues

_Names = set[tuple[ModulePath, str, str]]  # a module, "var" or "local", and a name


def constant_locals(graph: Graph, modules: ModuleTree) -> LocalValues:
    """Their values in the walk that `modules` comes from."""
    constants: _Names = set()
    values: LocalValues = {}
    for position in graph.dag.in_order():
        match node := graph.dag.items[position]:
            case VariableNode() if _is_constant_variable(node, constants):
                constants.add((node.config.path, "var", node.variable.name))
            case LocalNode(local=local) if _is_constant(local.expression, node.config.path, constants):
                constants.add((node.config.path, "local", local.name))
                for module in modules.instances(node.config):
                    if local.name in module.locals:  # a targeted plan leaves some out
                        values[module.address, local.name] = module.locals[local.name]
    return values


def _is_constant_variable(node: VariableNode, constants: _Names) -> bool:
    call, caller = node.config.call, node.config.path[:-1]
    if call is None:
        return not node.variable.ephemeral
    argument = call.arguments.get(node.variable.name)
    if argument is None:
        return True
    repeats_constant = call.repetition and _is_constant(call.repetition.expression, caller, constants)
    return _is_constant(argument.expression, caller, constants, ("count", "each") if repeats_constant else ())


def _is_constant(expression: Expression, module: ModulePath, constants: _Names, also: tuple[str, ...] = ()) -> bool:
    return all(
        each.kind in also or (module, each.kind, each.name) in constants for each in expression.references
    ) and all(map(is_pure, expression.calls))
