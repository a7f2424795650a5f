"""The walk behind the console: values as the state has them, with no call to a provider."""

from __future__ import annotations

from collections.abc import Sequence

from landform.config.model import Variable
from landform.engine.evaluate.evaluator import Walk
from landform.engine.evaluate.variables import unknown_variable
from landform.engine.graph.nodes import CheckNode, Node, ResourceNode
from landform.engine.graph.scheduler import Job
from landform.values.value import Value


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
