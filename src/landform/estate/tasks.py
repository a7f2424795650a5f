"""What a runner asks of one stack, and what comes back."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final, Literal, Protocol, TypeVar

from msgspec import Struct, msgpack

from landform.diagnostics import Diagnostic, SourceFile
from landform.events import StackOperation, StackStatus
from landform.plans.counts import Applied
from landform.plans.model import Refresh

T = TypeVar("T")

Part = Literal["plan", "outputs"]
STILL_READ: Final = "Stack is still in use"  # the summary of an error that refuses a whole destroy


class Task(Struct, frozen=True, kw_only=True):
    """The same for every stack of a run. It holds no secret."""

    operation: StackOperation
    destroy: bool = False
    refresh: Refresh = True
    workspace_options: dict[str, Any] = {}  # arguments of `Workspace`, such as `parallelism` and `lock`
    init_options: dict[str, Any] = {}  # arguments of `Workspace.init`

    @property
    def is_ordered(self) -> bool:
        """Whether the stacks wait for each other. A destroy goes in reverse."""
        return self.operation in ("plan", "apply")


class StackResult(Struct, frozen=True):
    """How one stack's part of an operation ended."""

    name: str
    status: StackStatus
    counts: Applied = Applied()  # what is planned, or what was applied, if only in part
    diagnostics: tuple[Diagnostic, ...] = ()  # errors and warnings; file names are from the estate's root
    blocked_by: str | None = None  # the failed stack that this one was skipped for; None after an interrupt

    @property
    def succeeded(self) -> bool:
        return self.status not in ("failed", "skipped")

    @property
    def reason(self) -> str:
        """Why it failed or was skipped, in a few words. Empty if it succeeded."""
        if self.status == "skipped":
            return f"{self.blocked_by} failed" if self.blocked_by else "not started, because the run was interrupted"
        errors = [each.summary for each in self.diagnostics if each.is_error]
        return f"{errors[0]}, and {len(errors) - 1} more" if len(errors) > 1 else "".join(errors)


class Previews(Protocol):
    """Where the previews of one run are kept. They come and go in clear, so a store on a disk must seal them."""

    def get(self, stack: str, part: Part) -> bytes | None:
        """None if this run has not planned the stack."""

    def put(self, stack: str, part: Part, data: bytes) -> None: ...


class MemoryPreviews:
    def __init__(self) -> None:
        self._parts: dict[tuple[str, Part], bytes] = {}

    def get(self, stack: str, part: Part) -> bytes | None:
        return self._parts.get((stack, part))

    def put(self, stack: str, part: Part, data: bytes) -> None:
        self._parts[stack, part] = data


def encode_message(message: object) -> bytes:
    """A result or an event, as msgpack. Unlike a pickle, it keeps the source text that a diagnostic quotes."""
    return msgpack.encode(message, enc_hook=_pack_file)


def decode_message(data: bytes, kind: Callable[..., T]) -> T:
    decoded: T = msgpack.decode(data, type=kind, dec_hook=_unpack_file)
    return decoded


def _pack_file(file: SourceFile) -> tuple[str, str, bool]:
    """Of a secret file, only the positions are kept."""
    text = "\n".join(" " * len(line) for line in file.text.split("\n")) if file.is_secret else file.text
    return file.name, text, file.is_secret


def _unpack_file(_: type, packed: tuple[str, str, bool]) -> SourceFile:
    name, text, is_secret = packed
    return SourceFile(name, text, is_secret=is_secret)
