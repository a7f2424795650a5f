"""Plays a scenario under an engine, to record its answers or to compare them with a recording."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tests.support.scenario_format import Failure, Scenario, Step
from tests.support.scenario_transcripts import Recording, difference, transcribe
from tests.support.scenario_views import Observer, error_locations, load, pick

TIMEOUT = 180
FILE_STEPS = {"copy", "remove", "write", "edit", "save", "env", "stdin", "cat", "exists", "prints", "holds", "sh"}
WRITES_STATE = re.compile(r"(apply|destroy|refresh|import|(un)?taint|state (mv|rm|push|replace-provider))\b")
STABLE_STDOUT = re.compile(r"(output|console|fmt|state (list|show)|workspace (list|show))\b")
COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class Player(Observer):
    """Plays steps in one directory. Given two engines, it changes over after each write of the state."""

    def __init__(self, root: Path, engines: list[str], env: dict[str, str]) -> None:
        super().__init__(root)
        self.engines, self.env = engines, dict(env)
        self.stdin: str | None = None
        self.stdout = self.output = ""
        self.turn = self.initialised_by = 0
        self.last_init: list[str] = []
        self.plan_authors: dict[str, int] = {}
        self.plugins: set[str] = set()

    def execute(self, engine: int, words: list[str], status: int, stdin: str | None = None) -> tuple[str, str]:
        return self.spawn([self.engines[engine], *words], status, stdin)

    def spawn(self, command: list[str], status: int, stdin: str | None = None) -> tuple[str, str]:
        """Runs one command, which must exit with `status`. Returns its stdout, and all that it printed."""
        pipe = subprocess.PIPE
        env = self.env | {"ENGINE": self.engines[self.turn]} | ({"TF_INPUT": "0"} if stdin is None else {})
        name = shlex.join([Path(command[0]).name, *command[1:]])
        with subprocess.Popen(
            command, cwd=self.root, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        ) as process:
            try:
                streams = process.communicate((stdin or "").encode(), TIMEOUT)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                raise Failure(f"`{name}` did not end within {TIMEOUT:g} s") from None
        stdout, stderr = (COLOUR.sub("", stream.decode(errors="replace")) for stream in streams)
        output = re.sub(r"(?m)^[╷│╵] ?", "", f"{stdout}\n{stderr}")
        tail = "\n".join([line for line in output.splitlines() if line.strip()][-12:])
        if "Traceback (most recent call last)" in output:
            raise Failure(f"`{name}` printed a traceback\n{tail}")
        if process.returncode != status:
            raise Failure(f"`{name}` exited with {process.returncode}, not {status}\n{tail}")
        return stdout, output

    def engine_step(self, step: Step) -> dict[str, Any]:
        split = 1 if step.words[0].startswith("-chdir=") else 0
        chdir, (verb, *args) = step.words[:split], step.words[split:]
        line, stdin, self.stdin = " ".join([verb, *args]), self.stdin, None
        # A saved plan is private to the engine that wrote it.
        engine = next((self.plan_authors[arg] for arg in args if arg in self.plan_authors), self.turn)
        if verb == "init" and not step.status:
            self.last_init, self.initialised_by = step.words, engine
        elif self.last_init and engine != self.initialised_by and any(self.root.rglob(".terraform.lock.hcl")):
            self.execute(engine, self.last_init, 0)
            self.initialised_by = engine
        saved = next((arg.removeprefix("-out=") for arg in args if arg.startswith("-out=")), None)
        if verb == "plan" and not saved:
            saved, args = "tfplan", ["-out=tfplan", *args]
        if verb in ("apply", "destroy") and stdin is None:
            args = ["-auto-approve", *args]
        self.stdout, self.output = self.execute(engine, [*chdir, verb, *args], step.status, stdin)
        self.plugins |= {path.name for path in self.root.glob("**/.terraform/providers/*/*/*")}
        if WRITES_STATE.match(line):
            self.turn = (engine + 1) % len(self.engines)

        places = [] if step.text.startswith("$ !~") else error_locations(self.output)
        seen: dict[str, Any] = {"state": self.states(), "errors_at": places}
        if verb == "validate" and "-json" in args:
            report = load(self.stdout)
            found = sorted(f"{d['range']['filename']}:{d['range']['start']['line']}" for d in report["diagnostics"])
            seen["stdout"] = pick(report, ("valid", "error_count", "warning_count")) | {"diagnostics": found}
        elif verb == "test":
            seen["stdout"] = re.findall(r'run ".+"\.\.\. (?:pass|fail|skip)|\d+ passed, \d+ failed', self.stdout)
        elif step.status == 1:
            return seen
        elif saved:
            self.plan_authors[saved] = engine
            seen["plan"] = self.plan_view(load(self.execute(engine, [*chdir, "show", "-json", saved], 0)[0]))
        elif line.startswith("state pull"):
            seen["stdout"] = self.state_view(self.stdout.strip())
        elif verb in ("output", "show") and "-json" in args:
            seen["stdout"] = load(self.stdout).get("values") if verb == "show" else load(self.stdout)
        elif STABLE_STDOUT.match(line):
            seen["stdout"] = self.stdout.split("\n")
        return seen

    def write(self, name: str, content: bytes) -> None:
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(content)

    def file_step(self, step: Step) -> dict[str, Any]:
        holds = True
        match step.words:
            case ["copy", source, target]:
                self.write(target, (self.root / source).read_bytes())
            case ["remove", name]:
                (shutil.rmtree if (self.root / name).is_dir() else os.remove)(self.root / name)
            case ["write", name, *lines]:
                self.write(name, "".join(f"{line}\n" for line in lines).encode())
            case ["edit", name, old, new]:
                content = (self.root / name).read_bytes()
                holds = old.encode() in content
                self.write(name, content.replace(old.encode(), new.encode()))
            case ["save", name]:
                self.write(name, self.stdout.encode())
            case ["env", setting] if "=" in setting:
                name, _, value = setting.partition("=")
                self.env[name] = value
            case ["env", name]:
                holds = self.env.pop(name, None) is not None
            case ["stdin", *lines]:
                self.stdin = "".join(f"{line}\n" for line in lines)
            case ["cat", name] | ["cat", "-sorted", name]:
                lines = (self.root / name).read_bytes().decode(errors="backslashreplace").split("\n")
                return {"file": sorted(lines) if "-sorted" in step.words else lines}
            case ["exists", name]:
                holds = (self.root / name).exists()
            case ["prints", text]:
                holds = text in " ".join(self.output.split())
            case ["holds", name, *lines]:
                if (found := (self.root / name).read_text("utf-8").splitlines()) != lines:
                    raise Failure(f"it holds {found}")
            case ["sh", script]:
                self.stdout, self.output = self.spawn(["bash", "-o", "pipefail", "-c", script], step.status)
                return {}
            case _:
                raise Failure("wrong arguments for this step")
        if holds == bool(step.status):
            raise Failure("this does not hold")
        return {}

    def play(self, scenario: Scenario) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yields each step with what could be observed after it, normalised."""
        for name, content in scenario.files.items():
            self.write(name, content)
        for number, step in enumerate(scenario.steps, 1):
            try:
                seen = self.file_step(step) if step.words[0] in FILE_STEPS else self.engine_step(step)
            except (Failure, OSError, ValueError, LookupError, TypeError, AttributeError) as error:
                # Anything but a Failure comes from a missing or malformed file, plan or state.
                reason = error if isinstance(error, Failure) else repr(error)
                raise Failure(f"step {number}: {step.text}\n{reason}") from error
            yield step.text, self.scrub(seen)


@contextmanager
def player_for(engines: list[str], env: dict[str, str]) -> Iterator[Player]:
    with tempfile.TemporaryDirectory(prefix="scenario-") as temporary:
        root = Path(temporary).resolve() / "work"
        root.mkdir()
        yield Player(root, engines, env)


def record(scenario: Scenario, engine: str, env: dict[str, str]) -> Recording:
    """Raises `Failure` if a step does not do what the scenario says."""
    with player_for([engine], env) as player:
        answers = list(transcribe(player.play(scenario)))
        return Recording(scenario.digest, sorted(player.plugins), answers)


def replay(scenario: Scenario, recording: Recording, engines: list[str], env: dict[str, str]) -> None:
    """Raises `Failure` at the first step whose answer is not the recorded one."""
    with player_for(engines, env) as player:
        answers = zip(recording.answers, transcribe(player.play(scenario)), strict=True)
        for number, (expected, actual) in enumerate(answers, 1):
            if diff := difference(expected.lines, actual.lines):
                raise Failure(f"step {number}: {actual.step}\n{diff}")
