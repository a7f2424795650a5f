"""What an engine answered at each step of a scenario, as text: one line for each object, change or line of output.

A recording is a peer's transcript in a file. A state is written as the lines that a step removed and added, and
fields with their usual value are left out. Nothing else is dropped, so equal transcripts mean equal observations.
"""

import difflib
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from tests.support.scenario_format import Failure, Scenario

BUILT_IN = "terraform.io/builtin/terraform"
USUAL_IN_CHANGE = {"provider_name": BUILT_IN, "replace_paths": []}
USUAL_IN_OBJECT = {
    "provider": f'provider["{BUILT_IN}"]',
    "mode": "managed",
    "schema_version": 0,
    "dependencies": [],
    "sensitive_attributes": [],
}
ERROR = "error at "


class Answer(NamedTuple):
    step: str
    lines: list[str]


class Recording(NamedTuple):
    digest: str  # of the scenario that was played
    plugins: list[str]  # that the peer installed for it
    answers: list[Answer]

    def text(self) -> str:
        lines = [f"scenario {self.digest}", " ".join(["plugins", *self.plugins])]
        return "".join(f"{line}\n" for line in [*lines, *(x for step, said in self.answers for x in (step, *said))])

    @classmethod
    def parse(cls, text: str, scenario: Scenario) -> "Recording":
        head, *steps = (part.removesuffix("\n").split("\n") for part in re.split(r"(?m)^(?=\$ )", text))
        digest, plugins = (line.split()[1:] for line in head)
        if digest != [scenario.digest]:
            raise Failure("the scenario has changed since it was recorded: run `make recordings`")
        return cls(scenario.digest, plugins, [Answer(step, lines) for step, *lines in steps])


def compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def fields(item: dict[str, Any], usual: dict[str, Any] | None = None) -> str:
    """A usual field that is missing shows as null."""
    usual = usual or {}
    shown = {key: compact(value) for key, value in (dict.fromkeys(usual) | item).items()}
    return " ".join(f"{key}={text}" for key, text in shown.items() if key not in usual or text != compact(usual[key]))


def state_lines(states: dict[str, Any]) -> Iterator[str]:
    for path, state in states.items():
        file = "" if path == "terraform.tfstate" else f"{path}: "
        yield f"{file}state {fields({key: state.get(key) for key in ('version', 'lineage')})}"
        for name, output in state.get("outputs", {}).items():
            yield f"{file}output.{name} {fields(output)}"
        for resource in map(dict, state["resources"]):
            name = ".".join(resource.pop(key) for key in ("module", "type", "name") if key in resource)
            for instance in map(dict, resource.pop("instances") or [{}]):
                key = f"[{compact(instance.pop('index_key'))}]" if "index_key" in instance else ""
                yield f"{file}{name}{key} {fields(resource | instance, USUAL_IN_OBJECT)}"


def plan_lines(plan: dict[str, Any]) -> Iterator[str]:
    for label, key in (("drift", "resource_drift"), ("change", "resource_changes")):
        for change in map(dict, plan[key]):
            yield f"{label} {change.pop('address')} {fields(change, USUAL_IN_CHANGE)}"
    for name, change in plan["output_changes"].items():
        yield f"change output.{name} {fields(change)}"
    for check in plan["checks"]:
        yield f"check {fields(check)}"


def text_lines(label: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict) and value:
        yield from (f"{label}.{key} {compact(item)}" for key, item in value.items())
    else:
        yield from (f"{label} {compact(item)}" for item in (value if isinstance(value, list) else [value]))


def transcribe(observations: Iterable[tuple[str, dict[str, Any]]]) -> Iterator[Answer]:
    before: list[str] = []
    for step, seen in observations:
        lines = [ERROR + place for place in seen.get("errors_at", [])]
        lines += plan_lines(seen["plan"]) if "plan" in seen else []
        lines += [line for label in ("stdout", "file") if label in seen for line in text_lines(label, seen[label])]
        if "state" in seen:
            after = [*state_lines(seen["state"])]
            lines += [f"- {line}" for line in before if line not in after]
            lines += [f"+ {line}" for line in after if line not in before]
            if len(set(after)) < len(after):
                raise Failure(f"{step}\nthe state holds an object twice")
            before = after
        yield Answer(step, [f"  {line}" for line in lines])


def difference(expected: list[str], actual: list[str]) -> str:
    """Where the peer names no line for an error, landform may."""
    if not any(line.lstrip().startswith(ERROR) for line in expected):
        actual = [line for line in actual if not line.lstrip().startswith(ERROR)]
    lines = list(difflib.unified_diff(expected, actual, n=0, lineterm=""))[2:]
    sides = {"-": "peer:  ", "+": "engine:"}
    return "\n".join([sides[line[0]] + line[1:] for line in lines if line[0] in sides][:20])
