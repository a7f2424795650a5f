"""pyright and mypy pass correct code in their strict modes, and catch each mistake that running it would."""

import json
import re
import sys
from pathlib import Path

import pytest

from landform import ConfigError
from landform.build import Config
from tests.support.bindings import built
from tests.support.commands import run, write_files

HEAD = """\
from bindings import cloud, modules
from landform.build import Config, Dynamic, fn, ref


def build(config: Config) -> None:
    web = config.add("web", cloud.Server(name="a"))
    many = config.add("many", cloud.Server(name="a"), count=2)
    config.output("o", [web, many, modules.Network.ref("n"), fn.length(ref("var.a")), len([Dynamic]) ])
"""
MISTAKES = {
    'cloud.Server(name="a", sise=1)': 'no argument "sise". Did you mean "size"',
    "cloud.Server(size=1)": 'needs the argument "name"',
    "cloud.Server(name=None)": "cannot be None",
    "cloud.Server(name=1)": '"name" must be of type string, not number',
    "cloud.Server(name=web.size)": "string, not number",
    'cloud.Server(name="a", id="b")': 'no argument "id"',
    'cloud.Server(name="a", zones="abc")': "list of string, not string",
    'cloud.Server(name="a", zones={"a": "b"})': "list of string, not map",
    'cloud.Server(name="a", zones=[1])': 'Each element of the argument "zones"',
    'cloud.Server(name="a", zones=many)': "not list of object",
    'cloud.Server(name="a", tags={"a": web.zones})': "string, not list of string",
    'cloud.Server(name="a", disk=cloud.Server.Disk())': 'needs the argument "gigabytes"',
    'cloud.Server(name="a", disk=cloud.Server.Disk(gigabytes="1"))': "number, not string",
    'cloud.Server(name="a", disk=cloud.Server.Rule())': "Disk, not Rule",
    'cloud.Server(name="a", disk={"gigabytes": 1})': "Disk, not dict",
    'cloud.Server(name="a", disk=[cloud.Server.Disk(gigabytes=1)])': "Disk, not list",
    'cloud.Server(name="a", rule=web.rule)': "write Dynamic",
    'cloud.Server(name="a", rule=[cloud.Server.Rule(rule=[cloud.Server.Rule.Rule(prot=1)])])': 'no argument "prot"',
    'cloud.Server(name="a", rule=Dynamic(web.zones, lambda _, zone: cloud.Server.Rule(port=zone)))': "not string",
    'cloud.Server(name="a", ingress=[cloud.Server.Ingress(port="1")])': "number, not string",
    'cloud.Server(name="a", owner=cloud.Server.Owner(team="t"))': 'needs the argument "email"',
    'cloud.Server(name="a").id': "the reference that config.add returns",
    'cloud.Srever(name="a")': 'Did you mean "Server"',
    "web.nmae": 'cloud_server.web has no attribute "nmae". Did you mean "name"',
    "web.disk[0].gigs": 'no attribute "gigs"',
    "web.owner.emial": 'no attribute "emial"',
    "web.name.upper()": "functions in fn",
    "web.groups[0]": "fn.tolist",
    "web.size + web.name": "added to a string",
    "many.id": "Pick an element",
    "many[0].nmae": 'no attribute "nmae"',
    "many.map(lambda each: each.nmae)": 'no attribute "nmae"',
    "len(many)": "fn.length",
    "fn.uper(web.name)": 'Did you mean "upper"',
    "fn.upper(web.zones)": "string, not list of string",
    "fn.upper()": "fn.upper takes text",
    'config.add("x", lambda i: cloud.Server(name=i), count=2)': "string, not number",
    'config.add("x", cloud.Server(name="a"), depend_on=[web])': 'Did you mean "depends_on"',
    'modules.Network("./network")': 'needs the argument "cidr"',
    'modules.Network(cidr="c")': "Write the source first",
    'modules.Network("./network", cidr="c", peers=[modules.Network.Peers(weight=1)])': 'needs the argument "name"',
    'modules.Network.ref("n").di': 'no attribute "di"',
}
WRONG = HEAD + "".join(f'    config.output("o{number}", {code})\n' for number, code in enumerate(MISTAKES))
FIRST = HEAD.count("\n") + 1
CORRECT = Path(__file__).with_name("correct.txt").read_text()


def test_correct_code_runs(bindings):
    assert isinstance(built(CORRECT), Config)


@pytest.mark.parametrize(("code", "message"), MISTAKES.items())
def test_a_mistake_fails_at_its_line(bindings, code, message):
    with pytest.raises((ConfigError, AttributeError), match=re.escape(message)) as raised:
        built(f"{HEAD}    {code}\n")
    assert [entry.lineno + 1 for entry in raised.traceback if str(entry.path) == "main.tf.py"][-1] == FIRST


def pyright(directory, env):
    (directory / "pyrightconfig.json").write_text(
        '{"typeCheckingMode": "strict", "include": ["correct.py", "wrong.py"]}'
    )
    shown = run("pyright", directory, "--outputjson", "--pythonpath", sys.executable, env=env, status=1).stdout
    found = json.loads(shown)["generalDiagnostics"]
    return [(Path(each["file"]).name, each["range"]["start"]["line"] + 1, each["message"]) for each in found]


def mypy(directory, env):
    """It is spared the rest of landform, which is most of its time and has no part in these types."""
    settings = "[mypy]\ncache_dir = /dev/null\n[mypy-landform.*]\nfollow_imports = skip\n"
    (directory / "mypy.ini").write_text(f"{settings}[mypy-landform.build.*]\nfollow_imports = normal\n")
    shown = run("python", directory, "-m", "mypy", "--strict", "correct.py", "wrong.py", env=env, status=1).stdout
    return [(file, int(line), text) for file, line, text in re.findall(r"^(.+?):(\d+): error: (.*)", shown, re.M)]


@pytest.mark.parametrize("checker", [pyright, mypy])
def test_a_checker_finds_the_mistakes_and_nothing_else(checker, generated, env):
    write_files(generated, {"correct.py": CORRECT, "wrong.py": WRONG})
    found = checker(generated, env)
    assert [each for each in found if each[0] != "wrong.py" or each[1] < FIRST] == []
    flagged = {line for _, line, _ in found}
    assert [code for line, code in enumerate(MISTAKES, FIRST) if line not in flagged] == []
