"""Remembers two answers that the AWS plugin takes seconds to give: its schema, and that a configuration is valid.

An answer may be reused only if all that it depends on is in its key, and a plugin may look at anything. Vault's schema
depends on `VAULT_ADDR`, and Google's plugin validates `credentials` by looking for that file. So this is done only for
a plugin whose answers are known to follow from its binary, its environment and the question. Others are always asked.
"""

from __future__ import annotations

import hmac
import os
from pathlib import Path
from typing import Final, Literal

import msgspec

from landform.addresses import ProviderSource
from landform.context import Context
from landform.plugins.cache import Cache
from landform.plugins.hashes import file_sha256

_CACHED_PLUGINS: Final = frozenset({ProviderSource("", "hashicorp", "aws")})
# These differ from one command to the next, and that plugin reads none of them, nor any `TF_VAR_`.
_INCIDENTAL: Final = frozenset({"_", "OLDPWD", "PWD", "SHLVL"})
# Each new environment adds entries, and a schema weighs 7 MB.
_MOST_ENTRIES: Final = {"schemas": 16, "validations": 1024}

Kind = Literal["schemas", "validations"]


class Answers:
    """Those of one binary in one environment."""

    def __init__(self, plugin_hash: str, context: Context) -> None:
        self._context = context
        settings = sorted(
            (os.fsencode(name), os.fsencode(value))
            for name, value in context.env.items()
            if name not in _INCIDENTAL and not name.startswith("TF_VAR_")
        )
        # Keyed, so that the name of an entry is no help in guessing a password.
        self._key = hmac.digest(_secret(context), msgspec.msgpack.encode((plugin_hash, settings)), "sha256")

    def get(self, kind: Kind, question: bytes = b"") -> bytes | None:
        return Cache(self._context, kind).get(self._name(question))

    def put(self, kind: Kind, answer: bytes, question: bytes = b"") -> None:
        cache = Cache(self._context, kind)
        cache.put(self._name(question), answer)
        cache.keep_newest(_MOST_ENTRIES[kind])

    def _name(self, question: bytes) -> str:
        return hmac.digest(self._key, question, "sha256").hex()


def answers_of(executable: Path, source: ProviderSource, context: Context) -> Answers | None:
    """None if the plugin must always be asked. So must a script, since the code that it starts can change."""
    if source.identity not in _CACHED_PLUGINS:
        return None
    try:
        with executable.open("rb") as file:
            return None if file.read(2) == b"#!" else Answers(file_sha256(executable, context), context)
    except OSError:
        return None


def _secret(context: Context) -> bytes:
    cache = Cache(context, "keys")
    secret = cache.get("answers")
    if not secret:
        secret = os.urandom(32)
        cache.put("answers", secret)
    return secret
