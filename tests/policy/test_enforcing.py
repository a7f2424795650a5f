"""Rules in real plans and applies."""

import asyncio
import json
import pickle
import subprocess
import sys

import pytest

import landform
from landform import Plan, PolicyError
from tests.support.commands import run

RULES = """
@rule("terraform_data")
def private(change):
    if change.name != "setting" and change.after["input"] == "public":
        raise Deny("Nothing may be <public>.")
    if change.name != "setting" and change.after["input"] == "shared":
        warn("Think twice.")
"""
CHAIN = """
variable "access" { default = "private" }
resource "terraform_data" "setting" {
  input = var.access
  %s
}
resource "terraform_data" "bucket" {
  input            = terraform_data.setting.output
  triggers_replace = var.access
  %s
}
resource "terraform_data" "user" { triggers_replace = terraform_data.bucket.id }
"""
PLAIN = CHAIN % ("", "")
PUBLIC = {"access": "public"}


def views(plan):
    return [plan.render(), plan.render("markdown"), plan.render("html"), plan.render("json"), str(plan.messages())]


def test_a_denied_plan_shows_each_denial_and_cannot_be_kept(project):
    child = '\n\nresource "terraform_data" "b" {\n  count = 2\n  input = "public"\n}'
    project.write({"main.tf": 'module "m" { source = "./m" }', "m/main.tf": "#" + child, "rules.py": RULES})
    workspace = project.open()
    workspace.init()
    with pytest.raises(PolicyError) as caught:
        workspace.apply()
    places = [(f"module.m.terraform_data.b[{n}]", "m/main.tf:3") for n in (0, 1)]
    assert [(each.address, str(each.at)) for each in caught.value.diagnostics] == places
    plan = Plan.from_error(caught.value)
    for view in views(plan):
        assert all(each in view for each in ("Nothing may be", "m/main.tf:3", "rules.py:2", "private"))
    assert "<public>" not in plan.render("html") and not plan.to_json()["applyable"]
    for use in (project.open(()).apply, pickle.dumps, lambda plan: plan.save(project.path / "p")):
        with pytest.raises(PolicyError):
            use(plan)
    assert project.operations == [] and not (project.path / "p").exists()


def test_warnings_and_waits_are_in_every_view_of_a_saved_plan(project, env):
    project.write({"main.tf": PLAIN + 'resource "terraform_data" "wiki" { input = "shared" }', "rules.py": RULES})
    stream = run("landform", project.path, "plan", "-json", "-policy=rules.py", "-out=p", env=env).stdout
    found = [each["finding"] for each in map(json.loads, stream.splitlines()) if each["type"] == "policy_finding"]
    assert [(each["verdict"], each["at"]) for each in found] == [("waiting", "main.tf:6"), ("warned", "main.tf:12")]
    for view in views(Plan.load(project.path / "p")):
        assert "Think twice." in view and "It needs after.input" in view


def test_a_rule_that_has_waited_warns_once(project):
    project.write({"main.tf": PLAIN, "rules.py": RULES})
    project.open().apply()
    events = []
    project.open(variables={"access": "shared"}, on_event=events.append).apply()
    warned = [each.diagnostic for each in events if isinstance(each, landform.events.Warned)]
    assert [(each.address, each.summary) for each in warned] == [("terraform_data.bucket", "Warning from a rule")]


@pytest.mark.parametrize("lifecycle", ["", "lifecycle { create_before_destroy = true }"])
def test_nothing_is_destroyed_for_a_replacement_until_its_rule_has_passed(project, lifecycle):
    project.write({"main.tf": CHAIN % ("", lifecycle), "rules.py": RULES})
    project.open().apply()
    project.operations.clear()
    with pytest.raises(PolicyError, match=r"main.tf:6: terraform_data\.bucket"):
        project.open(variables=PUBLIC).apply()
    assert project.operations == ["update setting"]
    project.operations.clear()
    project.open(variables={"access": "other"}).apply()
    middle = (
        ["create bucket", "create user", "delete bucket"]
        if lifecycle
        else ["delete bucket", "create bucket", "create user"]
    )
    assert project.operations[:2] == ["update setting", "delete user"] and sorted(project.operations[2:]) == sorted(
        middle
    )


def test_deletes_keep_their_order_across_providers(project, mirror):
    user = 'resource "null_resource" "outer" { triggers = { id = terraform_data.bucket.id } }'
    project.write({"main.tf": PLAIN + user, "rules.py": RULES})
    project.open().init()
    project.open().apply()
    project.operations.clear()
    project.open(variables={"access": "other"}, parallelism=1).apply()
    order = [
        project.operations.index(each) for each in ("update setting", "delete null_resource.outer", "delete bucket")
    ]
    assert order == sorted(order)


@pytest.mark.parametrize("last_words", ['provisioner "local-exec" {\n when = destroy\n command = "true"\n}', None])
def test_a_replacement_that_could_be_checked_only_after_its_delete_is_denied_in_the_plan(project, mirror, last_words):
    config = CHAIN % (f"triggers_replace = var.access\n{last_words}", "")
    if not last_words:
        config = PLAIN.replace("terraform_data.setting.output", "local_file.real.id")
        config += 'resource "local_file" "real" {\n filename = "real"\n content = var.access\n}'
    project.write({"main.tf": config, "rules.py": RULES})
    project.open().init()
    project.open().apply()
    with pytest.raises(PolicyError, match="cannot be known before this object is destroyed"):
        project.open(variables={"access": "other"}).plan()


