"""Finds the token for a host: in the environment, in the CLI configuration, or from a helper program."""

from __future__ import annotations

from contextlib import suppress

import msgspec
from msgspec import Struct

from landform.context import Context
from landform.diagnostics import ConfigError, ExternalError
from landform.install.cli_config import CliConfig, user_folders
from landform.install.files import disk_errors
from landform.install.machine import current_platform


class _Credentials(Struct):
    token: str | None = None


def find_token(host: str, config: CliConfig, context: Context) -> str | None:
    token = _from_environment(host, context) or config.tokens.get(host) or _from_helper(host, config, context)
    if token is None:
        return None
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise ConfigError("Invalid credentials", f"The token for {host} holds a character that a header cannot carry.")
    return token


def _from_environment(host: str, context: Context) -> str | None:
    """`TF_TOKEN_my__registry_example_com` is for my-registry.example.com."""
    spellings = {host}
    with suppress(UnicodeError):
        spellings.add(host.encode("idna").decode())
    for name, token in context.env.items():
        if name.startswith("TF_TOKEN_"):
            named = name.removeprefix("TF_TOKEN_").replace("__", "-").replace("_", ".").lower()
            if named in spellings:
                return token
    return None


def _from_helper(host: str, config: CliConfig, context: Context) -> str | None:
    if not config.credentials_helper:
        return None
    import subprocess

    name, *arguments = config.credentials_helper
    folders = [folder / "plugins" / below for folder in user_folders(context) for below in ("", current_platform())]
    programs = [
        path for folder in folders for end in ("", "_v*") for path in folder.glob(f"terraform-credentials-{name}{end}")
    ]
    if not programs:
        raise ConfigError("Credentials helper not found", f"There is no terraform-credentials-{name} in {folders[0]}.")
    with disk_errors(f"run {programs[0]}"):
        done = subprocess.run(
            [programs[0], *arguments, "get", host],
            cwd=context.directory,
            env=context.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    if done.returncode:
        raise ExternalError("Credentials helper failed", f"{name}: {done.stderr.decode(errors='replace').strip()}")
    try:
        return msgspec.json.decode(done.stdout, type=_Credentials).token
    except msgspec.DecodeError:
        raise ExternalError("Credentials helper failed", f"{name} did not print a JSON object.") from None
