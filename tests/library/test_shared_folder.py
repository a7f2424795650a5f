"""Several workspaces on one module folder, and plans that stray from their state."""

import asyncio
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import landform
from landform import Applied, Workspace
from tests.support.commands import run, write_files
from tests.support.registry import zip_of

SITE = """
variable "region" { type = string }
resource "terraform_data" "site" { for_each = toset([var.region]) }
output "region" { value = var.region }
"""
BACKEND = 'terraform {\n  backend "local" {}\n}\n'
REGIONS = [f"r{number}" for number in range(8)]


def by_init(kind, path, region, env):
    return kind(path, variables={"region": region}, env=env), {"backend_config": {"path": f"{region}.state"}}


def by_argument(kind, path, region, env):
    return kind(path, variables={"region": region}, env=env, backend_config={"path": f"{region}.state"}), {}


def by_data_dir(kind, path, region, env):
    workspace = kind(path, variables={"region": region}, env=env, data_dir=f".{region}")
    return workspace, {"backend_config": {"path": f"{region}.state"}}


def by_name(kind, path, region, env):
    return kind(path, variables={"region": region}, env=env | {"TF_WORKSPACE": "other"}, name=region), {}


@pytest.fixture(params=[by_init, by_argument, by_data_dir, by_name])
def apart(request):
    return request.param


def initialised(how, path, region, env):
    workspace, options = how(Workspace, path, region, env)
    workspace.init(**options)
    return workspace


def test_each_keeps_its_state_on_threads(apart, make_module, env):
    path = make_module(BACKEND + SITE)
    with ThreadPoolExecutor(len(REGIONS)) as pool:
        workspaces = list(pool.map(lambda region: initialised(apart, path, region, env), REGIONS))
        assert set(pool.map(Workspace.apply, workspaces)) == {Applied(added=1)}
    assert [each.outputs()["region"] for each in workspaces] == REGIONS
    assert not initialised(apart, path, "r3", env).plan().has_changes


def test_each_keeps_its_state_in_tasks(apart, make_module, env):
    path = make_module(BACKEND + SITE)

    async def deploy(region):
        workspace, options = apart(landform.AsyncWorkspace, path, region, env)
        await workspace.init(**options)
        return await workspace.apply(), (await workspace.outputs())["region"]

    async def main():
        return await asyncio.gather(*map(deploy, REGIONS))

    assert asyncio.run(main()) == [(Applied(added=1), region) for region in REGIONS]


def test_a_plan_is_refused_by_its_neighbour(apart, make_module, env, tmp_path):
    path = make_module(BACKEND + SITE)
    eu, us = (initialised(apart, path, region, env) for region in ("eu", "us"))
    with pytest.raises(landform.Error, match="does not match the given state"):
        us.apply(eu.plan())
    assert us.outputs() == eu.outputs() == {}


def test_one_init_serves_whoever_comes_next(make_module, env):
    path = make_module(BACKEND + SITE)
    initialised(by_init, path, "eu", env).apply()
    assert Workspace(path, env=env).outputs() == {"region": "eu"}
    assert run("landform", path, "output", "-raw", "region", env=env).stdout == "eu"


def test_after_two_nobody_is_left_to_guess(make_module, env):
    path = make_module(BACKEND + SITE)
    for region in ("eu", "us", "eu"):
        initialised(by_init, path, region, env).apply()
    for operation in (Workspace.destroy, Workspace.init):
        with pytest.raises(landform.Error, match="serves several states"):
            operation(Workspace(path, variables={"region": "us"}, env=env))
    assert "serves several states" in run("landform", path, "output", env=env, status=1).stderr
    run("landform", path, "init", "-reconfigure", "-backend-config=path=us.state", env=env)
    assert Workspace(path, env=env).outputs() == {"region": "us"}


def test_the_argument_leaves_the_command_line_alone(make_module, env):
    path = make_module(BACKEND + SITE)
    run("landform", path, "init", "-backend-config=path=own.state", env=env)
    initialised(by_argument, path, "eu", env).apply()
    assert run("landform", path, "output", "-json", env=env).stdout == "{}\n"


def test_a_later_init_redirects_nobody(make_module, env):
    path = make_module(BACKEND + SITE)
    plain = Workspace(path, variables={"region": "plain"}, env=env)
    plain.init()
    eu = initialised(by_init, path, "eu", env)
    assert (plain.apply(), eu.apply()) == (Applied(added=1), Applied(added=1))
    run("landform", path, "init", "-reconfigure", "-backend-config=path=third.state", env=env)
    assert eu.outputs() == {"region": "eu"}
    with pytest.raises(landform.Error, match="Another init"):
        plain.apply()


def test_a_workspace_that_never_called_init_is_not_redirected_either(make_module, env):
    path = make_module(BACKEND + SITE)
    initialised(by_init, path, "eu", env)
    plain = Workspace(path, variables={"region": "eu"}, env=env)
    plain.apply()
    Workspace(path, env=env).init(backend_config={"path": "us.state"}, reconfigure=True)
    with pytest.raises(landform.Error, match="Another init"):
        plain.destroy()


def test_a_path_cannot_keep_named_workspaces_apart(make_module, env):
    path = make_module(BACKEND + SITE)

    def named(region, setting):
        return Workspace(path, variables={"region": region}, env=env, name="prod", backend_config={setting: region})

    with pytest.raises(landform.ConfigError, match="workspace_dir"):
        named("eu", "path").apply()
    assert [named(region, "workspace_dir").apply() for region in ("eu", "us")] == [Applied(added=1)] * 2