def test_what_exists_only_in_the_state_is_replaced_while_its_dependents_stand(project, mirror):
    config = PLAIN.replace("terraform_data.setting.output", 'split("-", random_pet.a.id)[0]')
    project.write({"main.tf": config + 'resource "random_pet" "a" { prefix = var.access }', "rules.py": RULES})
    project.open().init()
    project.open().apply()
    first = ["delete random_pet.a", "create random_pet.a"]
    project.operations.clear()
    with pytest.raises(PolicyError, match="Nothing may be"):
        project.open(variables=PUBLIC).apply(project.open(variables=PUBLIC).plan(targets=["terraform_data.user"]))
    assert [each for each in project.operations if "setting" not in each] == first
    project.operations.clear()
    project.open(variables={"access": "other"}).apply()
    then = ["delete user", "delete bucket", "create bucket", "create user"]
    assert [each for each in project.operations if "setting" not in each] == first + then


def test_the_plan_says_when_a_rule_can_run_only_after_a_delete(project, mirror):
    config = """
        variable "access" { default = "private" }
        resource "local_file" "real" {
          filename = "real"
          content  = var.access
        }
        resource "terraform_data" "bucket" { input = local_file.real.id }
    """
    project.write({"main.tf": config, "rules.py": RULES})
    project.open().init()
    project.open().apply()
    workspace = project.open(variables=PUBLIC)
    [finding] = (plan := workspace.plan()).findings
    assert finding.verdict == "waiting" and "has been destroyed" in finding.message
    assert workspace.apply(plan).changed == 1


def test_a_value_that_only_the_change_tells_has_not_passed(project):
    rules = '@rule("*")\ndef check(change):\n    if change.after["id"] is None:\n        return'
    project.write({"main.tf": PLAIN, "rules.py": rules})
    plan = project.open().plan()
    with pytest.raises(PolicyError, match=r"after\.id, which only the change itself will tell"):
        project.open().apply(plan)
    assert project.operations == []


def test_a_rule_that_skips_an_unknown_sees_its_final_value(project):
    rules = RULES.replace(
        'change.name != "setting"', 'change.name != "setting" and ("input",) not in change.unknown_paths'
    )
    project.write({"main.tf": PLAIN, "rules.py": rules})
    plan = project.open(variables=PUBLIC).plan()
    assert plan.findings == []
    with pytest.raises(PolicyError):
        project.open().apply(plan)
    assert project.operations == ["create setting"]


def test_a_rule_over_the_whole_plan(project):
    rules = """
        @plan_rule
        def keep(plan):
            if lost := [each for each in plan.changes if each.action.deletes]:
                raise Deny(f"Not in {plan.workspace}.", *lost)
    """
    project.write({"main.tf": PLAIN, "rules.py": rules})
    project.open().apply()
    with pytest.raises(PolicyError, match="Not in default") as caught:
        asyncio.run(landform.AsyncWorkspace(project.path, env=project.env, policies="rules.py").destroy())
    assert [each.at.line for each in caught.value.diagnostics] == [6, 2, 11]
    assert (
        "Not in default"
        in run("landform", project.path, "destroy", "-policy=rules.py", env=project.env, status=1).stderr
    )
    project.open(variables=PUBLIC).refresh()  # its plan has deletes, and it applies none


def test_a_later_round_has_the_rules_of_the_first(project):
    config = """
        resource "terraform_data" "setting" { input = ["public"] }
        resource "terraform_data" "bucket" {
          for_each = toset(terraform_data.setting.output)
          input    = each.key
        }
    """
    project.write({"main.tf": config, "rules.py": RULES})
    first, bare = project.open().plan(allow_deferral=True), project.open(())
    bare.apply(first)
    with pytest.raises(PolicyError):
        bare.next_round(first)


def test_a_secret_that_is_known_only_in_the_apply_stays_hidden(project):
    rules = (
        '@rule("*")\ndef check(change):\n    if change.name == "bucket":\n        raise Deny(change.after["input"][:6])'
    )
    project.write({"main.tf": PLAIN, "rules.py": rules})
    with pytest.raises(PolicyError, match=r"rule: \(sensitive value\)\n"):
        project.open(variables={"access": landform.Sensitive("hunter2!x")}).apply()


def test_a_misspelt_type_is_pointed_out(project):
    rules = '@rule("terraform_dat", "terrafrom_data", "aws_*", "terraform_*")\ndef check(change): pass'
    project.write({"main.tf": PLAIN, "rules.py": rules})
    said = 'matches no resource type of the providers in use. Did you mean "terraform_data"?'
    assert [each.message for each in project.open().plan().findings] == [
        f'"{each}" {said}' for each in ("terraform_dat", "terrafrom_data")
    ]


def test_an_action_waits_for_its_arguments_and_its_caller_is_kept(project, mirror):
    trigger = "lifecycle {\n action_trigger {\n events = [before_create]\n actions = [action.local_command.note]\n}\n}"
    action = """
        terraform {
          required_providers {
            local = { source = "hashicorp/local" }
          }
        }
        action "local_command" "note" {
          config {
            command   = "touch"
            arguments = ["${abspath(path.module)}/${terraform_data.setting.output}"]
          }
        }
    """
    rules = '@action_rule("local_*")\ndef check(run):\n    assert not run.config["arguments"][0].endswith("/public")'
    project.write({"main.tf": CHAIN % ("", trigger), "action.tf": action, "rules.py": rules})
    project.open().init()
    project.open().apply()
    project.operations.clear()
    with pytest.raises(PolicyError, match=r"action.tf:6: action\.local_command\.note"):
        project.open(variables=PUBLIC).apply()
    assert project.operations == ["update setting"]
    assert (project.path / "private").exists() and not (project.path / "public").exists()


def test_a_run_without_rules_does_not_import_them(project, env):
    project.write({"main.tf": PLAIN})
    script = "import sys, landform; landform.Workspace().apply(); assert 'landform.policy' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], cwd=project.path, env=env, check=True)
