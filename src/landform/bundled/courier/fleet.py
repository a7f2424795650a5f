"""One operation over many hosts: its deadline, its connections, and what went wrong where."""

from __future__ import annotations

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from msgspec import Struct

from landform.bundled.courier.machine import WARNING, Machine, Step
from landform.bundled.courier.model import CourierError, Deployment, Runtime
from landform.bundled.courier.private_state import DeploymentState, HostRecord
from landform.bundled.courier.trees import Tree, built_in_tree, load_tree
from landform.masking import mask
from landform.remote.model import RemoteError
from landform.remote.network import Network


class Environment(Struct, frozen=True):
    """The variables, working directory and log of an operation. It never uses those of the process."""

    env: Mapping[str, str]
    directory: Path
    log: Callable[[str], None]


class Problem(Struct, frozen=True):
    summary: str
    detail: str
    addresses: tuple[str, ...] = ()


class Fleet:
    """Failures are gathered in `errors` and not raised, so that one host's does not cancel the others."""

    def __init__(self, state: DeploymentState, deployment: Deployment, environment: Environment) -> None:
        self.state = state
        self.deployment = deployment
        self.scripts = _Scripts(deployment.runtime, environment)
        self.errors: list[Problem] = []
        self.outcome: Problem | None = None  # where an unfinished rollout left each host; shown after the errors
        self._environment = environment
        self._new_keys: list[str] = []
        self._host_warnings: set[tuple[str, str]] = set()  # address and message
        self._network = Network(environment.env, state.host_keys, self._new_keys.append)
        self._machines: dict[str, Machine] = {}
        self._interrupted: dict[str, str] = {}
        self._deadline = math.inf

    @asynccontextmanager
    async def within(self, seconds: float) -> AsyncIterator[None]:
        """The block ends early, with an error noted, at the deadline or on a failure that concerns no one host."""
        self._deadline = asyncio.get_running_loop().time() + seconds
        try:
            async with self._network, asyncio.timeout_at(self._deadline):
                yield
        except TimeoutError:
            self.note_interruption("Timed out", f"The operation did not finish in {seconds:g} s.")
        except CourierError as error:
            self._note("Cannot use the runtime", f"Before any host was changed, {error}.")

    def machine(self, record: HostRecord) -> Machine:
        identity = record.target.identity
        if identity not in self._machines:
            on_line = partial(self._take_line, record.target.address)
            self._machines[identity] = Machine(record, self._network, self.scripts, self._deadline, on_line)
        return self._machines[identity]

    async def each(self, records: Iterable[HostRecord], step: Step, summary: str = "Failed") -> None:
        async with asyncio.TaskGroup() as group:
            for record in records:
                group.create_task(self.attempt(self.machine(record), step, summary))

    async def attempt(self, machine: Machine, step: Step, summary: str) -> bool:
        address = machine.record.target.address
        try:
            await step(machine)
        except (CourierError, RemoteError) as error:
            self._note(f"{summary} on {address}", f"Host {address}, stage {machine.stage}: {error}", address)
            return False
        except asyncio.CancelledError:
            self._interrupted.setdefault(address, machine.stage)
            raise
        return True

    def note_interruption(self, summary: str, detail: str) -> None:
        stages = ", ".join(f"{address} (stage {stage})" for address, stage in sorted(self._interrupted.items()))
        self._note(summary, f"{detail} Still running: {stages or 'the fetch of the runtime'}.", *self._interrupted)

    @property
    def warnings(self) -> list[Problem]:
        """Each names one host in its summary, because OpenTofu and Terraform fold warnings with the same summary."""
        found = [
            Problem(f"Warning about the service on {address}", f"On {address}: {message}.")
            for address, message in sorted(self._host_warnings)
        ]
        if self.scripts.fetch_failure:
            detail = f"Each host used the scripts that it already had, because {self.scripts.fetch_failure}"
            found.append(Problem("Cannot fetch the runtime", self._masked(detail)))
        for key in sorted(self._new_keys):
            advice = (
                "It is not in known_hosts, so it was accepted and recorded. From now on a different key is refused."
            )
            found.append(Problem(f"New SSH host key of {key.split()[0]}", f"{key}\n{advice}"))
        return found

    def _note(self, summary: str, detail: str, *addresses: str) -> None:
        self.errors.append(Problem(summary, self._masked(detail), addresses))

    def _take_line(self, address: str, line: str) -> None:
        line = self._masked(line)
        self._environment.log(f"{address}: {line}")
        if line.startswith(WARNING):
            self._host_warnings.add((address, line.removeprefix(WARNING)))

    def _masked(self, text: str) -> str:
        """Hides the logins, which a script may echo with its arguments."""
        logins = filter(None, (self.deployment.artifact.login, self.deployment.runtime.login))
        return mask(text, [secret for login in logins for secret in (login.secret, login.header.partition(" ")[2])])


class _Scripts:
    """Fetches the runtime at most once, and only when asked."""

    def __init__(self, runtime: Runtime, environment: Environment) -> None:
        self.class_name = runtime.class_name
        self._load = partial(load_tree, runtime, environment.env, environment.directory)
        self._loading = asyncio.Lock()
        self._loaded: Tree | CourierError | None = None if runtime.source else built_in_tree()
        # The built-in scripts follow landform's version. Those from git stay as they were for each release.
        self.built_in_hash = self._loaded.hash if isinstance(self._loaded, Tree) else ""
        self.fetch_failure = ""  # set if a fetch failed and the operation went on without it

    async def tree(self) -> Tree:
        async with self._loading:
            try:
                self._loaded = self._loaded or await self._load()
            except CourierError as error:
                self._loaded = error
        if isinstance(self._loaded, CourierError):
            raise self._loaded
        return self._loaded
