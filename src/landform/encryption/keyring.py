"""Turns a method's block into a cipher, by way of the key providers that it refers to.

To write, each key provider makes a new key, once for the keyring. To read, each finds the key that an envelope's
metadata describes, once for that metadata.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from threading import Lock
from typing import Any

import msgspec
from msgspec.structs import replace

from landform.config.encryption import Component
from landform.context import Context
from landform.diagnostics import ConfigError, Error, ExternalError, Range, SourceFile, did_you_mean
from landform.encryption.arguments import Signature, key_value, read_arguments
from landform.encryption.methods import METHODS, Cipher
from landform.encryption.providers.registry import key_provider_class
from landform.language.expression import Expression
from landform.language.scope import Scope
from landform.syntax.tree import Expr
from landform.values.value import Value, object_of

Metadata = Mapping[str, bytes]  # each key provider's JSON, by its alias or address


class Keyring:
    """Threads may share it."""

    def __init__(self, context: Context, components: Mapping[str, Component], scope: Scope) -> None:
        self._context, self._components, self._scope = context, components, scope
        self._guard = Lock()
        self._ciphers: dict[object, tuple[Cipher, Metadata]] = {}

    def for_writing(self, method: Component) -> tuple[Cipher, Metadata]:
        return self._cipher(method, None)

    def for_reading(self, method: Component, metadata: Metadata) -> Cipher:
        """Raises `ExternalError` if the key cannot be had, and another error if the configuration is wrong."""
        return self._cipher(method, metadata)[0]

    def _cipher(self, method: Component, metadata: Metadata | None) -> tuple[Cipher, Metadata]:
        key = method.address, None if metadata is None else frozenset(metadata.items())
        with self._guard:
            if key not in self._ciphers:
                setup, kind = _Setup(self._context, self._components, self._scope, metadata), METHODS[method.type]
                with _discreetly(method.range):
                    cipher = kind.build(self._context, setup.arguments(method, kind.signature))
                self._ciphers[key] = cipher, setup.written
            return self._ciphers[key]


class _Setup:
    """The keys of one cipher. `found` is the metadata of the data to decrypt, or None to encrypt."""

    def __init__(
        self, context: Context, components: Mapping[str, Component], scope: Scope, found: Metadata | None
    ) -> None:
        self._context, self._components, self._scope, self._found = context, components, scope, found
        self._keys: dict[str, bytes | None] = {}  # None while it is being made
        self.written: dict[str, bytes] = {}

    def arguments(self, component: Component, signature: Signature) -> dict[str, Any]:
        return read_arguments(component, signature, self._evaluate, decrypting=self._found is not None)

    def _evaluate(self, expr: Expr) -> Value:
        expression = Expression(expr)
        keys: dict[str, dict[str, Value]] = {}
        try:
            references = expression.references
        except Error as error:  # its own words would quote a passphrase that has lost its quotes to a shell
            detail = "Write a reference in full, as in var.NAME or key_provider.TYPE.NAME, and a string in quotes."
            raise Error(replace(each, detail=detail) for each in error.diagnostics) from None
        for reference in references:
            if reference.resource and reference.resource.type == "key_provider":
                if not reference.rest or not isinstance(name := reference.rest[0], str):
                    raise ConfigError("Invalid reference", "Write this as key_provider.TYPE.NAME.", at=reference.range)
                key = self._key(f"key_provider.{reference.name}.{name}", reference.range)
                keys.setdefault(reference.name, {})[name] = key_value(key)
        providers = object_of({kind: object_of(named) for kind, named in keys.items()})
        return expression.evaluate(replace(self._scope, variables={"key_provider": providers}, is_secret=True))

    def _key(self, address: str, at: Range) -> bytes:
        if (component := self._components.get(address)) is None:
            detail = f"{address} is not declared.{did_you_mean(address, self._components)}"
            raise ConfigError("Reference to undeclared key provider", detail, at=at)
        if address not in self._keys:
            self._keys[address] = None
            with _discreetly(component.range):
                self._keys[address] = self._provide(component)
        if (key := self._keys[address]) is None:
            raise ConfigError("Circular reference detected", f"{address} depends on itself.", at=at)
        return key

    def _provide(self, component: Component) -> bytes:
        kind, label = key_provider_class(component.type), component.alias or component.address
        if self._found is not None:
            metadata = _metadata(self._found, label, kind.metadata, kind.blank_metadata)
            return kind(self._context, self.arguments(component, kind.signature)).recover(metadata)
        key, metadata = kind(self._context, self.arguments(component, kind.signature)).generate()
        if label in self.written:
            detail = f'Two key providers of one method store their metadata as "{label}". Give each its own alias.'
            raise ConfigError("Duplicate metadata key", detail)
        self.written[label] = msgspec.json.encode(metadata)
        return key


def _metadata(found: Metadata, label: str, shape: type[Any], blank: bytes | None) -> Any:
    if (data := found.get(label, blank)) is None:
        detail = (
            f"The data has no metadata for {label}, but for {', '.join(found) or 'no key provider'}. "
            "If a key provider was renamed, set its encrypted_metadata_alias to the old address."
        )
        raise ExternalError("Decryption failed", detail)
    try:
        return msgspec.json.decode(data, type=shape)
    except (ValueError, RecursionError) as error:
        raise ExternalError("Decryption failed", f"The metadata for {label} is not valid: {error}.") from None


@contextmanager
def _discreetly(place: Range) -> Iterator[None]:
    """Gives errors a file and line, but not that line's text, which may hold a passphrase."""

    def withheld(at: Range) -> Range:
        return replace(at, file=SourceFile(at.filename, at.file.text, is_secret=True))

    try:
        yield
    except Error as error:
        raise Error(replace(each, at=withheld(each.at or place.origin)) for each in error.diagnostics) from None
