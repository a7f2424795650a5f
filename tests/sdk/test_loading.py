"""What is checked before a Python provider is used: its version, and whether local code may run."""

import pytest

import landform
from landform import sdk
from landform.diagnostics import ConfigError
from tests.support.commands import run, write_files

PROVIDER = """
from landform import sdk

@sdk.function
def one() -> int:
    return 1
"""
VERSIONED = PROVIDER + 'class Lab(sdk.Provider, functions=[one], version="2.1.0"): ...\n'
UNLISTED = PROVIDER + 'class Lab(sdk.Provider, version="2.1.0"): ...\n'


def requiring(constraint, name="lab"):
    version = f', version = "{constraint}"' if constraint else ""
    entry = f'{name} = {{ source = "landform.local/python/{name}"{version} }}'
    return f"terraform {{\n  required_providers {{\n    {entry}\n  }}\n}}\n"


@pytest.mark.parametrize(
    ("code", "met", "unmet", "reason"),
    [
        (VERSIONED, "~> 2.0", "< 2.1", "providers/lab.py has version 2.1.0"),
        (UNLISTED, "2.1.0", "1.0.0", "providers/lab.py has version 2.1.0"),
        (PROVIDER, "~> 1.0", ">= 2", "states no version, so it counts as 1.0.0"),
    ],
    ids=["stated", "stated by an empty class", "not stated"],
)
def test_a_constraint_is_enforced(tmp_path, env, code, met, unmet, reason):
    workspace = landform.Workspace(tmp_path, env=env)
    write_files(tmp_path, {"providers/lab.py": code, "main.tf": requiring(met)})
    workspace.plan()
    write_files(tmp_path, {"main.tf": requiring(unmet)})
    with pytest.raises(ConfigError, match=rf"main\.tf:3: Incompatible provider version: .*{reason}"):
        workspace.plan()


@pytest.mark.parametrize(
    ("files", "place"),
    [
        ({"more.tf": 'module "a" { source = "./a" }', "a/main.tf": requiring("3.0.0")}, "a/main.tf:3"),
        ({"more.tf": 'provider "lab" { version = "3.0.0" }'}, "more.tf:1"),
    ],
)
def test_every_constraint_in_the_tree_counts(tmp_path, env, files, place):
    write_files(tmp_path, {"providers/lab.py": VERSIONED, "main.tf": requiring("2.1.0")} | files)
    workspace = landform.Workspace(tmp_path, env=env)
    workspace.init()
    with pytest.raises(ConfigError, match=f"{place}: Incompatible provider version"):
        workspace.plan()


@pytest.mark.parametrize(
    ("python", "ours"), [("2.3", "2.3.0"), ("2.3.1rc1", "2.3.1-rc1"), ("1!2.3.4.5.post1+local", "2.3.4")]
)
def test_an_installed_provider_has_its_packages_version(tmp_path, env, python, ours):
    package = {
        "lab.py": PROVIDER + "class Lab(sdk.Provider, functions=[one]): ...",
        "lab-1.dist-info/METADATA": f"Name: lab\nVersion: {python}\n",
        "lab-1.dist-info/entry_points.txt": "[landform.providers]\nlab = lab:Lab\n",
    }
    write_files(tmp_path / "site", package)
    write_files(tmp_path, {"main.tf": requiring("9.0.0")})
    done = run(
        "landform", tmp_path, "validate", "-no-color", env=env | {"PYTHONPATH": str(tmp_path / "site")}, status=1
    )
    assert f"lab:Lab has version {ours}," in done.stderr


@pytest.mark.parametrize(("name", "version"), [("lab", "2.1.0"), ("courier", "1.0.0")])
def test_a_package_for_the_peers_has_the_same_version(tmp_path, env, name, version):
    write_files(tmp_path, {"providers/lab.py": VERSIONED, "main.tf": requiring(version, name)})
    landform.Workspace(tmp_path, env=env).plan()
    assert run("landform", tmp_path, "providers", "package", name, "mirror", env=env).stdout.endswith(f"_v{version}\n")


def test_a_malformed_version_is_refused_where_it_is_written():
    with pytest.raises(sdk.DefinitionError, match='Lab: "latest" is not a version'):

        class Lab(sdk.Provider, version="latest"): ...


REFUSING = {"LANDFORM_LOCAL_PROVIDERS": "false"}
COMMANDS = [
    "validate",
    "plan",
    "apply -auto-approve",
    "destroy -auto-approve",
    "import terraform_data.a id",
    "console",
    "test",
    "providers schema -json",
    "providers package lab mirror",
]


@pytest.fixture
def marker(tmp_path):
    """A file that appears as soon as the provider's code starts to run."""
    path = tmp_path / "ran"
    files = {
        "providers/lab.py": f"open({str(path)!r}, 'w').close()\n{PROVIDER}",
        "main.tf": requiring(None) + 'resource "terraform_data" "a" {}\n',
        "main.tftest.hcl": 'run "a" {}',
    }
    write_files(tmp_path, files)
    return path


@pytest.mark.parametrize("command", COMMANDS)
def test_no_command_runs_a_refused_file(tmp_path, env, marker, command):
    done = run("landform", tmp_path, *command.split(), env=env | REFUSING, status=1)
    assert "providers/lab.py was not run" in done.stdout + done.stderr
    assert not marker.exists()


def test_a_saved_plan_does_not_lift_the_refusal(tmp_path, env, marker):
    run("landform", tmp_path, "plan", "-out=saved", env=env)
    marker.unlink()
    done = run("landform", tmp_path, "apply", "saved", env=env | REFUSING, status=1)
    assert "providers/lab.py was not run" in done.stderr and not marker.exists()


def test_given_and_installed_providers_still_run_but_no_file_that_hides_one(tmp_path, env, marker):
    class Lab(sdk.Provider): ...

    workspace = landform.Workspace(tmp_path, env=env, providers={"lab": Lab}, local_providers=False)
    write_files(tmp_path, {"more/main.tf": requiring(None, "courier"), "more.tf": 'module "a" { source = "./more" }'})
    workspace.init()
    assert len(workspace.plan().changes) == 1
    (tmp_path / "providers/lab.py").rename(tmp_path / "providers/courier.py")
    with pytest.raises(ConfigError, match=r"providers/courier\.py was not run"):
        workspace.plan()
    assert not marker.exists()
