"""One game server group, as GameLift and Auto Scaling know it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, Final, TypeVar

from landform import sdk
from landform.bundled.gamelift.blocks import Json
from landform.bundled.gamelift.errors import CallFailed, is_not_found, is_refusal

if TYPE_CHECKING:
    from landform.bundled.gamelift.clients import Clients

T = TypeVar("T")

_ROLE_PROPAGATION_SECONDS: Final = 120
_FIRST_SIGHT_ATTEMPTS: Final = 5
_STARTING: Final = ("NEW", "ACTIVATING")
_CLOCK_SKEW: Final = timedelta(minutes=1)


class RemoteGroup:
    """The API of one group, for one call of a resource's method."""

    def __init__(self, context: sdk.Context, clients: Clients, region: str, name: str) -> None:
        self._context = context
        self._clients = clients
        self._region = region
        self._name = name
        self._subject = f'the game server group "{name}"'
        self._status = "unknown"  # the last one seen, with its reason

    def create(self, request: Json) -> Json:
        started = datetime.now(UTC)
        try:
            return self._context.retry(
                lambda: self._group_call("create_game_server_group", **request),
                lambda error: is_refusal(error, "GameLift is not authorized to perform"),
                timeout=_ROLE_PROPAGATION_SECONDS,
            )
        except CallFailed as failure:
            if not failure.may_have_acted:
                raise
            return self._made_despite(failure, request["RoleArn"], started)

    def wait_until_active(self) -> None:
        def probe() -> Json:
            # A new group may take a moment to show.
            return self._context.retry(self._describe, is_not_found, attempts=_FIRST_SIGHT_ATTEMPTS)

        group = self._wait(probe, lambda group: group.get("Status") not in _STARTING, "become ACTIVE")
        if group.get("Status") != "ACTIVE":
            detail = f"Instead of ACTIVE, the status of {self._subject} is {self._status}."
            raise sdk.Failure("Game server group did not become active", detail)

    def find(self) -> Json | None:
        try:
            group = self._describe()
        except CallFailed as failure:
            if is_not_found(failure):
                return None
            raise
        return None if group.get("Status") == "DELETED" else group

    def update(self, request: Json) -> None:
        self._group_call("update_game_server_group", **request)

    def delete(self) -> None:
        in_use = f"Cannot delete game server group {self._name}: "
        if not self._context.retry(self._start_deleting, lambda error: is_refusal(error, in_use)):
            return
        if self._wait(self.find, lambda group: group is None or group.get("Status") == "ERROR", "be deleted"):
            raise sdk.Failure("Game server group was not deleted", f"The status of {self._subject} is {self._status}.")

    def tags(self, arn: str) -> dict[str, str] | None:
        """The group's tags, or None if its status does not allow reading them."""
        try:
            reply = self._call("gamelift", "list_tags_for_resource", ResourceARN=arn)
        except CallFailed as failure:
            if "is not in a taggable state" in failure.message:
                return None
            raise
        return {tag["Key"]: tag["Value"] for tag in reply.get("Tags", ())}

    def retag(self, arn: str, old: Mapping[str, str], new: Mapping[str, str]) -> None:
        if removed := sorted(old.keys() - new.keys()):
            self._call("gamelift", "untag_resource", ResourceARN=arn, TagKeys=removed)
        if changed := {key: value for key, value in new.items() if old.get(key) != value}:
            self._call("gamelift", "tag_resource", ResourceARN=arn, Tags=tag_list(changed))

    def auto_scaling_group(self, arn: str | None) -> Json | None:
        # With no name, the call would list every group in the region.
        if not (name := (arn or "").partition(":autoScalingGroupName/")[2]):
            return None
        reply = self._call("autoscaling", "describe_auto_scaling_groups", AutoScalingGroupNames=[name])
        return next(iter(reply["AutoScalingGroups"]), None)

    def scaling_policies(self, auto_scaling_group: Json, name: str) -> list[Json]:
        owner = auto_scaling_group["AutoScalingGroupName"]
        reply = self._call("autoscaling", "describe_policies", AutoScalingGroupName=owner, PolicyNames=[name])
        return list(reply.get("ScalingPolicies", ()))

    def _made_despite(self, failure: CallFailed, role_arn: str, started: datetime) -> Json:
        """The group, if a create that failed has made it anyway; else raises. An older namesake is not ours."""
        try:
            group = self._context.retry(self._describe, is_not_found, attempts=_FIRST_SIGHT_ATTEMPTS)
        except CallFailed as second:
            if is_not_found(second):
                raise failure from None
        else:
            if group.get("RoleArn") == role_arn and _is_made_since(group, started):
                return group
        advice = "The group may exist all the same. If it does and is yours, import it."
        raise sdk.Failure(failure.summary, f"{failure.detail} {advice}")

    def _start_deleting(self) -> bool:
        """Asks for the delete, and returns whether there is anything to wait for."""
        if (group := self.find()) is None:
            return False
        if group.get("Status") not in ("DELETE_SCHEDULED", "DELETING"):
            try:
                self._group_call("delete_game_server_group")
            except CallFailed as failure:
                if is_not_found(failure):
                    return False
                raise
        return True

    def _wait(self, probe: Callable[[], T], until: Callable[[T], bool], goal: str) -> T:
        def reporting() -> T:
            answer = probe()
            self._context.progress(f"Waiting for it to {goal}; its status is {self._status}")
            return answer

        try:
            return self._context.wait(
                reporting, until, what=lambda _: f"{self._subject} to {goal}; its last status was {self._status}"
            )
        except CallFailed as failure:
            raise sdk.Failure(failure.summary, f"{failure.detail} Its last status was {self._status}.") from None

    def _describe(self) -> Json:
        return self._group_call("describe_game_server_group")

    def _group_call(self, operation: str, **request: Any) -> Json:
        reply = self._call("gamelift", operation, GameServerGroupName=self._name, **request)
        group: Json = reply.get("GameServerGroup", {})
        if "Status" in group:
            self._status = group["Status"] + (f" ({group['StatusReason']})" if group.get("StatusReason") else "")
        return group

    def _call(self, service: str, operation: str, **request: Any) -> Json:
        return self._clients.call(service, self._region, operation, self._subject, request)


def _is_made_since(group: Json, moment: datetime) -> bool:
    """Whether the group was created since then. One still starting gets slack, as our clock may be ahead."""
    made: datetime | None = group.get("CreationTime")
    if group.get("Status") in _STARTING:
        return made is None or made >= moment - _CLOCK_SKEW
    return made is not None and made >= moment


def tag_list(tags: Mapping[str, str]) -> list[Json]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]
