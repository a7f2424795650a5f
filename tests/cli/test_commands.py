import json

import pytest

from tests.support.commands import run

TWO = """
resource "terraform_data" "a" { input = "x" }
resource "terraform_data" "b" { input = terraform_data.a.output }
"""


@pytest.mark.parametrize(("answer", "status"), [("yes\n", 0), ("yes\r\n", 0), ("y\n", 1), ("Yes\n", 1), ("", 1)])
def test_only_yes_approves(landform, configure, answer, status):
    configure(TWO)
    landform("apply", stdin=answer, status=status)
    landform("plan", "-detailed-exitcode", status=2 * status)


def test_a_missing_variable_is_asked_for_once(landform, configure, env):
    configure('variable "v" { description = "Which?" }\noutput "o" { value = var.v }')
    output = landform("apply", stdin="typed\nyes\n").stdout
    assert output.count("var.v\n  Which?\n") == 1 and output.endswith('Outputs:\n\no = "typed"\n')
    assert "No value for required variable" in landform("plan", status=1).stderr
    assert "Enter a value" not in landform("plan", "-input=false", stdin="typed\n", status=1).stdout
    env["TF_INPUT"] = "0"
    assert "Enter a value" not in landform("plan", stdin="typed\n", status=1).stdout


def test_a_saved_plan_cannot_be_narrowed(landform, configure):
    configure(TWO)
    landform("plan", "-out=saved")
    assert "applied as it is" in landform("apply", "-target=terraform_data.a", "saved", status=1).stderr
    assert "Resources: 2 added, 0 changed, 0 destroyed." in landform("apply", "saved").stdout
    assert "Destroy complete! Resources: 2 destroyed." in landform("destroy", "-auto-approve").stdout


def test_targets_from_a_file(landform, configure, tmp_path):
    configure(TWO)
    (tmp_path / "some").write_bytes(b"\xef\xbb\xbf# a comment\r\n\r\n terraform_data.a")
    assert "Plan: 1 to add" in landform("plan", "-target-file=some").stdout
    (tmp_path / "none").write_text("# a comment\n")
    assert "lists no address" in landform("destroy", "-target-file=none", status=1).stderr


def test_the_recap_traces_each_loss(landform, configure):
    configure("""
        variable "v" {}
        resource "terraform_data" "a" { triggers_replace = var.v }
        resource "terraform_data" "b" { triggers_replace = terraform_data.a.id }
        resource "terraform_data" "c" { count = 2 - var.v }
    """)
    assert "This plan destroys" not in landform("apply", "-auto-approve", "-var=v=1").stdout
    assert landform("plan", "-var=v=2").stdout.splitlines()[-4:] == [
        "This plan destroys 3 objects:",
        "-/+ terraform_data.a: replaced because `triggers_replace` changes",
        "-/+ terraform_data.b: replaced because `triggers_replace` is unknown, because `terraform_data.a` is replaced, "
        "because `triggers_replace` changes",
        "  - terraform_data.c[0]: destroyed because index [0] is out of range for count",
    ]


def test_drift(landform, configure, tmp_path, mirror):
    configure('resource "local_file" "f" {\n filename = "f"\n content = "x"\n}\noutput "o" { value = local_file.f.id }')
    landform("init")
    landform("apply", "-auto-approve")
    (tmp_path / "f").unlink()
    assert "# local_file.f has been deleted" in landform("plan").stdout
    assert "refresh-only plan" in landform("plan", "-refresh-only", "-detailed-exitcode", status=2).stdout
    assert "No changes." in landform("plan", "-refresh=false").stdout
    landform("refresh")
    assert landform("state", "list").stdout == ""


def test_import_and_generated_configuration(landform, configure, tmp_path, mirror):
    configure("""
        resource "random_integer" "a" {
          min = 1
          max = 9
        }
    """)
    landform("init")
    assert "Import successful!" in landform("import", "random_integer.a", "5,1,9").stdout
    (tmp_path / "more.tf").write_text('import {\n to = random_integer.b\n id = "2,1,3"\n}\n')
    assert "Plan: 1 to import, 0 to add" in landform("plan", "-generate-config-out=made.tf").stdout
    assert "already exists" in landform("plan", "-generate-config-out=made.tf", status=1).stderr
    assert "1 imported, 0 added" in landform("apply", "-auto-approve").stdout


def test_a_streamed_apply(landform, configure):
    configure("""
        resource "terraform_data" "a" {
          provisioner "local-exec" { command = "echo hi" }
        }
        output "secret" {
          value     = "hunter2"
          sensitive = true
        }
    """)
    refusal = json.loads(landform("apply", "-json", status=1).stdout.splitlines()[-1])
    assert (refusal["@level"], refusal["diagnostic"]["summary"]) == ("error", "Plan file or auto-approve required")
    output = landform("apply", "-json", "-auto-approve").stdout
    messages = [json.loads(line) for line in output.splitlines()]
    assert " ".join(each["type"] for each in messages) == (
        "version planned_change change_summary outputs apply_start provision_start provision_progress "
        "provision_progress provision_complete apply_complete change_summary outputs"
    )
    assert messages[7]["hook"]["output"] == "hi" and "hunter2" not in output


