"""Warnings about different instances or hosts each keep their own words."""

import json

import pytest

PROVIDER = """
from landform.sdk import Provider, Resource

class Fleet(Resource):
    hosts: list[str]

    def create(self):
        for host in self.hosts:
            self.context.warn("Host is slow", f"{host} took long.")

    def delete(self):
        pass

class Lab(Provider, resources=[Fleet]):
    pass
"""
MAIN = """
terraform {
  required_providers {
    lab = { source = "landform.local/python/lab" }
  }
}
resource "lab_fleet" "a" {
  count = 2
  hosts = ["web1", "web2"]
}
"""
EVERY = [(f"lab_fleet.a[{index}]", host) for index in (0, 1) for host in ("web1", "web2")]


@pytest.fixture(autouse=True)
def fleet(tmp_path, configure):
    configure(MAIN)
    (tmp_path / "providers").mkdir()
    (tmp_path / "providers/lab.py").write_text(PROVIDER)


def test_as_text(landform):
    shown = landform("apply", "-auto-approve").stdout.split("Warning: Host is slow")[1:]
    assert sorted(each for text in shown for each in EVERY if all(word in text for word in each)) == EVERY


def test_as_json(landform):
    messages = map(json.loads, landform("apply", "-auto-approve", "-json").stdout.splitlines())
    found = [each["diagnostic"] for each in messages if each["type"] == "diagnostic"]
    assert sorted((each["address"], each["detail"].split()[0]) for each in found) == EVERY


def test_compactly(landform):
    text = landform("apply", "-auto-approve", "-compact-warnings").stdout
    assert [text.count(f"- Host is slow\n  with lab_fleet.a[{index}]\n") for index in (0, 1)] == [2, 2]


def test_a_warning_about_a_block_is_not_repeated_for_its_instances(landform, configure, mirror):
    configure('data "null_data_source" "a" { count = 3 }')
    landform("init")
    assert landform("plan").stdout.count("Warning: Deprecated") == 1


def test_the_same_words_in_several_places_are_shown_once(landform, configure):
    configure(
        'variable "a" { default = 1 }\n'
        + "".join(f'provider "terraform" {{\n alias = "{n}"\n version = "1"\n}}\n' for n in "ab")
    )
    assert "(and one more similar warning elsewhere)" in landform("validate").stdout
    assert "(and 1 more)" in landform("validate", "-compact-warnings").stdout
