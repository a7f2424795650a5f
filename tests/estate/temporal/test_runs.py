"""Whole runs through two real workers."""

import pytest

import landform
from landform.events import StackFinished, StackStarted, Warned
from tests.support import estates
from tests.support.estates import errors, output, statuses, succeeded, thing
from tests.support.servers import eventually
from tests.support.temporal import commit
from tests.support.temporal_estates import chain, decoded_history, on_temporal, workers

CREDENTIAL = "worker-only-credential"
ENCRYPTION = """encryption {
    key_provider "pbkdf2" "key" {
      passphrase = var.passphrase
      iterations = 200000
    }
    method "aes_gcm" "main" { keys = key_provider.pbkdf2.key }
    state { method = method.aes_gcm.main }
  }"""


@pytest.fixture(scope="module", autouse=True)
def pool(address, origin, shared_env, tmp_path_factory):
    env = shared_env | {"TF_VAR_credential": CREDENTIAL}
    with workers(tmp_path_factory.mktemp("workers"), address, origin, env, count=2) as started:
        yield started


def outputs(client):
    estate = client(temporal=None)
    succeeded(estate.init())
    return estate.outputs()


def test_an_estate_is_planned_as_it_is_locally_then_applied_and_destroyed(client, clone, pg):
    fed = {
        "dns/main.tf": pg.backend("dns") + 'variable "net" {}\n' + thing("record", "var.net"),
        "landform.toml": '[stacks.dns]\ninputs = { net = "app.net" }\n',
    }
    commit(clone, chain(pg) | fed)
    events = []
    with client(on_event=events.append) as estate:
        plan = succeeded(estate.plan())
        assert not (clone / "net/.terraform").exists()
        succeeded((local := client(temporal=None)).init())
        expected = local.plan()
        assert plan.stacks == expected.stacks
        assert all(plan.preview(name).render() == expected.preview(name).render() for name in expected.stacks)
        assert statuses(estate.apply(plan)) == {"net": "applied", "app": "applied", "dns": "applied"}
    assert [each for each in events if getattr(each, "stack", "") == "app"] == [
        StackStarted("app", "plan"),
        StackFinished("app", "plan", "planned"),
        StackStarted("app", "apply"),
        StackFinished("app", "apply", "applied"),
    ]
    assert local.outputs()["app"]["net"] == local.outputs()["net"]["id"]
    with client(stacks="net") as estate, pytest.raises(landform.Error, match="still in use"):
        estate.destroy()
    assert list(statuses(client().destroy()).items()) == [("dns", "applied"), ("app", "applied"), ("net", "applied")]
    assert local.outputs() == {"net": {}, "app": {}, "dns": {}}
    assert pg.annex("net", "app", "dns") == {}


def test_a_plan_that_is_not_applied_is_rejected_and_removed(client, clone, pg, runs):
    commit(clone, chain(pg))
    with client() as estate:
        succeeded(estate.plan())
        assert pg.annex("net") and pg.annex("app")
    assert pg.annex("net", "app") == {}
    with pytest.raises(landform.StalePlanError, match="applied nothing"):
        client().attach(runs[0])
    assert outputs(client) == {"net": {}, "app": {}}


def test_workers_run_the_rules_of_the_commit(client, clone, pg, runs):
    rules = """from landform.policy import Deny, rule
@rule("*")
def check(change):
    if change.name == "last" and %s:
        raise Deny("Not this one.")
"""
    late = pg.backend("app") + thing("first", '"x"') + thing("last", "terraform_data.first.output")
    files = {"policy/late.py": rules % 'change.after["input"] == "x"', "early.py": rules % "True"}
    commit(clone, {"net/main.tf": pg.backend("net") + thing("net", "1"), "app/main.tf": late} | files)
    with client(policies="early.py") as estate, pytest.raises(landform.PolicyError, match="Not this one"):
        estate.apply()
    with client(policies="policy") as estate:
        assert [each.verdict for each in estate.plan().preview("app").findings] == ["waiting"]
        with pytest.raises(landform.ConfigError, match=r"do not run early\.py"):
            client(policies="early.py").attach(runs[1])
        with client() as other:
            stacks = other.apply(other.attach(runs[1])).stacks
    assert (stacks["net"].counts.added, stacks["app"].counts.added, stacks["app"].reason) == (1, 1, "Denied by a rule")


def test_another_client_reviews_and_approves(client, clone, pg, runs):
    commit(clone, chain(pg))
    events = []
    first = (starter := client(on_event=events.append)).plan()
    with client() as estate, pytest.raises(landform.ConfigError, match="of another kind"):
        estate.attach(runs[0], destroy=True)
    with client() as estate:
        plan = estate.attach(runs[0])
        assert plan.preview("app").render() == first.preview("app").render()
        succeeded(estate.apply(plan))
    with starter:
        pass
    assert events[-1].diagnostic.summary == "Another client has approved the run"
    ended = client().attach(runs[0])
    assert (type(ended), ended.stacks["app"].counts.added) == (landform.EstateResult, 1)
    commit(clone, {})
    with pytest.raises(landform.ConfigError, match="of other files"):
        client().attach(runs[0])
    with pytest.raises(landform.ConfigError, match="No such run"):
        client().attach("0123456789ab")