def test_a_subclass_may_have_a_name_of_its_own(make_module, env):
    class Stack(Workspace):
        def __init__(self, path):
            super().__init__(path, env=env)
            self.name = "mine"

    assert Stack(make_module(SITE)).workspace_name == "default"


def test_a_mark_that_the_saved_plan_lacks_is_not_dropped_in_silence(make_module, env, tmp_path):
    path = make_module('variable "key" {}\nresource "terraform_data" "a" { input = var.key }')
    Workspace(path, variables={"key": "hunter2"}, env=env).plan().save(tmp_path / "saved")
    with pytest.raises(landform.ConfigError, match='without the sensitive mark on "key"'):
        Workspace(path, variables={"key": landform.Sensitive("hunter2")}, env=env).apply(tmp_path / "saved")


def test_a_workspace_does_not_slip_away_from_its_state(make_module, env):
    workspace = initialised(by_init, make_module(BACKEND + SITE), "eu", env)
    with pytest.raises(landform.Error, match="Backend configuration changed"):
        workspace.init(backend_config={"path": "other.state"})
    make_module(BACKEND.replace("{}", '{ workspace_dir = "d" }') + SITE)
    with pytest.raises(landform.Error, match="block has changed"):
        workspace.plan()


def test_settings_without_a_block_cannot_keep_states_apart(make_module, env):
    path = make_module(SITE)
    initialised(by_init, path, "eu", env).apply()
    for attempt in (
        lambda: initialised(by_init, path, "us", env),
        lambda: initialised(by_argument, path, "us", env),
        lambda: initialised(by_data_dir, path, "us", env),
        lambda: by_argument(Workspace, path, "us", env)[0].apply(),
    ):
        with pytest.raises(landform.Error, match="Missing backend configuration"):
            attempt()


@pytest.mark.parametrize("source", ["./${var.region}", "ROOT/${var.region}.zip"])
def test_each_keeps_its_modules(apart, make_module, env, tmp_path, source):
    call = f'module "m" {{ source = "{source.replace("ROOT", str(tmp_path))}" }}\n'
    path = make_module(BACKEND + 'variable "region" {}\noutput "said" { value = module.m.said }\n' + call)
    for region in ("eu", "us"):
        files = {
            "main.tf": 'module "inner" { source = "./inner" }\noutput "said" { value = module.inner.said }\n',
            "inner/main.tf": f'output "said" {{ value = "{region}" }}\n',
        }
        write_files(path / region, files)
        (tmp_path / f"{region}.zip").write_bytes(zip_of(files))
    eu, us = (initialised(apart, path, region, env) for region in ("eu", "us"))
    assert [each.plan().outputs["said"] for each in (eu, us)] == ["eu", "us"]


def test_each_keeps_its_providers(apart, make_module, env, mirror):
    path = make_module(BACKEND + 'variable "region" {}\nmodule "m" { source = "./${var.region}" }\n')
    write_files(path, {"eu/main.tf": 'resource "null_resource" "a" {}', "us/main.tf": 'resource "random_pet" "a" {}'})
    eu, _ = (initialised(apart, path, region, env) for region in ("eu", "us"))
    assert "hashicorp/null" in (path / ".terraform.lock.hcl").read_text()
    (path / ".terraform.lock.hcl").unlink()
    assert eu.apply() == Applied(added=1)


STACK = {"main.tf": SITE + 'module "m" { source = "./m" }\n', "m/main.tf": "", "terraform.tfvars": 'region = "eu"\n'}


@pytest.fixture
def carry(tmp_path, env):
    """Plans in one folder, and applies the saved plan in a copy in which some files differ. None removes one."""

    def plan_and_apply(differences, stack=STACK):
        write_files(tmp_path / "a", stack)
        write_files(tmp_path / "b", {name: text for name, text in (stack | differences).items() if text is not None})
        here = Workspace(tmp_path / "a", env=env)
        here.init()
        here.plan().save(tmp_path / "plan")
        return Workspace(tmp_path / "b", env=env).apply(landform.Plan.load(tmp_path / "plan"))

    return plan_and_apply


@pytest.mark.parametrize(
    "differences", [{}, {"terraform.tfvars": None}, {"main.tf": STACK["main.tf"].replace("\n", "\r\n")}]
)
def test_a_saved_plan_applies_in_another_checkout(carry, differences):
    assert carry(differences) == Applied(added=1)


@pytest.mark.parametrize(
    "differences",
    [
        {"main.tf": SITE},
        {"more.tf": ""},
        {"m/main.tf": "locals {}"},
        {"terraform.tfvars": 'region = "us"\n'},
        {"us.auto.tfvars": 'region = "us"\n'},
    ],
)
def test_a_saved_plan_is_refused_by_another_stack(carry, tmp_path, differences):
    with pytest.raises(landform.Error, match=f"These files differ: {next(iter(differences))}"):
        carry(differences)
    assert not (tmp_path / "b/terraform.tfstate").exists()


def test_a_stack_that_runs_on_defaults_is_another_stack(carry):
    with pytest.raises(landform.Error, match="These files differ"):
        carry({"terraform.tfvars": None}, STACK | {"main.tf": SITE.replace("type = string", 'default = "us"')})


def test_an_unsaved_plan_stays_in_its_folder(make_module, env, tmp_path):
    path = make_module('resource "terraform_data" "a" {}')
    shutil.copytree(path, tmp_path / "twin")
    plan = Workspace(path, env=env).plan()
    with pytest.raises(landform.Error, match="made in another folder"):
        Workspace(tmp_path / "twin", env=env).apply(plan)
    make_module("# edited since")
    assert Workspace(path, env=env).apply(pickle.loads(pickle.dumps(plan))) == Applied(added=1)
