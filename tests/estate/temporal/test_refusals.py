"""What a client or a worker refuses before any stack runs."""

import os
import sys

import pytest

import landform
from landform.estate.temporal.connection import Payloads
from landform.estate.temporal.messages import Options, Outcome, Outline, Request, Run
from landform.estate.temporal.starting import MAX_GRAPH_BYTES, MAX_STACKS, check_size
from landform.estate.temporal.trees import Trees, TroubleError
from tests.support.commands import write_files
from tests.support.estates import succeeded
from tests.support.scripted_workers import layered
from tests.support.servers import free_port
from tests.support.temporal import commit
from tests.support.temporal_estates import chain, workers

HTTP = 'terraform {\n  backend "http" { address = "http://127.0.0.1:1/state" }\n}\n'


@pytest.mark.parametrize(
    ("text", "message"), [('output "a" { value = 1 }', '"odd" uses a local state'), (HTTP, "the http backend")]
)
def test_a_backend_without_room(client, clone, pg, text, message):
    commit(clone, chain(pg) | {"odd/main.tf": text})
    with pytest.raises(landform.ConfigError, match=message):
        client().plan()


@pytest.mark.parametrize(("local", "destroy"), [("net", False), ("last", True)])
def test_a_local_state_that_is_only_read(client, clone, pg, local, destroy):
    files = {f"{name}/main.tf": pg.backend(name) for name in ("net", "app", "between", "last")}
    order = '[stacks]\napp.after = ["net"]\nbetween.after = ["app"]\nlast.after = ["between"]\n'
    commit(clone, files | {f"{local}/main.tf": 'output "a" { value = 1 }', "landform.toml": order})
    with pytest.raises(landform.ConfigError, match=f'"{local}" uses a local state'):
        client(stacks="app").plan(destroy=destroy)


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("net/new.tf", [], "Uncommitted changes"),
        ("net/terraform.tfvars", [], "(?s)outside the commit.*net/terraform.tfvars"),
        ("net/secret.auto.tfvars", [], "outside the commit"),
        ("../own.tfvars", ["-var-file=../own.tfvars"], "outside the commit"),
    ],
)
def test_a_file_that_workers_would_lack(client, clone, pg, name, flags, message):
    commit(clone, chain(pg) | {".gitignore": "*.tfvars\n"})
    write_files(clone, {name: ""})
    with pytest.raises(landform.ConfigError, match=message):
        client(var_flags=flags).plan()


@pytest.mark.parametrize(("policy", "lacking"), [("../rules.py", "rules.py"), ("rules.py", "hidden.py")])
def test_rules_that_workers_would_lack(client, clone, pg, policy, lacking):
    rules = "import hidden\nfrom landform.policy import plan_rule\nplan_rule(lambda plan: None)"
    commit(clone, chain(pg) | {".gitignore": "hidden.py\n", "rules.py": rules})
    write_files(clone, {"hidden.py": "", "../hidden.py": "", "../rules.py": rules})
    with pytest.raises(landform.ConfigError, match=f"(?s)outside the commit.*{lacking}"):
        client(policies=policy).plan()


def test_a_state_that_only_this_machine_chose(client, clone, pg, shared_env):
    commit(clone, chain(pg))
    with pytest.raises(landform.ConfigError, match='in the workspace "prod" here'):
        client(env=shared_env | {"TF_WORKSPACE": "prod"}).plan()
    landform.Workspace(clone / "app", env=shared_env).init(backend_config={"table_name": "prod"})
    with pytest.raises(landform.ConfigError, match='"app" was initialised with -backend-config'):
        client().plan()


def test_a_saved_plan(client, clone, pg, tmp_path):
    commit(clone, chain(pg))
    succeeded((local := client(temporal=None)).init())
    local.plan().save(tmp_path / "plan")
    with pytest.raises(landform.ConfigError, match="not a saved plan"):
        client().apply(tmp_path / "plan")


