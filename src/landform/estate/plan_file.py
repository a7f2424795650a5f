"""The saved plan of an estate: a line that names the format and its version, then one msgpack document.

Only the names of the stacks are outside their parts. All that an apply goes by is inside, and so is encrypted and
authenticated whenever that stack's plans are.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Final, TypeVar

from msgspec import MsgspecError, Struct, msgpack

from landform.diagnostics import Diagnostic, ExternalError, StalePlanError
from landform.estate.graph import Graph
from landform.estate.jobs import Job
from landform.estate.sealing import seal, unseal
from landform.estate.site import Site
from landform.estate.tasks import MemoryPreviews, Part, StackResult, Task, decode_message, encode_message
from landform.events import StackStatus
from landform.plans.counts import Applied
from landform.plans.file import is_plan
from landform.plans.model import ESTATE_PLAN_MAGIC, Refresh
from landform.state.formats import SEALED

T = TypeVar("T")

_VERSION: Final = b"1"
_PARTS: Final[tuple[Part, ...]] = ("plan", "outputs")


class _Binding(Struct, frozen=True):
    """What makes a stack the one that was planned."""

    name: str
    path: str
    state: str
    upstreams: tuple[str, ...]


class _StackPart(Struct):
    binding: _Binding
    destroy: bool
    refresh: Refresh
    status: StackStatus
    counts: Applied
    previews: dict[Part, bytes]
    warnings: tuple[Diagnostic, ...] = ()


def _binding_of(graph: Graph, name: str) -> _Binding:
    stack = graph.by_name[name]
    return _Binding(name, stack.path, stack.state, tuple(sorted(graph.upstreams[name])))


def encode_estate_plan(job: Job, results: Mapping[str, StackResult]) -> bytes:
    parts = {}
    for name, result in results.items():
        previews = {part: data for part in _PARTS if (data := job.previews.get(name, part))}
        binding, task, warnings = _binding_of(job.graph, name), job.task, result.diagnostics
        part = _StackPart(binding, task.destroy, task.refresh, result.status, result.counts, previews, warnings)
        parts[name] = seal(job.site, job.graph.by_name[name], encode_message(part))
    return b"%s%s\n%s" % (ESTATE_PLAN_MAGIC, _VERSION, msgpack.encode(parts))


def decode_estate_plan(data: bytes, file: str, site: Site, graph: Graph) -> tuple[Job, dict[str, StackResult]]:
    previews, results, modes = MemoryPreviews(), dict[str, StackResult](), set[tuple[bool, Refresh]]()
    for name, sealed in _decoded(_body(data, file), dict[str, bytes], file).items():
        if name not in graph.by_name:
            raise _other_estate(f'{file} has a stack "{name}", and this estate does not.')
        clear = unseal(site, graph.by_name[name], sealed, f'The part of {file} for "{name}"')
        part = _decoded(clear, _StackPart, file)
        if part.binding != _binding_of(graph, name):
            raise _other_estate(f'In {file}, the stack "{name}" has another folder, state or set of upstreams.')
        for kind, content in part.previews.items():
            previews.put(name, kind, content)
        results[name] = StackResult(name, part.status, part.counts, part.warnings)
        modes.add((part.destroy, part.refresh))
    if len(modes) > 1:
        raise _unreadable(f"{file} has parts of different plans. Make the plan again.")
    destroy, refresh = modes.pop() if modes else (False, True)
    names = [name for name in graph.by_name if name in results]
    return Job(site, graph, names, Task(operation="plan", destroy=destroy, refresh=refresh), previews), results


def _body(data: bytes, file: str) -> bytes:
    header, _, body = data.partition(b"\n")
    if not header.startswith(ESTATE_PLAN_MAGIC):
        if is_plan(data) or data.startswith(SEALED):
            raise _unreadable(f'{file} is the plan of one stack. Use "landform apply" in that stack\'s folder.')
        raise _unreadable(f'{file} is not the saved plan of an estate. "landform all plan -out=FILE" makes one.')
    if (version := header.removeprefix(ESTATE_PLAN_MAGIC)[:20]) != _VERSION:
        found, known = version.decode(errors="replace"), _VERSION.decode()
        raise _unreadable(f"{file} has format version {found}, and this landform reads up to version {known}.")
    return body


def _decoded(data: bytes, kind: type[T], file: str) -> T:
    try:
        return decode_message(data, kind)
    except (MsgspecError, UnicodeError):
        raise _unreadable(f"{file} is damaged or cut short. Make the plan again.") from None


def _unreadable(detail: str) -> ExternalError:
    return ExternalError("Failed to read the plan file", detail)


def _other_estate(detail: str) -> StalePlanError:
    return StalePlanError("Saved plan does not match the estate", f"{detail} Plan again.")
