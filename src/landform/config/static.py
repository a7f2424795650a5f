"""Evaluates backend and encryption settings and module sources, which are needed before any state or provider.

Only variables, locals, `path` and `terraform.workspace` can be known so early. There is no graph yet, so each is
evaluated when an expression asks for it, and a cycle shows as a request for a value that is still being evaluated.
A variable that none of them uses therefore need not be set.
"""

from __future__ import annotations

from collections.abc import Callable

from landform.config.inputs import Inputs
from landform.config.model import Module, ModuleCall, Variable
from landform.diagnostics import ConfigError
from landform.language.function_table import Functions
from landform.language.references import Reference
from landform.language.scope import Scope
from landform.values.convert import ConversionError
from landform.values.value import EPHEMERAL, SENSITIVE, Value, string


def static_scope(module: Module, inputs: Inputs, functions: Functions, workspace: str) -> Scope:
    return StaticValues.of_root(module, inputs, functions, workspace).scope


class StaticValues:
    """The variables and locals of one module, each evaluated when it is first needed."""

    def __init__(
        self,
        module: Module,
        given: Callable[[Variable], Value | None],
        functions: Functions,
        surroundings: dict[tuple[str, str], str],
    ) -> None:
        self._module = module
        self._given = given
        self._functions = functions
        self._surroundings = surroundings | {("path", "module"): module.directory}
        self._values: dict[tuple[str, str], Value] = {}
        self._underway: set[tuple[str, str]] = set()
        self.scope = Scope({}, self._resolve, functions)

    @classmethod
    def of_root(
        cls,
        module: Module,
        inputs: Inputs,
        functions: Functions,
        workspace: str,
        otherwise: Callable[[Variable], tuple[Value, object] | None] = lambda _: None,
    ) -> StaticValues:
        def given(variable: Variable) -> Value | None:
            found = inputs.value_of(variable) or otherwise(variable)
            return found[0] if found else None

        surroundings = {("path", "root"): module.directory, ("terraform", "workspace"): workspace}
        if inputs.launch_directory:
            surroundings["path", "cwd"] = str(inputs.launch_directory)
        return cls(module, given, functions, surroundings)

    def of_child(self, call: ModuleCall, module: Module) -> StaticValues:
        def given(variable: Variable) -> Value | None:
            argument = call.arguments.get(variable.name)
            return argument.expression.evaluate(self.scope) if argument else None

        return StaticValues(module, given, self._functions, self._surroundings)

    def _resolve(self, reference: Reference) -> Value:
        key = (reference.kind, reference.name)
        if key in self._surroundings:
            return string(self._surroundings[key])
        if key in self._underway:
            raise ConfigError("Circular reference", f"{'.'.join(key)} depends on itself.", at=reference.range)
        if key not in self._values:
            self._underway.add(key)
            try:
                self._values[key] = self._evaluate(reference)
            finally:
                self._underway.remove(key)
        return self._values[key]

    def _evaluate(self, reference: Reference) -> Value:
        name, module = reference.name, self._module
        if reference.kind == "var" and name in module.variables:
            if module.variables[name].const is False:
                detail = f"A backend, encryption or a module source cannot use var.{name}, which sets const = false."
                raise ConfigError("Unable to use variable in static context", detail, at=reference.range)
            return self._variable(module.variables[name])
        if reference.kind == "local" and name in module.locals:
            return module.locals[name].expression.evaluate(self.scope)
        if reference.kind in ("var", "local"):
            noun = "variable" if reference.kind == "var" else "local"
            detail = f"This module has no {reference.kind}.{name}.{module.did_you_mean(reference.kind, name)}"
            raise ConfigError(f"Undefined {noun}", detail, at=reference.range)
        detail = "Backends, encryption and module sources come before any plan, so they use only variables and locals."
        raise ConfigError("Dynamic value in static context", detail, at=reference.range)

    def _variable(self, variable: Variable) -> Value:
        value = self._given(variable)
        if value is None or (value.is_null and not variable.nullable):
            value = variable.default
        if value is None:
            detail = f"A backend, encryption or a module source needs var.{variable.name}, which has no value."
            raise ConfigError("No value for required variable", detail, at=variable.range)
        try:
            value = variable.constraint.convert(value)
        except ConversionError as error:
            reason = "" if variable.sensitive or value.deep_marks else f": {error}"
            detail = f"The value does not fit the type of var.{variable.name}{reason}."
            raise ConfigError("Invalid value for input variable", detail, at=variable.range) from None
        return value.marked(SENSITIVE * variable.sensitive | EPHEMERAL * variable.ephemeral)
