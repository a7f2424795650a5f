"""The signatures of the built-in functions, in the peers' JSON form."""

from __future__ import annotations

from typing import Any, Final

from landform.language.function import Function, Param
from landform.language.function_table import Functions
from landform.values.json_codec import type_to_json

_EXPRESSION: Final = {"name": "expression", "type": "dynamic"}
# These take expressions unevaluated, so the compiler has them and the table does not.
_SPECIAL_FORMS: Final[dict[str, dict[str, Any]]] = {
    "can": {"return_type": "bool", "parameters": [_EXPRESSION]},
    "convert": {"return_type": "dynamic", "parameters": [_EXPRESSION, {"name": "type", "type": "dynamic"}]},
    "try": {"return_type": "dynamic", "variadic_parameter": _EXPRESSION},
}


def signatures(table: Functions) -> dict[str, Any]:
    found = {name: table.get(name) for name in table.names()}
    return {name: _signature(function) if function else _SPECIAL_FORMS[name] for name, function in found.items()}


def _signature(function: Function) -> dict[str, Any]:
    names = function.parameter_names
    signature = {"return_type": type_to_json(function.return_type)}
    if function.parameters:
        signature["parameters"] = [
            _parameter(name, each) for name, each in zip(names, function.parameters, strict=False)
        ]
    if function.variadic:
        signature["variadic_parameter"] = _parameter(names[-1], function.variadic)
    return signature


def _parameter(name: str, parameter: Param) -> dict[str, Any]:
    return {"name": name, **({"is_nullable": True} if parameter.null else {}), "type": type_to_json(parameter.type)}
