"""The resource `courier_deployment`: its schema, and the bridge from the SDK to a rollout."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import Literal, Self
from urllib.parse import quote

from landform import sdk
from landform.bundled.courier import arguments, model, rollout
from landform.bundled.courier.decide import is_settled
from landform.bundled.courier.fleet import Environment, Fleet
from landform.bundled.courier.private_state import DeploymentState, HostRecord, Release, decode_state, state_of_original
from landform.bundled.courier.release_files import fingerprint
from landform.bundled.courier.trees import built_in_tree, load_tree
from landform.durations import parse_duration
from landform.sdk import attribute, computed

_PRIVATE_KEY = "courier"
_DEFAULT_SURGE = 0.3
_SECONDS_TO_PREVIEW = 30
_TOMCAT_PORT = 8080
_DIGEST = sdk.matches(
    "|sha(224|256|384|512):[0-9a-fA-F]+", "must be `ALGORITHM:HEX`, with sha224, sha256, sha384 or sha512"
)
_PATH = sdk.matches(r"|/[^\x00-\x1f\x7f]*", "must begin with `/` and hold no control character, or be empty")


class Target(sdk.Object):
    host: arguments.Host
    os: str = attribute(description="Picks the script: `linux` or `windows` for the built-in classes.")
    arch: str = attribute(description="Only recorded.")


class Runtime(sdk.Object):
    class_: str = attribute(forces_replacement=True, description=arguments.CLASS)
    source: str | None = attribute(
        default=None, forces_replacement=True, same_as_unset=[""], description=arguments.SOURCE
    )
    authn: arguments.GivenAuthn | None = attribute(default=None, validate=arguments.check_token)
    insecure: bool | None = attribute(default=None, description=arguments.SKIP_TLS)

    def plain(self) -> model.Runtime:
        login = self.authn.login() if self.authn else None
        return model.Runtime(self.class_, self.source or "", login, bool(self.insecure))


class Refer(sdk.Object):
    uri: str = attribute(validate=arguments.LINE, description=arguments.URI)
    authn: arguments.ReferAuthn | None = attribute(default=None, validate=arguments.check_token)
    insecure: bool = attribute(default=False, description=arguments.SKIP_TLS)


class Artifact(sdk.Object):
    refer: Refer
    digest: str = attribute(default="", validate=_DIGEST, description="Checked on each host, unless empty.")
    command: str = attribute(default="", validate=arguments.TEXT, description=arguments.COMMAND)
    ports: list[int | None] | None = attribute(default=None, validate=arguments.PORTS)
    envs: dict[str, str | None] | None = attribute(
        default=None, validate=arguments.check_envs, description=arguments.ENVS
    )
    volumes: list[str | None] | None = attribute(default=None, validate=arguments.VOLUMES)

    def plain(self) -> model.Artifact:
        authn = self.refer.authn
        return model.Artifact(
            uri=self.refer.uri,
            digest=(self.digest or "").lower(),
            command=self.command or "",
            ports=tuple(port for port in self.ports or () if port is not None),
            envs=self.envs or {},
            volumes=tuple(volume for volume in self.volumes or () if volume is not None),
            login=authn.login() if authn else None,
            insecure=self.refer.insecure,
        )


class Rolling(sdk.Object):
    max_surge: float = attribute(
        default=_DEFAULT_SURGE, validate=sdk.between(0.1, 1), description="The share of all targets in one batch."
    )


class Strategy(sdk.Object):
    type: Literal["recreate", "rolling"] = attribute(default="recreate", description="`recreate` is a single batch.")
    rolling: Rolling | None = None
    # A default other than null would show as a change against a state that lacks this argument.
    on_failure: Literal["stop", "rollback"] | None = attribute(
        default=None, description="`stop` if unset. `rollback` also returns the earlier batches to the old release."
    )


def _check_health_timeout(text: str) -> None:
    if not 0 < parse_duration(text) <= parse_duration("24h"):
        raise ValueError("must be longer than zero, and at most 24h")


class Health(sdk.Object):
    path: str = attribute(
        default="/", validate=_PATH, description="Requested with GET. If empty, the port need only be open."
    )
    port: int | None = attribute(
        default=None, validate=sdk.between(1, 65535), description="The first of `artifact.ports` if unset."
    )
    status: int = attribute(
        default=200, validate=sdk.between(200, 599), description="The HTTP status of a healthy service."
    )
    timeout: str = attribute(
        default=f"{model.SECONDS_TO_START}s",
        validate=_check_health_timeout,
        description="A duration: how long to wait for the ports to open, and then for the status.",
    )

    def plain(self, port: int) -> model.Health:
        # What a URL may hold is kept, including escapes that the user wrote.
        path = quote(re.sub("%(?![0-9A-Fa-f]{2})", "%25", self.path), safe="/?:@!$&'()*+,;=%")
        return model.Health(port, path, self.status, parse_duration(self.timeout))


class Timeouts(arguments.ReadTimeout):
    create: str | None = arguments.duration()
    update: str | None = arguments.duration()
    delete: str | None = arguments.duration()


class HostStatus(sdk.Object):
    release: str = attribute(description="The ID that the scripts are given.")
    status: model.Status


class Deployment(sdk.Resource):
    """One artifact, run as a service on each of a list of hosts."""

    id: str = computed(description="16 hex digits, fixed for life. Also the first release.")
    targets: list[Target] = attribute(validate=sdk.length(1), description="No two may have the same address.")
    runtime: Runtime
    artifact: Artifact
    health: Health | None = attribute(default=None, description="Checked from each host before the next batch begins.")
    strategy: Strategy | None = None
    timeouts: Timeouts | None = None
    hosts: dict[str, HostStatus] = computed(description="By address.")

    def validate(self) -> None:
        if self.targets is not sdk.UNKNOWN:
            self._check_targets()
        if self.artifact is not sdk.UNKNOWN and isinstance(self.artifact.digest, str):
            self._check_digest(self.artifact.digest)
        if self.runtime is sdk.UNKNOWN or not sdk.is_known([self.runtime.class_, self.runtime.source]):
            return
        if self._is_health_known() and self.health and not self._health_port():
            detail = "Set health.port, or list the service's port in artifact.ports."
            raise sdk.Failure("No port for the health check", detail, attribute="health")
        if not self.runtime.source:
            self._check_built_in_class()
        elif self.artifact is not sdk.UNKNOWN and self.artifact.envs is not sdk.UNKNOWN:
            for name, value in (self.artifact.envs or {}).items():
                if isinstance(value, str) and "\n" in value:
                    detail = f"{name} has a newline, and a runtime from git reads its variables line by line."
                    raise sdk.Failure("Invalid environment variable", detail, attribute=("artifact", "envs"))

    async def plan(self) -> None:
        if self.context.is_new:
            return
        if sdk.is_known([self.runtime, self.targets]):
            await self._preview_new_runtime()
        if not self._is_settled(self._state(self.prior)):
            self.hosts = sdk.UNKNOWN
        elif self.prior.hosts is not None:
            respelled = self.prior.hosts.keys() != {target.host.address for target in self.targets}
            self.hosts = sdk.UNKNOWN if respelled else self.prior.hosts

    async def create(self) -> None:
        self.id = rollout.new_id()
        state = DeploymentState(Release(self.id, fingerprint(self.artifact.plain())))
        _raise_errors(await self._operate("create", state, rollout.roll_out))

    async def read(self) -> Self:
        fleet = await self._operate("read", self._state(self), rollout.refresh)
        for error in fleet.errors:
            for address in error.addresses or ["the hosts"]:
                self.context.warn(f"The state of {address} is unknown", error.detail)
        return self

    async def update(self) -> None:
        fleet = await self._operate("update", self._state(self.prior), rollout.roll_out)
        if fleet.errors and not rollout.has_reached_all_targets(fleet):
            # The next plan then shows the change again.
            self.artifact, self.health = self.prior.artifact, self.prior.health
        _raise_errors(fleet)

    async def delete(self) -> None:
        _raise_errors(await self._operate("delete", self._state(self), rollout.destroy))

    async def _operate(self, operation: str, state: DeploymentState, work: Callable[[Fleet], Awaitable[None]]) -> Fleet:
        """Runs `work` under the timeout, and stores its progress even if it fails or is interrupted."""
        context = self.context
        fleet = Fleet(state, self._plain(), Environment(context.env, context.directory, context.log.info))
        try:
            async with fleet.within(arguments.seconds_for(self.timeouts, operation)), context.interruptible():
                await work(fleet)
        except sdk.Stopped as stopped:
            fleet.note_interruption(stopped.summary, stopped.detail)
        finally:
            state.forget_unused_keys()
            context.private[_PRIVATE_KEY] = state.encode()
            self.hosts = {record.target.address: _status(record, state) for record in state.hosts.values()}
            # A create that never got as far as a host has nothing to taint.
            if operation != "create" or any(record.status != "missing" for record in state.hosts.values()):
                context.keep(self)
        for warning in fleet.warnings:
            context.warn(warning.summary, warning.detail)
        return fleet

    async def _preview_new_runtime(self) -> None:
        """Warns of an unusable new runtime, since a replacement removes the service before it fetches that."""
        new, old = self.runtime.plain(), self.prior.runtime.plain()
        if (new.class_name, new.source) == (old.class_name, old.source):
            return
        try:
            async with self.context.interruptible(), asyncio.timeout(_SECONDS_TO_PREVIEW):
                tree = await load_tree(new, self.context.env, self.context.directory)
            for target in self.targets:
                tree.require_script(new.class_name, target.os)
        except (model.CourierError, TimeoutError) as error:
            detail = f"Applying this may remove the service and then fail: {str(error) or 'git did not answer'}"
            self.context.warn("Cannot use the new runtime", detail, attribute="runtime")

    def _is_settled(self, state: DeploymentState) -> bool:
        if not sdk.is_known([self.targets, self.artifact, self.health]):
            return False
        identities = [target.identity for target in self._targets()]
        return is_settled(state, identities, fingerprint(self.artifact.plain()), self._health())

    def _is_health_known(self) -> bool:
        return self.artifact is not sdk.UNKNOWN and sdk.is_known([self.health, self.artifact.ports])

    def _health_port(self) -> int | None:
        assert self.health
        is_tomcat = self.runtime is not sdk.UNKNOWN and self.runtime.class_ == "tomcat"
        ports = [self.health.port, *(self.artifact.ports or ()), _TOMCAT_PORT if is_tomcat else None]
        return next(filter(None, ports), None)

    def _health(self) -> model.Health | None:
        return self.health.plain(port) if self.health and (port := self._health_port()) else None

    def _state(self, stored: Self) -> DeploymentState:
        if _PRIVATE_KEY not in self.context.private:
            return state_of_original(stored._targets(), Release(stored.id, fingerprint(stored.artifact.plain())))
        try:
            return decode_state(self.context.private[_PRIVATE_KEY])
        except model.CourierError as error:
            raise sdk.Failure("Cannot read the deployment's private state", str(error)) from error

    def _targets(self) -> tuple[model.Target, ...]:
        return tuple(model.Target(each.host.address, each.os, arguments.route_of(each.host)) for each in self.targets)

    def _plain(self) -> model.Deployment:
        max_surge = 1.0
        if self.strategy and self.strategy.type == "rolling":
            max_surge = self.strategy.rolling.max_surge if self.strategy.rolling else _DEFAULT_SURGE
        rolls_back = self.strategy is not None and self.strategy.on_failure == "rollback"
        return model.Deployment(
            self.id, self._targets(), self.runtime.plain(), self.artifact.plain(), max_surge, self._health(), rolls_back
        )

    def _check_targets(self) -> None:
        first_seen: dict[str, int] = {}
        for index, target in enumerate(self.targets):
            place = ("targets", index, "host")
            if target is sdk.UNKNOWN or not (address := arguments.check_addresses(target.host, place)):
                continue
            if (first := first_seen.setdefault(address.authority, index)) != index:
                detail = f"targets[{first}] and targets[{index}] have the same address."
                raise sdk.Failure("Duplicate target", detail, attribute=(*place, "address"))
            if target.host.authn.type == "winrm" and sdk.is_known(target.os) and target.os != "windows":
                raise sdk.Failure("Invalid target", 'WinRM needs os = "windows".', attribute=("targets", index, "os"))

    def _check_digest(self, digest: str) -> None:
        bits, _, digits = digest.removeprefix("sha").partition(":")
        if bits.isdecimal() and len(digits) * 4 != int(bits):
            detail = f"A sha{bits} digest has {int(bits) // 4} digits, so no download will match this one."
            self.context.warn("Digest of the wrong length", detail, attribute=("artifact", "digest"))

    def _check_built_in_class(self) -> None:
        try:
            built_in_tree().require_class(self.runtime.class_)
        except model.CourierError as error:
            detail = f"Without a source, {error}."
            raise sdk.Failure("Unknown runtime class", detail, attribute=("runtime", "class")) from error


def _status(record: HostRecord, state: DeploymentState) -> HostStatus:
    return HostStatus(release=next(iter(record.releases), state.latest.id), status=record.status)


def _raise_errors(fleet: Fleet) -> None:
    if fleet.errors:
        errors = filter(None, [*fleet.errors, fleet.outcome])
        raise ExceptionGroup("courier", [sdk.Failure(error.summary, error.detail) for error in errors])
