"""Compiles an expression's syntax into a closure, and collects its references in the same pass.

An expression is evaluated once for each instance and each phase, so all that the syntax alone decides is done here.
The result is a `Code`: a function from a `Frame` to a value. The compiler only recurses and keeps track of names; what
each form means is in evaluation/.

A name is one of two things. One that `for` or `dynamic` binds gets a numbered slot in the frame. Any other comes from
the scope, and is noted as a reference, from which the engine builds its graph.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Final

from msgspec.structs import replace

from landform.diagnostics import Diagnostic, Error, did_you_mean
from landform.language.constraints import parse_constraint
from landform.language.evaluation import calls, conditionals, constructors, operators, templates, traversals
from landform.language.evaluation.frame import Code, Frame, constant, failing, run
from landform.language.evaluation.loops import Loop
from landform.language.function_table import file_probe
from landform.language.references import Reference, parse_reference
from landform.language.scope import Scope
from landform.syntax import tree
from landform.syntax.static import as_template
from landform.values.types import STRING
from landform.values.value import Value


class Compiler:
    """Compiles the expressions of one argument or one body."""

    __slots__ = (
        "_bound",
        "_picks",
        "_varying",
        "calls",
        "dynamism",
        "file_calls",
        "invalid_references",
        "names",
        "references",
    )

    def __init__(self) -> None:
        self._bound: list[str | None] = []  # a name's position is its slot in the frame
        self._picks: dict[int, set[str | None]] = {}  # by slot: what is read of a loop's module instances
        self._varying = 0  # counts the names that differ from one instance or round of a loop to the next
        self.names: list[tree.Name] = []  # the root names that the scope must supply
        self.references: list[Reference] = []
        self.calls: set[str] = set()  # the names of the functions
        self.invalid_references: list[Diagnostic] = []
        self.file_calls = 0
        self.dynamism = 0  # counts names and calls: code that adds none is a constant

    def compile(self, expr: tree.Expr) -> Code:
        return _FORMS[type(expr)](self, expr)

    def bind(self, *names: str | None) -> int:
        """Brings names into scope until `unbind`. Returns the slot of the first."""
        slot = len(self._bound)
        self._bound += names
        return slot

    def unbind(self, slot: int) -> None:
        del self._bound[slot:]

    def _literal(self, node: tree.Literal) -> Code:
        return constant(node.value)

    def _wrapper(self, node: tree.Parentheses | tree.Interpolation) -> Code:
        return self.compile(node.inner)

    def _json_string(self, node: tree.JsonString) -> Code:
        return self.compile(as_template(node))

    def _name(self, node: tree.Name, steps: Sequence[tree.TraversalStep] = ()) -> Code:
        self.dynamism += 1
        self._varying += node.name in self._bound or node.name in ("count", "each", "self")
        if node.name in self._bound:
            return self._bound_name(len(self._bound) - 1 - self._bound[::-1].index(node.name), steps)
        self.names.append(node)
        try:
            reference, used = parse_reference(node, steps)
        except Error as error:
            self.invalid_references += error.diagnostics
            return self._follow(_variable(node, error.diagnostics), steps)
        self.references.append(reference)
        if (reference.kind == "module" or (reference.resource and not reference.rest)) and (
            name := _picked(steps[used:])
        ):
            self._narrow(-1, {name}, by_splat=type(steps[used]) is tree.SplatStep)
        subject = _subject(node, reference, steps[:used])
        return self._follow(subject, steps[used:]) if len(steps) > used else subject

    def _bound_name(self, slot: int, steps: Sequence[tree.TraversalStep]) -> Code:
        key = _literal_key(steps[0]) if steps else None
        if slot in self._picks:
            self._picks[slot].add(key if isinstance(key, str) else None)
        if key is None:
            return self._follow(lambda frame: frame.bound[slot], steps)
        in_full = self._follow(lambda frame: frame.bound[slot], steps[:1])
        return self._follow(traversals.loop_member(slot, key, in_full), steps[1:])

    def _traversal(self, node: tree.Traversal) -> Code:
        if type(node.source) is tree.Name:
            return self._name(node.source, node.steps)
        source = self.compile(node.source)
        if self._is_module_instances(node.source) and (name := _picked(node.steps)):
            self._narrow(-1, {name})
        return self._follow(source, node.steps)

    def _is_module_instances(self, expr: tree.Expr) -> bool:
        return _names_a_call(expr) and "module" not in self._bound

    def _narrow(self, position: int, picks: set[Any], *, by_splat: bool = False) -> None:
        self.references[position] = replace(self.references[position], picks=frozenset(picks), by_splat=by_splat)

    def _follow(self, source: Code, steps: Sequence[tree.TraversalStep]) -> Code:
        for position, step in enumerate(steps):
            if type(step) is tree.SplatStep:
                source = traversals.splat_source(traversals.traversal(source, self._steps(steps[:position])))
                return traversals.traversal(source, self._steps(steps[position:]))
        return traversals.traversal(source, self._steps(steps))

    def _steps(self, steps: Sequence[tree.TraversalStep]) -> list[traversals.StepCode]:
        codes = []
        for step in steps:
            if isinstance(step, tree.AttributeStep):
                codes.append(traversals.attribute_step(step.name, step.range))
            elif isinstance(step, tree.IndexStep):
                codes.append(traversals.index_step(self.compile(step.key), step.range))
            else:
                dynamism = self.dynamism
                splat = traversals.splat_step(self._steps(step.each), step.range)
                codes.append(traversals.remembering(splat) if self.dynamism == dynamism else splat)
        return codes

    def _unary(self, node: tree.Unary) -> Code:
        return operators.unary(node.operator, self.compile(node.operand), node.operand.range)

    def _operation(self, node: tree.Operation) -> Code:
        first, left_at = self.compile(node.first), node.first.range
        steps = []
        for symbol, operand in node.rest:
            steps.append(operators.binary(symbol, self.compile(operand), left_at, operand.range))
            left_at = left_at.through(operand.range)
        return operators.chain(first, steps)

    def _conditional(self, node: tree.Conditional) -> Code:
        return conditionals.conditional(node, *map(self.compile, (node.condition, node.if_true, node.if_false)))

    def _tuple(self, node: tree.TupleExpr) -> Code:
        return constructors.tuple_code(list(map(self.compile, node.items)))

    def _object(self, node: tree.ObjectExpr) -> Code:
        fixed = {
            key.value.raw: item for key, item in node.items if type(key) is tree.Literal and key.value.type is STRING
        }
        if len(fixed) == len(node.items):
            return constructors.fixed_object({name: self.compile(item) for name, item in fixed.items()})
        items = [(self._key(key), key.range, self.compile(item)) for key, item in node.items]
        return constructors.computed_object(items, unique_keys=node.unique_keys)

    def _key(self, key: tree.Expr) -> Code:
        if type(key) is tree.Traversal and type(key.source) is tree.Name and all(map(_is_literal_step, key.steps)):
            detail = "Put this key in parentheses if it is a reference, or in quotes if it is a name with dots."
            return failing("Ambiguous attribute key", detail, key.range)
        return self.compile(key)

    def _for(self, node: tree.For) -> Code:
        collection = self.compile(node.collection)
        slot, file_calls = self.bind(node.key_name, node.value_name), self.file_calls
        if self._is_module_instances(node.collection):
            position, self._picks[slot + 1] = len(self.references) - 1, set()
        key = None if node.key is None else self.compile(node.key)
        value = self.compile(node.value)
        condition = None if node.condition is None else self.compile(node.condition)
        self.unbind(slot)
        if (picks := self._picks.pop(slot + 1, None)) and None not in picks:
            self._narrow(position, picks)
        loop = Loop(node, slot, collection, key, value, condition)
        return loop.evaluate if self.file_calls == file_calls else loop.evaluate_noting_files

    def _template(self, node: tree.Template) -> Code:
        return templates.template(list(map(self.compile, node.parts)), [part.range for part in node.parts])

    def _template_loop(self, node: tree.TemplateLoop) -> Code:
        return templates.joined(self._for(node.loop), node.range)

    def _call(self, node: tree.Call) -> Code:
        self.dynamism += 1
        form = node.name.removeprefix("core::")
        if form == "convert":
            return self._convert(node)
        varying = self._varying
        arguments = list(map(self.compile, node.arguments))
        if form not in ("try", "can"):
            self.calls.add(node.name)
            self.file_calls += file_probe(node.name) is not None
            return calls.call(node, arguments, may_repeat=self._varying == varying)
        build = calls.try_form if form == "try" else calls.can_form
        return calls.expanding(node, arguments, build) if node.expand_final else build(node, arguments)

    def _convert(self, node: tree.Call) -> Code:
        if len(node.arguments) != 2 or node.expand_final:
            return calls.miscounted(node, len(node.arguments), 2)
        source, of = node.arguments
        return calls.convert_form(node, self.compile(source), parse_constraint(of, evaluate_constant))


_FORMS: Final[dict[type[tree.Expr], Callable[[Compiler, Any], Code]]] = {
    tree.Literal: Compiler._literal,
    tree.Parentheses: Compiler._wrapper,
    tree.Interpolation: Compiler._wrapper,
    tree.JsonString: Compiler._json_string,
    tree.Name: Compiler._name,
    tree.Traversal: Compiler._traversal,
    tree.Unary: Compiler._unary,
    tree.Operation: Compiler._operation,
    tree.Conditional: Compiler._conditional,
    tree.TupleExpr: Compiler._tuple,
    tree.ObjectExpr: Compiler._object,
    tree.For: Compiler._for,
    tree.Template: Compiler._template,
    tree.TemplateLoop: Compiler._template_loop,
    tree.Call: Compiler._call,
}


def evaluate_constant(expr: tree.Expr) -> Value:
    """The value of an expression that may use no variable and no function. Raises `Error`."""
    return run(Compiler().compile(expr), Scope(), expr.range)


def _names_a_call(expr: tree.Expr) -> bool:
    """Whether it is `module.NAME` or `values(module.NAME)`, and so the last reference that compiling it has noted."""
    if type(expr) is tree.Call and expr.name == "values" and len(expr.arguments) == 1 and not expr.expand_final:
        expr = expr.arguments[0]
    if type(expr) is not tree.Traversal or type(expr.source) is not tree.Name or expr.source.name != "module":
        return False
    return len(expr.steps) == 1 and type(expr.steps[0]) is tree.AttributeStep


def _picked(steps: Sequence[tree.TraversalStep]) -> str | None:
    """The `o` of `[*].o` or `[key].o`."""
    if not steps or type(steps[0]) is tree.AttributeStep:
        return None
    following = steps[0].each if type(steps[0]) is tree.SplatStep else steps[1:]
    return following[0].name if following and type(following[0]) is tree.AttributeStep else None


def _is_literal_step(step: tree.TraversalStep) -> bool:
    return type(step) is tree.AttributeStep or (type(step) is tree.IndexStep and type(step.key) is tree.Literal)


def _literal_key(step: tree.TraversalStep) -> str | int | None:
    if type(step) is tree.IndexStep and type(step.key) is tree.Literal and type(step.key.value.raw) in (str, int):
        return step.key.value.raw  # type: ignore[no-any-return]
    return step.name if type(step) is tree.AttributeStep else None


def _subject(root: tree.Name, reference: Reference, steps: Sequence[Any]) -> Code:
    """Code for a reference's subject, such as `var.a`. `steps` are the attribute steps after its root name."""

    def evaluate(frame: Frame) -> Value:
        scope = frame.scope
        if root.name not in scope.variables:
            return _unknown_variable(frame, root) if scope.resolve is None else scope.resolve(reference)
        value = scope.variables[root.name]
        for step in steps:
            value = traversals.attribute(step.name, step.range, frame, value)
        return value

    return evaluate


def _variable(root: tree.Name, objections: Sequence[Diagnostic]) -> Code:
    """Code for a name that is not a valid reference. It works only if the scope has a variable of that name."""

    def evaluate(frame: Frame) -> Value:
        if root.name in frame.scope.variables:
            return frame.scope.variables[root.name]
        if frame.scope.resolve is not None:
            raise Error(objections)
        return _unknown_variable(frame, root)

    return evaluate


def _unknown_variable(frame: Frame, root: tree.Name) -> Value:
    variables, name = frame.scope.variables, root.name
    if not variables and frame.scope.functions is None:
        return frame.fail("Variables not allowed", "Only a literal value can be used here.", root.range)
    return frame.fail(
        "Unknown variable", lambda: f'There is no variable named "{name}".{did_you_mean(name, variables)}', root.range
    )
