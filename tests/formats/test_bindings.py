"""Bindings that an earlier release generated still work."""

from pathlib import Path

from landform.build import Config
from tests.support.bindings import document, importable


def test_bindings_of_version_1():
    config = Config()
    with importable(Path(__file__).parent / "1/python"):
        server = __import__("bindings").cloud.Server
        blocks = {"disk": server.Disk(), "rule": [server.Rule()], "route": {"a": server.Route()}}
        values = {"lambda_": 1, "tags": {"a": True}, "ingress": [server.Ingress(port=1)], "owner": server.Owner()}
        config.output("email", config.add("a", server(name="n", **blocks, **values)).owner.email)
    body = {"name": "n", "disk": {}, "rule": [{}], "route": {"a": {}}, "lambda": 1, "tags": {"a": True}, "owner": {}}
    assert document(config) == {
        "resource": {"cloud_server": {"a": body | {"ingress": [{"port": 1, "zones": None}]}}},
        "output": {"email": {"value": "${cloud_server.a.owner.email}"}},
    }
