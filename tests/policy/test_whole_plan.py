"""Rules over the whole plan that have read an unknown."""

import pytest

from landform import PolicyError

RULES = """
@plan_rule
def distinct(plan):
    inputs = [each.after["input"] for each in plan.changes if each.name.startswith("bucket") and each.after]
    if len(set(inputs)) < len(inputs):
        raise Deny("Two are alike.")
    warn(f"Checked {len(inputs)}.")
"""
CONFIG = """
variable "names" { default = ["a", "b"] }
variable "round" { default = 1 }
resource "terraform_data" "first" { input = [var.names[0], var.round] }
resource "terraform_data" "second" { input = [var.names[1], terraform_data.first.output] }
resource "terraform_data" "bucket_a" { input = terraform_data.first.output[0] }
resource "terraform_data" "bucket_b" {
  input            = terraform_data.second.output[0]
  triggers_replace = var.round
}
resource "terraform_data" "other" { for_each = toset(["r${var.round}"]) }
"""


def test_it_waits_for_one_value_after_another_and_all_that_can_waits_with_it(project):
    project.write({"main.tf": CONFIG, "rules.py": RULES})
    [finding] = project.open().plan().findings
    assert (finding.verdict, finding.address) == ("waiting", "terraform_data.bucket_a")
    assert project.open().apply().added == 5
    project.operations.clear()
    with pytest.raises(PolicyError, match="Two are alike") as caught:
        project.open(variables={"names": ["c", "c"], "round": 2}).apply()
    assert project.operations == ["update first", "update second"] and len(caught.value.diagnostics) == 1


def test_a_denial_on_the_first_value_has_applied_only_what_that_needed(project):
    rules = RULES.replace('startswith("bucket")', 'endswith("_a")').replace("len(set(inputs)) < len(inputs)", "inputs")
    project.write({"main.tf": CONFIG, "rules.py": rules})
    with pytest.raises(PolicyError):
        project.open().apply()
    assert project.operations == ["create first"]


def test_it_runs_although_the_update_turns_out_needless(project):
    project.write({"main.tf": CONFIG, "rules.py": RULES})
    project.open().apply()
    with pytest.raises(PolicyError, match="Two are alike"):
        project.open(variables={"names": ["a", "a"], "round": 2}).apply()


def test_a_value_that_only_the_change_tells_has_not_passed(project):
    project.write({"main.tf": CONFIG, "rules.py": RULES.replace('"input"', '"id"')})
    with pytest.raises(PolicyError, match=r"bucket_a: .*after\.id, which only the change itself will tell"):
        project.open().apply()
    assert project.operations == ["create first"]


@pytest.mark.parametrize("runs", ["true", "false"])
def test_it_waits_for_an_action_that_may_not_run(project, mirror, runs):
    config = """
        terraform {
          required_providers {
            local = { source = "hashicorp/local" }
          }
        }
        resource "terraform_data" "setting" { input = %s }
        resource "terraform_data" "bucket" {
          lifecycle {
            action_trigger {
              events    = [before_create]
              actions   = [action.local_command.note]
              condition = terraform_data.setting.output
            }
          }
        }
        action "local_command" "note" {
          config { command = "${terraform_data.setting.output}" }
        }
    """
    rules = """
        @plan_rule
        def look(plan):
            raise Deny(f"Saw {[each.config['command'] for each in plan.invocations]}.")
    """
    project.write({"main.tf": config % runs, "rules.py": rules})
    project.open().init()
    with pytest.raises(PolicyError, match=r"Saw \['true'\]" if runs == "true" else r"Saw \[\]"):
        project.open().apply()
    assert project.operations == ["create setting"]
