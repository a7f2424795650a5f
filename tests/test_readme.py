"""The README's code runs, and the docs link only to what exists."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import landform
from tests.support.commands import write_files

ROOT = Path(__file__).parent.parent
SCRIPT, STACK, PROVIDER = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "README.md").read_text())
NOTE = """
terraform {
  required_providers {
    notes = { source = "landform.local/python/notes" }
  }
}
variable "path" {}
resource "notes_note" "a" {
  path = var.path
  text = "Hello"
}
"""


def test_the_script_runs(tmp_path, env):
    ignored = shutil.ignore_patterns(".terraform*", "*.tfstate*", "public")
    shutil.copytree(ROOT / "examples/quickstart", tmp_path / "examples/quickstart", ignore=ignored)
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert 'create site_page.content["about"]' in done.stdout
    assert "{'home_page': 'public/index.html'}" in done.stdout


def test_the_stack_in_python_applies(tmp_path, env, mirror):
    write_files(tmp_path, {"site.tf.py": STACK})
    with landform.Workspace(tmp_path, env=env) as workspace:
        workspace.init()
        workspace.apply()
    assert re.fullmatch(r"Welcome to [a-z]+-[a-z]+", (tmp_path / "index.html").read_text())


def test_the_provider_writes_beside_the_configuration(tmp_path, tmp_path_factory, monkeypatch, env):
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    write_files(tmp_path, {"providers/notes.py": PROVIDER, "main.tf": NOTE})
    note = tmp_path / "note.txt"
    with landform.Workspace(tmp_path, variables={"path": note.name}, env=env) as workspace:
        workspace.apply()
        assert note.read_text() == "Hello"
        assert not workspace.plan().has_changes
        workspace.destroy()
    assert not note.exists()


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
