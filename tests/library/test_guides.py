"""The code in the guides to the library and to testing."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import landform
from tests.support.commands import run, write_files

DOCS = Path(__file__).parents[2] / "docs"


def blocks(guide, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / guide).read_text(), re.DOTALL | re.MULTILINE)


def named_files(guide, language):
    return {block.partition("\n")[0].removeprefix("# "): block for block in blocks(guide, language)}


def python(directory, env, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=directory, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_library_guide(tmp_path, env):
    write_files(tmp_path, named_files("library.md", "hcl"))
    examples = blocks("library.md", "python")
    assert len(examples) > 5
    for example in examples:
        python(tmp_path, env, "-c", example)


def test_the_testing_guide(tmp_path, env, mirror):
    write_files(tmp_path, named_files("testing.md", "hcl") | named_files("testing.md", "python"))
    module = tmp_path / "greeting"
    run("landform", module, "init", env=env)
    shown = run("landform", module, "test", "-filter=tests/greeting.tftest.hcl", env=env).stdout
    assert blocks("testing.md", "console") == [f"$ landform test\n{shown}"]
    assert "3 passed" in run("landform", module, "test", env=env).stdout
    assert "3 passed" in python(tmp_path, env, "-m", "pytest", "-q", f"--basetemp={tmp_path / 'temp'}")


def test_the_library_guide_names_every_method_and_export():
    words = set(re.findall(r"\w+", (DOCS / "library.md").read_text()))
    classes = (landform.Workspace, landform.Plan, landform.Change)
    members = {name for each in classes for name in dir(each) if not name.startswith("_")}
    assert not {*landform.__all__, *members, *inspect.signature(landform.Workspace).parameters} - words
