"""A fake of GameLift's game server groups, in JSON for botocore and in CBOR for the AWS plugin.

Its Auto Scaling groups live in moto. tests/gamelift/test_aws_plugin.py holds it to the real plugin.
"""

import json
import time
from collections import defaultdict
from uuid import uuid4

import boto3
import cbor2

from tests.support.clouds import Stack, hcl
from tests.support.servers import QuietHandler, Server

ROLE = "arn:aws:iam::123456789012:role/gamelift"
_DESCRIBED = [
    "GameServerGroupName",
    "RoleArn",
    "InstanceDefinitions",
    "BalancingStrategy",
    "GameServerProtectionPolicy",
]


class Refusal(Exception):
    def __init__(self, code, message="It went wrong", status=400):
        self.code, self.message, self.status = code, message, status


NOT_YET_AUTHORIZED = Refusal("InvalidRequestException", "GameLift is not authorized to perform: ec2:DescribeSubnets")
IN_USE = Refusal("InvalidRequestException", "Cannot delete game server group arena: 1 game server is in use")


class Account:
    """moto, with a launch template and two subnets."""

    def __init__(self, url):
        self.url = url
        session = boto3.Session("test", "test", region_name="eu-west-1")
        self.autoscaling, ec2 = (session.client(name, endpoint_url=url) for name in ("autoscaling", "ec2"))
        self.image_id = ec2.register_image(Name="server")["ImageId"]
        made = ec2.create_launch_template(LaunchTemplateName="servers", LaunchTemplateData={"ImageId": self.image_id})
        self.template_id = made["LaunchTemplate"]["LaunchTemplateId"]
        self.subnets = [each["SubnetId"] for each in ec2.describe_subnets()["Subnets"][:2]]


class FakeGameLift(Server):
    """A group takes one step of `creation` or `deletion` each time it is described. None is the step of vanishing.

    `faults[operation]` lists refusals to give first, instead of acting; `late_faults` come after acting.
    `before[operation]` is called on each request.
    """

    def __init__(self, account):
        self.account, self.groups, self.tags, self.courses = account, {}, {}, {}
        self.requests, self.authorizations, self.protocols = [], [], set()
        self.faults, self.late_faults, self.before = defaultdict(list), defaultdict(list), {}
        self.creation, self.deletion = ["ACTIVATING", "ACTIVE"], ["DELETING", None]
        self.reason, self.makes_auto_scaling_group, self.is_mixed, self.prefix = None, True, True, f"{uuid4().hex}-"
        super().__init__(_Handler)

    def sent(self, operation):
        return [request for name, request in self.requests if name == operation]

    def changes(self):
        return [each for each in self.requests if not each[0].startswith(("Describe", "List"))]

    def handle(self, operation, request):
        self.requests.append((operation, request))
        self.before.get(operation, lambda: None)()
        if self.faults[operation]:
            raise self.faults[operation].pop(0)
        reply = getattr(self, operation)(request)
        if self.late_faults[operation]:
            raise self.late_faults[operation].pop(0)
        return reply

    def CreateGameServerGroup(self, request):
        name = request["GameServerGroupName"]
        if name in self.groups:
            raise Refusal("ConflictException", f"The name {name} is taken")
        arn = f"arn:aws:gamelift:eu-west-1:123456789012:gameservergroup/{name}"
        group = {"BalancingStrategy": "SPOT_PREFERRED", "GameServerProtectionPolicy": "NO_PROTECTION"}
        group |= {"GameServerGroupArn": arn, "Status": "NEW", "CreationTime": time.time()}
        if self.makes_auto_scaling_group:
            group["AutoScalingGroupArn"] = self._make_auto_scaling_group(name, request)
        self.groups[name], self.courses[name], self.tags[arn] = group, list(self.creation), {}
        self.TagResource({"ResourceARN": arn, "Tags": request.get("Tags", [])})
        return self.UpdateGameServerGroup(request)

    def DescribeGameServerGroup(self, request):
        name = self._group(request)["GameServerGroupName"]
        if self.courses[name]:
            self.groups[name]["Status"] = self.courses[name].pop(0)
        if self.groups[name]["Status"] is None:
            del self.groups[name]
        return {"GameServerGroup": self._group(request) | ({"StatusReason": self.reason} if self.reason else {})}

    def UpdateGameServerGroup(self, request):
        group = self._group(request)
        group |= {key: request[key] for key in _DESCRIBED if key in request}
        return {"GameServerGroup": group}

    def DeleteGameServerGroup(self, request):
        group = self._group(request)
        name = group["GameServerGroupName"]
        if group["Status"] not in ("ACTIVE", "ERROR"):
            raise Refusal("InvalidRequestException", f"Cannot delete game server group {name}: it is {group['Status']}")
        if group.pop("AutoScalingGroupArn", None):
            self.remove_auto_scaling_group(name)
        group["Status"], self.courses[name] = "DELETE_SCHEDULED", list(self.deletion)
        return {"GameServerGroup": group}

    def ListTagsForResource(self, request):
        return {"Tags": [{"Key": key, "Value": value} for key, value in self.tags[request["ResourceARN"]].items()]}

    def TagResource(self, request):
        self.tags[request["ResourceARN"]] |= {tag["Key"]: tag["Value"] for tag in request["Tags"]}
        return {}

    def UntagResource(self, request):
        for key in request["TagKeys"]:
            del self.tags[request["ResourceARN"]][key]
        return {}

    def remove_auto_scaling_group(self, name):
        self.account.autoscaling.delete_auto_scaling_group(AutoScalingGroupName=self.prefix + name, ForceDelete=True)

    def _group(self, request):
        if group := self.groups.get(request["GameServerGroupName"].rpartition("/")[2]):
            return group
        raise Refusal("NotFoundException", "No such game server group")

    def _make_auto_scaling_group(self, name, request):
        client, owner = self.account.autoscaling, {"AutoScalingGroupName": self.prefix + name}
        template = {"Version": "$Default"} | request["LaunchTemplate"]
        mixed = {"MixedInstancesPolicy": {"LaunchTemplate": {"LaunchTemplateSpecification": template}}}
        client.create_auto_scaling_group(
            **owner,
            **(mixed if self.is_mixed else {"LaunchTemplate": template}),
            MinSize=request["MinSize"],
            MaxSize=request["MaxSize"],
            VPCZoneIdentifier=",".join(request.get("VpcSubnets", self.account.subnets)),
        )
        if policy := request.get("AutoScalingPolicy"):
            metric = {"MetricName": "PercentUtilizedGameServers", "Namespace": "AWS/GameLift", "Statistic": "Average"}
            client.put_scaling_policy(
                **owner,
                PolicyName=name,
                PolicyType="TargetTrackingScaling",
                EstimatedInstanceWarmup=policy.get("EstimatedInstanceWarmup", 60),
                TargetTrackingConfiguration=policy["TargetTrackingConfiguration"]
                | {"CustomizedMetricSpecification": metric},
            )
        (made,) = client.describe_auto_scaling_groups(AutoScalingGroupNames=[self.prefix + name])["AutoScalingGroups"]
        return made["AutoScalingGroupARN"]


