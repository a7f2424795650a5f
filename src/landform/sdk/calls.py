"""One request from an engine, and the author's code that runs for it.

That code is more than the method: validators, `normalize`, and even the `__str__` of an exception are the author's too.
Any of it may fail after an object has been made, and any failure may quote a secret. So nothing that it raises leaves a
`Call`. It is collected, and comes out as masked diagnostics beside the best value there is.
"""

from __future__ import annotations

import asyncio
import inspect
import math
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import partial
from typing import Any, Final, TypeVar, cast

import msgspec
from msgspec.structs import replace

from landform.diagnostics import Diagnostic
from landform.limits import MAX_NESTING
from landform.loops import in_turn
from landform.masking import mask
from landform.provider import Reply, call_progress, call_secrets
from landform.sdk.callbacks import until_a_callback
from landform.sdk.context import Context, SharedContext
from landform.sdk.errors import Failure
from landform.sdk.objects import Object
from landform.sdk.pairing import keep_spelling
from landform.sdk.planning import with_defaults
from landform.sdk.reports import as_text, describe, diagnostics_of
from landform.sdk.secrets import masking_log, secrets_in
from landform.sdk.timeouts import duration_for
from landform.sdk.unknowns import tolerating_unknowns
from landform.values.marks import unknown_as_null
from landform.values.numbers import is_infinite
from landform.values.paths import ConversionError
from landform.values.python import Use
from landform.values.types import NUMBER
from landform.values.value import Value, children, object_of

T = TypeVar("T")

# Lets the author's own wait run out first, since it can say what it was waiting for.
_GRACE_SECONDS: Final = 0.25


