"""One engine's copy of a workload. Each command is timed, and counts only if it did its work."""

import json
import re
import secrets
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from benchmarks.cloud import Cloud
from benchmarks.stopwatch import Sample, measure
from benchmarks.workloads import LISTED, WORKLOADS

_CONFIGURATIONS = Path(__file__).with_name("configurations")
_PLAIN = ("-no-color", "-input=false")
# In the order in which they run.
PHASES = {
    "init": ("init", *_PLAIN),
    "validate": ("validate", "-no-color"),
    "plan": ("plan", *_PLAIN, "-detailed-exitcode"),
    "apply": ("apply", *_PLAIN, "-auto-approve"),
    "replan": ("plan", *_PLAIN, "-detailed-exitcode"),
    "destroy": ("destroy", *_PLAIN, "-auto-approve"),
    "save": ("plan", *_PLAIN, "-out=saved"),
    "apply-saved": ("apply", *_PLAIN, "saved"),
    "list": ("state", "list", LISTED),
}


class Failure(Exception):
    """A command did not do the work asked of it."""


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise Failure(problem)


class Lane:
    def __init__(self, program: Path, workload: str, size: int, scratch: Path, cloud: Cloud | None) -> None:
        self._program, self._cloud = program, cloud
        self._salt = f"s{secrets.token_hex(4)}"
        self._project = WORKLOADS[workload](size, self._salt)
        self._directory = Path(tempfile.mkdtemp(dir=scratch))
        self._state = self._directory / "terraform.tfstate"
        if self._project.state:
            self._state.write_text(self._project.state)
        elif self._project.main:
            (self._directory / "main.tf").write_text(self._project.main)
        else:
            shutil.copytree(_CONFIGURATIONS / workload, self._directory, dirs_exist_ok=True)
            endpoint = {"endpoint": f"http://127.0.0.1:{cloud.port}"} if cloud else {}
            (self._directory / "terraform.tfvars.json").write_text(json.dumps(self._project.variables | endpoint))

    def run(self, phase: str, env: Mapping[str, str], cap: float) -> Sample:
        earlier_requests = self._cloud.requests() if self._cloud else 0
        sample, output = self._measure(phase, env, cap)
        if sample.status is None:
            return sample
        try:
            _require(sample.status == (2 if phase == "plan" else 0), f"exit status {sample.status}")
            self._check_output(phase, output)
            if phase in ("apply", "replan", "destroy", "apply-saved"):
                self._check_state(is_alive=phase != "destroy")
                self._check_cloud(earlier_requests, is_alive=phase != "destroy")
        except Failure as failure:
            tail = "".join(f"\n  | {line}" for line in output.splitlines()[-12:])
            raise Failure(f"{self._program.name} {phase}: {failure}{tail}") from None
        return sample

    def check_validation(self, env: Mapping[str, str], cap: float) -> None:
        """A validation counts only if it consults the schema."""
        text = "".join(path.read_text() for path in sorted(self._directory.rglob("main.tf")))
        kind = re.findall(r'resource "(\w+)"', text)[0]
        broken = self._directory / "broken.tf"
        broken.write_text(f'resource "{kind}" "broken" {{ no_such_argument = 1 }}\n')
        sample, output = self._measure("validate", env, cap)
        broken.unlink()
        _require(sample.status == 1 and "no_such_argument" in output, "validate accepted an unknown argument")

    def _measure(self, phase: str, env: Mapping[str, str], cap: float) -> tuple[Sample, str]:
        return measure([str(self._program), *PHASES[phase]], self._directory, env, cap)

    def _check_output(self, phase: str, output: str) -> None:
        count = self._project.instances
        if phase in ("plan", "save"):
            _require(f"Plan: {count} to add, 0 to change, 0 to destroy" in output, "the summary is wrong")
            _require(output.count(" will be created") == count, "not every instance is shown")
        elif phase == "replan":
            _require("No changes" in output, "the output lacks 'No changes'")
        elif phase == "list":
            _require(tuple(sorted(output.split())) == self._project.listing, "the addresses are wrong")

    def _check_state(self, *, is_alive: bool) -> None:
        try:
            state = json.loads(self._state.read_bytes())
            managed = [resource for resource in state["resources"] if resource["mode"] == "managed"]
            count = sum(bool(each["attributes"]["id"]) for resource in managed for each in resource["instances"])
            proof = state["outputs"]["proof"]["value"] if is_alive else None
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise Failure(f"the state is unusable: {error!r}") from None
        expected = self._project.instances if is_alive else 0
        _require(count == expected, f"the state has {count} instances, not {expected}")
        _require(not is_alive or proof == self._project.proof, f"the output value {proof!r} is wrong")

    def _check_cloud(self, earlier_requests: int, *, is_alive: bool) -> None:
        if self._cloud:
            requests = self._cloud.requests() - earlier_requests
            _require(requests >= self._project.instances, f"only {requests} calls reached the mock")
            _require(self._cloud.holds(self._salt) == {is_alive}, "the mock and the state disagree")
