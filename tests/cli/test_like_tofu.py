"""The same state and configuration must give OpenTofu's diff, plan JSON, messages and views of the state."""

import json
import re
import shutil

import pytest

from tests.support.commands import run, write_files

VALUES = """
variable "v" { type = number }
locals {
  old = var.v == 1
  n   = tostring(var.v)
}
resource "terraform_data" "shapes" {
  input = {
    id       = "shown"
    list     = local.old ? ["a", "b", "c", "d", "e", "f", "g"] : ["a", "b", "c", "x", "e", "f", "g", "h"]
    objects  = [{ name = "a", port = 1 }, { name = "b", port = var.v, open = true }]
    text     = "one\\ntwo\\n${var.v}\\nfour\\n"
    to_lines = local.old ? "one" : "one\\ntwo"
    json     = jsonencode({ a = var.v, b = [1, 2], c = { d = null } })
    spaced   = local.old ? "{\\"a\\":1}" : "{ \\"a\\": 1 }"
    to_json  = local.old ? "plain" : "[]"
    secret   = sensitive("hunter${var.v}")
    marked   = [sensitive("same"), "same"][var.v - 1]
    typed    = { map = tomap({ a = 1, "b c" = var.v }), set = toset([var.v, 7, 8]), list = tolist([{ a = null }]) }
    nothing  = null
    to_null  = local.old ? "x" : null
    empty    = { list = [], map = {}, text = "" }
    "a key"  = "tab\\t\\"$${x}\\" é ${var.v / 3}"
    retyped  = [1, "1"][var.v - 1]
  }
}
resource "null_resource" "map" { triggers = { same = "1", changed = local.n, "k${var.v}" = "x" } }
resource "null_resource" "unknown" { triggers = { id = null_resource.map.id } }
resource "null_resource" "fewer" {
  count    = 3 - var.v
  triggers = { a = "b" }
}
resource "random_shuffle" "list" { input = ["a", "b", "c", "d", local.n] }
resource "random_password" "p" { length = 8 + var.v }
output "changed" { value = { a = var.v, b = [2] } }
output "typed" { value = [tomap({ a = var.v }), toset([var.v, 7, 8]), { a = null, b = "" }, "a\\nb"] }
output "unknown" { value = null_resource.map.id }
output "gone" { value = local.old ? "x" : null }
output "secret" {
  value     = var.v
  sensitive = true
}
"""
BLOCKS = """
variable "v" { type = number }
resource "tls_private_key" "k" { algorithm = "ED25519" }
resource "tls_cert_request" "list" {
  private_key_pem = tls_private_key.k.private_key_pem
  subject {
    common_name = "a${var.v}"
    country     = "x"
  }
}
resource "tls_cert_request" "unchanged" {
  private_key_pem = tls_private_key.k.private_key_pem
  dns_names       = ["a${var.v}"]
  subject { common_name = "a" }
}
resource "archive_file" "set" {
  type        = "zip"
  output_path = "a.zip"
  dynamic "source" {
    for_each = ["same", "n${var.v}"]
    content {
      filename = source.value
      content  = "x"
    }
  }
}
resource "time_static" "t" {
  triggers = { v = var.v }
  lifecycle { create_before_destroy = true }
}
data "tls_public_key" "later" {
  private_key_pem = tls_private_key.k.private_key_pem
  depends_on      = [tls_cert_request.list]
}
"""
BEFORE_REFACTORING = """
variable "v" {}
resource "terraform_data" "old" { input = 1 }
resource "terraform_data" "edited" { input = 1 }
resource "terraform_data" "forgotten" { input = [1] }
resource "terraform_data" "dropped" { for_each = toset(["a"]) }
resource "terraform_data" "asked" {}
module "m" {
  source = "./m"
  count  = 2
  x      = "x"
}
"""
AFTER_REFACTORING = """
variable "v" {
  validation {
    condition     = var.v != ""
    error_message = "Empty."
  }
}
resource "terraform_data" "new" { input = 1 }
resource "terraform_data" "changed" { input = 2 }
resource "terraform_data" "asked" { depends_on = [module.m] }
resource "random_integer" "imported" {
  min = 1
  max = 9
}
module "m" {
  source = "./m"
  count  = 1
  x      = terraform_data.new.output
}
moved {
  from = terraform_data.old
  to   = terraform_data.new
}
moved {
  from = terraform_data.edited
  to   = terraform_data.changed
}
import {
  to = random_integer.imported
  id = "5,1,9"
}
check "c" {
  assert {
    condition     = module.m[0].o == "never"
    error_message = "Not so."
  }
}
"""
MODULE = """
variable "x" {}
resource "terraform_data" "in" {
  input = var.x
  lifecycle {
    precondition {
      condition     = var.x != null
      error_message = "Null."
    }
  }
}
output "o" { value = terraform_data.in.input }
"""
CASES = {
    "values": (VALUES, VALUES, []),
    "destroy": (VALUES, VALUES, ["-destroy", "-var=v=1"]),
    "blocks": (BLOCKS, BLOCKS, []),
    "refactoring": (BEFORE_REFACTORING, AFTER_REFACTORING, ["-replace=terraform_data.asked"]),
}


