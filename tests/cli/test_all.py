"""`landform all`: its options, its question, what it prints and its exit codes."""

import json
import subprocess
from subprocess import PIPE

import pytest

from landform.cli.commands.completion import candidates
from tests.support.commands import LANDFORM, write_files
from tests.support.estates import reads, runs, thing
from tests.support.states import finished, wait_for

NETWORK = """
variable "cidr" { default = "10.0.0.0/24" }
resource "terraform_data" "subnet" { input = var.cidr }
output "cidr" { value = terraform_data.subnet.input }
output "key" {
  value     = "hunter2"
  sensitive = true
}
"""
APP = reads("network") + 'resource "terraform_data" "vm" { input = local.network.cidr }'


def running(command):
    return thing("a", 1, runs(command))


@pytest.fixture
def estate(tmp_path, landform):
    write_files(tmp_path, {"network/main.tf": NETWORK, "app/main.tf": APP})
    return lambda command, *words, **options: landform("all", command, *words, **options)


def test_list(estate):
    assert estate("list").stdout == "network\napp\n"
    document = json.loads(estate("list", "-json", "-stack=a*").stdout)
    assert [(each["name"], each["path"], each["backend"]) for each in document["stacks"]] == [("app", "app", "local")]
    assert document["edges"] == [
        {
            "upstream": "network",
            "downstream": "app",
            "kind": "remote_state",
            "via": "data.terraform_remote_state.network",
        }
    ]


def test_apply_asks_once_and_then_output_hides_secrets(estate, tmp_path):
    assert estate("apply", stdin="no\n", status=1).stdout.endswith("Apply cancelled.\n")
    assert not list(tmp_path.glob("*/*.tfstate"))
    shown = estate("apply", stdin="yes\n").stdout
    assert shown.count("Enter a value") == 1 and "perform these actions in 2 stacks?" in shown
    assert "\n[app] terraform_data.vm: Creating...\n" in shown
    assert shown.endswith("""
Applied:
  network  1 added, 0 changed, 0 destroyed.
  app      1 added, 0 changed, 0 destroyed.

Apply complete! Resources: 2 added, 0 changed, 0 destroyed. Stacks: 2 applied.
""")
    assert estate("output", "-json-into=outputs").stdout == '[network]\ncidr = "10.0.0.0/24"\nkey = <sensitive>\n'
    assert json.loads((tmp_path / "outputs").read_text())["stacks"][0]["outputs"]["key"]["value"] == "hunter2"
    assert estate("output", "-stack=network", "-raw", "key").stdout == "hunter2"
    assert "One stack required" in estate("output", "key", status=1).stderr
    (tmp_path / "app/terraform.tfstate").write_text("{")
    damaged = estate("output", status=1)
    assert "cidr" in damaged.stdout and "with stack app" in damaged.stderr


def test_a_saved_plan_is_shown_and_applied_whole(estate):
    planned = estate("plan", "-out=saved", "-markdown", "-detailed-exitcode", "-var=cidr=10.9.0.0/24", status=2)
    assert planned.stdout.startswith("### Plan: 2 to add") and "[app] Planned" in planned.stderr
    assert estate("show", "-markdown", "saved").stdout == planned.stdout
    for option in ("-stack=app", "-destroy"):
        assert "Cannot change the options of a saved plan" in estate("apply", option, "saved", status=1).stderr
    stacks = json.loads(estate("apply", "-json", "saved").stdout)["stacks"]
    assert [(each["status"], each["counts"]["added"]) for each in stacks] == [("applied", 1)] * 2
    assert estate("output", "-stack=network", "-raw", "cidr").stdout == "10.9.0.0/24"


def test_the_summary_says_what_failed_and_why(estate, tmp_path):
    write_files(tmp_path, {"network/more.tf": running("exit 3"), "other/main.tf": running("echo hello")})
    done = estate("apply", "-auto-approve", status=1)
    assert "\n[other] terraform_data.a (local-exec): hello\n" in done.stdout
    assert done.stdout.endswith("""
Applied:
  other    1 added, 0 changed, 0 destroyed.

Failed:
  network  local-exec provisioner error. It had finished: 1 added, 0 changed, 0 destroyed.

Skipped:
  app      network failed

Apply incomplete. Stacks: 1 applied, 1 failed, 1 skipped.
""")
    assert "with terraform_data.a in stack network,\n  on network/more.tf line 3" in done.stderr
    assert '   3:   provisioner "local-exec" { command = "exit 3" }' in done.stderr


SLOW_PROVIDER = """
from landform import sdk

class Thing(sdk.Resource):
    name: str

    def create(self):
        self.context.progress(f"Warming\\n{self.name}\\x1b[2J")

    def delete(self): ...
"""


def test_a_providers_progress_names_its_stack_on_each_line(landform, tmp_path):
    required = 'terraform {\n required_providers {\n t = { source = "landform.local/python/t" }\n }\n}\n'
    module = required + 'resource "t_thing" "a" { name = sensitive("hunter2") }'
    write_files(tmp_path, {"app/providers/t.py": SLOW_PROVIDER, "app/main.tf": module})
    shown = landform("all", "apply", "-auto-approve").stdout
    assert "\n[app] t_thing.a: Warming\n[app] t_thing.a: (sensitive value)␛[2J\n" in shown


def test_an_error_in_a_shared_module_is_shown_once(estate, tmp_path):
    call = 'module "m" { source = "../modules/m" }'
    write_files(tmp_path, {"a/main.tf": call, "b/main.tf": call, "modules/m/main.tf": 'output "o" { value = var.no }'})
    assert "Stacks: 4 done." in estate("init").stdout
    errors = estate("validate", status=1).stderr
    assert errors.count("Error:") == 1 and "stacks a, b,\n  on modules/m/main.tf line 1" in errors
    assert "saved was not written" in estate("plan", "-out=saved", "-detailed-exitcode", status=1).stdout
    assert not (tmp_path / "saved").exists()


def test_a_destroy_that_leaves_something_behind_fails(estate, tmp_path):
    write_files(tmp_path, {"kept/main.tf": 'resource "terraform_data" "a" {\n lifecycle { destroy = false }\n}'})
    estate("apply", "-auto-approve", "-stack=kept")
    assert "kept: terraform_data.a" in estate("destroy", "-auto-approve", "-stack=kept", status=1).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("plan -target=a.b", "does not take -target"),
        ("init -migrate-state", "does not take -migrate-state"),
        ("apply -json", "auto-approve required"),
        ("plan -html -show-sensitive", "not both"),
        ("plan -jobs=0", "1 or more"),
    ],
)
def test_refusals(estate, words, message):
    assert message in estate(*words.split(), status=1).stderr


def test_completion():
    assert candidates("landform all d") == ["destroy"]
    assert candidates("landform all plan -sta") == ["-stack="]


def test_an_interrupt_saves_what_is_under_way_and_starts_no_other_stack(estate, tmp_path, env):
    write_files(tmp_path, {"first/main.tf": running("touch waiting; sleep 300")})
    command = [LANDFORM, "all", "apply", "-auto-approve", "-jobs=1"]
    with subprocess.Popen(command, cwd=tmp_path, env=env, text=True, stdout=PIPE, stderr=PIPE) as process:
        try:
            wait_for((tmp_path / "first/waiting").exists)
        finally:
            process.terminate()
        done = finished(process)
    assert done.returncode == 1 and "Interrupt received" in done.stderr
    assert "  network  not started, because the run was interrupted\n" in done.stdout
    assert '"status":"tainted"' in (tmp_path / "first/terraform.tfstate").read_text()
    assert not (tmp_path / "network/terraform.tfstate").exists()
