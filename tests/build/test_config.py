"""The JSON of what no peer plans alike, and what is refused."""

import re
from pathlib import Path

import pytest
import yaml

from landform import ConfigError
from landform.build import (
    Action,
    ActionTrigger,
    Condition,
    Config,
    Dynamic,
    Ephemeral,
    Lifecycle,
    Module,
    Provider,
    ProviderRef,
    Provisioner,
    Resource,
    fn,
    hcl,
    ref,
    when,
)
from landform.build.document import render
from landform.language.function_table import Functions
from tests.support.bindings import document
from tests.support.configs import load

NAME, NAMES, SIZE, ANY = ref("var.name", str), ref("var.names", list[str]), ref("var.size", int), ref("var.any")
THING = Resource("a_b")


def leaked_variable():
    seen = []
    NAMES.map(lambda name: seen.append(name))
    return seen[0]


REFUSED = [
    (lambda c: 1 if NAME else 2, "var.name has no value until the plan. To choose a value, write when("),
    (lambda c: 1 if NAME == "a" else 2, "write when("),
    (lambda c: NAME or "a", "write &, | and ~"),
    (lambda c: 0 < SIZE < 5, "write &, | and ~"),
    (lambda c: NAME in ["a"], "fn.contains"),
    (lambda c: NAME in {"a"}, "Reference used as a Python key"),
    (lambda c: "a" in NAMES, "fn.contains"),
    (lambda c: f"{NAME}" == "a", "Reference used as Python text"),
    (lambda c: [*NAMES], "values.map(lambda"),
    (lambda c: [*ANY], "values.map(lambda"),
    (lambda c: {NAME: 1}, 'write f"{value}"'),
    (lambda c: range(SIZE), "count="),
    (lambda c: ANY.upper(), "Use the functions in fn"),
    (lambda c: c.backend("local", path="a${b}"), "different states"),
    (lambda c: c.backend("local", path=NAME), "different states"),
    (lambda c: yaml.dump({"a": NAME}), "fn.yamlencode"),
    (lambda c: max(SIZE, 1), "fn.max"),
    (lambda c: any([SIZE > 1]), "fn.anytrue"),
    (lambda c: sum(NAMES), "fn.sum"),
    (lambda c: SIZE // 2, "fn.floor(a / b)"),
    (lambda c: sorted([f"{NAME}", "a"]), "Reference used as Python text"),
    (lambda c: when(NAME is None, 1, 2), "write x == None"),
    (lambda c: when(f"a{NAME}" == "ab", 1, 2), "Python has already decided"),
    (lambda c: NAMES.map(lambda name: name, where=lambda name: name is not None), "Python has already decided"),
    (lambda c: SIZE == "1", "never equal"),
    (lambda c: (SIZE > 1) != 1, "never equal"),
    (lambda c: NAMES == [], "compare fn.length"),
    (lambda c: setattr(THING, "tags", {}), 'Pass "tags" when you make it'),
    (lambda c: setattr(c.add("x", THING), "tags", {}), 'Pass "tags" when you make it'),
    (lambda c: c.add("x", lambda *_: c.add("y", THING, count=1), count=2), "Repeated block inside another"),
    (lambda c: NAME[:3], "fn.substr"),
    (lambda c: NAMES[-1], "negative"),
    (lambda c: f"{NAMES}", "fn.join"),
    (lambda c: ANY + ANY, "Unclear meaning of +"),
    (lambda c: NAMES + NAMES, "fn.concat"),
    (lambda c: NAME * 2, "must be of type number"),
    (lambda c: when(NAME, 1, 2), "must be of type bool"),
    (lambda c: NAMES.to_map(lambda name: name), "a tuple of a key and a value"),
    (lambda c: c.output("x", leaked_variable()), "Loop variable used outside its loop"),
    (lambda c: c.output("x", float("nan")), "finite"),
    (lambda c: c.output("x", b"a"), "of type bytes"),
    (lambda c: c.output("x", Path("a")), "Write a path as a string"),
    (lambda c: c.output("x", {1: 2}), "Keys are strings"),
    (lambda c: c.output("x", "\udc80"), "lone surrogate"),
    (lambda c: c.output("x", THING), "config.add returns"),
    (lambda c: c.output("x", Dynamic([1], lambda *_: {})), "Dynamic outside a block"),
    (lambda c: c.output("a b", 1), "'a b' is not one"),
    (lambda c: c.output("a\n", 1), "Invalid output name"),
    (lambda c: c.add(f"a{NAME}", THING), "cannot hold a reference"),
    (lambda c: [c.add("x", THING), c.add("x", THING)], "resource.a_b.x is already declared, in test_config.py line"),
    (lambda c: [c.local("x", 1), c.local("x", 1)], "Duplicate"),
    (lambda c: [c.backend("s3"), c.backend("pg")], "Duplicate"),
    (lambda c: [c.provider(Provider("a")), c.provider(Provider("a"))], "provider.a is already declared"),
    (lambda c: c.add("x", THING, count=1, for_each={}), "only one of them"),
    (lambda c: c.add("x", lambda index: THING), "needs count= or for_each="),
    (lambda c: c.add("x", Provider("a")), "Not a block"),
    (lambda c: c.add("x", THING, for_each=[1]), "element of a list for for_each"),
    (lambda c: c.add("x", THING, for_each="ab"), "must be a collection"),
    (lambda c: c.add("x", THING, version="1"), 'takes no "version"'),
    (lambda c: c.add("x", THING, provider="a.b"), "what config.provider returns"),
    (lambda c: c.add("x", THING, depends_on=ANY), "must be a list"),
    (lambda c: c.add("x", THING, depends_on=[fn.upper(NAME)]), "Invalid address"),
    (lambda c: c.add("x", Module("./m", version="1")), "goes to config.add"),
    (lambda c: Resource("a_b", **{"//": 1}), "Invalid argument name"),
    (lambda c: c.variable("x", default=[f"a{NAME}"]), "no reference in it"),
    (lambda c: c.variable("x", int, default="1"), "must be of type number"),
    (lambda c: c.variable("x", tuple), "Invalid type"),
    (lambda c: c.variable("x", "list(string"), "Invalid HCL expression"),
    (lambda c: c.import_("a.b"), "exactly one of id and identity"),
    (lambda c: ref('var.a["${file(1)}"]'), "Invalid address"),
    (lambda c: ref("var.a + file(1)"), "Invalid address"),
    (lambda c: fn.call("a() + b"), "Invalid function name"),
    (lambda c: hcl("1 +"), "Invalid HCL expression"),
    (lambda c: hcl(f'upper("{NAME}")'), "Invalid HCL expression"),
    (lambda c: hcl(f"<<END\n{NAME}\nEND"), "Reference in a heredoc"),
    (lambda c: Condition(True, "No."), "Condition without a reference"),
    (lambda c: Lifecycle(ignore_changes="tags"), "must be a list"),
    (lambda c: Lifecycle(ignore_changes=[ANY.tags]), "lambda self"),
    (lambda c: Provisioner("file", when="later"), "'create' or 'destroy'"),
]


@pytest.mark.parametrize(("action", "message"), REFUSED, ids=[message[:30] for _, message in REFUSED])
def test_a_mistake_is_refused(action, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        action(Config())


def test_a_message_does_not_show_text_that_may_be_secret():
    for action in (lambda: bool(NAME == "quince"), lambda: fn.abs("quince"), lambda: fn.upper("quince").nothing):
        with pytest.raises((ConfigError, AttributeError)) as raised:
            action()
        assert "quince" not in str(raised.value)


def test_the_order_of_declarations_changes_nothing():
    def text(names):
        config = Config()
        for name in names:
            config.add(name, Resource("a_b", tags=dict.fromkeys(names, 1)))
            config.local(name, 1)
            config.moved(f"a_b.old_{name}", f"a_b.{name}")
        return render(config).text

    assert text("abc") == text("cab")


def test_a_value_is_copied_when_it_is_given():
    config, tags = Config(), {"a": ["b"]}
    config.output("x", tags)
    tags["a"].append("c")
    assert document(config)["output"]["x"]["value"] == {"a": ["b"]}


def test_a_lifecycle_cannot_seem_to_change():
    with pytest.raises(AttributeError):
        Lifecycle().prevent_destroy = True


def test_none_leaves_an_argument_out_without_bindings_too():
    config = Config()
    config.add("m", Module("./m", size=None, tags={"a": None}))
    assert document(config)["module"]["m"] == {"source": "./m", "tags": {"a": None}}


def test_the_keys_of_a_dict_keep_their_order():
    config = Config()
    config.output("x", {"b": 1, "a": 2}.keys())
    assert document(config)["output"]["x"]["value"] == ["b", "a"]


def test_fn_has_the_functions_of_the_language(tmp_path):
    common = {name for name in Functions(tmp_path, tmp_path).names() if not re.match("assume|provider::|convert", name)}
    assert {name.rstrip("_") for name in dir(fn)} - {"call"} == common


def test_blocks_that_only_one_peer_has(tmp_path):
    config = Config()
    regional = config.provider(lambda key, _: Provider("a", region=key), alias="regional", for_each={"x"})
    token = config.add("token", Ephemeral("a_token"), lifecycle=Lifecycle(enabled=SIZE > 0))
    notify = config.add("notify", lambda index: Action("a_notify", token=token.value, to=index), count=2)
    trigger = ActionTrigger(["after_create"], [notify[0]], condition=SIZE > 1, on_failure="continue")
    lifecycle = Lifecycle(destroy=False, action_triggers=[trigger])
    thing = config.add("x", THING, for_each={"x"}, provider=lambda key: regional[key], lifecycle=lifecycle)
    config.import_(thing["x"], identity={"name": NAME})
    config.add("m", Module("./m"), providers={"a.inner": regional["x"], "a": ProviderRef("a")})
    method = {"unencrypted": {"none": {}}}
    config.terraform(encryption={"method": method, "state": {"method": "method.unencrypted.none"}})
    child = "terraform {\n required_providers {\n a = { configuration_aliases = [a.inner] }\n }\n}\n"
    module = load(tmp_path, {"main.tf.json": render(config).text, "m/main.tf": child}).module
    ephemeral, managed = module.resources.values()
    assert ephemeral.repetition.kind == "enabled" and module.encryption
    assert managed.skip_destroy and managed.provider.key and managed.action_triggers[0].on_failure == "continue"
    assert set(module.calls["m"].providers) == {("a", None), ("a", "inner")} and module.imports[0].identity
    body = {"count": 2, "config": {"token": "${ephemeral.a_token.token.value}", "to": "${count.index}"}}
    assert document(config)["action"] == {"a_notify": {"notify": body}}
