"""The walk behind the console: values as the state has them, with no call to a provider."""

from __future__ import annotations

from collections.abc import Sequence

from landform.config.model import Variable
from landform.diagnostics import Diagnostic, Error
from landform.engine.evaluate.evaluator import GivenValues, Walk
from landform.engine.evaluate.module_values import ModuleValues
from landform.engine.evaluate.run import Run
from landform.engine.evaluate.variables import unknown_variable
from landform.engine.graph.builder import build_graph
from landform.engine.graph.nodes import CheckNode, Node, ResourceNode
from landform.engine.graph.scheduler import Job
from landform.state.model import Snapshot
from landform.values.value import Value


async def evaluate_stored(
    run: Run, state: Snapshot, variables: GivenValues
) -> tuple[ModuleValues, Sequence[Diagnostic]]:
    """The root module's values, and the errors. What could not be evaluated is unknown."""
    walk = EvaluationWalk(run, build_graph(run), state, variables)
    try:
        await walk.walk()
    except Error as error:
        if run.interrupt.requested:
            raise
        return walk.root, error.diagnostics
    return walk.root, ()


class EvaluationWalk(Walk):
    def root_variable(self, variable: Variable) -> Value:
        if variable.default is None and variable.name not in self.given:
            return unknown_variable(variable)
        return super().root_variable(variable)

    def visit(self, node: Node) -> Sequence[Job]:
        return () if isinstance(node, CheckNode) else super().visit(node)

    def visit_resource(self, node: ResourceNode) -> Sequence[Job]:
        self.expand_resource(node)
        self.show_stored_keys(node)
        return ()
