"""`aws_gamelift_game_server_group`, with the schema of AWS plugin 6.46 so that states move both ways."""

from __future__ import annotations

from typing import Literal, Self

from landform import sdk
from landform.bundled.gamelift.account import Account
from landform.bundled.gamelift.api import RemoteGroup, tag_list
from landform.bundled.gamelift.blocks import AutoScalingPolicy, InstanceDefinition, Json, LaunchTemplate, only_set
from landform.bundled.gamelift.settings import REGION, ROLE_ARN
from landform.bundled.gamelift.tags import effective, within_limits
from landform.sdk import attribute, block, computed


class GameServerGroup(
    sdk.Resource[Account],
    type_name="aws_gamelift_game_server_group",
    timeouts=sdk.Timeouts(create="10m", delete="30m"),
):
    """A FleetIQ game server group, which creates and owns an Auto Scaling group."""

    game_server_group_name: str = attribute(forces_replacement=True, validate=sdk.matches("[A-Za-z0-9.-]{1,128}"))
    role_arn: str = attribute(
        validate=[ROLE_ARN, sdk.length(high=256)], description="What GameLift manages the Auto Scaling group as."
    )
    min_size: int = attribute(forces_replacement=True, validate=sdk.between(0))
    max_size: int = attribute(forces_replacement=True, validate=sdk.between(1))
    balancing_strategy: Literal["SPOT_ONLY", "SPOT_PREFERRED", "ON_DEMAND_ONLY"] | None = computed(
        optional=True, description="The service's default is `SPOT_PREFERRED`."
    )
    game_server_protection_policy: Literal["NO_PROTECTION", "FULL_PROTECTION"] | None = computed(
        optional=True, description="The service's default is `NO_PROTECTION`."
    )
    vpc_subnets: set[str] | None = attribute(
        same_as_unset=[set()],
        validate=[sdk.length(high=20), sdk.each(sdk.matches("subnet-[0-9a-z]{8,17}"))],
        description="Forces replacement, unless it was unset and names the subnets that the group has.",
    )
    instance_definition: set[InstanceDefinition] = block(min_items=2, max_items=20)
    launch_template: list[LaunchTemplate] = block(min_items=1, max_items=1, description="Set either `id` or `name`.")
    auto_scaling_policy: list[AutoScalingPolicy] = block(max_items=1, forces_replacement=True)
    tags: dict[str, str | None] | None = attribute(
        same_as_unset=[{}],
        normalize=lambda tags: effective(tags) or None,
        validate=within_limits,
        description="At most 200, with keys of 1 to 128 characters and values of at most 256.",
    )
    tags_all: dict[str, str] | None = computed(
        optional=True, description="The provider's `default_tags` overlaid by `tags`, less its `ignore_tags`."
    )
    region: str = computed(
        optional=True, forces_replacement=True, validate=REGION, description="Defaults to the provider's."
    )
    id: str = computed(optional=True, description="The name.")
    arn: str = computed(stable=True)
    auto_scaling_group_arn: str | None = computed(stable=True)

    def validate(self) -> None:
        if sdk.is_known([self.min_size, self.max_size]) and self.min_size > self.max_size:
            raise sdk.Failure("Invalid group size", '"min_size" must not exceed "max_size".', attribute="min_size")
        if sdk.is_known([self.id, self.game_server_group_name]) and self.id not in (None, self.game_server_group_name):
            raise sdk.Failure("Invalid id", 'Leave "id" unset: it is the name of the group.', attribute="id")
        for template in self.launch_template:
            if sdk.is_known([template.id, template.name]) and (template.id is None) == (template.name is None):
                detail = 'Set exactly one of "id" and "name".'
                raise sdk.Failure("Invalid launch template", detail, attribute=("launch_template", 0))

    def plan(self) -> None:
        self._plan_region()
        self._plan_tags()
        if not self.context.is_new and self._moves_to_other_subnets():
            self.context.force_replacement("vpc_subnets")

    def create(self) -> None:
        self.id = self.game_server_group_name
        remote = self._remote()
        request = only_set(
            MinSize=self.min_size,
            MaxSize=self.max_size,
            LaunchTemplate=self.launch_template[0].to_api(),
            AutoScalingPolicy=self.auto_scaling_policy[0].to_api() if self.auto_scaling_policy else None,
            VpcSubnets=sorted(self.vpc_subnets or ()),
            Tags=tag_list(self.tags_all or {}),
        )
        made = remote.create(request | self._changeable())
        self.context.keep(self)
        self.arn = made["GameServerGroupArn"]
        remote.wait_until_active()
        self._read_results()

    def read(self) -> Self | None:
        remote = self._remote()
        if (group := remote.find()) is None:
            return None
        self.region = self.region or self.provider.clients.region
        self._take_group(group)
        self._take_auto_scaling_group(remote)
        if (tags := remote.tags(self.arn)) is not None:
            policy = self.provider.tag_policy()
            self.tags, self.tags_all = {**policy.own_tags(tags, self.tags)}, policy.managed(tags)
        return self

    def update(self) -> None:
        remote = self._remote()
        remote.retag(self.arn, self.provider.tag_policy().managed(self.prior.tags_all), self.tags_all or {})
        if self._changeable() != self.prior._changeable():
            remote.update(self._changeable())
        self._read_results()

    def delete(self) -> None:
        self._remote().delete()

    def import_id(self, id: str) -> None:
        self.id, has_region, region = id.partition("@")
        if not has_region and id.startswith("arn:") and id.count(":") >= 5:
            region = id.split(":")[3]
        if not self.id or (has_region and not region):
            raise sdk.Failure("Invalid import id", f'"{id}" is not a name, NAME@REGION or an ARN.')
        self.region = region or self.provider.clients.region

    def _remote(self) -> RemoteGroup:
        clients = self.provider.clients
        return RemoteGroup(self.context, clients, self.region or clients.region, self.id)

    def _changeable(self) -> dict[str, object]:
        definitions = sorted(
            self.instance_definition, key=lambda each: (each.instance_type, each.weighted_capacity or "")
        )
        return only_set(
            RoleArn=self.role_arn,
            InstanceDefinitions=[each.to_api() for each in definitions],
            BalancingStrategy=self.balancing_strategy,
            GameServerProtectionPolicy=self.game_server_protection_policy,
        )

    def _plan_region(self) -> None:
        if self.context.is_configured("region"):
            return
        default = self.provider.default_region()
        # No group is replaced on a guess, nor for a state that is older than the attribute.
        if self.context.is_new or (self.prior.region and sdk.is_known(default)):
            self.region = default

    def _plan_tags(self) -> None:
        if not sdk.is_known([self.tags, self.provider.default_tags, self.provider.ignore_tags]):
            if not self.context.is_configured("tags_all"):
                self.tags_all = sdk.UNKNOWN
            return
        merged = self.provider.tag_policy().all_tags(self.tags)
        try:
            within_limits(merged)
        except ValueError as error:
            raise sdk.Failure("Too many tags", f"With the default tags, a group {error}.", attribute="tags") from None
        if not self.context.is_configured("tags_all"):
            self.tags_all = merged
        elif sdk.is_known(self.tags_all) and self.tags_all != merged:
            detail = 'Leave "tags_all" unset: it is worked out from "tags" and the provider\'s "default_tags".'
            raise sdk.Failure("Invalid tags_all", detail, attribute="tags_all")

    def _moves_to_other_subnets(self) -> bool:
        """Whether the subnets change. GameLift never reports them, so an imported group has none in its state."""
        if not sdk.is_known(self.vpc_subnets):
            return True
        if self.prior.vpc_subnets or not self.vpc_subnets:
            return (self.vpc_subnets or None) != (self.prior.vpc_subnets or None)
        found = self.prior._remote().auto_scaling_group(self.prior.auto_scaling_group_arn) or {}
        return self.vpc_subnets != {subnet.strip() for subnet in found.get("VPCZoneIdentifier", "").split(",")}

    def _read_results(self) -> None:
        """Fills in what the plan left unknown. Any other difference is drift, for the next plan to show."""
        if (found := sdk.replace(self).read()) is None:
            raise sdk.Failure("Game server group disappeared", f'The group "{self.id}" was gone when it was read back.')
        self.arn, self.auto_scaling_group_arn = found.arn, self.auto_scaling_group_arn or found.auto_scaling_group_arn
        self.balancing_strategy = self.balancing_strategy or found.balancing_strategy
        self.game_server_protection_policy = self.game_server_protection_policy or found.game_server_protection_policy
        for template, seen in zip(self.launch_template, found.launch_template, strict=False):
            template.id, template.name = template.id or seen.id, template.name or seen.name
        for policy, made in zip(self.auto_scaling_policy, found.auto_scaling_policy, strict=False):
            policy.estimated_instance_warmup = policy.estimated_instance_warmup or made.estimated_instance_warmup

    def _take_group(self, group: Json) -> None:
        self.id = self.game_server_group_name = group["GameServerGroupName"]
        self.arn = group["GameServerGroupArn"]
        self.auto_scaling_group_arn = group.get("AutoScalingGroupArn")
        self.role_arn = group["RoleArn"]
        self.instance_definition = set(map(InstanceDefinition.from_api, group.get("InstanceDefinitions", ())))
        self.balancing_strategy = group.get("BalancingStrategy")
        self.game_server_protection_policy = group.get("GameServerProtectionPolicy")

    def _take_auto_scaling_group(self, remote: RemoteGroup) -> None:
        if (found := remote.auto_scaling_group(self.auto_scaling_group_arn)) is None:
            detail = f'The sizes, launch template and policy of the game server group "{self.id}" stay as stored.'
            self.context.warn("Auto Scaling group not found", detail)
            return
        self.min_size, self.max_size = found["MinSize"], found["MaxSize"]
        mixed = found.get("MixedInstancesPolicy", {}).get("LaunchTemplate", {}).get("LaunchTemplateSpecification")
        if template := mixed or found.get("LaunchTemplate"):
            self.launch_template = [LaunchTemplate.from_api(template)]
        self.auto_scaling_policy = list(map(AutoScalingPolicy.from_api, remote.scaling_policies(found, self.id)))
