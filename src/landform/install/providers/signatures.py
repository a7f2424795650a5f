"""Checks the OpenPGP signature on a provider's list of checksums."""

from __future__ import annotations

import time

from msgspec import Struct
from openpgp.composed import DetachedSignature, SignedPublicKey
from openpgp.errors import Error as OpenPgpError
from openpgp.packet import Signature

from landform.diagnostics import ExternalError


class Signer(Struct, frozen=True):
    key_id: str
    expired: bool


def verify_signature(document: bytes, signature: bytes, armoured_keys: list[str], name: str) -> Signer:
    """The key, among those given, that made the detached signature. `name` is for messages."""
    try:
        detached = DetachedSignature.from_bytes(signature)
        keys = [key for text in armoured_keys for key in SignedPublicKey.from_armor_many(text)[0]]
    except OpenPgpError:
        raise _invalid(name, "the signature or a key is not OpenPGP data") from None
    # Other types of signature do not cover a whole document.
    if detached.signature.typ() not in ("binary", "text") or detached.signature.hash_alg() == "md5":
        raise _invalid(name, "the signature is of a kind that proves nothing")
    key = next((key for key in keys if _signed_by(key, detached, document)), None)
    if key is None:
        raise _invalid(name, "they are not signed by any key that the registry lists")
    issuers = {*detached.signature.issuer_key_id(), *detached.signature.issuer_fingerprint()}
    subkeys = [each for each in key.public_subkeys if issuers & {each.key.key_id, each.key.fingerprint}]
    revoked = any("revocation" in (each.typ() or "") for subkey in subkeys for each in subkey.signatures)
    if revoked or key.details.revocation_signatures:
        raise _invalid(name, "their signing key has been revoked")
    own = [each for user in key.details.users for each in user.signatures if key.key_id in each.issuer_key_id()]
    lifetimes = [(key.created_at, own), *((subkey.key.created_at, subkey.signatures) for subkey in subkeys)]
    return Signer(key.key_id.upper(), any(_has_expired(*lifetime) for lifetime in lifetimes))


def _signed_by(key: SignedPublicKey, signature: DetachedSignature, document: bytes) -> bool:
    try:
        signature.verify(key, document)
    except OpenPgpError:
        return False
    return True


def _has_expired(created: int, self_signatures: list[Signature]) -> bool:
    """Whether the key has expired, by its newest self-signature."""
    newest = max(self_signatures, key=lambda each: each.created() or 0, default=None)
    lifetime = newest.key_expiration_time() if newest else None
    return bool(lifetime and created + lifetime < time.time())


def _invalid(name: str, reason: str) -> ExternalError:
    return ExternalError("Invalid provider signature", f"Cannot trust the checksums of {name}: {reason}.")
