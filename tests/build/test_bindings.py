"""What the generator writes, and the JSON that its classes give."""

import inspect
import sys

import pytest

from landform import ConfigError
from landform.build import Config, Dynamic, Lifecycle, ref
from landform.build.base import lazy
from landform.build.document import render
from landform.build.generator import HEADER, CalledModule, generate_bindings
from landform.config.model import Module
from tests.support.bindings import built, document
from tests.support.commands import run


def body(block, **options):
    config = Config()
    config.add("x", block, **options)
    [types] = document(config).values()
    [names] = types.values()
    return names.get("x", names)


def test_every_file_is_marked_and_compiles(generated):
    for path in generated.glob("bindings/**/*.py*"):
        if path.suffix != ".pyc":
            assert path.read_text().startswith(HEADER)
            compile(path.read_text(), path.name, "exec")


def test_a_type_is_loaded_on_first_use(bindings):
    assert bindings.cloud.data.Server
    loaded = {name for name in sys.modules if name.startswith("bindings.")}
    assert loaded == {"bindings.cloud", "bindings.cloud.data", "bindings.cloud.data._server"}


def test_using_bindings_loads_nothing_of_the_engine(generated, env):
    code = "import sys; from bindings import cloud; cloud.Server(name='a'); print(*sys.modules)"
    loaded = run("python", generated, "-c", code, env=env).stdout.split()
    ours = {name.split(".")[1] for name in loaded if name.startswith("landform.")}
    assert ours <= {"build", "exports"} and "msgspec" not in loaded


def test_descriptions_stay_text(bindings):
    assert inspect.getdoc(bindings.cloud.Server) == 'Ends """ here\\N{x} \\\r\0 and "quotes\\"\nimport os\n"'
    assert "size: Deprecated." in bindings.cloud.Server.__init__.__wrapped__.__doc__
    assert "zone_count: How many zones." in bindings.modules.Network.__init__.__wrapped__.__doc__


def test_repeated_shapes_share_a_class(bindings):
    rule = bindings.cloud.Server.Rule
    assert rule.Rule.Rule is rule.Other.Rule and rule.Rule is not rule


def test_names_that_clash_are_told_apart(bindings):
    cloud = bindings.cloud
    types = {name: getattr(cloud, name)._type for name in dir(cloud) if name[0].isupper()}
    assert types == {
        "AB": "cloud_a__b",
        "AB_": "cloud_a_b",
        "Ab": "cloud_ab",
        "Data": "cloud_data",
        "None_": "cloud_none",
        "Provider": "cloud",
        "Provider_": "cloud_provider",
        "Server": "cloud_server",
    }
    config = Config()
    blocks = (cloud.Server(name="a"), cloud.data.Server(), cloud.data.Cloud(), cloud.ephemeral.Token())
    config.output("ids", [config.add("x", block).id for block in blocks])
    assert document(config)["output"]["ids"]["value"] == [
        "${cloud_server.x.id}",
        "${data.cloud_server.x.id}",
        "${data.cloud.x.id}",
        "${ephemeral.cloud_token.x.id}",
    ]


def test_a_provider_under_another_local_name_is_named(bindings):
    beta = bindings.cloud_beta
    assert body(beta.Data()) == {"provider": "cloud-beta"}
    assert body(beta.Data(), provider=beta.Provider.ref("west")) == {"provider": "cloud-beta.west"}


def test_arguments_named_like_keywords_members_and_meta_arguments(bindings):
    names = {
        "lambda__": "a",
        "lambda_": "b",
        "count": "c",
        "provider": "d",
        "ref": "e",
        "map": "f",
        "str_": "g",
        "self": "h",
        "x2fa": "i",
    }
    assert body(bindings.cloud.Server(name="n", **names), count=2) == {
        "count": 2,
        "_": {"count": "c", "provider": "d"},
        "name": "n",
        "lambda": "a",
        "lambda_": "b",
        "ref": "e",
        "map": "f",
        "str": "g",
        "self": "h",
        "2fa": "i",
    }
    server, config = bindings.cloud.Server.ref("a"), Config()
    config.output("x", [server.lambda__, server.map, server.x2fa])
    config.provider(bindings.cloud.Provider(alias="own"), alias="meta")
    assert document(config) == {
        "provider": {"cloud": {"alias": "meta", "_": {"alias": "own"}}},
        "output": {"x": {"value": ["${cloud_server.a.lambda}", "${cloud_server.a.map}", '${cloud_server.a["2fa"]}']}},
    }


