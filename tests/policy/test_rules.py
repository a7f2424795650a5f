"""How one run of a rule ends, against made-up changes."""

import copy
import json
import pickle
import re

import pytest

from landform import UNKNOWN, Sensitive
from landform.policy import Deny, action_rule, plan_rule, rule, warn
from landform.policy.watching import Touched, Watch
from landform.testing import try_rules
from landform.values.python import from_python
from landform.values.sets import set_of

AFTER = {
    "name": "web",
    "id": UNKNOWN,
    "tags": {"a": "1", "b": UNKNOWN},
    "ports": [22, UNKNOWN],
    "deep": [{"x": UNKNOWN}],
}
SECRET = "xq7Zk-93hd!pw"


def findings(function, after=AFTER, **change):
    return try_rules(rule("*")(function), "cloud_vm.web", after=after, **change)


def verdicts(function, after=AFTER, **change):
    return [each.verdict for each in findings(function, after, **change)]


def evaluating(expression):
    def check(change):
        eval(expression, {"a": change.after, "json": json, "copy": copy, "pickle": pickle, "re": re})

    return check


USES = """
a["id"] | a["id"] is None | a.get("id") | a.get("id", 1) | a.pop("id") | a.setdefault("id") | isinstance(a["id"], str)
a == {} | {} == a | a != {} | a["tags"] == {"a": "1"} | [a["tags"]] == [{}] | a["deep"] == [] | a["deep"] != []
str(a) | repr(a["deep"]) | f"{a['ports']}" | "%(id)s" % a | "{id}".format(**a) | "{id}".format_map(a)
json.dumps(a) | json.dumps(a["ports"]) | json.dumps(a["deep"], indent=1) | json.dumps([a["tags"]], sort_keys=True)
dict(a) | {**a} | list(a.values()) | list(a.items()) | "2" in a["tags"].values() | a.copy()["id"] | {}.update(a)
copy.copy(a) | copy.deepcopy(a["deep"]) | pickle.dumps(a) | a.__or__({}) | a.__ror__({}) | hash(a)
80 in a["ports"] | list(a["ports"]) | tuple(a["ports"]) | set(a["ports"]) | [*a["ports"]] | sorted(a["ports"])
a["ports"].sort() | a["ports"][-1] | a["ports"][1:][0] | a["ports"].pop() | a["ports"].count(1) | a["ports"].index(1)
[] + a["ports"] | a["ports"] + [] | a["ports"] < [1] | [22, 1] > a["ports"] | max(a["ports"]) | sum(a["ports"])
list(reversed(a["ports"])) | (a["ports"] * 2)[1] | (2 * a["ports"])[1] | ",".join(a["ports"]) | a["ports"].copy()[1]
(lambda *x: 0)(*a["ports"]) | bool(dict.__getitem__(a, "id")) | a["tags"].popitem() and a["tags"].popitem()
"""


@pytest.mark.parametrize("use", re.split(r" \| |\n", USES.strip()))
def test_any_use_of_an_unknown_waits(use):
    assert verdicts(evaluating(use)) == ["waiting"]


def test_what_is_known_beside_an_unknown_is_ordinary():
    def check(change):
        after = change.after
        assert isinstance(after, dict) and isinstance(after["ports"], list)
        assert (after["name"], after["tags"]["a"], after["ports"][0], after.get("none")) == ("web", "1", 22, None)
        assert ("id" in after, len(after["ports"]), sorted(after["tags"])) == (True, 2, ["a", "b"])
        assert ("id",) in change.unknown_paths

    assert findings(check) == []


def test_a_pattern_waits():
    def check(change):
        match change.after:
            case {"ports": [_, None]}:
                pass

    assert [each.message for each in findings(check)] == ["It needs after.ports[1]."]


@pytest.mark.parametrize("caught", [Exception, BaseException])
@pytest.mark.parametrize("then", [lambda: None, lambda: warn("x"), lambda: 1 / 0])
def test_a_rule_cannot_catch_its_way_past_an_unknown(caught, then):
    def check(change):
        try:
            change.after["id"]
        except caught:
            then()

    assert verdicts(check) == ["waiting"]


@pytest.mark.parametrize(
    ("members", "length"),
    [
        (["a", UNKNOWN], None),
        ([UNKNOWN], 1),
        ([{"n": 1, "id": UNKNOWN}] * 2, None),
        ([{"n": n, "id": UNKNOWN} for n in (1, 2)], 2),
    ],
)
def test_a_set_whose_elements_may_turn_out_equal_has_no_length(members, length):
    elements = [from_python(each) for each in members]
    after = Watch().expose(from_python({"s": set_of(elements[0].type, elements)}), "after")
    if length is None:
        with pytest.raises(Touched):
            after["s"]
    else:
        assert len(after["s"]) == length


def swallows_its_denial(change):
    try:
        raise Deny("No.")
    except Exception:
        pass


def forgets_to_raise(change):
    Deny("No.")


async def later(change):
    raise Deny("No.")


def raising(error):
    def check(change):
        raise error

    return check