class Call:
    """`inputs` are the values of `cls` in the request. Their secret fields are masked, as are the provider's."""

    def __init__(
        self,
        operation: str,
        subject: str,
        cls: type[Object],
        inputs: Sequence[Value],
        shared: SharedContext,
        provider: object,
    ) -> None:
        self.operation = operation
        self.context = Context(shared, self._report, provider)
        self.show_progress = call_progress.get()
        self.errors: list[BaseException] = []
        self.found: list[Diagnostic] = []  # by checks that come before the method
        self._task = f"{operation} {subject}"
        self._cls = cls
        self._inputs = inputs
        self._shared = shared
        self._objects: list[object] = [provider]
        self._hidden: list[object] = []
        self._stored_private = b""
        self._marked = call_secrets.get()
        self._loop, self._loop_thread = asyncio.get_running_loop(), threading.get_ident()
        self._is_running = False
        self._last_progress = ""

    def begin(
        self,
        *,
        timeouts_of: Value | None = None,
        prior: Value | None = None,
        config: Value | None = None,
        private: bytes = b"",
    ) -> None:
        """Makes a new context for the next method, and starts its clock."""
        timeouts = getattr(self._cls, "_timeouts", None)
        timeout = duration_for(timeouts, self.operation, timeouts_of) if timeouts_of else None
        self.context = Context(self._shared, self._report, self.context._provider, timeout)
        self.context._prior = self.bind(prior) if prior else None
        self.context._config = config
        self.context.private = _decode_private(private)
        self._stored_private = private

    def bind(self, value: Value) -> Any:
        """The value as an instance of the author's class, whose `context` is this call's."""
        instance = self._cls._object_shape.decode(value)
        self.adopt(instance)
        return instance

    def adopt(self, instance: Object) -> None:
        vars(instance)["_context"] = self.context
        self._objects.append(instance)

    def hide(self, data: object) -> None:
        """Masks all of this data, whatever its fields say."""
        self._hidden.append(data)

    @contextmanager
    def collecting_errors(self) -> Iterator[None]:
        """Adds any exception to `errors`, even `sys.exit` or `pytest.fail`. A real Ctrl-C lands on another thread."""
        try:
            yield
        except GeneratorExit:
            raise
        except BaseException as error:
            # The author's code may cancel something of its own, and let that escape.
            if isinstance(error, asyncio.CancelledError) and (task := asyncio.current_task()) and task.cancelling():
                raise
            self.errors.append(error)

    def complain(self, detail: str) -> None:
        self.errors.append(Failure(f"Failed to {self._task}", detail))

    async def answer(self, work: Awaitable[Reply], on_failure: Reply) -> Reply:
        """The reply that `work` gives, or `on_failure` if it raises, with this call's diagnostics."""
        reply = on_failure
        with self.collecting_errors():
            reply = await work
        return replace(reply, diagnostics=self.diagnostics())

    async def run(self, method: Callable[..., Any], *arguments: object) -> Any:
        """The method's result or, if it fails, None with the reason in `errors`."""
        with (
            self.collecting_errors(),
            masking_log(self.context.log, self._secrets),
            tolerating_unknowns(self._cls, self._warn_of_unknown),
        ):
            self._is_running = True
            try:
                is_async = inspect.iscoroutinefunction(method)
                outcome = method(*arguments) if is_async else await self._on_thread(method, *arguments)
                return await self._in_time(outcome) if inspect.isawaitable(outcome) else outcome
            finally:
                self._is_running = False
        return None

    async def _on_thread(self, work: Callable[..., T], *arguments: object) -> T:
        call = partial(copy_context().run, _contained, work, arguments)
        return cast(T, await self._shared.threads.submit(call))

    async def with_callbacks(self, work: Callable[[], T]) -> T:
        """Does work that has no effects, and may call validators or `normalize`. Those need not be thread-safe."""
        with until_a_callback():
            return work()
        return await self._on_thread(in_turn(work))

    async def with_defaults(self, config: Value) -> Value:
        return await self.with_callbacks(lambda: with_defaults(self._cls._object_shape, config))

    async def results(self, instance: object, start: Value) -> Value:
        """The value of a data source or an ephemeral resource, whose method began with `start`."""
        value = unknown_as_null(self.encode(instance, start))
        # Unlike in a resource, an empty result must not turn into the null that it was before the method.
        results = {name: value.raw[name] for name, each in start.raw.items() if each.is_null}
        respelled = await self.with_callbacks(lambda: keep_spelling(self._cls._object_shape, value, start))
        return object_of(respelled.raw | results)

    def outcome(self, returned: object, instance: T) -> T:
        """The result of a method: the object that it returned, or else its `self`."""
        if isinstance(returned, self._cls):
            self._objects.append(returned)
            return cast(T, returned)
        if returned is not None:
            self.complain(f"The method returned {type(returned).__name__} instead of {self._cls.__name__}.")
        return instance

    def encode(self, instance: object, fallback: Value) -> Value:
        """Encodes field by field, so that one wrong result does not lose an object that now exists."""
        attributes = dict(fallback.raw)
        for name, field in self._cls._object_shape.fields.items():
            try:
                attributes[name] = storable(field.encode(getattr(instance, field.python_name)), name)
            except ConversionError as error:
                self.complain(f"A field of {self._cls.__name__} does not fit its annotation: {error}.")
            except BaseException as error:
                self.complain(f"{self._cls.__name__}.{field.python_name} cannot be stored: {describe(error)}")
        return object_of(attributes)

    def private(self) -> bytes:
        """The private data to store. If the method left any that cannot be, it stays as it was."""
        try:
            if self.context.private != _decode_private(self._stored_private):
                return msgspec.json.encode(self.context.private, order="sorted")
        except Exception as error:
            self.complain(f"Private data must be JSON: {describe(error)}")
        return self._stored_private

    def diagnostics(self) -> list[Diagnostic]:
        failures = [each for error in self.errors for each in diagnostics_of(error, self._task)]
        found = [*self.found, *dict.fromkeys(self.context._diagnostics), *failures]
        secrets = self._secrets() if found else []
        return [replace(each, summary=mask(each.summary, secrets), detail=mask(each.detail, secrets)) for each in found]

    def _report(self, message: str) -> None:
        """Any thread may call this. Listeners are called on the loop's, as for every other event."""
        text = mask(as_text(message), [*self._secrets(), *self._marked()])
        if threading.get_ident() == self._loop_thread:
            self._show(text)
        else:
            with suppress(RuntimeError):  # The thread has outlived the run.
                self._loop.call_soon_threadsafe(self._show, text)

    def _show(self, text: str) -> None:
        if text.strip() and text != self._last_progress:
            self._last_progress = text
            if self.show_progress and self._is_running:
                self.show_progress(text)
            else:
                self.context.log.info("%s: %s", self._task, text)

    def _secrets(self) -> list[str]:
        objects = [*self._objects, *self._shared.opened, self.context._kept]
        for value in self._inputs:  # as they came, for a method may have changed its own copy
            with suppress(OverflowError):  # a number beyond a float, which is then the failure that is reported
                objects.append(self._cls._object_shape.decode(value))
        return [*secrets_in(objects), *secrets_in(self._hidden, is_secret=True)]

    def _warn_of_unknown(self, use: Use, place: str) -> None:
        if use == "ordered" and self.operation == "validate":
            return  # That raises `TypeError`, which only puts the validation off until the value is known.
        detail = f"A value that is not known until apply was {use} at {place}. Check `is_known(value)` first."
        self.context.warn("Provider used an unknown value", detail)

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


def storable(value: Value, name: str) -> Value:
    """The value of the field `name`. Raises `ConversionError` if a state could not hold it."""
    level = [value]
    for _ in range(MAX_NESTING):
        if any(each.type is NUMBER and each.is_known and not each.is_null and is_infinite(each) for each in level):
            raise ConversionError("a state cannot hold infinity").within(name)
        if not (level := [child for each in level for child in children(each)]):
            return value
    raise ConversionError(f"a state cannot hold more than {MAX_NESTING} levels of nesting").within(name)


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
