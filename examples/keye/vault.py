"""A user's private items, as encrypted files in a folder of their own."""

import hashlib
import json
import os
import secrets
import shutil
import unicodedata
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM


class Vault:
    def __init__(self, folder: Path, key: bytes) -> None:
        self.folder, self._cipher = folder, AESGCM(key)

    @classmethod
    def create(cls, folder: Path, subject: str, passphrase: str) -> "Vault":
        """`subject` is the user's id in irisdex. Raises OSError if the folder is taken."""
        draft, salt = folder.with_name(f".{subject}"), secrets.token_bytes(16)
        draft.mkdir(mode=0o700, parents=True)
        try:
            (draft / "account").write_text(json.dumps({"subject": subject, "salt": salt.hex()}))
            cls(draft, key := _key(passphrase, salt)).put("check", b"")
            return cls(draft.rename(folder), key)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    @classmethod
    def unlock(cls, folder: Path, passphrase: str) -> "Vault | None":
        vault = cls(folder, _key(passphrase, bytes.fromhex(_account(folder)["salt"])))
        try:
            vault.get("check")
        except InvalidTag:
            return None
        return vault

    def add(self, kind: str, data: bytes) -> None:
        self.put(f"{kind}-{secrets.token_hex(8)}", data)

    def names(self, kind: str) -> list[str]:
        """Oldest first."""
        return [path.name for path in sorted(self.folder.glob(f"{kind}-*"), key=os.path.getmtime)]

    def put(self, name: str, data: bytes) -> None:
        nonce = secrets.token_bytes(12)
        with (draft := self.folder / f".{name}").open("wb") as file:
            file.write(nonce + self._cipher.encrypt(nonce, data, name.encode()))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.folder / name)

    def get(self, name: str) -> bytes:
        sealed = (self.folder / name).read_bytes()
        return self._cipher.decrypt(sealed[:12], sealed[12:], name.encode())

    def remove(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)


def folder_of(root: Path, user: str) -> Path:
    return root / hashlib.sha256(unicodedata.normalize("NFKC", user).strip().casefold().encode()).hexdigest()


def subject_of(folder: Path) -> str | None:
    return _account(folder)["subject"] if folder.exists() else None


def _account(folder: Path) -> dict[str, str]:
    fields: dict[str, str] = json.loads((folder / "account").read_text())
    return fields


def _key(passphrase: str, salt: bytes) -> bytes:
    typed = unicodedata.normalize("NFKC", passphrase).encode()
    return hashlib.scrypt(typed, salt=salt, n=2**17, r=8, p=1, maxmem=2**28, dklen=32)