def test_no_secret_or_state_reaches_temporal(client, clone, pg, runs, address, temporal_folder):
    variables = {"password": "flag-secret-1", "passphrase": "the-passphrase-secret", "token": "python-secret-2"}
    declared = "".join(f'variable "{name}" {{}}\n' for name in (*variables, "credential"))
    values = '[var.password, var.token, var.credential, "state-content"]'
    vault = pg.backend("vault", ENCRYPTION) + declared + thing("a", values) + output("all", values, sensitive=True)
    failing = pg.backend("failing") + declared + thing("a", "1", estates.runs("echo ${var.password} && false"))
    unplanned = pg.backend("unplanned") + declared + output("a", "file(var.token)")
    commit(clone, {"vault/main.tf": vault, "failing/main.tf": failing, "unplanned/main.tf": unplanned})
    flags = [f"-var={name}={variables[name]}" for name in ("password", "passphrase")]
    with client(var_flags=flags, variables={"token": variables["token"]}) as estate:
        plan = estate.plan()
        stored = pg.annex("vault").values()
        result = estate.apply(plan)
    assert plan.preview("vault").changes[0].after["input"][:3] == ["flag-secret-1", "python-secret-2", CREDENTIAL]
    assert len(stored) == 2 and all(b'"encrypted_data"' in each for each in stored)
    assert statuses(result) == {"failing": "failed", "unplanned": "failed", "vault": "applied"}
    assert "flag-secret-1" in errors(result, "failing") and "python-secret-2" in errors(result, "unplanned")
    history = decoded_history(address, runs[0])
    database = b"".join(path.read_bytes() for path in temporal_folder.glob("temporal.db*"))
    for text in (history, database):
        assert b'"unplanned"' in text
        for secret in (*variables.values(), CREDENTIAL, "state-content", "pg-secret", "terraform_data", "origin.git"):
            assert secret.encode() not in text
    assert pg.annex("vault", "failing", "unplanned") == {}


def test_a_change_after_the_review_stops_the_stack(client, clone, pg):
    commit(clone, chain(pg))
    succeeded(client().apply())
    with client() as estate:
        plan = estate.plan()
        app = landform.Workspace(clone / "app", env=estate._site.env)
        app.init()
        app.destroy()
        result = estate.apply(plan)
    assert statuses(result) == {"net": "unchanged", "app": "failed"}
    assert "differs from the reviewed" in errors(result, "app")


@pytest.mark.parametrize("way", ["interrupt", "cancel"])
def test_a_run_that_is_stopped_saves_what_is_in_flight(client, clone, pg, runs, address, gate, way):
    commit(clone, chain(pg, estates.runs(gate.command)))

    def stop(event):
        if event == StackStarted("net", "apply"):
            gate.arrivals()
            estate.interrupt() if way == "interrupt" else on_temporal(address, runs[0], lambda run: run.cancel())

    with client(on_event=stop) as estate:
        assert statuses(estate.apply(succeeded(estate.plan()))) == {"net": "failed", "app": "skipped"}
    assert pg.annex("net", "app") == {}
    local = client(temporal=None)
    local.init()
    assert local.state("net").filter("terraform_data.net")


def test_previews_are_removed_after_a_run_is_terminated(client, clone, pg, runs, address, monkeypatch):
    monkeypatch.setattr("landform.estate.temporal.starting.SILENCE_SECONDS", 6)
    commit(clone, chain(pg) | {"net/size.tf": 'variable "size" {}'})
    estate = client(variables={"size": 1})
    plan = estate.plan()
    on_temporal(address, runs[0], lambda run: run.terminate())
    with pytest.raises(landform.ExternalError, match="ended on Temporal"):
        estate.apply(plan)
    eventually(lambda: not pg.annex("net", "app"))


def test_a_commit_that_is_not_pushed_is_refused(client, clone, pg):
    head = commit(clone, chain(pg) | {"net/size.tf": 'variable "size" {}'}, push=False)
    with pytest.raises(landform.ConfigError, match=f"{head}. Push it"):
        client(variables={"size": 1}).plan()
    assert pg.annex("net", "app") == {}


def test_an_edge_that_only_the_client_finds_is_refused(client, clone, pg, origin):
    head = commit(clone, {"library/main.tf": pg.reads("net"), "landform.toml": 'exclude = ["library"]'})
    app = pg.backend("app") + f'module "reader" {{ source = "git::file://{origin}//library?ref={head}" }}\n'
    commit(clone, chain(pg) | {"app/main.tf": app})
    succeeded(client(temporal=None).init())
    with pytest.raises(landform.ConfigError, match="sees another estate"):
        client(stacks="net").destroy()
    commit(clone, {"landform.toml": 'exclude = ["library"]\n[stacks.app]\nafter = ["net"]\n'})
    with client() as estate:
        succeeded(estate.plan())


def test_what_the_clients_environment_says_is_not_lost_in_silence(client, clone, pg, gate, shared_env):
    commit(clone, chain(pg) | gate.in_plan("net") | {"net/size.tf": 'variable "size" { default = 1 }'})
    gate.open()
    events, own = [], {"TF_VAR_size": "2", "TF_VAR_undeclared": "3", "LANDFORM_LOCAL_PROVIDERS": "false"}
    with client(env=shared_env | own, on_event=events.append) as estate:
        assert "gate.py" in errors(estate.plan(), "net")
    (warned,) = [each.diagnostic for each in events if isinstance(each, Warned)]
    assert "not your TF_VAR_size." in warned.detail
