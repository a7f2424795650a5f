"""The formatter, against OpenTofu's, and the `fmt` command."""

import difflib
import random
import re

import pytest

from landform.syntax.formatter import format_source
from tests.support.commands import run, write_files

CANONICAL = """\
# A comment.
variable "zones" {
  type    = list(object({ name = string, size = optional(number, -1) }))
  default = [] # aligned
  é       = 1  // with this one

  long_name = [
    1, -2, 3 - 4,
  ]
  short = !true ? -a.b[0] : p::q::r(c[*].d, e.*.f, g...)
}

locals {
  nested = merge({
    a   = {}
    "b" = { for k, v in [1] : k => v... if v }
    }, {
    c : 1
  })
  script = <<-EOT
      kept   as ${it.is}
    %{if x~} it %{endif}
  EOT
  after  = "${a}-${ { b = 1 }.b}" /* note */
}
"""
REWRITES = [
    ('a = "${b}"\n', "a = b\n"),
    ('a = "${b}${c}"\n', 'a = "${b}${c}"\n'),
    ('a = ["${b}"]\n', 'a = ["${b}"]\n'),
    ('a = "${f("${b}")}"\n', 'a = f("${b}")\n'),
    ('a = "${\nb ?\nc : d\n}"\n', "a = (b ?\nc : d)\n"),
    ("resource a b {}\n", 'resource "a" "b" {}\n'),
    ('variable "a" { type = "list" }\n', 'variable "a" { type = list(string) }\n'),
    ('variable "a" { type = map }\n', 'variable "a" { type = map(any) }\n'),
    ('output "a" { type = "list" }\n', 'output "a" { type = "list" }\n'),
    ("a=1 # b\r\nccc=2\r\n", "a   = 1 # b\r\nccc = 2\r\n"),
    ("\ufeffa=1", "a = 1"),
    ("a = 1  \n \t\n", "a = 1\n\n"),
    ("", ""),
]


def scrambled(seed):
    """The sample with other blanks wherever it has any, outside its heredoc and comments."""
    choose = random.Random(seed).choice
    kept = r"((?s:<<-EOT.*?EOT)|#.*|//.*|/\*.*\*/)| +"
    return re.sub(kept, lambda match: match[1] or choose([" ", "\t", "    "]), CANONICAL)


CASES = [(CANONICAL, CANONICAL), *REWRITES, *[(scrambled(seed), CANONICAL) for seed in range(5)]]


@pytest.mark.parametrize(("before", "after"), CASES, ids=range(len(CASES)))
def test_canonical_form(before, after):
    assert format_source("main.tf", before.encode()).decode() == after


def test_opentofu_gives_the_same_bytes(tmp_path, env):
    write_files(tmp_path, {f"{index}.tf": before for index, (before, _) in enumerate(CASES)})
    run("tofu", tmp_path, "fmt", env=env)
    assert [(tmp_path / f"{index}.tf").read_bytes().decode() for index in range(len(CASES))] == [a for _, a in CASES]


def test_a_comment_in_another_encoding_keeps_its_bytes():
    assert format_source("main.tf", b'# caf\xe9\na="${b}"\n') == b"# caf\xe9\na = b\n"


def test_an_interpolation_that_ends_in_a_comment_stays_wrapped():
    assert format_source("main.tf", b'a = "${b # c\n}"\n') == b'a = "${b # c\n}"\n'


TREE = {
    "good.tf": "a = 1\n",
    "bad.tf": "a=1\n",
    "x.tfvars": "a = 1\nbb=2",
    "x.tf.json": "{ }",
    ".hidden/bad.tf": "a=1\n",
    "sub/x.tftest.hcl": "a=1\n",
}


@pytest.mark.parametrize(
    "words",
    [
        "",
        "-recursive",
        "-check",
        "-check -recursive -diff",
        "-check good.tf",
        "-write=false",
        "-list=false",
        "-list=false -write=false",
        "sub ./bad.tf",
        "missing",
        "x.tf.json",
        "-",
        "-check -",
    ],
)
def test_the_command_does_as_opentofu_does(tmp_path, env, words):
    def outcome(program):
        root = tmp_path / program
        write_files(root, TREE)
        done = run(program, root, "fmt", *words.split(), env=env, status=None, stdin="b=2\n")
        return done.returncode, done.stdout, {name: (root / name).read_text() for name in TREE}

    assert outcome("landform") == outcome("tofu")


def test_a_broken_file_is_left_alone_and_the_others_are_formatted(tmp_path, env):
    write_files(tmp_path, {"a.tf": "a=[\n", "b.tf": "b=1\n"})
    done = run("landform", tmp_path, "fmt", env=env, status=2)
    assert "a.tf line 2" in done.stderr
    assert [(tmp_path / name).read_text() for name in ("a.tf", "b.tf")] == ["a=[\n", "b = 1\n"]


def test_links_and_permissions_survive(tmp_path, env):
    target = tmp_path / "shared.txt"
    target.write_text("a=1\n")
    target.chmod(0o640)
    (tmp_path / "link.tf").symlink_to(target)
    run("landform", tmp_path, "fmt", env=env)
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("a = 1\n", 0o640)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link.tf", "shared.txt"]


def test_the_diff_of_a_long_file_is_that_of_difflib(tmp_path, env):
    badly_spaced = {0, 1, 8, 16, 500, 1199}
    before, after = ([f"a{n:04}{'=' if n in bad else ' = '}1\n" for n in range(1200)] for bad in (badly_spaced, ()))
    (tmp_path / "a.tfvars").write_text("".join(before))
    expected = "".join(difflib.unified_diff(before, after, "old/a.tfvars", "new/a.tfvars"))
    assert run("landform", tmp_path, "fmt", "-diff", "-list=false", env=env).stdout == expected
