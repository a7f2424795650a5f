"""What a process or a user's cache remembers from one run must not show in the next."""

import json

import landform
from tests.support.commands import run, write_files

# The same text in both runs, so that whatever is kept for a template, a pattern, a format or a type is found again.
FILES = {
    "main.tf": """
variable "value" { type = any }
resource "terraform_data" "a" { input = [var.value, { same = var.value }] }
output "all" {
  value = {
    rendered = templatefile("page.tftpl", { value = var.value })
    matched  = regexall("[a-z]+", file("data.txt"))
    format   = format("%v %#v", var.value, var.value)
    unified  = tolist([var.value, 2 > 1 ? var.value : null])
    stored   = terraform_data.a.output
  }
}
""",
    "page.tftpl": '${value} ${file("data.txt")} ${pathexpand("~")} ${abspath(".")} ${length(fileset(".", "*.txt"))}',
}


def test_a_process_that_has_run_elsewhere_gives_what_a_new_one_does(tmp_path, env):
    first, second = tmp_path / "first", tmp_path / "second"
    write_files(first, FILES | {"data.txt": "one", "more.txt": "", "terraform.tfvars": "value = 1"})
    write_files(second, FILES | {"data.txt": "two three", "terraform.tfvars": "value = true"})
    changed = env | {"HOME": str(second)}

    run("landform", second, "apply", "-auto-approve", env=changed | {"XDG_CACHE_HOME": str(tmp_path / "empty")})
    state = second / "terraform.tfstate"
    cold = json.loads(state.read_text())["outputs"]
    state.unlink()

    for directory, environment in ((first, env), (second, changed)):
        landform.Workspace(directory, env=environment).apply()
    assert json.loads(state.read_text())["outputs"] == cold
    assert cold["all"]["value"]["rendered"] == f"true two three {second} {second} 1"
