"""Files of rules, their helpers, and the plans that remember them."""

import pickle
import shutil
import sys

import pytest

import landform
from landform import ConfigError, Plan, PolicyError, StalePlanError
from landform.policy import Deny, rule
from landform.testing import try_rules

WARNS = '@rule("*")\ndef check(change):\n    {imports}\n    warn({value})\n'
LATE = {
    "main.tf": 'resource "terraform_data" "a" { input = "public" }\n'
    'resource "terraform_data" "b" { input = terraform_data.a.output }\n',
    "../policy/rules.py": """
        @rule("terraform_data")
        def check(change):
            value = change.after["input"]
            from lib import words
            if change.name == "b" and value in words.BAD:
                raise Deny("No.")
    """,
    "../policy/lib/words.py": 'BAD = ["public"]\n',
}


def messages(*paths):
    return [each.message for each in try_rules(paths, "a_b.c", after={})]


@pytest.mark.parametrize(
    ("imports", "value"),
    [
        ("import helper", "helper.WORD"),
        ("from helper import WORD", "WORD"),
        ("from . import helper", "helper.WORD"),
        ("from .lib.inner import WORD", "WORD"),
        ("import lib.inner", "lib.inner.WORD"),
        ("import lib.inner as inner", "inner.WORD"),
        ("from lib import inner", "inner.WORD"),
    ],
)
def test_two_policies_have_helpers_of_the_same_name(project, imports, value):
    helper = "from dataclasses import dataclass\nimport os.path\n@dataclass\nclass A:\n    x: 'str'\nWORD = A({!r}).x"
    for name in ("one", "two"):
        files = {"rules.py": WARNS.format(imports=imports, value=value), "helper.py": helper.format(name)}
        project.write({f"{name}/{k}": v for k, v in (files | {"lib/inner.py": "from ..helper import *"}).items()})
    assert messages(project.path / "one/rules.py", project.path / "two/rules.py") == ["one", "two"]
    assert not [name for name in sys.modules if name in ("helper", "lib") or name.startswith("_landform_policy")]
    assert not list(project.path.rglob("__pycache__"))


def test_a_folder_gives_each_rule_once_and_leaves_out_tests(project):
    loop = 'for word in "ab":\n    @rule("*")\n    def check(change, word=word):\n        warn(word)\n'
    nested = WARNS.format(imports="import random", value='random.choice("c")')
    project.write({"loop.py": loop, "sub/random.py": nested, "test_it.py": "1 / 0", ".venv/x.py": "1 / 0"})
    assert messages(project.path, project.path / "loop.py") == ["a", "b", "c"]


def test_the_rules_of_an_installed_package_count_the_same_each_time(project, monkeypatch):
    package = "def make(word):\n    return rule('*')(lambda _: warn(word))\nnamed, other = make('named'), make('other')"
    project.write({"site/shared_rules.py": package, "rules.py": "from shared_rules import make, named\nmake('made')"})
    monkeypatch.syspath_prepend(project.path / "site")
    assert [messages(project.path / "rules.py") for _ in range(2)] == [["made", "named"]] * 2
    del sys.modules["shared_rules"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (None, "No such policy"),
        ("def check(change): pass", "has no rules"),
        ("\ndef (", r"rules.py:2: .*SyntaxError"),
        ("import sys\nsys.exit(0)", r"rules.py:3: .*SystemExit"),
        ("import absent_module", r"rules.py:2: .*absent_module"),
        ('@rule("*")\nasync def check(change): pass', r"rules.py:2: .*plain function"),
    ],
)
def test_a_policy_that_cannot_be_used_is_an_error(project, text, said):
    project.write({"main.tf": ""} | ({"rules.py": text} if text else {}))
    with pytest.raises(ConfigError, match=said):
        project.open().plan()


@pytest.mark.parametrize("absolute", [False, True])
def test_a_saved_plan_runs_its_rules_in_another_checkout(project, tmp_path_factory, env, absolute):
    project.write(LATE)
    project.open(project.path.parent / "policy/rules.py" if absolute else "../policy").plan().save(project.path / "p")
    checkout = tmp_path_factory.mktemp("other")
    for name in ("project", "policy"):
        shutil.move(project.path.parent / name, checkout)
    for file in checkout.rglob("*.py"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().rstrip().replace(b"\n", b"\r\n"))
    with pytest.raises(PolicyError, match=r"terraform_data\.b: Denied by a rule: No"):
        landform.Workspace(checkout / "project", env=env).apply(checkout / "project/p")


@pytest.mark.parametrize(
    ("given", "edit", "said"),
    [
        ("rules.py", lambda policy: (policy / "lib/words.py").write_text("1 / 0"), "lib/words.py has changed"),
        ("rules.py", lambda policy: (policy / "lib/words.py").unlink(), "lib/words.py is gone"),
        ("", lambda policy: (policy / "more.py").write_text(""), "more.py is new"),
        ("", shutil.rmtree, "rules are gone"),
    ],
)
def test_a_plan_whose_rules_differ_is_refused(project, given, edit, said):
    project.write(LATE)
    plan = project.open(f"../policy/{given}").plan()
    edit(project.path.parent / "policy")
    for each in (plan, pickle.loads(pickle.dumps(plan))):
        with pytest.raises(StalePlanError, match=said):
            project.open(()).apply(each)
    assert project.operations == []


def test_rules_given_as_functions_stay_with_the_plan_and_are_never_dropped(project):
    @rule("*")
    def check(change):
        if change.after["input"] == "public" and change.name == "b":
            raise Deny("No.")

    project.write(LATE)
    plan = project.open(check).plan()
    for keep in (lambda: plan.save(project.path / "p"), lambda: pickle.dumps(plan)):
        with pytest.raises(ConfigError, match=r"given as functions.*check"):
            keep()
    assert not (project.path / "p").exists()
    with pytest.raises(PolicyError):
        project.open(()).apply(plan)
    with pytest.raises(ConfigError, match="neither a path nor"):
        project.open([print]).plan()


def test_rules_at_the_apply_add_to_those_of_the_plan(project):
    project.write(
        LATE
        | {
            "more.py": '@rule("*")\ndef more(change):\n    raise Deny("More.")',
            "calm.py": WARNS.format(imports="", value="1"),
        }
    )
    project.open("../policy").plan().save(project.path / "p")
    with pytest.raises(PolicyError, match="More"):
        project.open("more.py").apply(Plan.load(project.path / "p"))
    assert project.operations == []
    with pytest.raises(PolicyError, match="No"):
        project.open("calm.py").apply(project.path / "p")
