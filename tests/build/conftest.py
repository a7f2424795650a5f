import pytest

from landform.build.generator import CalledModule
from landform.config.loader import load_module
from landform.schema import Attribute, Block, Nested, ProviderSchema, ResourceSchema
from landform.values.types import BOOL, DYNAMIC, NUMBER, STRING, list_type, map_type, object_type, set_type
from tests.support.bindings import importable, write_bindings
from tests.support.commands import write_files

AWKWARD = 'Ends """ here\\N{x} \\\r\0 and "quotes\\"\nimport os\n"'
NETWORK = """
variable "cidr" { type = string }
variable "zone-count" {
  type        = number
  default     = 1
  description = "How many zones."
}
variable "peers" {
  type    = list(object({ name = string, weight = optional(number, 1) }))
  default = []
}
output "id" { value = var.cidr }
"""


def optional(of, **more):
    return Attribute(type=of, optional=True, **more)


def nested(nesting, **attributes):
    inner = Nested(nesting, Block(attributes))
    return optional(inner.type, nested=inner)


def repeated(depth):
    """As in AWS's rules for firewalls: a shape that holds itself several times, to a fixed depth."""
    blocks = {name: Nested("list", repeated(depth - 1)) for name in ("rule", "other")} if depth else {}
    return Block({"port": optional(NUMBER)}, blocks)


SERVER = Block(
    {
        "id": Attribute(type=STRING, computed=True),
        "name": Attribute(type=STRING, required=True, description=AWKWARD),
        "size": optional(NUMBER, deprecated=True),
        "public": optional(BOOL),
        "zones": optional(list_type(STRING)),
        "groups": optional(set_type(STRING)),
        "tags": optional(map_type(STRING)),
        "extra": optional(DYNAMIC),
        "ingress": optional(set_type(object_type({"port": NUMBER, "self": BOOL, "from": STRING}))),
        "owner": nested("single", email=Attribute(type=STRING, required=True), team=optional(STRING)),
        "mounts": nested("map", path=optional(STRING)),
        **dict.fromkeys(
            ["lambda", "lambda_", "count", "provider", "ref", "map", "str", "self", "2fa"], optional(STRING)
        ),
    },
    {
        "disk": Nested("list", Block({"gigabytes": Attribute(type=NUMBER, required=True)}), max_items=1),
        "rule": Nested("list", repeated(5)),
        "route": Nested("map", Block({"via": optional(STRING)})),
    },
    description=AWKWARD,
)
SMALL = ResourceSchema(Block({"name": optional(STRING), "id": Attribute(type=STRING, computed=True)}))
CLOUD = ProviderSchema(
    config=Block({"region": optional(STRING), "alias": optional(STRING)}),
    resources={
        "cloud_server": ResourceSchema(SERVER),
        **dict.fromkeys(["cloud_provider", "cloud_data", "cloud_a_b", "cloud_ab", "cloud_a__b", "cloud_none"], SMALL),
    },
    data_sources={"cloud_server": SMALL, "cloud": SMALL},
    ephemerals={"cloud_token": SMALL},
    actions={"cloud_reboot": SMALL},
)


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    """A folder with bindings for a provider that has every kind of argument, and for a module."""
    directory = tmp_path_factory.mktemp("generated")
    write_files(directory, {"network/main.tf": NETWORK})
    network = CalledModule("./network", load_module(directory, "network"))
    write_bindings(directory, {"cloud": CLOUD, "cloud-beta": CLOUD}, [network])
    return directory


@pytest.fixture
def bindings(generated):
    with importable(generated):
        yield __import__("bindings")
