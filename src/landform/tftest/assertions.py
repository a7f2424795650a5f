"""The `assert` blocks of a run."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Final

from msgspec import json

from landform.config.model import Condition
from landform.diagnostics import ConfigError, Diagnostic, Error, Severity, did_you_mean
from landform.engine.evaluate.conditions import message_of, verdict_of
from landform.engine.evaluate.module_values import ModuleValues
from landform.language.references import Reference
from landform.language.scope import Scope
from landform.tftest.scopes import is_run
from landform.values.json_codec import to_plain
from landform.values.paths import get_path, path_text
from landform.values.value import Value

ASSERTION_FAILED: Final = "Test assertion failed"
_LONGEST_SHOWN: Final = 200


def assertion_scope(root: ModuleValues, of_test: Scope) -> Scope:
    """All that the module's own expressions can see, with its outputs, earlier runs and the test's variables."""
    return Scope({}, partial(_resolve, root, of_test), root.functions)


def _resolve(root: ModuleValues, of_test: Scope, reference: Reference) -> Value:
    name, module = reference.name, root.config.module
    if str(reference) == f"output.{name}":
        if name not in module.outputs:
            detail = f'The module has no output "{name}".{did_you_mean(name, module.outputs)}'
            raise ConfigError("Reference to undeclared output value", detail, at=reference.range)
        value: Value = root.outputs_object(name).raw[name]
        return value
    if of_test.resolve and (is_run(reference) or (reference.kind == "var" and name not in module.variables)):
        return of_test.resolve(reference)
    return root.resolve(reference)


def check_assertion(rule: Condition, scope: Scope) -> list[Diagnostic]:
    try:
        verdict = verdict_of(rule, scope)
        if verdict:
            return []
        if verdict is None:
            summary = "Unknown condition value"
            detail = "It needs a value that is known only after an apply. Apply, or set override_during = plan."
        else:
            summary, detail = ASSERTION_FAILED, message_of(rule, scope)
    except Error as error:
        return list(error.diagnostics)
    values = "\n".join(dict.fromkeys(_values_used(rule, scope)))
    return [Diagnostic(Severity.ERROR, summary, f"{detail}\n\n{values}".strip("\n"), rule.condition.range)]


def _values_used(rule: Condition, scope: Scope) -> Iterator[str]:
    for reference in rule.condition.references:
        with suppress(Error):
            subject = scope.resolve(reference) if scope.resolve else None
            if subject is not None and (value := get_path(subject, reference.rest)) is not None:
                yield f"  {reference}{path_text(reference.rest)} is {_shown(value.marked(subject.marks))}"


def _shown(value: Value) -> str:
    if value.deep_marks:
        return "sensitive"
    if not value.is_wholly_known:
        return "known only after apply"
    text = json.encode(to_plain(value)).decode()
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."
