"""Encryption and keyed hashes.

A store has a random key of its own, kept in its database and sealed with the master key. Every sealed value is bound to
a context that says whose and what it is, so that rows cannot be swapped unnoticed.
"""

import hmac
import secrets
from functools import lru_cache

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from irisdex.core.errors import StoreError
from irisdex.core.protection import Protection

_NONCE = 12


class Vault:
    def __init__(self, key: bytes) -> None:
        derived = HKDF(SHA256(), length=64, salt=None, info=b"irisdex vault 1").derive(key)
        self._cipher, self._hash_key = AESGCM(derived[:32]), derived[32:]
        self.protection = lru_cache(16)(self._protection)

    def seal(self, plain: bytes, context: str) -> bytes:
        """AES-256-GCM, with a random nonce in front."""
        nonce = secrets.token_bytes(_NONCE)
        return nonce + self._cipher.encrypt(nonce, plain, context.encode())

    def unseal(self, sealed: bytes, context: str) -> bytes:
        try:
            return self._cipher.decrypt(sealed[:_NONCE], memoryview(sealed)[_NONCE:], context.encode())
        except (InvalidTag, ValueError):
            raise StoreError(f"the store is damaged: its {context} fails the integrity check") from None

    def name_hash(self, gallery: str, subject: str) -> bytes:
        return self.digest(subject.encode(), f"name in {gallery}")

    def seal_name(self, name: str, name_hash: bytes) -> bytes:
        return self.seal(name.encode(), f"name {name_hash.hex()}")

    def name(self, sealed: bytes, name_hash: bytes) -> str:
        return self.unseal(sealed, f"name {name_hash.hex()}").decode()

    def seal_protection(self, key: bytes) -> bytes:
        return self.seal(key, "protection key")

    def _protection(self, sealed: bytes | None) -> Protection | None:
        return Protection(self.unseal(sealed, "protection key")) if sealed else None

    def digest(self, data: bytes, context: str) -> bytes:
        """HMAC-SHA-256."""
        keyed = hmac.new(self._hash_key, context.encode() + b"\0", "sha256")
        keyed.update(data)
        return keyed.digest()
