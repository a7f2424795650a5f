"""Hashes, decryption and UUIDs."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Final

from landform.language.function import WHOLE, CallError, Function, function
from landform.language.functions.binary import from_base64, to_base64, to_text
from landform.values.types import STRING
from landform.values.value import NOT_NULL, Value, unknown

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

    from landform.language.function_table import Functions

_UUID: Final = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def _hash(algorithm: str, spell: Callable[[bytes], str]) -> Function:
    @function(STRING, returns=STRING)
    def digest(text: str) -> str:
        return spell(hashlib.new(algorithm, text.encode(), usedforsecurity=False).digest())

    return digest


md5 = _hash("md5", bytes.hex)
sha1 = _hash("sha1", bytes.hex)
sha256 = _hash("sha256", bytes.hex)
sha512 = _hash("sha512", bytes.hex)
base64sha256 = _hash("sha256", to_base64)
base64sha512 = _hash("sha512", to_base64)


@function(STRING, variadic=WHOLE, returns=STRING, takes_table=True)
def bcrypt(table: Functions, password: str, *cost: int) -> str | Value:
    if table.pure:
        return unknown(STRING, NOT_NULL)
    from bcrypt import gensalt, hashpw

    if len(cost) > 1:
        raise CallError("it takes one or two arguments")
    rounds = cost[0] if cost and cost[0] >= 4 else 10
    if rounds > 31:
        raise CallError("the cost must be 31 or less", 1)
    if len(password.encode()) > 72:
        raise CallError("bcrypt takes at most 72 bytes", 0)
    return hashpw(password.encode(), gensalt(rounds, prefix=b"2a")).decode()


def _private_key(text: str) -> RSAPrivateKey:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
    from cryptography.hazmat.primitives.serialization import load_pem_private_key, load_ssh_private_key

    load = load_ssh_private_key if "BEGIN OPENSSH" in text else load_pem_private_key
    try:
        key = load(text.encode(), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise CallError("a private key in PEM or OpenSSH form, with no passphrase, is required", 1) from None
    if not isinstance(key, RSAPrivateKey):
        raise CallError("this is not an RSA key", 1)
    return key


@function(STRING, STRING, returns=STRING)
def rsadecrypt(ciphertext: str, private_key: str) -> str:
    # OpenSSL answers bad padding with made-up bytes, where a wrong key must be an error. So unpad here.
    encrypted = int.from_bytes(from_base64(ciphertext))
    key = _private_key(private_key)
    numbers = key.private_numbers()
    modulus = numbers.public_numbers.n
    padded = pow(encrypted, numbers.d, modulus).to_bytes((key.key_size + 7) // 8)
    message = re.fullmatch(rb"\x00\x02[^\x00]{8,}\x00(.*)", padded, re.DOTALL)
    if encrypted >= modulus or not message:
        raise CallError("the ciphertext was not made for this key with PKCS #1 v1.5 padding")
    return to_text(message[1])


@function(returns=STRING, takes_table=True)
def uuid(table: Functions) -> str | Value:
    from uuid import uuid4

    return unknown(STRING, NOT_NULL) if table.pure else str(uuid4())


@function(STRING, STRING, returns=STRING)
def uuidv5(namespace: str, name: str) -> str:
    from uuid import NAMESPACE_DNS, NAMESPACE_OID, NAMESPACE_URL, NAMESPACE_X500, UUID, uuid5

    named = {"dns": NAMESPACE_DNS, "url": NAMESPACE_URL, "oid": NAMESPACE_OID, "x500": NAMESPACE_X500}
    if namespace in named:
        return str(uuid5(named[namespace], name))
    spelled = re.fullmatch(rf"(?:urn:uuid:)?({_UUID})|.({_UUID}).|([0-9a-f]{{32}})", namespace.lower())
    if not spelled:
        raise CallError('the namespace must be "dns", "url", "oid", "x500" or a UUID', 0)
    return str(uuid5(UUID("".join(spelled.groups(""))), name))
