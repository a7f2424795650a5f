import json

import pytest

from landform.diagnostics import Position, Range, SourceFile, did_you_mean, warning
from landform.render.diagnostics import diagnostic_json, diagnostic_text
from landform.render.paint import Painter
from tests.support.commands import write_files

VARIABLES = 'variable "key" { sensitive = true }\nvariable "size" { type = number }\n'


def about(text, part):
    start = text.index(part)
    return warning("Odd", at=Range(SourceFile("main.tf", text), start, start + len(part)))


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.tfvars", 'key = "hunter2\n', ["plan", "-json", "-var-file=a.tfvars"]),
        ("a.json", '{"key": "hunter2", "size": "x"}', ["plan", "-var-file=a.json"]),
        ("a.tfvars", 'key = "hunter2\\q"', ["fmt"]),
        ("a.hcl", 'pasword = "hunter2"', ["init", "-backend-config=a.hcl"]),
    ],
)
def test_a_fault_in_a_file_of_values_is_placed_but_not_quoted(landform, tmp_path, name, text, words):
    backend = 'terraform {\n  backend "http" {}\n}\n' if "init" in words else ""
    write_files(tmp_path, {"main.tf": VARIABLES + backend, name: text})
    done = landform(*words, status=None)
    assert done.returncode != 0
    assert "hunter2" not in done.stdout + done.stderr
    assert f"on {name} line 1, column" in done.stderr or f'"filename":"{name}"' in done.stdout


@pytest.mark.parametrize(
    "url",
    [
        "https://ana:hunter2@git.example/m",
        "ssh://git.example/m?sshkey=hunter2&ref=v1",
        "https://a.example/m.zip?private_token=hunter2",
    ],
)
def test_a_secret_in_a_url_is_starred_out(url):
    diagnostic = about(f'module "m" {{ source = "git::{url}" }}', "source")
    for shown in (diagnostic_text(diagnostic, Painter()), json.dumps(diagnostic_json(diagnostic))):
        assert url.replace("hunter2", "*******") in shown


@pytest.mark.parametrize(
    ("part", "header"), [("one", 'a "x"'), ("loose", None), ("two", "b"), ("after", None), ("three", 'c "y" "z"')]
)
def test_the_enclosing_block_is_named(part, header):
    text = 'a "x" {\n  one = 1\n}\nloose = 1\nb { two = 2 }\nafter = 1\nc "y" "z" {\n  d {\n  }\n  three = 3\n}\n'
    assert diagnostic_json(about(text, part))["snippet"]["context"] == header


def test_a_position_counts_characters_and_bytes():
    assert SourceFile("a", "é\nüx").position(3) == Position(line=2, column=2, byte=5)


@pytest.mark.parametrize("slip", ["xubnet_private", "subnet_privatx", "subnetprivate"])
def test_a_slip_is_found_among_thousands_of_names(slip):
    names = [f"{word}_{number}" for word in ("subnet", "task", "zone") for number in range(1000)]
    assert did_you_mean(slip, [*names, "subnet_private"]) == ' Did you mean "subnet_private"?'


def test_a_very_long_line_is_cut_around_the_fault_and_after_its_secrets_are_starred():
    text = f'a = "{"é" * 3000}"\nb = ["https://ana:{"hunter2" * 500}@git.example", fault, "{"x" * 5000}"]\n'
    found = diagnostic_json(about(text, "fault"))
    snippet, before = found["snippet"], text[: text.index("fault")]
    assert snippet["code"][snippet["highlight_start_offset"] : snippet["highlight_end_offset"]] == "fault"
    assert len(snippet["code"]) < 2100
    assert "hunter2" not in snippet["code"]
    assert found["range"]["start"] == {
        "line": 2,
        "column": len(before.split("\n")[1]) + 1,
        "byte": len(before.encode()),
    }