class _Handler(QuietHandler):
    # One write for each answer. When the headers come alone, the AWS plugin's SDK now and then drops the connection
    # and sends the request again.
    wbufsize = -1

    def do_POST(self):
        content, is_cbor = self.rfile.read(int(self.headers["Content-Length"])), self.path != "/"
        self.server.authorizations.append(self.headers["Authorization"])
        self.server.protocols.add(self.headers["Content-Type"])
        operation = self.path.rpartition("/")[2] if is_cbor else self.headers["X-Amz-Target"].removeprefix("GameLift.")
        try:
            status, reply = 200, self.server.handle(operation, (cbor2 if is_cbor else json).loads(content))
        except Refusal as refusal:
            namespace = "com.amazonaws.gamelift#" if is_cbor else ""
            status, reply = refusal.status, {"__type": namespace + refusal.code, "Message": refusal.message}
        if not is_cbor:
            self.answer(status, json.dumps(reply).encode(), {"Content-Type": "application/x-amz-json-1.1"})
            return
        if group := reply.get("GameServerGroup"):
            reply = {"GameServerGroup": group | {"CreationTime": cbor2.CBORTag(1, group["CreationTime"])}}
        self.answer(status, cbor2.dumps(reply), {"Content-Type": "application/cbor", "Smithy-Protocol": "rpc-v2-cbor"})


class GroupStack(Stack):
    """`settings` and `blocks` go into the provider's block. With `source`, that is another provider's."""

    def __init__(self, directory, env, fake, source="landform.local/python/gamelift"):
        super().__init__(directory, env)
        self.fake, self.source, self.blocks = fake, source, ""
        self.endpoints = {"gamelift": fake.url, "autoscaling": fake.account.url, "sts": fake.account.url}
        self.settings = {"region": "eu-west-1", "access_key": "static", "secret_key": "static-secret"}
        self.settings |= dict.fromkeys(
            ["skip_credentials_validation", "skip_metadata_api_check", "skip_requesting_account_id"], True
        )

    def provider_block(self, name):
        return f'provider "{name}" {{\n{hcl(self.settings)}\nendpoints {{\n{hcl(self.endpoints)}\n}}\n{self.blocks}\n}}'

    def group(self, inside="", *, template=None, types=None, import_id=None, **arguments):
        name = self.source.rpartition("/")[2]
        defaults = {"game_server_group_name": "arena", "role_arn": ROLE, "min_size": 0, "max_size": 2}
        definitions = "\n".join(
            f"instance_definition {{\n{hcl({'instance_type': each, 'weighted_capacity': weight})}\n}}"
            for each, weight in (types or {"c5.large": None, "m5.large": "2"}).items()
        )
        importing = f'import {{\nto = aws_gamelift_game_server_group.this\nid = "{import_id}"\n}}'
        return self.write(f"""
            terraform {{
              required_providers {{
                {name} = {{ source = "{self.source}" }}
              }}
            }}
            {self.provider_block(name)}
            resource "aws_gamelift_game_server_group" "this" {{
              provider = {name}
              {hcl(defaults | arguments)}
              {definitions}
              launch_template {{
                {hcl({"name": "servers"} if template is None else template)}
              }}
              {inside}
            }}
            {importing if import_id else ""}
        """)


def policy(target=75.5, warmup=None):
    tracking = f"target_tracking_configuration {{ target_value = {target} }}"
    return f"auto_scaling_policy {{\n{hcl({'estimated_instance_warmup': warmup})}\n{tracking}\n}}"
