"""One call of an author's method: the object that it gets, where it runs, and what becomes of its outcome."""

from __future__ import annotations

import asyncio
import inspect
import math
from collections.abc import Callable
from contextvars import copy_context
from functools import partial
from typing import Any, Final

import msgspec

from landform.diagnostics import Blame, Diagnostic, Severity
from landform.sdk.context import Context
from landform.sdk.objects import Object
from landform.sdk.reports import diagnostics_of, without_secrets
from landform.sdk.threads import Threads
from landform.sdk.unknowns import tolerating_unknowns
from landform.values.paths import ConversionError
from landform.values.python import Use
from landform.values.value import Value, object_of

# Lets the author's own wait run out first, since it can say what it was waiting for.
_GRACE_SECONDS: Final = 0.25


class Call:
    def __init__(self, task: str, cls: type[Object], context: Context, threads: Threads) -> None:
        self.context = context
        self.error: BaseException | None = None
        self._task = task
        self._cls = cls
        self._threads = threads
        self._objects: list[object] = [context._provider]
        self._stored_private = b""

    def bind(self, value: Value) -> Any:
        """The value as an instance of the author's class, whose `context` is this call's."""
        instance = self._cls._record.decode(value)
        vars(instance)["_context"] = self.context
        self._objects.append(instance)
        return instance

    def load(self, *, prior: Value | None = None, config: Value | None = None, private: bytes = b"") -> None:
        self.context._prior = self.bind(prior) if prior else None
        self.context._config = config
        self._stored_private = private
        self.context.private = _decode_private(private)

    async def run(self, method: Callable[..., Any], *arguments: object) -> Any:
        """The method's result or, if it fails, None with `error` set."""
        try:
            with tolerating_unknowns(self._cls, self._warn_of_unknown):
                if inspect.iscoroutinefunction(method):
                    outcome = method(*arguments)
                else:
                    call = partial(copy_context().run, _contained, method, arguments)
                    outcome = await asyncio.wrap_future(self._threads.submit(call))
                return await self._in_time(outcome) if inspect.isawaitable(outcome) else outcome
        except asyncio.CancelledError as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            self.fail(error)  # The author's code cancelled something of its own, and let that escape.
        except BaseException as error:  # Such as `sys.exit` and `pytest.fail`. A real Ctrl-C lands on another thread.
            self.fail(error)
        return None

    def fail(self, error: BaseException) -> None:
        self.error = error

    def encode(self, instance: object, fallback: Value) -> Value:
        """Field by field, so that one wrong result does not lose an object that now exists."""
        if not isinstance(instance, self._cls):
            self._complain(f"The method returned {type(instance).__name__} instead of {self._cls.__name__}.")
            return fallback
        attributes = dict(fallback.raw)
        for name, field in self._cls._record.fields.items():
            try:
                attributes[name] = field.encode(getattr(instance, field.python_name))
            except ConversionError as error:
                self._complain(f"A field of {self._cls.__name__} does not fit its annotation: {error}.")
        return object_of(attributes)

    def private(self) -> bytes:
        if self.context.private == _decode_private(self._stored_private):
            return self._stored_private
        try:
            return msgspec.json.encode(self.context.private, order="sorted")
        except TypeError as error:
            self._complain(f"Private data must be JSON: {error}.")
            return self._stored_private

    def diagnostics(self) -> list[Diagnostic]:
        failures = diagnostics_of(self.error, self._task) if self.error else []
        return without_secrets([*dict.fromkeys(self.context._diagnostics), *failures], *self._objects)

    def _warn_of_unknown(self, use: Use, place: str) -> None:
        if use == "ordered" and self._task.startswith("validate "):
            return  # That raises `TypeError`, which only puts the validation off until the value is known.
        detail = f"A value that is not known until apply was {use} at {place}. Check `is_known(value)` first."
        self.context.warn("Provider used an unknown value", detail)

    def _complain(self, detail: str) -> None:
        self.context._diagnostics.append(
            Diagnostic(Severity.ERROR, f"Failed to {self._task}", detail, blame=Blame.PROVIDER)
        )

    async def _in_time(self, outcome: Any) -> Any:
        left = self.context.seconds_left
        scope = asyncio.timeout(left + _GRACE_SECONDS if left < math.inf else None)
        try:
            async with scope:
                return await outcome
        except TimeoutError:
            if scope.expired():
                raise self.context._timed_out() from None
            raise


def _contained(method: Callable[..., Any], arguments: tuple[object, ...]) -> Any:
    try:
        return method(*arguments)
    except StopIteration as error:
        # As from `next()` with no match. A future cannot carry it, and would never finish.
        raise RuntimeError("StopIteration: an iterator had no more items").with_traceback(error.__traceback__) from None


def _decode_private(data: bytes) -> dict[str, Any]:
    """The state may come from another implementation of the resource, whose private data is its own affair."""
    try:
        return msgspec.json.decode(data, type=dict[str, Any]) if data else {}
    except msgspec.DecodeError:
        return {}
