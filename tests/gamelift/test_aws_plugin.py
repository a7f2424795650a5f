"""The real AWS plugin as the oracle, for the fake and for our provider."""

import json
import shutil

import pytest

from landform import Action
from landform.bundled.gamelift.provider import GameLift
from landform.sdk.schemas import provider_schema
from tests.support.clouds import ROOT
from tests.support.gamelift import IN_USE, NOT_YET_AUTHORIZED, ROLE, GroupStack, policy
from tests.support.network import require_loopback_only
from tests.support.plugins import context_in, executable_of, running, synchronously

TAG_SETTINGS = """
    default_tags { tags = { team = "games", stage = "test" } }
    ignore_tags { key_prefixes = ["audit:"] }
"""
TEMPLATE = {"name": "servers", "version": "1"}


@pytest.fixture
def plugin(tmp_path, env, fake, mirror):
    stack = GroupStack(tmp_path / "plugin", env, fake, "hashicorp/aws")
    stack.group().workspace().init()
    return stack


def comparable(attributes):
    """The plugin stores an empty value for some of what is unset, and each Auto Scaling group has a random id."""
    definitions = {
        (each["instance_type"], each["weighted_capacity"] or None) for each in attributes["instance_definition"]
    }
    return attributes | {
        "instance_definition": definitions,
        "tags": attributes["tags"] or None,
        "auto_scaling_group_arn": attributes["auto_scaling_group_arn"].partition(":autoScalingGroupName/")[2],
    }


def unordered(request):
    def text(item):
        return json.dumps(item, sort_keys=True)

    return {name: sorted(value, key=text) if isinstance(value, list) else value for name, value in request.items()}


def outline(block):
    flags = ("type", "required", "optional", "computed", "sensitive")
    attributes = {name: [getattr(each, flag) for flag in flags] for name, each in block.attributes.items()}
    blocks = block.blocks.items()
    return attributes, {
        name: (each.nesting, each.min_items, each.max_items, outline(each.block)) for name, each in blocks
    }


@synchronously
async def test_the_schema_is_that_of_the_plugin(tmp_path, env, mirror):
    require_loopback_only()
    async with running(executable_of(mirror, "aws"), context_in(tmp_path, env), "aws") as real:
        schemas = await real.schema(), provider_schema(GameLift, "gamelift")
        theirs, ours = (each.resources["aws_gamelift_game_server_group"] for each in schemas)
    assert (ours.version, outline(ours.block)) == (theirs.version, outline(theirs.block))


def test_a_whole_life_gives_the_same_attributes_and_requests(stack, plugin, fake, account):
    first = {"template": TEMPLATE, "vpc_subnets": account.subnets, "tags": {"stage": "live", "old": "x"}}
    second = first | {"tags": {"new": "y"}, "role_arn": f"{ROLE}2", "balancing_strategy": "SPOT_ONLY"}

    def life(each):
        each.blocks = TAG_SETTINGS
        fake.requests.clear()
        fake.faults |= {"CreateGameServerGroup": [NOT_YET_AUTHORIZED], "DeleteGameServerGroup": [IN_USE]}
        created = each.group(policy(warmup=30), **first).apply()
        fake.tags[created["arn"]] |= {"audit:by": "robot", "aws:made": "here"}
        updated = each.group(policy(warmup=30), **second).apply()
        each.forget()
        imported = each.group(policy(warmup=30), **second | {"vpc_subnets": None}, import_id="arena").apply()
        each.destroy()
        assert fake.groups == {}
        return [*map(comparable, [created, updated, imported])], [(op, unordered(body)) for op, body in fake.changes()]

    assert life(stack) == life(plugin)
    assert fake.protocols == {"application/cbor", "application/x-amz-json-1.1"}


@pytest.mark.parametrize("is_full", [False, True])
def test_a_state_made_by_either_plans_empty_under_the_other(stack, plugin, fake, account, is_full):
    made = []
    for maker, other in [(plugin, stack), (stack, plugin)]:
        for each in (maker, other):
            if is_full:
                each.blocks = TAG_SETTINGS
                inside = policy() + '\ntimeouts { delete = "5m" }'
                template = {"id": account.template_id, "version": "1"}
                each.group(inside, template=template, vpc_subnets=account.subnets, tags={"team": "games", "a": ""})
            else:
                each.group(template=TEMPLATE)
        made.append(comparable(maker.apply()))
        shutil.move(maker.directory / "terraform.tfstate", other.directory)
        other.workspace().init()
        assert other.actions() == other.actions(refresh=False) == []
        if not is_full:
            other.apply()
            assert other.source in (other.directory / "terraform.tfstate").read_text()
        other.destroy()
        assert fake.groups == {}
    assert made[0] == made[1]


def test_the_example_works_beside_the_plugin(plugin, fake):
    for file in (ROOT / "examples/gamelift-group").glob("*.tf"):
        shutil.copy(file, plugin.directory)
    ours = plugin.provider_block("gamelift")
    plugin.endpoints |= {"ec2": fake.account.url}
    (plugin.directory / "local_override.tf").write_text(f"{ours}\n{plugin.provider_block('aws')}")
    plugin.env["TF_VAR_image_id"] = fake.account.image_id
    plugin.env["TF_VAR_role_arn"] = ROLE
    assert plugin.actions() == [Action.CREATE] * 2
    plugin.apply()
    assert plugin.workspace().outputs() == {"group_arn": fake.groups["arena"]["GameServerGroupArn"]}
    assert (plugin.actions(), fake.protocols) == ([], {"application/x-amz-json-1.1"})
