"""A plain string stays text, and a reference in a string is either right or refused."""

import base64
import copy
import itertools
import json
import re
import shlex
import string
import textwrap

import pytest
import yaml

from landform import ConfigError
from landform.build import Config, fn, hcl, ref
from landform.build.document import render
from landform.build.markers import advice_on, readable
from tests.support.bindings import document
from tests.support.commands import run

NAME = ref("var.name", str)
SIGNS = ["$", "%", "{", "}", "~", '"', "\\", "\r", "\n", "\ufeff", "a"]
TEXTS = [
    *("".join(signs) for length in (1, 2) for signs in itertools.product(SIGNS, repeat=length)),
    *("".join(signs) for signs in itertools.product("$%{\r", repeat=3)),
    *[
        "",
        "//",
        "for",
        "null",
        "${var.name}",
        "$$$${a}",
        "${~",
        "$%%{",
        "%{ if true }",
        "\\u0041",
        "\\ud800",
        "é\u2028😀\0\x7f",
        " a ",
    ],
]


@pytest.mark.parametrize("engine", ["landform", "tofu", "terraform"])
def test_text_stays_text_wherever_it_stands(engine, tmp_path, env):
    config = Config()
    name = config.variable("name", str, default="N")
    default = config.variable("texts", default={text: [text] for text in TEXTS}, description="${ %{")
    places = {
        "alone": lambda name: TEXTS,
        "keys": lambda name: {text: text for text in TEXTS},
        "around": lambda name: [f"{text}{name}{text}{name}" for text in TEXTS],
        "added": lambda name: [text + name + text for text in TEXTS],
        "in_keys": lambda name: {f"{text}{name}": 1 for text in TEXTS},
    }
    for place, make in places.items():  # sensitive, since showing them would take most of the time
        config.output(place, make(name), sensitive=True)
        config.output(f"{place}_in_expression", fn.try_(make(name)), sensitive=True)
    config.output("default", default)
    (tmp_path / "main.tf.json").write_bytes(render(config).text.encode())
    run(engine, tmp_path, "apply", "-auto-approve", env=env)
    outputs = json.loads((tmp_path / "terraform.tfstate").read_bytes())["outputs"]
    for place, make in places.items():
        assert outputs[place]["value"] == outputs[f"{place}_in_expression"]["value"] == make("N")
    assert outputs["default"]["value"] == {text: [text] for text in TEXTS}


def written(value):
    config = Config()
    config.output("x", value)
    return document(config)["output"]["x"]["value"]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (f"{NAME}", "${var.name}"),
        (f"${NAME}", '${"$"}${var.name}'),
        ("a" + NAME + "b" + NAME, "a${var.name}b${var.name}"),
        (f"{ref('var.n', int)}", "${tostring(var.n)}"),
        (", ".join([str(NAME), "b"]), "${var.name}, b"),
        ("%s-%s" % (NAME, NAME), "${var.name}-${var.name}"),  # noqa: UP031
        (f"{NAME}-{{}}".format(1), "${var.name}-1"),
        (textwrap.dedent(f"  a {NAME}\n  b\n"), "a ${var.name}\nb\n"),
        (json.loads(json.dumps(f"a{NAME}")), "a${var.name}"),
        (f"HOST {NAME}".replace("HOST", "h"), "h ${var.name}"),
        (string.Template("$a-b").substitute(a=NAME), "${var.name}-b"),
        (copy.deepcopy([NAME, f"{NAME}"]), ["${var.name}", "${var.name}"]),
        (f"{NAME}" == ref("var.other"), "${var.other == var.name}"),
        (f"{NAME}" != ref("var.other"), "${var.other != var.name}"),
        (hcl(f"upper({NAME})"), "${upper(var.name)}"),
    ],
    ids=itertools.count(),
)
def test_a_reference_survives(value, expected):
    assert written(value) == expected


MANGLERS = {
    "upper": str.upper,
    "lower": str.lower,
    "title": str.title,
    "head": lambda text: text[:63],
    "tail": lambda text: text[-8:],
    "reverse": lambda text: text[::-1],
    "split": lambda text: text.split("."),
    "last part": lambda text: text.split("/")[-1],
    "words": lambda text: text.split(),
    "replace": lambda text: text.replace("-", "_"),
    "json": lambda text: json.dumps({"a": text}),
    "json, unescaped": lambda text: json.dumps(text, ensure_ascii=False),
    "json twice": lambda text: json.dumps(json.dumps(text)),
    "yaml": lambda text: yaml.dump(f"{text} "),
    "repr": repr,
    "shell": shlex.quote,
    "slug": lambda text: re.sub("[^a-z]+", "-", text)[:32],
    "ASCII only": lambda text: text.encode(errors="ignore").decode(),
}


@pytest.mark.parametrize("mangle", MANGLERS.values(), ids=MANGLERS)
@pytest.mark.parametrize("text", [f"{NAME}", f"a-{NAME}"], ids=["alone", "inside"])
def test_a_mangled_reference_is_refused(mangle, text):
    with pytest.raises(ConfigError, match=r"fn\.jsonencode"):
        written(mangle(text))


def test_a_reference_cannot_be_encoded():
    with pytest.raises(ConfigError, match=r"fn\.base64encode"):
        str(NAME).encode()
    with pytest.raises(UnicodeEncodeError):
        base64.b64encode(f"a{NAME}".encode())


@pytest.mark.parametrize(
    "make", [lambda: f"{NAME!r}", lambda: f"{[NAME]}", lambda: f"{NAME:>9}", lambda: f"{NAME!s:.3}"]
)
def test_other_ways_to_show_a_reference_are_refused(make):
    with pytest.raises(ConfigError):
        written(make())


def test_a_marker_from_another_process_is_no_reference(tmp_path, env):
    code = "import json, landform.build as b; print(json.dumps(str(b.ref('var.name', str))))"
    foreign = json.loads(run("python", tmp_path, "-c", code, env=env).stdout)
    assert len(foreign) == str.__len__(str(NAME))
    with pytest.raises(ConfigError, match="Damaged reference"):
        written(foreign)


def test_a_message_can_show_a_string_with_references():
    assert readable(f"a {NAME}") == "a ${var.name}"
    assert readable(repr([f"a {NAME} b"])) == "['a ${...} b']"


@pytest.mark.parametrize(
    "action",
    [
        lambda: json.dumps({"a": NAME}),
        lambda: yaml.safe_dump({"a": NAME}),
        lambda: ",".join([ref("var.a")]),
        lambda: {}[f"a{NAME}"],
        lambda: int(f"{NAME}"),
    ],
)
def test_an_error_of_python_about_a_reference_gets_advice(action):
    with pytest.raises((TypeError, KeyError, ValueError, yaml.YAMLError)) as raised:
        action()
    assert "fn.jsonencode" in advice_on(str(raised.value))
    assert not advice_on("ReferenceError: ProviderRef")


def test_strings_with_references_sort_alike_in_each_run():
    texts = [f"a{ref('var.n' + 'a' * length)}" for length in range(40)]
    assert sorted(texts) == texts
