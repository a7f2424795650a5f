import re
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.commands import write_files
from tests.support.gamelift import ROLE
from tests.support.servers import Certificate

NO_KEYS = {"access_key": None, "secret_key": None}
FILES = {
    ".aws/credentials": "".join(
        f"[{name}]\naws_access_key_id = {name}-key\naws_secret_access_key = s\n" for name in ("default", "games")
    ),
    ".aws/config": f"[profile games]\nregion = us-east-2\n[profile admin]\nrole_arn = {ROLE}\nsource_profile = games\n",
    "token": "a-web-identity-token",
}


@pytest.fixture(autouse=True)
def other_credentials_in_the_process(monkeypatch, stack):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_PROFILE", "AWS_DEFAULT_REGION"):
        monkeypatch.setenv(name, "of-the-process")
    del stack.env["AWS_ACCESS_KEY_ID"], stack.env["AWS_SECRET_ACCESS_KEY"]
    write_files(Path(stack.env["HOME"]), FILES)


def signer(stack, fake):
    """The key and region that sign a request: the describe of a group that is not there."""
    assert "non-existent" in stack.group(import_id="arena").error("plan")
    return re.search(r"Credential=([^/]+)/\d+/([^/]+)/", fake.authorizations[-1]).groups()


KEYS = {"AWS_ACCESS_KEY_ID": "env-key", "AWS_SECRET_ACCESS_KEY": "s"}


@pytest.mark.parametrize(
    ("settings", "variables", "expected"),
    [
        ({"profile": "games"}, KEYS, ("static", "eu-west-1")),
        (NO_KEYS | {"profile": "games", "region": None}, KEYS, ("games-key", "us-east-2")),
        (
            NO_KEYS | {"region": None},
            KEYS | {"AWS_PROFILE": "games", "AWS_REGION": "eu-west-3"},
            ("env-key", "eu-west-3"),
        ),
        (NO_KEYS, {"AWS_PROFILE": "games"}, ("games-key", "eu-west-1")),
        (NO_KEYS, {}, ("default-key", "eu-west-1")),
    ],
)
def test_the_chain_of_credentials(stack, fake, settings, variables, expected):
    stack.settings |= settings
    stack.env |= variables
    assert signer(stack, fake) == expected


def assumed(key):
    from moto.sts.models import sts_backends

    return sts_backends["123456789012"]["aws"].get_assumed_role_from_access_key(key)


def test_roles_are_assumed_in_turn(stack, fake):
    stack.blocks = f"""
        assume_role {{ role_arn = "{ROLE}-first" }}
        assume_role {{}}
        assume_role {{
          role_arn     = "{ROLE}"
          session_name = "deploy"
          external_id  = "outer"
          duration     = "1h"
        }}
    """
    role = assumed(signer(stack, fake)[0])
    assert (role.arn, role.external_id) == ("arn:aws:sts::123456789012:assumed-role/gamelift/deploy", "outer")


@pytest.mark.parametrize("way", ["profile", "web identity"])
def test_a_role_from_the_chain(stack, fake, way):
    identity = {"AWS_ROLE_ARN": ROLE, "AWS_WEB_IDENTITY_TOKEN_FILE": f"{stack.env['HOME']}/token"}
    stack.settings |= NO_KEYS
    stack.env |= {"AWS_PROFILE": "admin"} if way == "profile" else identity
    assert assumed(signer(stack, fake)[0]).role_arn == ROLE


def test_a_profiles_web_identity_goes_to_the_given_endpoint(stack, fake):
    home = Path(stack.env["HOME"])
    write_files(home, {".aws/config": f"[profile ci]\nrole_arn = {ROLE}\nweb_identity_token_file = {home}/token\n"})
    stack.settings |= NO_KEYS | {"profile": "ci", "max_retries": 0}
    assert assumed(signer(stack, fake)[0]).role_arn == ROLE


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "AWS_CA_BUNDLE"])
def test_a_private_authority_is_trusted_once_it_is_named(stack, fake, tmp_path, variable):
    certificate = Certificate(tmp_path)
    with closing(certificate.in_front_of(fake.port)) as secure:
        stack.endpoints["gamelift"], stack.settings["max_retries"] = f"https://{secure.address}", 0
        assert "CERTIFICATE_VERIFY_FAILED" in stack.group(import_id="arena").error("plan")
        stack.env[variable] = str(certificate.path)
        assert signer(stack, fake) == ("static", "eu-west-1")


def test_an_endpoint_from_the_environment(stack, fake):
    stack.env["AWS_ENDPOINT_URL_GAMELIFT"] = stack.endpoints.pop("gamelift")
    assert signer(stack, fake) == ("static", "eu-west-1")


@pytest.mark.parametrize(
    ("settings", "variables", "message"),
    [
        (NO_KEYS, {"AWS_SHARED_CREDENTIALS_FILE": "none"}, "No AWS credentials"),
        ({"secret_key": None}, {}, "Set both"),
        ({"profile": "other"}, {}, "(other) could not be found"),
        ({"region": None}, {}, 'Set "region"'),
    ],
)
def test_bad_settings_fail_the_plan(stack, settings, variables, message):
    stack.settings |= settings
    stack.env |= variables
    assert message in stack.group().error("plan")


def test_a_missing_library_is_named(stack, monkeypatch):
    monkeypatch.setitem(sys.modules, "botocore.config", None)
    monkeypatch.delitem(sys.modules, "landform.bundled.gamelift.clients", raising=False)
    advice = "needs botocore. Install landform[aws]: in landform's clone, run pip install '.[aws]'"
    assert advice in stack.group().error("plan")
