"""The steps of a deployment on a Unix or a Windows host. Each is one call of a script in host_scripts/."""

from __future__ import annotations

import asyncio
import posixpath
import re
import secrets
import shlex
from abc import ABC, abstractmethod
from base64 import b64encode
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from io import BytesIO
from pathlib import Path
from subprocess import list2cmdline

from msgspec import Struct

from landform.bundled.courier.model import ReleaseExists
from landform.bundled.courier.release_files import File
from landform.bundled.courier.trees import Tree
from landform.remote.model import RemoteError, Session
from landform.remote.output import Output
from landform.remote.powershell import run_powershell

BASE = "/var/local/courier"

_ANSWER = "::courier:: "
_LINES_KEPT = 2000
_LINES_SHOWN = 20
_SECONDS_TO_KILL = 8
_FILES_AT_ONCE = 32


class ScriptCall(Struct, frozen=True):
    tree: str
    place: str  # CLASS/OS
    stage: str
    release: str
    arguments: Sequence[str] = ()
    secret: str | None = None  # the last argument, or standard input if the script takes it there


class Result:
    """What one call printed, with the host script's own answers set apart."""

    def __init__(self, on_line: Callable[[str], None]) -> None:
        self.status = 0
        self.answers: dict[str, str] = {}
        self.begun = asyncio.Event()
        self.printed: list[str] = []  # standard output
        self.last_lines: deque[str] = deque(maxlen=_LINES_SHOWN)  # both streams
        self._on_line = on_line

    def take_output(self, line: str) -> None:
        if line.startswith(_ANSWER):
            name, _, value = line.removeprefix(_ANSWER).partition(" ")
            self.answers.setdefault(name, value.strip())
            self.begun.set()
            return
        # Anything before the first answer comes from the login shell's start-up files.
        if self.begun.is_set() and len(self.printed) < _LINES_KEPT:
            self.printed.append(line)
        self.take_errors(line)

    def take_errors(self, line: str) -> None:
        if line.strip():
            self.last_lines.append(line)
            self._on_line(line)

    @property
    def failure(self) -> str:
        return "\n  ".join([f"exit status {self.status}", *self.last_lines])


class Shell(ABC):
    """Every method raises `RemoteError`, but a script's own failure is left in its result."""

    def __init__(self, session: Session, on_line: Callable[[str], None]) -> None:
        self.session = session
        self._on_line = on_line

    @abstractmethod
    async def prepare(self, release: str, files: Mapping[str, File]) -> None:
        """Creates the release's directory, or raises `ReleaseExists`."""

    @abstractmethod
    async def write(self, release: str, files: Mapping[str, File]) -> None: ...

    @abstractmethod
    async def keep_tree(self, tree: Tree) -> None: ...

    @abstractmethod
    async def script(self, call: ScriptCall) -> Result:
        """Answers "absent" if the release has no directory, and "no-tree" if the runtime must be uploaded first."""

    async def remove(self, release: str) -> None:
        await self._do("remove", {"release": release})

    async def address_of(self, release: str) -> str | None:
        """None if the host does not hold the release, and empty if it holds no address."""
        return (await self._do("address", {"release": release})).answers.get("address")

    async def releases_of(self, deployment_id: str) -> list[str]:
        """The releases on the host that this deployment put there. A copy that someone made of one does not count."""
        names = (await self._do("releases", {"deployment": deployment_id})).answers.get("releases", "").split("/")
        return [name for name in names if re.fullmatch("[0-9a-f]{16}", name)]

    async def open_ports(self) -> set[int] | None:
        """The TCP and UDP ports that anything listens on, or None if the host cannot tell."""
        listed = (await self._do("ports", {})).answers.get("ports")
        return None if listed is None else {int(port, 16) for port in listed.split()}

    async def request(self, url: str, seconds: int) -> int | str:
        """Sends a GET from the host, by no proxy and following no redirect. Returns the status, or why none came."""
        answers = (await self._do("request", {"url": url, "seconds": seconds})).answers
        return int(answers["status"]) if "status" in answers else answers.get("error") or "no reason is known"

    @abstractmethod
    async def require_http_client(self) -> None: ...

    @abstractmethod
    async def _send(self, action: str, parameters: Mapping[str, object], stdout: Output, stderr: Output) -> int: ...

    async def _do(self, action: str, parameters: Mapping[str, object]) -> Result:
        result = await self._call(action, parameters)
        if result.status:
            raise RemoteError(result.failure)
        return result

    async def _call(self, action: str, parameters: Mapping[str, object]) -> Result:
        result = Result(self._on_line)
        sending = asyncio.create_task(
            self._send(action, parameters, Output(result.take_output), Output(result.take_errors))
        )
        try:
            result.status = await asyncio.shield(sending)
        except asyncio.CancelledError:
            await self._kill(result)
            raise
        finally:
            sending.cancel()
            await asyncio.gather(sending, return_exceptions=True)
        return result

    async def _kill(self, running: Result) -> None:
        """Kills by a second command: sshd ignores signal requests from root, and a command outlives its channel."""
        with suppress(RemoteError, TimeoutError):
            async with asyncio.timeout(_SECONDS_TO_KILL):
                await running.begun.wait()
                await self._send("kill", {"group": running.answers["group"]}, Output(), Output())


