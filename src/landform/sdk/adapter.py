"""A provider class behind the engine's `Provider` interface. The same adapter serves the peers over gRPC."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from landform.addresses import Mode, ProviderSource
from landform.context import Context as RunContext
from landform.diagnostics import ConfigError, ProviderError, warning
from landform.loops import in_turn
from landform.provider import ChangeRequest, DeferringErrors, Diagnostics, Reply
from landform.schema import ProviderSchema
from landform.sdk.calls import Call
from landform.sdk.checks import check_config
from landform.sdk.context import SharedContext
from landform.sdk.errors import Failure
from landform.sdk.leases import Leases
from landform.sdk.lifecycle import Lifecycle
from landform.sdk.objects import Object
from landform.sdk.reports import describe
from landform.sdk.resources import DataSource, Provider, overrides, type_name_of
from landform.sdk.schemas import provider_schema
from landform.state.model import Identity, StoredObject
from landform.values.convert import ConversionError, convert
from landform.values.json_codec import encode_json
from landform.values.value import Value, null, object_of, string


class PythonProvider:
    def __init__(self, cls: type[Provider], name: str, context: RunContext) -> None:
        self._cls = cls
        self._name = name
        self._subject = f"the provider {name}"
        self._context = context
        self._schema = provider_schema(cls, name)
        self._shared = SharedContext(name, context.directory, context.env)
        self._instance: Provider | None = None
        self._is_configured = False
        self._functions = {each.name: each for each in cls._functions}
        self._data_sources = {type_name_of(each, name): each for each in cls._data_sources}
        self._ephemerals = {type_name_of(each, name): each for each in cls._ephemeral_classes}
        self._actions = {type_name_of(each, name): each for each in cls._action_classes}
        resources = {type_name_of(each, name): each for each in cls._resources}
        self._resources = {
            type_name: Lifecycle(each, type_name, self._schema.resources[type_name].block)
            for type_name, each in resources.items()
        }
        self._classes: Mapping[Mode, Mapping[str, type[Object]]] = {
            "managed": resources,
            "data": self._data_sources,
            "ephemeral": self._ephemerals,
            "action": self._actions,
        }
        self._leases = Leases(self._shared, self._call)

    async def schema(self) -> ProviderSchema:
        return self._schema

    async def validate_config(self, config: Value) -> Diagnostics:
        return await self._validate(self._cls, self._subject, self._with_environment(config))

    async def configure(self, config: Value) -> Diagnostics:
        shape, config = self._cls._object_shape, self._with_environment(config)
        for name, field in shape.fields.items():
            if field.is_required and field.options.env and config.raw[name].is_null:
                detail = f'Set "{name}" of the provider {self._name}, or the variable {field.options.env[0]}.'
                raise ConfigError("Missing required argument", detail)
        call = self._call("configure", self._subject, self._cls, config)
        with call.collecting_errors():
            call.begin(config=config)
            self._instance = instance = call.bind(await call.with_defaults(config))
            if config.is_wholly_known:
                await call.run(instance.configure)
                self._is_configured = not call.errors
        return call.diagnostics()

    async def validate(self, mode: Mode, type_name: str, config: Value) -> Diagnostics:
        return await self._validate(self._classes[mode][type_name], type_name, config)

    async def upgrade(self, type_name: str, stored: StoredObject) -> Reply:
        resource, data = self._resources[type_name], self._attributes(type_name, stored)
        call = self._call("upgrade", type_name, resource.cls)
        upgrading = resource.upgrade(call, stored.schema_version, data, stored.private)
        reply = await call.answer(upgrading, Reply(resource.nothing, stored.private))
        if stored.identity is None or call.errors:
            return reply
        upgraded = await self.upgrade_identity(type_name, stored.identity)
        return replace(reply, identity=upgraded.identity, diagnostics=[*reply.diagnostics, *upgraded.diagnostics])

    async def upgrade_identity(self, type_name: str, stored: Identity) -> Reply:
        resource = self._resources[type_name]
        call = self._call("upgrade the identity of", type_name, resource.cls)
        return await call.answer(resource.upgrade_identity(call, stored), Reply(resource.nothing))

    async def move(self, type_name: str, source: ProviderSource, source_type: str, stored: StoredObject) -> Reply:
        resource = self._resources[type_name]
        if stored.flat_attributes is not None:  # which only the other type's schema can decode
            detail = f"This {source_type} is stored in the format of Terraform 0.11. Apply once before you move it."
            raise ProviderError("Unsupported move across resource types", detail)
        call = self._call("move", type_name, resource.cls)
        moving = resource.move(call, source_type, stored.schema_version, stored.attributes or b"{}", stored.private)
        return resource.identified(await call.answer(moving, Reply(resource.nothing, stored.private)))

    async def read(self, type_name: str, prior: Reply, meta: Value | None = None) -> Reply:
        resource = self._resources[type_name]
        if not self._is_configured:
            unread = warning(
                "Resource not refreshed", self._unconfigured(f"{type_name} is taken to be as it was stored")
            )
            return resource.identified(Reply(prior.value, prior.private, diagnostics=[unread]))
        call = self._call("read", type_name, resource.cls, prior.value)
        return resource.identified(await call.answer(resource.read(call, prior), prior))

    async def plan(self, request: ChangeRequest) -> Reply:
        resource = self._resources[request.type_name]
        call = self._call("plan", request.type_name, resource.cls, request.prior, request.config)
        return resource.identified(await call.answer(resource.plan(call, request), Reply(request.new, request.private)))

    async def apply(self, request: ChangeRequest) -> Reply:
        self._require_configuration(f"{request.type_name} cannot be changed")
        resource = self._resources[request.type_name]
        operation = "delete" if request.new.is_null else "create" if request.prior.is_null else "update"
        call = self._call(operation, request.type_name, resource.cls, request.prior, request.new, request.config)
        change = resource.delete if operation == "delete" else resource.write
        return resource.identified(await call.answer(change(call, request), Reply(request.prior, request.private)))

    async def import_object(self, type_name: str, target: str | Value) -> Reply:
        self._require_configuration(f"{type_name} cannot be imported")
        resource = self._resources[type_name]
        call = self._call("import", type_name, resource.cls)
        importing = (
            resource.import_id(call, target) if isinstance(target, str) else resource.import_identity(call, target)
        )
        return resource.identified(await call.answer(importing, Reply(resource.nothing)))

    async def read_data(self, type_name: str, config: Value, meta: Value | None = None) -> Reply:
        self._require_configuration(f"{type_name} cannot be read")
        cls = self._data_sources[type_name]
        call = self._call("read", type_name, cls, config)
        return await call.answer(_read_data(call, cls, config), Reply(null(cls._object_shape.type)))

    async def open_ephemeral(self, type_name: str, config: Value) -> Reply:
        self._require_configuration(f"{type_name} cannot be opened")
        return await self._leases.open(type_name, self._ephemerals[type_name], config)

    async def renew_ephemeral(self, type_name: str, private: bytes) -> Reply:
        return await self._leases.renew(private)

    async def close_ephemeral(self, type_name: str, private: bytes) -> Diagnostics:
        return await self._leases.close(private)

    async def plan_action(self, type_name: str, config: Value) -> Diagnostics:
        return await self._act("plan", type_name, config) if overrides(self._actions[type_name], "plan") else []

    async def invoke_action(self, type_name: str, config: Value, progress: Callable[[str], None]) -> Diagnostics:
        self._require_configuration(f"{type_name} cannot be invoked")
        return await self._act("invoke", type_name, config, progress)

    def call_function(self, name: str, arguments: Sequence[Value]) -> Value:
        try:
            return in_turn(lambda: self._functions[name].call(arguments))()
        except BaseException as error:
            detail = str(error) if isinstance(error, Failure) else describe(error)
        # Raised out here, so that it is not chained to an exception that may hold the arguments.
        raise ProviderError("Error in function call", detail)

    async def stop(self) -> None:
        self._shared.stop()

    async def close(self) -> None:
        self._shared.stop()  # A thread whose caller was cancelled may still be waiting.
        try:
            if self._instance and self._is_configured:
                self._is_configured = False
                unclosed = await self._leases.close_all()
                call = self._call("close", self._subject, self._cls)
                # These warnings do not pass through the engine, which knows which arguments are sensitive.
                call.hide(self._instance)
                await call.run(self._instance.close)
                for each in [*unclosed, *call.diagnostics()]:
                    self._context.warn(warning(each.summary, each.detail))
        finally:
            self._shared.threads.close()

    def _call(self, operation: str, subject: str, cls: type[Object], *inputs: Value) -> Call:
        return Call(operation, subject, cls, inputs, self._shared, self._instance)

    def _attributes(self, type_name: str, stored: StoredObject) -> bytes:
        if stored.flat_attributes is None:
            return stored.attributes or b"{}"
        from landform.state.flatmap import decode_flat

        block = self._schema.resources[type_name].block
        return encode_json(decode_flat(stored.flat_attributes, block), block.type)

    async def _act(
        self, method: str, type_name: str, config: Value, progress: Callable[[str], None] | None = None
    ) -> Diagnostics:
        cls = self._actions[type_name]
        call = self._call(method, type_name, cls, config)
        deferring = DeferringErrors(progress) if progress else None
        call.show_progress = deferring
        with call.collecting_errors():
            call.begin(config=config)
            await call.run(getattr(call.bind(await call.with_defaults(config)), method))
        if deferring:
            deferring.raise_any()
        return call.diagnostics()

    async def _validate(self, cls: type[Object], subject: str, config: Value) -> Diagnostics:
        call = self._call("validate", subject, cls, config)
        with call.collecting_errors():
            call.found += await call.with_callbacks(lambda: list(check_config(cls._object_shape, config)))
            if overrides(cls, "validate") and not any(each.is_error for each in call.found):
                call.begin(config=config)
                await call.run(call.bind(await call.with_defaults(config)).validate)
                if not config.is_wholly_known:
                    # These come of tripping over an unknown, and the method runs again when that is known.
                    call.errors = [each for each in call.errors if not isinstance(each, TypeError | AttributeError)]
        return call.diagnostics()

    def _with_environment(self, config: Value) -> Value:
        attributes = dict(config.raw)
        for name, field in self._cls._object_shape.fields.items():
            variable = next((each for each in field.options.env if self._context.env.get(each)), None)
            if variable and attributes[name].is_null:
                text = self._context.env[variable]
                try:
                    attributes[name] = convert(
                        string(text.lower() if field.shape.type.kind == "bool" else text), field.shape.type
                    )
                except ConversionError as error:
                    raise ConfigError("Invalid environment variable", f'{variable} sets "{name}": {error}.') from None
        return object_of(attributes)

    def _require_configuration(self, consequence: str) -> None:
        if not self._is_configured:
            raise ConfigError("Provider configuration is not known", self._unconfigured(consequence))

    def _unconfigured(self, consequence: str) -> str:
        return f"The arguments of the provider {self._name} are not known until apply, so {consequence}."


async def _read_data(call: Call, cls: type[DataSource], config: Value) -> Reply:
    start = await call.with_defaults(config)
    call.begin(timeouts_of=config, config=config)
    instance = call.bind(start)
    found = await call.run(instance.read)
    return Reply(await call.results(call.outcome(found, instance), start))
