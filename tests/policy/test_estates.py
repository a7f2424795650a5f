"""Rules over many stacks."""

import pytest

import landform
from landform import ConfigError, PolicyError
from tests.support.commands import run

FILES = {
    "net/main.tf": """
        variable "access" { default = "public" }
        resource "terraform_data" "setting" { input = var.access }
        output "access" { value = terraform_data.setting.output }
    """,
    "app/main.tf": """
        variable "given" {}
        resource "terraform_data" "bucket" { input = var.given }
    """,
    "landform.toml": '[stacks.app]\npath = "app"\ninputs = { given = "net.access" }',
    "late.py": """
        @plan_rule
        def private(plan):
            for change in plan.changes:
                if change.name == "bucket" and change.after["input"] == "public":
                    raise Deny("Nothing may be public.", change)
    """,
    "early.py": '@rule("*")\ndef none(change):\n    if change.name == "bucket":\n        raise Deny("No buckets.")',
}


def estate(project, **options):
    return landform.Estate(project.path, env=project.env, jobs=1, **options)


def test_one_denial_stops_every_stack(project):
    project.write(FILES)
    plan = estate(project, policies="early.py").plan()
    for view in ("text", "markdown", "html", "json"):
        assert all(each in plan.render(view) for each in ("No buckets.", "app/main.tf", "early.py:2", "data.bucket"))
    with pytest.raises(PolicyError, match="No buckets"):
        estate(project).apply(plan)
    with pytest.raises(PolicyError, match=r"app/main.tf:2: terraform_data.bucket in stack app: .*No buckets"):
        estate(project, policies="early.py").apply(estate(project).plan())
    done = run("landform", project.path, "all", "apply", "-jobs=1", "-policy=early.py", env=project.env, status=1)
    assert "No buckets" in done.stderr and "Only 'yes'" not in done.stdout
    assert not list(project.path.rglob("*.tfstate"))


def test_a_saved_plan_runs_its_rules_on_each_final_plan(project):
    project.write(FILES)
    estate(project, policies=["late.py"]).plan().save(project.path / "p")
    plan = estate(project).load_plan(project.path / "p")
    for view in ("text", "markdown", "html", "json"):
        assert "It needs after.input" in plan.render(view)
    stacks = estate(project).apply(plan).stacks
    assert (stacks["net"].status, stacks["app"].reason) == ("applied", "Denied by a rule")


def test_a_saved_plan_whose_rules_have_changed_applies_no_stack(project):
    project.write(FILES)
    plan = estate(project, policies="late.py").plan()
    project.write({"late.py": FILES["early.py"]})
    assert estate(project).apply(plan).stacks["net"].reason == "The plan's rules have changed"
    assert not list(project.path.rglob("*.tfstate"))


def test_what_an_estate_cannot_run_is_refused(project):
    project.write(FILES)
    with pytest.raises(ConfigError, match="other processes"):
        estate(project, policies=[print])
    with pytest.raises(ConfigError, match="No such policy"):
        estate(project, policies="absent").plan()
