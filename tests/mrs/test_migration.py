"""The steps of docs/mrs.md, from a state as release 1.46.0 of the original writes it."""

import json
from base64 import b64encode

import pytest

import landform
from tests.support.clouds import blocks_in, follow, hcl
from tests.support.commands import write_files

ORIGINAL = 'flexibleengine = { source = "FlexibleEngineCloud/flexibleengine" }'
JAR = "obs://b/job.jar"
# Each job's configuration, what the original stores beyond that, and the arguments as MRS shows them.
JOBS = {
    "spark": (
        {"type": "SparkSubmit", "program_path": JAR, "program_parameters": {"--class": "Count"}},
        {"parameters": ""},
        f"[--class, Count, --master, yarn-cluster, {JAR}, ]",
    ),
    "flink": (
        {"type": "Flink", "program_path": JAR, "parameters": "in  out", "service_parameters": {"a": "1"}},
        {"program_parameters": {}},
        f"[run, -d, -m, yarn-cluster, {JAR}, in, , out]",
    ),
    "failed": (
        {"type": "MapReduce", "program_path": JAR},
        {"parameters": "", "status": "FAILED", "finish_time": "1970-01-01 01:00:00"},
        f"[{JAR}, ]",
    ),
    "hive": (
        {"type": "HiveSql", "sql": "show tables"},
        {"program_parameters": {}, "service_parameters": {}, "timeouts": {"create": "1h"}},
        "[show tables]",
    ),
    "split": (
        {"type": "SparkSql", "sql": "select a, b, c from t"},
        {"sql": "c from t", "program_parameters": {"select a": "b"}},
        "[select a, b, c from t]",
    ),
}
BLOCKS = {"hive": 'timeouts { create = "1h" }', "split": "lifecycle { ignore_changes = [sql, program_parameters] }"}
TIMEOUTS = b64encode(b'{"e2bfb730-ecaa-11e6-8f88-34363bc7c4c0":{"create":1200000000000}}').decode()
# It stands in for the original's plugin, which goes on managing the cluster.
CLUSTERS = """
from landform import sdk

class Cluster(sdk.Resource, type_name="flexibleengine_mrs_cluster_v2"):
    name: str
    def create(self): ...
    def delete(self): ...
"""


def stored(host, type_name, name, instance):
    provider = f'provider["{host}/flexibleenginecloud/flexibleengine"]'
    instances = [{"schema_version": 0, "sensitive_attributes": []} | instance]
    return {"mode": "managed", "type": type_name, "name": name, "provider": provider, "instances": instances}


def write_original_state(stack, fake, host, *more):
    resources = list(more)
    for name, (configured, echoed, arguments) in JOBS.items():
        status = echoed.get("status", "FINISHED")
        fake.jobs[name] = fake.jobs.pop(fake.add(configured["type"], arguments, name, job_id=name))
        fake.jobs[name]["course"] = [(status, "FAILED" if status == "FAILED" else "SUCCEEDED")]
        unset = ["program_path", "parameters", "sql", "program_parameters", "service_parameters", "timeouts"]
        attributes = dict.fromkeys(unset) | dict.fromkeys(
            ["submit_time", "start_time", "finish_time"], "2024-01-01 01:00:00"
        )
        attributes |= {"id": name, "name": name, "cluster_id": "c1", "region": "eu-west-0", "status": status}
        instance = {"attributes": attributes | configured | echoed, "private": TIMEOUTS}
        resources.append(stored(host, "flexibleengine_mrs_job_v2", name, instance))
    state = {"version": 4, "terraform_version": "1.5.7", "serial": 7, "lineage": "old", "resources": resources}
    write_files(stack.directory, {"terraform.tfstate": json.dumps(state | {"outputs": {}})})


def configuration(stack, required, provider):
    jobs = [
        f'resource "flexibleengine_mrs_job_v2" "{name}" {{\nprovider = {provider}\n'
        f"{hcl({'cluster_id': 'c1', 'name': name} | configured)}\n{BLOCKS.get(name, '')}\n}}\n"
        for name, (configured, _, _) in JOBS.items()
    ]
    requirements = f"terraform {{\nrequired_providers {{\n{required}}}\n}}\n"
    return f'{requirements}provider "{provider}" {{\n{hcl(stack.provider)}\n}}\n{"".join(jobs)}'


@pytest.mark.parametrize("host", ["registry.terraform.io", "registry.opentofu.org"])
def test_a_state_of_jobs_alone(stack, fake, env, host):
    write_original_state(stack, fake, host)
    stack.write(configuration(stack, blocks_in("mrs.md", "hcl")[0], "flexibleengine"))
    assert "No changes" in follow(blocks_in("mrs.md", "sh")[0], stack.directory, env)[-1]
    assert stack.actions(refresh=False) == []
    assert set(fake.operations()) == {"read"}


def test_jobs_beside_a_cluster_that_stays_with_the_original(stack, fake, env, tmp_path_factory):
    source = tmp_path_factory.mktemp("original")
    write_files(source, {"providers/flexibleengine.py": CLUSTERS})
    landform.Workspace(source, env=env).package_provider("flexibleengine", "mirror")
    (source / "mirror/landform.local/python").rename(source / "mirror/landform.local/flexibleenginecloud")
    (source / "mirror/landform.local").rename(source / "mirror/registry.opentofu.org")
    write_files(source, {"rc": f'provider_installation {{\nfilesystem_mirror {{ path = "{source}/mirror" }}\n}}'})
    env |= {"TF_CLI_CONFIG_FILE": str(source / "rc")}

    cluster = stored("registry.opentofu.org", "flexibleengine_mrs_cluster_v2", "it", {"attributes": {"name": "c1"}})
    write_original_state(stack, fake, "registry.opentofu.org", cluster)
    main = configuration(stack, f"{ORIGINAL}\n{blocks_in('mrs.md', 'hcl')[1]}", "mrs")
    stack.write(main + 'resource "flexibleengine_mrs_cluster_v2" "it" { name = "c1" }')
    assert "No changes" in follow(blocks_in("mrs.md", "sh")[1], stack.directory, env)[-1]

    resources = json.loads((stack.directory / "terraform.tfstate").read_text())["resources"]
    assert {each["name"] for each in resources if "landform.local" in each["provider"]} == JOBS.keys()
    assert len(resources) == len(JOBS) + 1
    assert set(fake.operations()) == {"read"}
