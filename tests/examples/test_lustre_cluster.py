"""examples/lustre-cluster, with the real Google plugin against a fake cloud."""

import json
import shutil
import subprocess
from functools import partial
from pathlib import Path

import pytest
import yaml

from tests.support.commands import run
from tests.support.fake_gcp import FakeGcp

ZONE = "projects/demo/zones/us-central1-f"


@pytest.fixture
def gcp(mirror):
    with FakeGcp() as server:
        yield server


@pytest.fixture
def cluster(gcp, env, copy_example):
    """Runs a program in a copy of the module."""
    module = copy_example("lustre-cluster")
    env = env | gcp.env | {"TF_VAR_project": "demo", "TF_VAR_image": "projects/demo/global/images/lustre"}
    return lambda program, *arguments, **options: run(program, module, *arguments, env=env, **options).stdout


def planned(cluster, program, *flags):
    """Saves a plan as `saved.tfplan`, and gives what it would change."""
    cluster(program, "init")
    cluster(program, "plan", "-out=saved.tfplan", *flags)
    changes = json.loads(cluster(program, "show", "-json", "saved.tfplan"))["resource_changes"]
    return {
        each["address"]: {key: each["change"][key] for key in ("actions", "after", "after_unknown")}
        for each in changes
        if each["change"]["actions"] != ["no-op"]
    }


def startup_script(gcp, node):
    [item] = gcp.cloud.objects[f"{ZONE}/instances/lustre-{node}"]["metadata"]["items"]
    subprocess.run(["bash", "-n"], input=item["value"], text=True, check=True)
    return item["value"]


def test_it_is_built_as_opentofu_plans_it_handed_over_and_destroyed(cluster, gcp, tmp_path):
    landform = partial(cluster, "landform")
    expected = planned(cluster, "tofu")
    assert len(expected) == 24
    assert planned(cluster, "landform") == expected

    landform("apply", "saved.tfplan")
    assert len(gcp.cloud.held()) == 24
    assert landform("output", "-raw", "capacity_gb") == "8192"
    management = gcp.cloud.objects["projects/demo/regions/us-central1/addresses/lustre-management-0"]["address"]
    target = f"serve ost-1-1 --ost --index=9 --fsname=lustre --mgsnode={management}@tcp\n"
    assert target in startup_script(gcp, "storage-1")
    assert f"mount_when_ready {management}@tcp:/lustre /mnt/lustre\n" in startup_script(gcp, "client-0")
    deployment = gcp.cloud.objects["projects/demo/global/deployments/lustre-waiter"]
    [waiter] = yaml.safe_load(deployment["target"]["config"]["content"])["resources"]
    assert waiter["properties"]["success"]["cardinality"]["number"] == 5

    assert planned(cluster, "tofu") == planned(cluster, "landform") == {}

    # The same cluster in Python takes over the state that the HCL has made, and OpenTofu agrees with its JSON.
    module = tmp_path / "lustre-cluster"
    for file in module.glob("*.tf"):
        file.unlink()
    shutil.copy(Path(__file__).with_name("lustre_cluster.tf.py"), module)
    landform("generate")
    for program in ("landform", "tofu"):
        assert "No changes." in cluster(program, "plan", "-detailed-exitcode", "-no-color")

    landform("destroy", "-auto-approve")
    assert gcp.cloud.held() == []


def test_a_new_storage_server_leaves_the_rest_alone(cluster):
    cluster("landform", "init")
    cluster("landform", "apply", "-auto-approve")
    changes = planned(cluster, "landform", "-var=storage={nodes=3}")
    assert {address: change["actions"] for address, change in changes.items()} == {
        'google_compute_address.server["storage-2"]': ["create"],
        'google_compute_disk.target["ost-2-0"]': ["create"],
        'google_compute_disk.target["ost-2-1"]': ["create"],
        'google_compute_instance.node["storage-2"]': ["create"],
    }


def test_the_waiter_is_optional(cluster, tmp_path):
    (tmp_path / "lustre-cluster/terraform.tfvars").write_text("startup_timeout = null\n")
    changes = planned(cluster, "landform")
    assert len(changes) == 23
    assert "google_deployment_manager_deployment.waiter[0]" not in changes
