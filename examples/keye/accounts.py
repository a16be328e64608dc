"""Registering and unlocking: all that the app asks of irisdex."""

import secrets
import shutil
import threading
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import httpx
from vault import Vault, folder_of, subject_of

LEAST_PASSPHRASE = 12
_MOST_GUESSES = 5
_LOCKED_SECONDS = 900
_MESSAGES = {
    "duplicate_eye": "That eye has a vault already.",
    "invalid_image": "That file is no picture.",
    "too_many_failures": "There have been too many attempts. Wait for a quarter of an hour.",
}
_WRONG = "The name, the eye and the passphrase do not belong together."


class Refused(Exception):
    """Its message is for the user."""


class Accounts:
    def __init__(self, gallery: httpx.Client, root: Path) -> None:
        """`gallery` has the address of one, and a key with the scopes enroll, verify and erase."""
        self._gallery, self._root, self._lock = gallery, root, threading.Lock()
        self._guesses: dict[str, list[float]] = defaultdict(list)

    def register(self, user: str, passphrase: str, eye: bytes) -> Vault:
        if len(passphrase) < LEAST_PASSPHRASE:
            raise Refused(f"The passphrase needs {LEAST_PASSPHRASE} characters or more.")
        subject = secrets.token_hex(16)  # irisdex never learns the user's name.
        self._ask("POST", "subjects", data={"id": subject, "consent": "registered in KEYE"}, files={"image": eye})
        try:
            return Vault.create(folder := folder_of(self._root, user), subject, passphrase)
        except OSError:
            self._ask("DELETE", f"subjects/{subject}")
            raise Refused("That name is taken." if folder.exists() else "The vault cannot be saved.") from None

    def unlock(self, user: str, passphrase: str, eye: bytes) -> Vault:
        """The passphrase is not tried until the eye has passed."""
        if not (subject := subject_of(folder := folder_of(self._root, user))):
            raise Refused(_WRONG)
        if self._ask("POST", f"subjects/{subject}/verify", files={"image": eye})["decision"] != "match":
            raise Refused(_WRONG)
        with self._lock:  # irisdex limits the guesses at the eye, and this those at the passphrase.
            guesses = self._guesses[subject]
            guesses[:] = [moment for moment in guesses if moment > time.monotonic() - _LOCKED_SECONDS]
            if len(guesses) >= _MOST_GUESSES:
                raise Refused(_MESSAGES["too_many_failures"])
            if not (vault := Vault.unlock(folder, passphrase)):
                guesses.append(time.monotonic())
                raise Refused(_WRONG)
        return vault

    def close(self, vault: Vault) -> None:
        self._ask("DELETE", f"subjects/{subject_of(vault.folder)}")
        shutil.rmtree(vault.folder)

    def _ask(self, method: str, path: str, **request: Any) -> dict[str, Any]:
        try:
            answer: dict[str, Any] = (response := self._gallery.request(method, path, **request)).json()
        except (httpx.HTTPError, ValueError):
            raise Refused("The iris service gives no answer. Try again.") from None
        if response.is_error and (method, answer["code"]) != ("DELETE", "subject_not_found"):
            raise Refused(_MESSAGES.get(answer["code"], f"The iris service has refused ({answer['code']})."))
        if answer.get("decision") == "retake":
            raise Refused("; ".join(answer["advice"]).capitalize() + ".")
        return answer