def test_blocks_and_objects(bindings):
    server = bindings.cloud.Server
    made = server(
        name="n",
        size=None,
        zones=[],
        groups={"b", "c", "a"},
        ingress=[server.Ingress(port=1)],
        owner=server.Owner(email="e"),
        mounts={"${a}": server.Mounts(path="p")},
        disk=server.Disk(gigabytes=10**30),
        rule=[],
        route={"${a}": server.Route()},
    )
    assert body(made) == {
        "name": "n",
        "zones": [],
        "groups": ["a", "b", "c"],
        "ingress": [{"port": 1, "self": None, "from": None}],
        "owner": {"email": "e"},
        "mounts": {"$${a}": {"path": "p"}},
        "disk": {"gigabytes": 10**30},
        "route": {"${a}": {}},
    }


def test_an_inner_dynamic_block_does_not_hide_an_outer_one(bindings):
    rule = bindings.cloud.Server.Rule
    rules = Dynamic(ref("var.a"), lambda _, port: rule(rule=Dynamic([1], lambda *_: rule.Rule(port=port))))
    inner = {"for_each": [1], "content": {"port": "${rule2.value}"}}
    outer = {"for_each": "${var.a}", "iterator": "rule2", "content": {"dynamic": {"rule": inner}}}
    assert body(bindings.cloud.Server(name="n", rule=rules))["dynamic"] == {"rule": outer}


def test_a_list_of_objects_that_hcl_writes_as_blocks_can_be_dynamic(bindings):
    ingress = bindings.cloud.Server.Ingress
    rules = [ingress(port=1), Dynamic(ref("var.a"), lambda key, port: ingress(port=port, from_=key))]
    assert body(bindings.cloud.Server(name="n", ingress=rules))["ingress"] == (
        "${concat([{ port = 1, from = null, self = null }], "
        "[for key, value in var.a : { port = value, from = key, self = null }])}"
    )


def test_blocks_keep_their_order_around_a_dynamic_one(bindings):
    rule = bindings.cloud.Server.Rule
    made = body(bindings.cloud.Server(rule=[rule(port=1), Dynamic([2], lambda *_: rule()), rule(port=3)], name="n"))
    assert list(made.items()) == [
        ("rule", [{"port": 1}]),
        ("name", "n"),
        ("dynamic", {"rule": [{"for_each": [2], "content": {}}, {"for_each": [0], "content": {"port": 3}}]}),
    ]


def test_a_dynamic_block_with_labels(bindings):
    routes = Dynamic({"a": "b"}, lambda _, via: bindings.cloud.Server.Route(via=via), label=lambda key, _: key)
    assert body(bindings.cloud.Server(name="n", route=routes))["dynamic"] == {
        "route": {"for_each": {"a": "b"}, "labels": ["${route.key}"], "content": {"via": "${route.value}"}}
    }


def test_a_module_call(bindings):
    network = bindings.modules.Network
    call = network("./elsewhere", cidr="c", zone_count=2, peers=[network.Peers(name="p")])
    assert body(call, version="1.0", lifecycle=Lifecycle(enabled=True)) == {
        "source": "./elsewhere",
        "version": "1.0",
        "cidr": "c",
        "zone-count": 2,
        "peers": [{"name": "p"}],
        "lifecycle": {"enabled": True},
    }


@pytest.mark.parametrize(
    ("sources", "names"),
    [
        (["./modules/app-server/", "../", "terraform-aws-modules/vpc/aws"], ["AppServer", "Module", "Vpc"]),
        (
            ["git::https://example.com/a/dns.git?ref=v1", "a/iam/aws//modules/role", "github.com/a/b"],
            ["B", "Dns", "Role"],
        ),
        (["./a/net", "./b/net"], ["ANet", "BNet"]),
        (["git::https://example.com/a.git?ref=1", "git::https://example.com/a.git?ref=2"], ["A", "A_"]),
    ],
)
def test_a_module_is_named_after_its_source(sources, names):
    files = generate_bindings({}, [CalledModule(source, Module(directory=".")) for source in sources])
    assert [line.split()[-1] for line in files["modules/__init__.pyi"].splitlines() if line[0] != "#"] == names


def test_bindings_of_another_format_are_refused():
    with pytest.raises(ConfigError, match="Run landform generate"):
        lazy("bindings", 2, "")


def test_each_line_of_json_knows_its_line_of_python(bindings, tmp_path):
    source = """from bindings import cloud
def build(config):
    config.add(
        "web",
        cloud.Server(
            name="n",
            lambda__="l",
            disk=cloud.Server.Disk(
                gigabytes=1,
            ),
        ),
        count=2,
    )
    config.local("a", 1)
    config.local("b", 2)
"""
    file = tmp_path / "main.tf.py"
    file.write_text(source)
    text, origins = render(built(source, str(file)))
    lines = {line.split('"')[1]: origin for line, origin in zip(text.splitlines(), origins, strict=True) if '"' in line}
    expected = {"web": 5, "name": 6, "lambda": 7, "disk": 8, "gigabytes": 9, "count": 12, "a": 14, "b": 15}
    assert {key: lines[key] for key in expected} == {key: (str(file), line) for key, line in expected.items()}