@pytest.fixture(params=CASES)
def both(request, tmp_path, env, mirror):
    """Runs a command under both engines, after OpenTofu has applied the first configuration."""
    first, second, flags = CASES[request.param]
    theirs, ours = tmp_path / "tofu", tmp_path / "landform"
    write_files(theirs, {"main.tf": first, "m/main.tf": MODULE})
    run("tofu", theirs, "init", env=env)
    run("tofu", theirs, "apply", "-auto-approve", "-var=v=1", env=env)
    write_files(theirs, {"main.tf": second})
    shutil.copytree(theirs, ours, ignore=shutil.ignore_patterns(".terraform*"))

    def compare(*arguments):
        arguments += ("-var=v=2", *flags) if arguments[0] == "plan" else ()
        outputs = [
            run(side.name, side, *arguments, env=env | {"TF_CLI_ARGS": "-no-color"}).stdout for side in (ours, theirs)
        ]
        return [output.replace("registry.opentofu.org", "registry.terraform.io") for output in outputs]

    compare("init")
    return compare


def diff_of(text):
    return re.search(r"(?s)following actions:\n(.*?)\n\n(?:This plan destroys|Warning:|───)", text)[1]


def without_masks(values):
    """Among planned values, OpenTofu does not mark a sensitive attribute that is null or unknown. landform does."""
    return json.loads(json.dumps(values), object_hook=lambda each: each | {"sensitive_values": None})


def messages_of(text):
    messages = [json.loads(line) for line in text.splitlines()]
    kept = [
        each for each in messages if each["type"] in ("planned_change", "change_summary", "outputs", "refresh_start")
    ]
    return sorted(
        json.dumps({k: v for k, v in each.items() if k not in ("@timestamp", "@module")}, sort_keys=True)
        for each in kept
    )


def hiding_secrets(text):
    """OpenTofu shows a sensitive `input` of terraform_data in clear as its `output`."""
    return re.sub(r'(?m)^( +(?:- )?(?:secret|marked) += )"(?:hunter1|same)"$', r"\1(sensitive value)", text)


def test_like_tofu(both):
    ours, theirs = both("show")
    assert [*filter(None, ours.splitlines())] == [*filter(None, hiding_secrets(theirs).splitlines())]

    ours, theirs = (json.loads(text) for text in both("show", "-json"))
    assert ours["values"] == theirs["values"]

    ours, theirs = both("plan", "-out=saved")
    # OpenTofu says it twice of a value that becomes unknown.
    assert diff_of(ours) == diff_of(hiding_secrets(theirs)).replace(" # forces replacement -> ", " -> ")

    ours, theirs = (json.loads(text) for text in both("show", "-json", "saved"))
    for key in ("resource_changes", "resource_drift", "output_changes", "configuration", "checks"):
        assert ours.get(key) == theirs.get(key), key
    assert without_masks(ours["planned_values"]) == without_masks(theirs["planned_values"])
    assert ours["prior_state"]["values"]["root_module"] == theirs["prior_state"]["values"]["root_module"]

    ours, theirs = both("plan", "-json")
    assert messages_of(ours) == messages_of(theirs)