def test_output_and_console_print_what_tofu_does(landform, configure, tmp_path, env):
    configure("""
        output "text" { value = "tab\\t\\"q\\" <é> $${x}" }
        output "lines" { value = { a = "EOT\\nb\\n", n = 1 / 3 } }
        output "typed" { value = [tolist(["a"]), toset([2, 1]), tomap({}), tostring(null), true ? null : tolist([1])] }
        output "secret" {
          value     = "hunter2"
          sensitive = true
        }
    """)
    landform("apply", "-auto-approve")
    for line in ("output", "output secret", "output lines", "output -raw text", "output -json typed"):
        assert landform(*line.split()).stdout == run("tofu", tmp_path, *line.split(), env=env).stdout
    typed = '1 + 1\n[1,\n  sensitive(2)]\n\ntype({ a = [1], b = toset(["x"]) })\nupper(\n"(")\n'
    assert landform("console", stdin=typed).stdout == run("tofu", tmp_path, "console", env=env, stdin=typed).stdout
    assert 'Did you mean "text"' in " ".join(landform("output", "txet", status=1).stderr.split())
    assert "Use -json" in landform("output", "-raw", "lines", status=1).stderr
    assert "<console-input> line 1" in landform("console", stdin="var.nope\n", status=1).stderr


def test_sensitive_values_are_shown_only_on_request(landform, configure):
    configure('resource "terraform_data" "a" { triggers_replace = sensitive("hunter2") }')
    assert "hunter2" not in landform("plan", "-out=saved").stdout
    assert "hunter2" in landform("show", "-show-sensitive", "saved").stdout
    landform("apply", "saved")
    assert "hunter2" not in landform("show").stdout
    assert "hunter2" in landform("show", "-show-sensitive", "terraform.tfstate").stdout


def test_graph(landform, configure):
    configure(TWO)
    assert '  "terraform_data.b" -> "terraform_data.a";\n' in landform("graph").stdout
    mermaid = 'flowchart RL\n  n0["terraform_data.a"]\n  n1["terraform_data.b"]\n  n1 --> n0\n'
    assert landform("graph", "-format=mermaid").stdout == mermaid
    landform("plan", "-out=saved")
    assert landform("graph", "-format=mermaid", "-plan=saved").stdout == mermaid


def test_function_signatures_agree_with_tofu(landform, tmp_path, env):
    arguments = ("metadata", "functions", "-json")
    ours = json.loads(landform(*arguments).stdout)["function_signatures"]
    theirs = json.loads(run("tofu", tmp_path, *arguments, env=env).stdout)["function_signatures"]
    assert {name for name in theirs if "::" not in name} <= ours.keys()
    for name in ("substr", "join", "upper"):
        assert ours[name]["return_type"] == theirs[name]["return_type"]
        assert [each["type"] for each in ours[name]["parameters"]] == [
            each["type"] for each in theirs[name]["parameters"]
        ]


def test_markdown(landform, configure):
    configure('resource "terraform_data" "a" { for_each = toset(["</details>```"]) }')
    landform("apply", "-auto-approve")
    configure('resource "terraform_data" "b" { input = ["```\\n- item", sensitive("hunter2")] }')
    landform("plan", "-out=saved")
    text = landform("show", "-markdown", "saved").stdout
    assert text.startswith("### Plan: 1 to add, 0 to change, 1 to destroy.\n\n**This plan destroys 1 object:**")
    assert '\n+   resource "terraform_data" "b" {\n' in text
    assert "\n                - item\n" in text
    assert "hunter2" not in text
    assert {line for line in text.splitlines() if line.startswith("`")} == {"```diff", "```"}


def test_markdown_fits_in_a_comment(landform, configure):
    configure('resource "terraform_data" "a" { count = 1000 }')
    landform("plan", "-out=saved")
    text = landform("show", "-markdown", "saved").stdout
    assert len(text) < 65_536
    assert f"\n{1000 - text.count('will be created')} more did not fit here." in text


def test_a_failed_replacement_shows_both_objects(landform, configure):
    configure("""
        variable "v" {}
        resource "terraform_data" "a" {
          triggers_replace = var.v
          lifecycle { create_before_destroy = true }
          provisioner "local-exec" { command = "test ${var.v} = 1" }
        }
    """)
    landform("apply", "-auto-approve", "-var=v=1")
    assert "terraform_data.a: Creation errored" in landform("apply", "-auto-approve", "-var=v=2", status=1).stdout
    state, plan = landform("show").stdout, landform("plan", "-var=v=2").stdout
    assert "# terraform_data.a: (tainted)" in state and "# terraform_data.a: (deposed object " in state
    assert "+/- terraform_data.a: replaced because it is tainted" in plan
    assert "): destroyed because it is left over from a replacement" in plan


def test_a_saved_plan_needs_no_file_on_disk(landform, configure):
    configure("""
        variable "v" {}
        terraform {
          backend "local" { path = "${var.v}.tfstate" }
        }
        output "o" { value = var.v }
    """)
    landform("init", "-var=v=saved")
    landform("plan", "-var=v=saved", "-out=saved")
    configure("broken {")
    assert json.loads(landform("show", "-json", "saved").stdout)["variables"] == {"v": {"value": "saved"}}
    assert landform("apply", "saved").stdout.endswith('o = "saved"\n')
