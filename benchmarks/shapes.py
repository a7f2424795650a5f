"""Inputs of any size, each for one command. In each, every item could cost a look at all the others."""

import json
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.lane import Failure
from benchmarks.stopwatch import Sample, measure

_CAP = 300  # seconds


@dataclass(frozen=True)
class Case:
    files: Mapping[str, str]
    words: Sequence[str]
    phrase: str  # which the output must have once for each item
    status: int = 0


def _each(text: str, size: int, separator: str = "\n") -> str:
    return separator.join(text.replace("@", str(number)) for number in range(size))


def _counted(size: int, arguments: str = "") -> str:
    return f'resource "terraform_data" "a" {{\n  count = {size}\n  {arguments}\n}}\n'


def _call(arguments: str) -> str:
    return f'module "m" {{\n  source = "./m"\n  {arguments}\n}}\n'


def _invalid(files: Mapping[str, str], summary: str) -> Case:
    return Case(files, ["validate"], f"Error: {summary}", 1)


def _blocks(size: int) -> Case:
    pair = 'resource "terraform_data" "a@" {}\nresource "terraform_data" "b@" { input = terraform_data.a@.id }'
    return Case({"main.tf": _each(pair, size)}, ["plan"], "# terraform_data.b")


def _targets(size: int) -> Case:
    flags = _each("-target=terraform_data.a[@]", size).split()
    return Case({"main.tf": _counted(2 * size)}, ["plan", *flags], "will be created")


def _module_targets(size: int) -> Case:
    files = {"main.tf": _call(f"count = {2 * size}"), "m/main.tf": _counted(1)}
    return Case(files, ["plan", *_each("-target=module.m[@]", size).split()], "will be created")


def _wildcard_targets(size: int) -> Case:
    main = _each('resource "terraform_data" "a@" { count = 1 }', 2 * size)
    return Case({"main.tf": main}, ["plan", *_each("-target=terraform_data.a@[*]", size).split()], "will be created")


def _unmatched_flags(size: int) -> Case:
    flags = _each("-replace=terraform_data.b[@]", size).split()
    return Case({"main.tf": _counted(size)}, ["plan", *flags], "address matches nothing")


def _pending_set(size: int) -> Case:
    members = _each('{ name = "n@", id = terraform_data.b.id }', size, ", ")
    main = 'resource "terraform_data" "b" {}\n' + _counted(1, f"input = toset([{members}])")
    return Case({"main.tf": main}, ["apply", "-auto-approve"], "+ name ")


def _shared_argument(size: int) -> Case:
    main = f"locals {{\n  big = {{\n{_each('k@ = 1', size)}\n  }}\n}}\n" + _call(f"count = {size}\n  big = local.big")
    child = 'variable "big" { type = map(string) }\n' + _counted(1, "input = var.big.k0")
    return Case({"main.tf": main, "m/main.tf": child}, ["plan"], "will be created")


def _indexed_keys(size: int) -> Case:
    main = f"locals {{\n  big = {{\n{_each('k@ = 1', size)}\n  }}\n}}\n"
    return Case({"main.tf": main + _counted(size, "input = keys(local.big)[count.index]")}, ["plan"], "will be created")


def _listed_modules(size: int) -> Case:
    resource = {
        "mode": "managed",
        "type": "terraform_data",
        "name": "a",
        "provider": 'provider["terraform.io/builtin/terraform"]',
        "instances": [{"attributes": {}}],
    }
    modules = _each("module.m[@]", size).split()
    state = {"version": 4, "lineage": "l", "resources": [{"module": each, **resource} for each in modules]}
    return Case({"terraform.tfstate": json.dumps(state)}, ["state", "list", *modules], "terraform_data.a")


def _unformatted(size: int) -> Case:
    main = 'locals {\na="${\n1\n}"\n}\n' + _each('variable "v@" {\ndefault=@\n}', size)  # the lines also shift
    return Case({"main.tf": main}, ["fmt", "-diff"], "+  default = ")


def _undeclared(size: int) -> Case:
    pair = 'resource "terraform_data" "name_@" {}\noutput "o@" { value = terraform_data.nane_@.id }'
    return _invalid({"main.tf": _each(pair, size)}, "Reference to undeclared resource")


def _undeclared_values(size: int) -> Case:
    files = {"main.tf": _each('variable "name_@" { default = 0 }', size), "terraform.tfvars": _each("nane_@ = 1", size)}
    return Case(files, ["plan", "-json"], '"summary":"Value for undeclared variable"')


def _unknown_arguments(size: int) -> Case:
    files = {"main.tf": _call(_each("nane_@ = 1", size)), "m/main.tf": _each('variable "name_@" { default = 0 }', size)}
    return _invalid(files, "Unsupported argument")


def _unknown_outputs(size: int) -> Case:
    main = _call("") + _each('output "o@" { value = module.m.nane_@ }', size)
    files = {"main.tf": main, "m/main.tf": _each('output "name_@" { value = 1 }', size)}
    return _invalid(files, "Unsupported attribute")


def _one_line(size: int) -> Case:
    resources = {f"é{number}": {"input": f"${{var.v{number}}}"} for number in range(size)}
    files = {"main.tf.json": json.dumps({"resource": {"terraform_data": resources}}, ensure_ascii=False)}
    return Case(files, ["validate", "-json"], "Reference to undeclared input variable", 1)


SHAPES: dict[str, Callable[[int], Case]] = {
    "blocks": _blocks,
    "targets": _targets,
    "module-targets": _module_targets,
    "wildcard-targets": _wildcard_targets,
    "unmatched-flags": _unmatched_flags,
    "pending-set": _pending_set,
    "shared-argument": _shared_argument,
    "indexed-keys": _indexed_keys,
    "listed-modules": _listed_modules,
    "unformatted": _unformatted,
    "undeclared": _undeclared,
    "undeclared-values": _undeclared_values,
    "unknown-arguments": _unknown_arguments,
    "unknown-outputs": _unknown_outputs,
    "one-line": _one_line,
}


def run_shape(program: Path, shape: str, size: int, env: Mapping[str, str]) -> Sample:
    case = SHAPES[shape](size)
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        folder = Path(scratch)
        for name, text in case.files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        if any("/" in name for name in case.files):
            measure([str(program), "init"], folder, env, _CAP)
        sample, output = measure([str(program), *case.words, "-no-color"], folder, env, _CAP)
    if (found := (sample.status, output.count(case.phrase))) != (case.status, size):
        raise Failure(f"the exit status and the count of {case.phrase!r} are {found}:\n{output[-1000:]}")
    return sample
