"""The providers of one phase: each is opened on first use, and all are closed at its end."""

from __future__ import annotations

from collections.abc import Awaitable, Sequence
from functools import cached_property, partial
from typing import Protocol, TypeVar, runtime_checkable

from landform.addresses import ProviderSource
from landform.diagnostics import ConfigError, Error
from landform.engine.providers.call_site import CallSite
from landform.language.function import CallError, Function, from_schema
from landform.provider import Provider, ProviderFactories
from landform.schema import ProviderSchema
from landform.values.marks import strip_marks
from landform.values.value import Value

T = TypeVar("T")


async def _outcomes(calls: Sequence[Awaitable[T]]) -> Sequence[T | BaseException]:
    """Awaits all at once. A single call needs no task, and so no event loop."""
    if len(calls) > 1:
        import asyncio

        return await asyncio.gather(*calls, return_exceptions=True)
    try:
        return [await call for call in calls]
    except Exception as error:
        return [error]


class ProviderPool:
    def __init__(self, factories: ProviderFactories) -> None:
        self._factories = factories
        self.schemas: dict[ProviderSource, ProviderSchema] = {}
        self._first: dict[ProviderSource, Provider] = {}
        self._claimed: set[ProviderSource] = set()
        self._opened: list[Provider] = []
        self._functions: dict[tuple[ProviderSource, str], Function] = {}

    async def load_schemas(self) -> None:
        self._first = {source: self._open(source) for source in self._factories}
        results = await _outcomes([each.schema() for each in self._first.values()])
        for source, result in zip(self._first, results, strict=True):
            if isinstance(result, BaseException):
                raise result
            self.schemas[source] = result

    def schema(self, source: ProviderSource) -> ProviderSchema:
        return self.schemas[source.identity]

    def any_of(self, source: ProviderSource) -> Provider:
        """A provider for calls that need no configuration. It may be one that is configured."""
        return self._first[source.identity]

    def claim(self, source: ProviderSource) -> Provider:
        """A provider to configure. The first is the one that has validated, which saves starting a process."""
        if source.identity in self._claimed:
            return self._open(source.identity)
        self._claimed.add(source.identity)
        return self.any_of(source)

    def function(self, source: ProviderSource, name: str) -> Function | None:
        if (source, name) not in self._functions and (schema := self.schema(source).functions.get(name)):
            self._functions[source, name] = from_schema(schema, partial(self._call, source, name))
        return self._functions.get((source, name))

    def _call(self, source: ProviderSource, name: str, arguments: Sequence[Value]) -> Value:
        try:
            return self.any_of(source).call_function(name, arguments)
        except Error as error:
            first = error.diagnostics[0]
            raise CallError("the provider refused the call", quoting=first.detail or first.summary) from error

    def _open(self, source: ProviderSource) -> Provider:
        self._opened.append(self._factories[source]())
        return self._opened[-1]

    async def stop(self) -> None:
        # A provider that cannot be told to stop has died, which its calls in flight report.
        await _outcomes([each.stop() for each in self._opened])

    async def close(self) -> None:
        results = await _outcomes([each.close() for each in reversed(self._opened)])
        if failure := next((each for each in results if isinstance(each, BaseException)), None):
            raise failure


def _shared(work: Awaitable[T]) -> Awaitable[T]:
    """Starts the work, for any number of jobs to await."""
    import asyncio

    return asyncio.ensure_future(work)


class ProviderHandle(Protocol):
    config: Value

    def get(self) -> Awaitable[Provider]:
        """The provider, configured."""


@runtime_checkable
class DeferringProvider(Protocol):
    def offer_deferral(self) -> None:
        """Comes before `configure`. From then on, a call that changes nothing may be answered with `deferred`."""


class ConfiguredProvider:
    """One instance of a provider configuration. It is configured when an object first needs it."""

    def __init__(
        self, pool: ProviderPool, source: ProviderSource, config: Value, site: CallSite, *, may_defer: bool = False
    ) -> None:
        self.config, self.site = config, site
        self._pool, self._source, self._may_defer = pool, source, may_defer
        site.conceal(config, pool.schema(source).config)

    def get(self) -> Awaitable[Provider]:
        return self._configuring

    async def validate(self) -> None:
        await self._validating

    @cached_property
    def _configuring(self) -> Awaitable[Provider]:
        return _shared(self._configure())

    @cached_property
    def _validating(self) -> Awaitable[Provider]:
        return _shared(self._validate())

    async def _configure(self) -> Provider:
        provider = await self._validating
        if self._may_defer and isinstance(provider, DeferringProvider):
            provider.offer_deferral()
        await self.site.check(provider.configure(strip_marks(self.config)))
        return provider

    async def _validate(self) -> Provider:
        provider = self._pool.claim(self._source)
        for name, attribute in (await provider.schema()).config.attributes.items():
            # With no provider block, nothing else has looked for required arguments.
            if attribute.required and self.site.body is None:
                detail = f'{self._source.short} needs a provider block that sets "{name}".'
                raise ConfigError("Missing required argument", detail, at=self.site.range)
        await self.site.check(provider.validate_config(strip_marks(self.config)))
        return provider
