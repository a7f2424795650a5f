"""The data sources. Each has the arguments of one part of `courier_deployment`, so it can be passed there whole."""

import asyncio

from landform import sdk
from landform.bundled.courier import arguments, model
from landform.bundled.courier.images import parse_image
from landform.bundled.courier.probe import probe
from landform.bundled.courier.trees import load_tree
from landform.remote.model import RemoteError
from landform.remote.network import Network
from landform.sdk import attribute, computed


class Target(sdk.DataSource):
    """A host's platform. It is an error if the host cannot be reached."""

    host: arguments.GivenHost
    timeouts: arguments.ReadTimeout | None = None
    os: str | None = computed(description="`linux`, `windows` and so on.")
    arch: str | None = computed(description="`amd64`, `arm64` and so on.")
    version: str | None = computed(description="The kernel's release, or the version of Windows.")

    def validate(self) -> None:
        arguments.check_addresses(self.host, ("host",))

    async def read(self) -> None:
        route = arguments.route_of(self.host)
        session = None
        try:
            async with (
                Network(self.context.env, on_new_key=self._warn_of_key) as network,
                self.context.interruptible(),
                asyncio.timeout(arguments.seconds_for(self.timeouts, "read")),
            ):
                session = await network.open(route)
                found = await probe(session, winrm=route[-1].kind == "winrm")
        except (RemoteError, model.CourierError, TimeoutError) as error:
            detail = f"Host {self.host.address}: {_reason(error)}"
            if session is None:
                raise sdk.Failure("Cannot connect to the target", detail, attribute="host") from error
            self.context.warn(f"Cannot probe the target {self.host.address}", detail)
        else:
            self.os, self.arch, self.version = found.os, found.arch, found.version

    def _warn_of_key(self, fact: str) -> None:
        detail = f"{fact}. It was accepted, and a data source cannot record it."
        self.context.warn(f"Unknown SSH host key of {fact.split()[0]}", detail)


class Refer(sdk.Object):
    uri: str = attribute(validate=arguments.LINE, description=arguments.URI)
    authn: arguments.GivenAuthn | None = attribute(default=None, validate=arguments.check_token)
    insecure: bool | None = attribute(default=None, description=f"{arguments.SKIP_TLS} A registry may use plain HTTP.")


class ArtifactTimeouts(arguments.ReadTimeout):
    create: str | None = arguments.duration("Not used.")
    update: str | None = arguments.duration("Not used.")


class Artifact(sdk.DataSource):
    """What a URL or an image name now refers to. If that cannot be reached, it warns and the results are null."""

    refer: Refer
    command: str | None = attribute(default=None, validate=arguments.TEXT, description=arguments.COMMAND)
    ports: list[int | None] | None = attribute(default=None, validate=arguments.PORTS)
    envs: dict[str, str | None] | None = attribute(
        default=None, validate=arguments.check_envs, description=arguments.ENVS
    )
    volumes: list[str | None] | None = attribute(default=None, validate=arguments.VOLUMES)
    timeouts: ArtifactTimeouts | None = None
    digest: str | None = computed(description="Of the file, or of the image's manifest.")
    type: str | None = computed(description="The media type.")
    length: int | None = computed(description="In bytes.")

    def validate(self) -> None:
        if self.refer is sdk.UNKNOWN or self.refer.uri is sdk.UNKNOWN:
            return
        scheme, has_scheme, _ = self.refer.uri.partition("://")
        try:
            if not has_scheme:
                parse_image(self.refer.uri)
            elif scheme.lower() not in ("http", "https"):
                raise ValueError("the scheme must be http:// or https://, or absent for an image")
        except ValueError as error:
            raise sdk.Failure("Invalid artifact URI", f"In refer.uri, {error}.", attribute=("refer", "uri")) from error

    async def read(self) -> None:
        from landform.bundled.courier.inspect_artifact import inspect_artifact

        refer = self.refer
        login = refer.authn.login() if refer.authn else None
        try:
            async with self.context.interruptible(), asyncio.timeout(arguments.seconds_for(self.timeouts, "read")):
                found = await inspect_artifact(refer.uri, login, self.context.env, insecure=bool(refer.insecure))
        except (model.CourierError, TimeoutError) as error:
            self.context.warn("Cannot reach the artifact", _reason(error), attribute=("refer", "uri"))
        else:
            self.digest, self.type, self.length = found.digest, found.type, found.length


class Runtime(sdk.DataSource):
    """The classes of a runtime source. It is an error if `class` is not among them."""

    class_: str = attribute(description=arguments.CLASS)
    source: str | None = attribute(default=None, description=arguments.SOURCE)
    authn: arguments.GivenAuthn | None = attribute(default=None, validate=arguments.check_token)
    insecure: bool | None = attribute(default=None, description=arguments.SKIP_TLS)
    timeouts: arguments.ReadTimeout | None = None
    classes: dict[str, list[str]] = computed(description="Each class, with the operating systems that it supports.")

    async def read(self) -> None:
        login = self.authn.login() if self.authn else None
        runtime = model.Runtime(self.class_, self.source or "", login, bool(self.insecure))
        try:
            async with self.context.interruptible(), asyncio.timeout(arguments.seconds_for(self.timeouts, "read")):
                tree = await load_tree(runtime, self.context.env, self.context.directory)
            tree.require_class(self.class_)
        except (model.CourierError, TimeoutError) as error:
            raise sdk.Failure("Cannot use the runtime", _reason(error)) from error
        self.classes = tree.classes


def _reason(error: Exception) -> str:
    return "timeouts.read has passed" if isinstance(error, TimeoutError) else str(error)