def test_a_worker_of_another_version_is_no_worker(client, clone, pg, address, origin, shared_env, monkeypatch):
    monkeypatch.setattr("landform.estate.temporal.following.WORKER_SECONDS", 0)
    commit(clone, chain(pg) | {"net/v.tf": 'variable "a" {}\nmodule "a" { source = var.a }', "net/m/main.tf": ""})
    with workers(clone.parent, address, origin, shared_env, count=1):
        with monkeypatch.context() as patch, pytest.raises(landform.ExternalError, match="another version"):
            patch.setattr("landform.estate.temporal.connection.VERSION", "99.0.0")
            client(variables={"a": "./m"}).plan()
        monkeypatch.undo()
        with pytest.raises(landform.ConfigError, match="Variables cannot reach the workers"):
            client(variables={"a": "./m"}).plan()


def test_a_server_that_is_not_there(client, clone, pg):
    commit(clone, chain(pg))
    with pytest.raises(landform.ConfigError, match="HOST:PORT"):
        client(temporal="localhost").plan()
    with pytest.raises(landform.ExternalError, match="Failed to connect to Temporal"):
        client(temporal=f"127.0.0.1:{free_port()}").plan()


def test_the_namespace_comes_from_the_environment(client, clone, pg, address, shared_env):
    commit(clone, chain(pg))
    env = shared_env | {"TEMPORAL_NAMESPACE": "elsewhere"}
    with pytest.raises(landform.ExternalError, match="elsewhere"):
        client(env=env).plan()
    with pytest.raises(landform.ExternalError, match="elsewhere"):
        landform.TemporalWorker(clone, temporal=address, env=env).run()


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("temporalio")]:
        monkeypatch.setitem(sys.modules, name, None)
    for name in [name for name in sys.modules if name.startswith("landform.estate.temporal")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.delattr(landform.estate, "temporal")
    for start in (landform.Estate, lambda *path, **to: landform.TemporalWorker(*path, **to).run()):
        with pytest.raises(landform.ConfigError, match=r"landform\[temporal\]"):
            start(tmp_path, temporal="127.0.0.1:1")


@pytest.mark.parametrize(
    ("outside", "message"),
    [({"folder": ".."}, "Invalid folder"), ({"options": Options(policies=("../rules.py",))}, "Invalid policy")],
)
def test_a_worker_stays_inside_the_checkout(origin, clone, env, outside, message):
    request = Request(run="0123456789ab", commit=commit(clone, {}), graph="", silence=1, **outside)
    trees = Trees(str(origin), env)
    with pytest.raises(TroubleError) as caught, trees.of(request):
        pass
    trees.close()
    assert message in str(caught.value.error)


def test_an_estate_past_the_limits():
    largest = layered(MAX_STACKS)
    check_size(largest, 500)
    assert Payloads().to_payloads([largest])[0].ByteSize() < 256 * 1024
    with pytest.raises(landform.ConfigError, match="Too many jobs"):
        check_size(largest, 501)
    with pytest.raises(landform.ConfigError, match="Too many stacks"):
        check_size(layered(MAX_STACKS + 5), 1)
    edges = [(each * each % 9973, each * 7919 % 9967) for each in range(400_000)]
    with pytest.raises(landform.ConfigError, match="graph is too large"):
        check_size(Outline(largest.names, edges, []), 1)


def test_the_largest_run_fits_in_one_payload():
    def failures():
        return [
            Outcome(each * 7919 % MAX_STACKS, "failed", landform.Applied(*os.urandom(3)), os.urandom(16).hex())
            for each in range(MAX_STACKS)
        ]

    request = Request(run="0123456789ab", commit="", graph="", silence=1)
    run = Run(request=request, outline=Outline([], [], []), jobs=1, events_per_history=1)
    run.planned, run.applied = failures(), failures()
    assert MAX_GRAPH_BYTES + Payloads().to_payloads([run])[0].ByteSize() < 2_000_000
