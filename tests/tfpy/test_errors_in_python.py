"""Each error about what Python declared points at the Python."""

import json
import pickle

import pytest

import landform
from tests.support.commands import run, write_files
from tests.support.python_files import FIRST_LINE, data, python

FAILS_IN_APPLY = python(data("a"), data("b", "hcl('tonumber(terraform_data.a.id)')"))


def place(error):
    at = error.diagnostics[0].at
    return at.filename, at.line - FIRST_LINE, at.text


@pytest.mark.parametrize(
    "line",
    [
        "config.add('b', Resource('terraform_data', inptu=1))",
        "config.add('b', Resource('terraform_nothing'))",
        "from landform.build import Data; config.add('b', Data('terraform_remote_state'))",
        data("b", "hcl('var.missing')"),
        data("b", "hcl('1 + \"one\"')"),
        "config.variable('needed', str)",
        "config.add('m', Module('./m'))",
    ],
)
def test_an_error_of_the_engine(folder, line):
    with pytest.raises(landform.ConfigError) as caught:
        folder({"main.tf.py": python(data("a"), line)}).plan()
    assert place(caught.value) == ("main.tf.py", 1, line)
    assert str(pickle.loads(pickle.dumps(caught.value)).diagnostics[0].at) == f"main.tf.py:{FIRST_LINE + 1}"


def test_a_duplicate_names_the_python_and_not_its_json(folder):
    with pytest.raises(landform.ConfigError, match=rf"main\.tf\.py:{FIRST_LINE}\b") as caught:
        folder({"main.tf.py": python(data("a")), "z.tf": 'resource "terraform_data" "a" {}'}).validate()
    assert ".json" not in str(caught.value)


def test_an_exception_in_a_helper_names_its_caller(folder):
    files = {"main.tf.py": python("import helper", "helper.f()"), "helper.py": "import json\ndef f(): json.loads('')"}
    with pytest.raises(landform.ConfigError, match=rf"Called from main\.tf\.py line {FIRST_LINE + 1}") as caught:
        folder(files).validate()
    assert str(caught.value.diagnostics[0].at) == "helper.py:2"


def test_a_passphrase_on_the_failing_line_is_hidden(tmp_path, env):
    write_files(tmp_path, {"main.tf.py": python("keys = {'passphrase': 'correct horse'} + 1")})
    shown = run("landform", tmp_path, "validate", env=env, status=1).stderr
    assert "keys = {'passphrase': '***" in shown
    assert "horse" not in shown


def test_a_saved_plan_shows_the_line_that_it_was_made_from(tmp_path, env):
    write_files(tmp_path, {"main.tf.py": FAILS_IN_APPLY})
    run("landform", tmp_path, "plan", "-out=saved", env=env)
    (tmp_path / "main.tf.py").unlink()
    done = run("landform", tmp_path, "apply", "-no-color", "-json-into=events", "saved", env=env, status=1)
    line = FAILS_IN_APPLY.splitlines()[-1]
    assert f"  on main.tf.py line 6:\n   6: {line}\n" in done.stderr
    events = map(json.loads, (tmp_path / "events").read_text().splitlines())
    [found] = [each["diagnostic"] for each in events if each["type"] == "diagnostic"]
    assert (found["range"]["filename"], found["snippet"]["code"]) == ("main.tf.py", line)
