"""One host during one operation: a connection made on first use, and the stages of the service script."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol

from landform.bundled.courier.decide import read_status
from landform.bundled.courier.model import Artifact, CourierError, Status
from landform.bundled.courier.private_state import HostRecord
from landform.bundled.courier.release_files import address_file, release_files
from landform.bundled.courier.shells import PosixShell, Result, ScriptCall, Shell, WindowsShell
from landform.bundled.courier.trees import Tree
from landform.remote.network import Network

SECONDS_TO_RESTORE = 30
_LONGEST_PAUSE_SECONDS = 2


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

    async def connect(self) -> Shell:
        if self._shell is None or self._shell.session.is_closed:
            self.stage = "connect"
            session = await self._network.open(self.record.target.route)
            self._shell = (WindowsShell if self.record.target.os == "windows" else PosixShell)(session, self._on_line)
        return self._shell

    async def set_up(self, release: str, artifact: Artifact) -> None:
        shell = await self._enter("upload")
        await shell.prepare(release, release_files(artifact, self.record.target.address))
        login = artifact.login
        arguments = [artifact.uri, artifact.digest, *([login.type, login.user] if login else [])]
        _require(await self._script("setup", release, arguments, login.secret if login else None))

    async def start(self, release: str) -> Status:
        """Returns once the service runs, or cannot tell. It gives up in time to go back to the old release."""
        _require(await self._script("start", release))
        loop = asyncio.get_running_loop()
        started, pause = loop.time(), 0.25
        give_up = self._deadline - min(SECONDS_TO_RESTORE, (self._deadline - started) / 4)
        while True:
            status, result = await self._state(release)
            if status in ("running", "unknown"):
                return status
            if loop.time() >= give_up:
                waited = f"timed out {loop.time() - started:.0f} s after its start"
                raise CourierError(f"the service is {status}, and the wait for it {waited}: {result.failure}")
            await asyncio.sleep(min(pause, give_up - loop.time()))
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)

    async def stop(self, release: str) -> None:
        result = await self._script("stop", release)
        if "absent" not in result.answers:
            _require(result)

    async def status(self, release: str) -> Status:
        return (await self._state(release))[0]

    async def discard(self, release: str, *, may_fail: bool) -> None:
        """A failed `cleanup` is also forgiven if it leaves no service behind."""
        result = await self._script("cleanup", release)
        forgiven = may_fail or "absent" in result.answers
        if result.status and not forgiven and await self.status(release) != "missing":
            self.stage = "cleanup"
            raise CourierError(result.failure)
        await (await self._enter("cleanup")).remove(release)
        self.record.trees.pop(release, None)

    async def address_of(self, release: str) -> str | None:
        return await (await self._enter("identify")).address_of(release)

    async def relabel(self, release: str) -> None:
        await (await self._enter("upload")).write(release, address_file(self.record.target.address))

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


def _require(result: Result) -> None:
    if "absent" in result.answers:
        raise CourierError("the release's directory is gone from the host")
    if result.status:
        raise CourierError(result.failure)
