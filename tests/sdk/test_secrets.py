"""The SDK's masking. Under OpenTofu and Terraform it knows only the fields that are declared secret."""

import json
import logging
from concurrent.futures import ThreadPoolExecutor

import pytest

from landform import Workspace, sdk
from landform.context import Context
from landform.diagnostics import Error
from landform.masking import MASK
from landform.sdk import attribute, computed
from landform.sdk.adapter import PythonProvider
from landform.state.model import StoredObject
from landform.values.python import from_python
from tests.support.plugins import configuration, context_in, synchronously
from tests.support.sdk import Inert

SECRET = 'plum "tree" 4711'


def reject(value, kind=RuntimeError):
    raise kind(f"rejected {json.dumps(value).encode()}")


def assert_masked(diagnostics):
    (text,) = map(str, diagnostics)
    assert MASK in text
    assert "4711" not in text


@pytest.mark.parametrize("kind", [ValueError, RuntimeError])
@pytest.mark.parametrize("secrecy", ["sensitive", "write_only"])
def test_a_validators_error_is_masked(bench, kind, secrecy):
    class Login(Inert):
        password: str = attribute(validate=lambda value: reject(value, kind), **{secrecy: True})

    assert_masked(bench(Login).validate(password=SECRET))


def test_an_error_from_normalize_is_masked(bench):
    class Login(Inert):
        password: str = attribute(sensitive=True, normalize=reject)

    login = bench(Login)
    login.apply(password="old one")
    assert_masked(login.plan(password=SECRET).diagnostics)


def test_an_error_from_upgrade_is_masked(bench):
    class Login(Inert, version=1):
        password: str = attribute(sensitive=True)

        @classmethod
        def upgrade(cls, version, attributes):
            reject(attributes)

    login, stored = bench(Login), StoredObject(attributes=json.dumps({"password": SECRET}).encode())
    assert_masked(login.run(login.provider.upgrade("t_login", stored)).diagnostics)


def generated(self):
    self.token = "token-4711"
    reject(self.token)


def overwritten(self):
    given, self.password = self.password, None
    reject(given)


@pytest.mark.parametrize(
    "method",
    [generated, overwritten, lambda self: reject(self.pin), lambda self: self.context.warn("Weak", self.password)],
)
def test_a_methods_errors_and_warnings_are_masked(bench, method):
    class Login(Inert):
        password: str = attribute(sensitive=True)
        pin: int = attribute(default=471100, sensitive=True)
        token: str = computed(sensitive=True)
        create = method

    assert_masked(bench(Login).apply(password=SECRET))


def test_the_log_is_masked_with_its_tracebacks_and_on_any_thread(bench, caplog):
    class Login(Inert):
        password: str = attribute(sensitive=True)

        def create(self):
            with ThreadPoolExecutor() as pool:
                pool.submit(self.context.log.info, "trying %r", self.password)
            self.context.log.info("%d", self.password)
            try:
                reject(self.password)
            except RuntimeError:
                self.context.log.exception("no luck")

    with caplog.at_level(logging.INFO, "landform"):
        assert not bench(Login).apply(password=SECRET)
    assert (caplog.text.count(MASK), "Traceback" in caplog.text, "4711" in caplog.text) == (2, True, False)


def test_the_log_hides_a_sensitive_value_in_an_ordinary_argument(tmp_path, env, caplog):
    class Note(Inert):
        text: str

        def create(self):
            self.context.log.info("writing %r", self.text)

    class Desk(sdk.Provider, resources=[Note]):
        pass

    config = """
    terraform {
      required_providers {
        desk = { source = "landform.local/python/desk" }
      }
    }
    variable "text" { sensitive = true }
    resource "desk_note" "a" { text = var.text }
    """
    (tmp_path / "main.tf").write_text(config)
    with caplog.at_level(logging.INFO, "landform"):
        Workspace(tmp_path, variables={"text": SECRET}, providers={"desk": Desk}, env=env).apply()
    assert caplog.messages == [f"writing '{MASK}'"]


def check(text: str) -> str:
    reject(text)


class Bank(sdk.Provider, functions=[check]):
    token: str | None = attribute(default=None, sensitive=True, env="TOKEN")
    url: str | None = None

    def configure(self):
        if self.token:
            reject(self.token)

    def close(self):
        reject(self.url)


@synchronously
async def test_an_argument_from_the_environment_is_masked(tmp_path):
    provider = PythonProvider(Bank, "bank", context_in(tmp_path, {"TOKEN": SECRET}))
    assert_masked(await provider.configure(configuration((await provider.schema()).config)))
    await provider.close()


@synchronously
async def test_a_failure_to_close_shows_no_argument_since_any_may_be_sensitive(tmp_path):
    events = []
    provider = PythonProvider(Bank, "bank", Context(tmp_path, {}, events.append, tmp_path))
    assert not await provider.configure(configuration((await provider.schema()).config, url=SECRET))
    await provider.close()
    assert_masked([each.diagnostic for each in events])


def test_a_functions_error_is_not_chained_to_the_exception(tmp_path):
    with pytest.raises(Error, match="rejected") as raised:
        PythonProvider(Bank, "bank", context_in(tmp_path, {})).call_function("check", [from_python(SECRET)])
    assert (raised.value.__cause__, raised.value.__context__) == (None, None)
