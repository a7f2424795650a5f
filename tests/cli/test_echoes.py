"""A secret that passes through `terraform_data` is hidden from people, and stays as the peers have it for programs."""

import json
from base64 import b64encode

import pytest

import landform as library
from tests.support.commands import write_files

MAIN = """
variable "key" { sensitive = true }
resource "terraform_data" "holder" {
  input = { key = var.key, open = "in-plain-sight" }
  provisioner "local-exec" { command = "echo ${self.output.key}" }
}
resource "terraform_data" "whole" { input = var.key }
resource "terraform_data" "seed" {}
resource "terraform_data" "late" {
  input = sensitive("late-${terraform_data.seed.id}")
  provisioner "local-exec" { command = "echo ${self.output}" }
}
resource "terraform_data" "reader" { input = "https://user:${terraform_data.holder.output.key}@host" }
output "copied" { value = terraform_data.holder.output }
output "shouted" { value = upper(terraform_data.whole.output) }
output "encoded" { value = base64encode(terraform_data.whole.output) }
"""
OLD, NEW = "first-pear-0815", "second-fig-2342"


def leaks(text):
    forms = [form for secret in (OLD, NEW) for form in (secret, secret.upper(), b64encode(secret.encode()).decode())]
    return [form for form in (*forms, "late-") if form in text]


@pytest.fixture
def applied(landform, configure):
    configure(MAIN)
    return landform("apply", "-auto-approve", f"-var=key={OLD}").stdout


def test_no_view_of_the_state_shows_it(landform, applied, tmp_path, env):
    asked = "terraform_data.holder\nsubstr(terraform_data.whole.output, 0, 7)\nterraform_data.reader.input\n"
    console = landform("console", stdin=asked)
    assert console.stdout.endswith("(sensitive value)\n(sensitive value)\n") and console.stderr == ""
    views = [applied, console.stdout, landform("show").stdout, landform("output").stdout]
    views.append(landform("state", "show", "terraform_data.holder").stdout)
    assert [(leaks(text), "in-plain-sight" in text) for text in views] == [([], True)] * len(views)
    assert not leaks(library.Workspace(tmp_path, env=env).render_instance("terraform_data.reader"))
    assert OLD in landform("show", "-show-sensitive").stdout


@pytest.mark.parametrize("options", [{}, {"destroy": True}, {"replace": "terraform_data.reader"}])
def test_no_view_of_a_plan_shows_it(applied, tmp_path, env, options):
    plan = library.Workspace(tmp_path, env=env, variables={"key": NEW}).plan(**options)
    for text in map(plan.render, ("text", "markdown", "html")):
        assert not leaks(text) and "terraform_data.reader" in text and "marked as sensitive" not in text


def test_an_error_does_not_show_it(landform, configure):
    configure(MAIN.replace("echo ${self.output.key}", "echo ${self.output.key}; false"))
    done = landform("apply", "-auto-approve", f"-var=key={OLD}", status=1)
    assert "provisioner error" in done.stderr and not leaks(done.stdout + done.stderr)


def test_a_test_does_not_show_it(landform, configure, tmp_path):
    configure(MAIN)
    rule = 'assert {\n condition = terraform_data.whole.output == ""\n error_message = "No."\n}'
    write_files(tmp_path, {"a.tftest.hcl": f'run "a" {{\n{rule}\n}}\n'})
    done = landform("test", "-verbose", f"-var=key={OLD}", status=1)
    assert "assertion failed" in done.stderr and not leaks(done.stdout + done.stderr)


def test_the_state_and_the_json_gain_no_mark(landform, applied, tmp_path):
    state = json.loads((tmp_path / "terraform.tfstate").read_text())
    marked = [path for each in state["resources"] for path in each["instances"][0]["sensitive_attributes"]]
    assert {path[0]["value"] for path in marked} == {"input"}
    assert json.loads(landform("output", "-json").stdout)["copied"]["sensitive"] is False
    landform("plan", "-out=plan", f"-var=key={NEW}")
    changes = json.loads(landform("show", "-json", "plan").stdout)["resource_changes"]
    assert changes[-1]["change"]["before_sensitive"] == {"input": True}


def test_the_same_text_elsewhere_is_shown(landform, configure):
    configure(
        'resource "terraform_data" "a" { input = sensitive("prod") }\nresource "terraform_data" "b" { input = "prod" }'
    )
    assert landform("plan").stdout.count('"prod"') == 1


@pytest.mark.parametrize(
    ("secret", "expression"),
    [
        (json.dumps({"key": f'"{OLD}"'}), "jsondecode(%s).key"),
        (f"admin:{OLD}", 'split(":", %s)[1]'),
        (b64encode(OLD.encode()).decode(), "base64decode(%s)"),
    ],
)
def test_a_piece_of_it_is_hidden(landform, configure, secret, expression):
    output = f'output "o" {{ value = {expression % "terraform_data.a.output"} }}'
    configure(f'variable "key" {{ sensitive = true }}\nresource "terraform_data" "a" {{ input = var.key }}\n{output}')
    applied = landform("apply", "-auto-approve", f"-var=key={secret}").stdout
    assert "o = (sensitive value)" in applied
    assert not leaks(applied + landform("plan", "-destroy", "-var=key=other").stdout)


def test_a_failed_plan_does_not_show_it(landform, applied, configure):
    new = 'resource "terraform_data" "new" { input = terraform_data.whole.output }'
    configure(f'{MAIN}{new}\noutput "bad" {{ value = tonumber(terraform_data.new.input) }}')
    done = landform("plan", f"-var=key={OLD}", status=1)
    assert "terraform_data.new will be created" in done.stdout and not leaks(done.stdout + done.stderr)


def test_a_plan_does_not_show_the_secret_that_a_targeted_apply_left(landform, applied):
    landform("apply", "-auto-approve", "-target=terraform_data.holder", f"-var=key={NEW}")
    landform("apply", "-auto-approve", "-target=terraform_data.whole", f"-var=key={NEW}")
    planned = landform("plan", f"-var=key={NEW}").stdout
    assert "terraform_data.reader will be updated" in planned and not leaks(planned)
