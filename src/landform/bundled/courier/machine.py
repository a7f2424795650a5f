"""One host during one operation: a connection made on first use, and the stages of the service script."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Protocol

from landform.bundled.courier.decide import read_status
from landform.bundled.courier.model import SECONDS_TO_START, Artifact, CourierError, Health, Status
from landform.bundled.courier.private_state import HostRecord, Release
from landform.bundled.courier.release_files import address_file, release_files
from landform.bundled.courier.shells import PosixShell, Result, ScriptCall, Shell, WindowsShell
from landform.bundled.courier.trees import Tree
from landform.remote.model import RemoteError
from landform.remote.network import Network

WARNING = "courier-warning: "  # begins a line of output that is shown to the user
SECONDS_TO_RESTORE = 30
_LONGEST_PAUSE_SECONDS = 2
_SECONDS_PER_REQUEST = 10


class Scripts(Protocol):
    """The runtime that a machine runs."""

    class_name: str
    built_in_hash: str

    async def tree(self) -> Tree: ...


class Machine:
    """Methods raise `CourierError` or `RemoteError`, and `stage` then tells what was going on."""

    def __init__(
        self, record: HostRecord, network: Network, scripts: Scripts, deadline: float, on_line: Callable[[str], None]
    ) -> None:
        self.record = record
        self.stage = "waiting"
        self._network = network
        self._scripts = scripts
        self._deadline = deadline
        self._on_line = on_line
        self._shell: Shell | None = None
        self._last_status: Status = "unknown"

    async def connect(self) -> Shell:
        if self._shell is None or self._shell.session.is_closed:
            self.stage = "connect"
            session = await self._network.open(self.record.target.route)
            self._shell = (WindowsShell if self.record.target.os == "windows" else PosixShell)(session, self._on_line)
        return self._shell

    async def set_up(self, release: str, artifact: Artifact, deployment_id: str) -> None:
        shell = await self._enter("upload")
        await shell.prepare(release, release_files(artifact, self.record.target.address, deployment_id))
        login = artifact.login
        arguments = [artifact.uri, artifact.digest, *([login.type, login.user] if login else [])]
        _require(await self._script("setup", release, arguments, login.secret if login else None))

    async def start(self, release: Release, *, is_restoring: bool = False) -> Status:
        """Starts the service and waits until it passes its checks."""
        patience = release.health.seconds if release.health else SECONDS_TO_START
        seconds = math.ceil(min(patience, self._seconds_left(is_restoring=is_restoring)))
        # The built-in scripts wait this long for the ports. Other scripts expect no further argument.
        _require(await self._script("start", release.id, [str(seconds)] if self._scripts.built_in_hash else []))
        return await self.check(release, is_restoring=is_restoring)

    async def recover(self, release: Release) -> Status:
        """Like `start`, for a service that may be running. Only the built-in scripts are known to allow for that."""
        if not self._scripts.built_in_hash and await self.status(release.id) == "running":
            return await self.check(release)
        return await self.start(release)

    async def check(self, release: Release, *, is_restoring: bool = False) -> Status:
        """Waits until the service runs, or its script cannot tell, and then for its ports and its health check."""
        seconds_left = partial(self._seconds_left, is_restoring=is_restoring)
        patience = release.health.seconds if release.health else math.inf
        await _poll(partial(self._fault_in_state, release.id), min(patience, seconds_left()))
        if release.ports:
            for_ports = release.health.seconds if release.health else SECONDS_TO_START
            await _poll(partial(self._fault_in_ports, release.ports), min(for_ports, seconds_left()))
        if release.health:
            try:
                await _poll(partial(self._fault_in_health, release.health), min(patience, seconds_left()))
            except CourierError as error:
                log = await self._log_of(release.id)
                self.stage = "health"
                raise CourierError("\n  ".join([str(error), *log])) from error
        return self._last_status

    async def require_http_client(self) -> None:
        await (await self._enter("health")).require_http_client()

    async def stop(self, release: str) -> None:
        result = await self._script("stop", release)
        if "absent" not in result.answers:
            _require(result)

    async def status(self, release: str) -> Status:
        return (await self._state(release))[0]

    async def discard(self, release: str, *, may_fail: bool) -> None:
        """Runs `cleanup` and removes the directory. A failed `cleanup` is ignored if it leaves no service behind."""
        result = await self._script("cleanup", release)
        forgiven = may_fail or "absent" in result.answers
        if result.status and not forgiven and await self.status(release) != "missing":
            self.stage = "cleanup"
            raise CourierError(result.failure)
        await (await self._enter("cleanup")).remove(release)
        self.record.trees.pop(release, None)

    async def address_of(self, release: str) -> str | None:
        return await (await self._enter("identify")).address_of(release)

    async def releases_of(self, deployment_id: str) -> list[str]:
        return await (await self._enter("identify")).releases_of(deployment_id)

    def warn(self, message: str) -> None:
        self._on_line(WARNING + message)

    async def relabel(self, release: str) -> None:
        await (await self._enter("upload")).write(release, address_file(self.record.target.address))

    def _seconds_left(self, *, is_restoring: bool) -> float:
        """How long a wait may last. That for a new release ends in time to start the old one again."""
        left = self._deadline - asyncio.get_running_loop().time()
        return max(left - min(SECONDS_TO_RESTORE, left / 4), SECONDS_TO_RESTORE if is_restoring else 0)

    async def _fault_in_state(self, release: str) -> str | None:
        status, result = await self._state(release)
        self._last_status = status
        return None if status in ("running", "unknown") else f"the service is {status}: {result.failure}"

    async def _fault_in_ports(self, ports: Sequence[int], *, is_required: bool = False) -> str | None:
        open_ports = await (await self._enter("health")).open_ports()
        if open_ports is None:
            reason = "the ports cannot be checked, because the host has no /proc/net/tcp"
            if is_required:
                raise CourierError(reason)
            self.warn(reason)
            return None
        closed = " ".join(str(port) for port in ports if port not in open_ports)
        return f"nothing listens on port {closed}" if closed else None

    async def _fault_in_health(self, health: Health) -> str | None:
        if not health.path:
            return await self._fault_in_ports([health.port], is_required=True)
        shell = await self._enter("health")
        url = f"http://127.0.0.1:{health.port}{health.path}"
        request = f"GET {url.partition('?')[0]}"  # the query may hold a token
        seconds = math.ceil(min(_SECONDS_PER_REQUEST, health.seconds))
        try:
            # wget has no limit on a whole request.
            async with asyncio.timeout(seconds + _SECONDS_PER_REQUEST):
                answer = await shell.request(url, seconds)
        except TimeoutError:
            return f"{request} did not finish"
        if isinstance(answer, str):
            return f"{request} got no answer: {answer}"
        hint = " (redirects are not followed)" if 300 <= answer < 400 else ""
        return None if answer == health.status else f"{request} answered {answer}, not {health.status}{hint}"

    async def _log_of(self, release: str) -> list[str]:
        """The service's last lines, which go when a failed release is cleaned up. Only built-in scripts give them."""
        if self._scripts.built_in_hash:
            with suppress(CourierError, RemoteError):
                return list((await self._script("log", release)).last_lines)
        return []

    async def _state(self, release: str) -> tuple[Status, Result]:
        result = await self._script("state", release)
        if "absent" in result.answers:
            return "missing", result
        return read_status(result.status, "\n".join(result.printed)), result

    async def _enter(self, stage: str) -> Shell:
        shell = await self.connect()
        self.stage = stage
        return shell

    async def _script(
        self, stage: str, release: str, arguments: Sequence[str] = (), secret: str | None = None
    ) -> Result:
        """The runtime is fetched and uploaded only if the host does not have the one of this release."""
        place = f"{self._scripts.class_name}/{self.record.target.os}"

        async def attempt() -> Result:
            tree_hash = self._scripts.built_in_hash or self.record.trees.get(release, "unknown")
            call = ScriptCall(tree_hash, place, stage, release, arguments, secret)
            return await (await self._enter(stage)).script(call)

        if "no-tree" not in (result := await attempt()).answers:
            return result
        self.stage = "fetch"
        tree = await self._scripts.tree()
        await (await self._enter("upload")).keep_tree(tree)
        self.record.trees[release] = tree.hash
        if "no-tree" in (result := await attempt()).answers:
            raise CourierError("the runtime vanished from the host after its upload")
        return result


Step = Callable[[Machine], Awaitable[None]]


async def _poll(find_fault: Callable[[], Awaitable[str | None]], seconds: float) -> None:
    """Asks at least once, until there is no fault. Raises the last one when the time is over."""
    loop = asyncio.get_running_loop()
    started, pause = loop.time(), 0.25
    while fault := await find_fault():
        if (waited := loop.time() - started) >= seconds:
            raise CourierError(f"after {waited:.0f} s, {fault}")
        await asyncio.sleep(min(pause, seconds - waited))
        pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)


def _require(result: Result) -> None:
    if "absent" in result.answers:
        raise CourierError("the release's directory is gone from the host")
    if result.status:
        raise CourierError(result.failure)