@pytest.mark.parametrize(
    ("function", "said"),
    [
        (lambda change: False, "returned a bool"),
        (lambda change: "bad", "returned a str"),
        (lambda change: later(change), "returned a coroutine"),
        (lambda change: (each for each in ()), "returned a generator"),
        (lambda change: change.after["nmae"], r"crashed at test_rules.py:\d+ with KeyError: 'nmae'"),
        (raising(SystemExit(0)), "SystemExit"),
        (raising(GeneratorExit()), "GeneratorExit"),
        (forgets_to_raise, "did not raise"),
        (swallows_its_denial, "^No.$"),
    ],
)
def test_a_faulty_rule_denies(function, said):
    [found] = findings(function)
    assert found.verdict == "denied" and re.search(said, found.message)


@pytest.mark.parametrize(
    "declare",
    [
        lambda: rule("*")(later),
        lambda: rule("*")(lambda change: (yield)),
        lambda: rule(forgets_to_raise),
        lambda: rule(),
        lambda: rule("aws_instance.web"),
        lambda: rule("*", on="destroy"),
        lambda: rule("a")(rule("b")(forgets_to_raise)),
    ],
)
def test_a_rule_that_could_never_run_is_refused(declare):
    with pytest.raises((TypeError, ValueError)):
        declare()


@pytest.mark.parametrize(
    ("action", "seen_by"),
    [
        ("create", "default create"),
        ("update", "default"),
        ("delete", "delete"),
        ("delete-then-create", "default create delete"),
        ("forget-then-create", "default create forget"),
        ("no-op", ""),
    ],
)
def test_which_changes_a_rule_sees(action, seen_by):
    rules = [rule("cloud_*", "cloud_vm")(lambda _: warn("default")), rule("other_*")(lambda _: warn("other"))]
    rules += [rule("*", on=on)(lambda _, on=on: warn(on)) for on in ("create", "delete", "forget")]
    found = try_rules(rules, "module.m.cloud_vm.web[0]", before={}, after={}, action=action)
    assert " ".join(each.message for each in found) == seen_by


def test_an_invocation_is_seen_by_its_own_rules_and_by_those_of_the_plan():
    rules = [
        rule("*")(lambda _: warn("change")),
        action_rule("cloud_*")(lambda invocation: warn(invocation.config["x"])),
        plan_rule(lambda plan: warn("plan", *plan.invocations)),
    ]
    found = try_rules(rules, "action.cloud_reboot.now", after={"x": "y"})
    assert [(each.address, each.message) for each in found] == [("action.cloud_reboot.now", m) for m in ("y", "plan")]


def test_a_rule_cannot_alter_what_another_sees():
    def spoil(change):
        change.after["tags"].clear()
        change.after["list"].append(2)

    def look(change):
        assert change.after == {"tags": {"a": "1"}, "list": [1]}

    after = {"tags": {"a": Sensitive("1")}, "list": [1]}
    assert try_rules([rule("*")(spoil), rule("*")(look)], "a_b.c", after=after) == []


@pytest.mark.parametrize(
    "leak",
    [
        str,
        repr,
        str.upper,
        lambda s: s[:3],
        lambda s: s[::-1],
        lambda s: s.encode().hex(),
        lambda s: " ".join(s.split("-")),
    ],
)
@pytest.mark.parametrize("side", ["before", "after"])
def test_no_form_of_a_secret_is_in_a_message(leak, side):
    secret = "jW9vZ-48hs!b".swapcase()  # so that this file does not have it

    def check(change):
        raise Deny(f"The password {leak(getattr(change, side)['password'])} of {change.after['name']} is weak.")

    [found] = findings(check, {"password": Sensitive(secret), "name": "zebu"}, before={"password": secret})
    assert found.message.replace("'", "") == "The password (sensitive value) of zebu is weak."


def test_the_action_is_no_secret(tmp_path):
    rules = "from landform.policy import *\nrule('*')(lambda c: warn(f\"{c.action} {c.after['key']}\"))"
    (tmp_path / "rules.py").write_text(rules)
    [found] = try_rules(tmp_path / "rules.py", "a_b.c", after={"key": Sensitive(SECRET)})
    assert found.message == "create (sensitive value)"


def test_a_crash_after_reading_a_secret_shows_no_text():
    [found] = findings(lambda change: int(change.after["login"]["pin"][:5]), {"login": Sensitive({"pin": SECRET})})
    assert "ValueError" in found.message and SECRET[:5] not in found.message


def test_a_secret_that_a_rule_has_kept_from_another_change_stays_hidden(project):
    rules = 'seen = []\n@rule("*")\ndef check(change):\n    seen.append(change.after["input"])\n    warn(seen[0])'
    config = 'resource "terraform_data" "a" {\n count = 2\n input = [sensitive("kw83nf"), "x"][count.index]\n}'
    project.write({"main.tf": config, "rules.py": rules})
    assert [each.message for each in project.open().plan().findings] == ["(sensitive value)"] * 2


def test_a_rule_that_reads_no_secret_says_what_it_likes():
    [found] = findings(lambda change: warn(f"{change.after['size'] * 4321} MB"), {"size": 2, "key": Sensitive(SECRET)})
    assert found.message == f"{2 * 4321} MB"
