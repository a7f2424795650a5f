"""What only one of the peers has, applied by that peer and by landform."""

import json

import pytest

from landform.build import (
    Action,
    ActionTrigger,
    Config,
    Ephemeral,
    Lifecycle,
    Module,
    Provider,
    Provisioner,
    Resource,
    fn,
    ref,
)
from landform.build.document import render
from tests.support.commands import run, write_files

CHILD = 'terraform {\n required_providers {\n local = { source = "hashicorp/local" }\n }\n}\n'


def applied(engine, config, directory, env):
    write_files(directory, {"main.tf.json": render(config).text, "child/main.tf": CHILD})
    run(engine, directory, "init", env=env)
    return run(engine, directory, "apply", "-auto-approve", "-no-color", env=env).stdout


@pytest.mark.parametrize("engine", ["landform", "tofu"])
def test_providers_for_each_enabled_and_encryption(engine, mirror, tmp_path, env):
    config = Config()
    phrase = config.variable("phrase", str, default="sixteen letters or more")
    config.terraform(
        encryption={
            "key_provider": {"pbkdf2": {"main": {"passphrase": phrase, "iterations": 200_000}}},
            "method": {"aes_gcm": {"main": {"keys": ref("key_provider.pbkdf2.main")}}},
            "state": {"method": "method.aes_gcm.main"},
        }
    )
    regional = config.provider(Provider("local"), alias="regional", for_each={"a"})
    config.add(
        "page",
        lambda name, _: Resource("local_file", filename=f"{name}.txt", content=name),
        for_each=["a"],
        provider=lambda name: regional[name],
    )
    config.add("off", Resource("terraform_data"), lifecycle=Lifecycle(enabled=fn.length(phrase) == 0))
    config.add("child", Module("./child"), providers={"local": regional["a"]})
    assert "1 added" in applied(engine, config, tmp_path, env)
    assert (tmp_path / "a.txt").read_text() == "a"
    assert "encrypted_data" in json.loads((tmp_path / "terraform.tfstate").read_bytes())


@pytest.mark.parametrize("engine", ["landform", "terraform"])
def test_actions_and_ephemeral_resources(engine, mirror, tmp_path, env):
    config = Config()
    token = config.add("token", Ephemeral("random_password", length=9))
    measure = Provisioner("local-exec", command=f"echo {fn.length(token.result)} > length.txt")
    note = config.add("note", lambda i: Action("local_command", command="touch", arguments=[f"{i}.txt"]), count=2)
    trigger = ActionTrigger(["after_create"], [note[1]], condition=fn.length("a") == 1)
    config.add("x", Resource("terraform_data"), lifecycle=Lifecycle(action_triggers=[trigger]), provisioners=[measure])
    applied(engine, config, tmp_path, env)
    assert {path.name: path.read_text() for path in tmp_path.glob("*.txt")} == {"1.txt": "", "length.txt": "9\n"}
