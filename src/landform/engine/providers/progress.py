"""The events that report the start, the course and the end of an operation on one object."""

from __future__ import annotations

import time
from functools import partial

from landform.engine.providers.call_site import CallSite
from landform.events import Listener, Operation, OperationFinished, OperationOutput, OperationStarted
from landform.provider import DeferringErrors, call_progress
from landform.state.model import Slot
from landform.values.types import STRING
from landform.values.value import Value


class Progress:
    """Set `result` within the block, and the end is reported with that object's id."""

    __slots__ = ("_address", "_began", "_deposed", "_emit", "_operation", "_output", "_token", "result")

    def __init__(self, emit: Listener, site: CallSite, slot: Slot, operation: Operation, value: Value) -> None:
        self._emit, self._address, self._deposed, self._operation = emit, str(slot.address), slot.deposed, operation
        self._output = DeferringErrors(partial(_say, emit, site, slot, operation))
        self.result = value
        self._began = time.monotonic()

    def __enter__(self) -> Progress:
        self._emit(OperationStarted(self._address, self._operation, _shown_id(self.result), self._deposed))
        self._token = call_progress.set(self._output)
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        call_progress.reset(self._token)
        seconds, shown = time.monotonic() - self._began, _shown_id(self.result)
        self._emit(
            OperationFinished(self._address, self._operation, seconds, shown, self._deposed, failure is not None)
        )
        self._output.raise_any()


def _say(emit: Listener, site: CallSite, slot: Slot, operation: Operation, message: str) -> None:
    emit(OperationOutput(str(slot.address), operation, site.mask(message), slot.deposed))


def _shown_id(value: Value) -> str | None:
    """The id to print beside an address, from an object or from the id itself."""
    found = value.raw.get("id") if type(value.raw) is dict else value
    return found.raw if found is not None and found.type is STRING and not found.flags | value.marks else None