class PosixShell(Shell):
    async def prepare(self, release: str, files: Mapping[str, File]) -> None:
        _require_new(release, await self._do("prepare", {"release": release}))
        await self.write(release, files)

    async def write(self, release: str, files: Mapping[str, File]) -> None:
        await self._upload(f"{BASE}/artifact/{release}", files)

    async def keep_tree(self, tree: Tree) -> None:
        uploaded = f"upload-{secrets.token_hex(8)}"
        for directory in sorted({posixpath.dirname(name) for name in tree.files}):
            await self.session.make_directory(f"{BASE}/trees/{uploaded}/{directory}")
        await self._upload(f"{BASE}/trees/{uploaded}", tree.files)
        await self._do("keep_tree", {"uploaded": uploaded, "tree": tree.hash})

    async def script(self, call: ScriptCall) -> Result:
        parameters = {"tree": call.tree, "place": call.place, "stage": call.stage, "release": call.release}
        secret = {} if call.secret is None else {"secret": call.secret}
        return await self._call("script", parameters | secret | {"arguments": shlex.join(call.arguments)})

    async def require_http_client(self) -> None:
        await self._do("require_http_client", {})

    async def _upload(self, directory: str, files: Mapping[str, File]) -> None:
        items = list(files.items())
        for start in range(0, len(items), _FILES_AT_ONCE):
            some = items[start : start + _FILES_AT_ONCE]
            await asyncio.gather(
                *(self.session.write(f"{directory}/{name}", BytesIO(file.content), file.mode) for name, file in some)
            )

    async def _send(self, action: str, parameters: Mapping[str, object], stdout: Output, stderr: Output) -> int:
        assignments = "".join(f"call_{name}={shlex.quote(str(value))}\n" for name, value in parameters.items())
        program = f"{assignments}{_script('posix.sh')}do_{action}\n"
        return await self.session.run("exec sh -s", stdout, stderr, stdin=program.encode())


class WindowsShell(Shell):
    """Files travel inside a call, because each command there costs a start of PowerShell."""

    async def prepare(self, release: str, files: Mapping[str, File]) -> None:
        _require_new(release, await self._do("prepare", {"release": release, "files": _encoded(files)}))

    async def write(self, release: str, files: Mapping[str, File]) -> None:
        await self._do("write", {"release": release, "files": _encoded(files)})

    async def keep_tree(self, tree: Tree) -> None:
        await self._do("keep_tree", {"tree": tree.hash, "files": _encoded(tree.files)})

    async def script(self, call: ScriptCall) -> Result:
        parameters = {
            "tree": call.tree,
            "place": call.place,
            "stage": call.stage,
            "release": call.release,
            "arguments": list2cmdline([call.stage, call.release, *call.arguments]),
            "secret": call.secret,
            "quoted_secret": None if call.secret is None else list2cmdline([call.secret]),
        }
        return await self._call("script", parameters)

    async def require_http_client(self) -> None:
        """PowerShell has one of its own."""

    async def _send(self, action: str, parameters: Mapping[str, object], stdout: Output, stderr: Output) -> int:
        call = {"action": action, **parameters}
        return await run_powershell(self.session, _script("windows.ps1"), call, stdout, stderr)


def _require_new(release: str, prepared: Result) -> None:
    if "exists" in prepared.answers:
        raise ReleaseExists(f"it already holds the release {release}. Is it another target, under a second address?")


def _encoded(files: Mapping[str, File]) -> dict[str, str]:
    return {name: b64encode(file.content).decode() for name, file in files.items()}


@cache
def _script(name: str) -> str:
    return (Path(__file__).with_name("host_scripts") / name).read_text("utf-8")
