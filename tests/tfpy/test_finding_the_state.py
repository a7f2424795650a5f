"""A command that only needs the state takes its backend and its keys from the Python, whatever the JSON says."""

import pytest

import landform
from tests.support.commands import run, write_files
from tests.support.python_files import data, python

ENCRYPTS = """config.terraform(encryption={
    "key_provider": {"pbkdf2": {"k": {"passphrase": "correct horse battery", "iterations": 200000}}},
    "method": {"aes_gcm": {"m": {"keys": hcl("key_provider.pbkdf2.k")}}, "unencrypted": {"old": {}}},
    "state": {"method": "method.aes_gcm.m", "fallback": {"method": "method.unencrypted.old"}},
})"""
PLAIN = python(data("a"), data("b"))


@pytest.mark.parametrize("options", [[], ["-state=terraform.tfstate"]])
def test_a_state_is_not_written_in_clear_while_the_json_lacks_the_encryption(folder, tmp_path, env, options):
    folder({"main.tf.py": PLAIN}).apply()
    write_files(tmp_path, {"main.tf.py": python(ENCRYPTS, data("a"))})
    run("landform", tmp_path, "state", "rm", *options, "terraform_data.b", env=env)
    assert "encrypted_data" in (tmp_path / "terraform.tfstate").read_text()


def test_the_old_state_is_not_used_while_the_json_names_the_old_backend(folder):
    folder({"main.tf.py": PLAIN}).validate()
    workspace = folder({"main.tf.py": python("config.backend('local', path='new.tfstate')")})
    with pytest.raises(landform.ConfigError, match="init"):
        workspace.outputs()
    workspace.init()
    assert workspace.outputs() == {}


def test_beside_a_broken_file_only_the_switch_lets_the_json_serve(folder):
    folder({"main.tf.py": python("config.output('o', 1)")}).apply()
    with pytest.raises(landform.ConfigError, match="ZeroDivisionError"):
        folder({"main.tf.py": "1 / 0"}).outputs()
    assert folder({}, local_providers=False).outputs() == {"o": 1}
