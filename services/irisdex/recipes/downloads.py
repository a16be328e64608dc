"""Published weights that a recipe's graph refers to. They come from Hugging Face, or from a folder."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from irisdex.core.errors import MissingDownload, MissingExtra

_FOLDER = "IRISDEX_DENSENET"


@dataclass(frozen=True, slots=True)
class Download:
    repository: str
    revision: str
    file: str
    sha256: str

    def read(self) -> bytes:
        folder = os.environ.get(_FOLDER)
        try:
            path = Path(folder, self.file).expanduser() if folder else self._fetch()
            data = path.read_bytes()
        except OSError as error:
            raise self._missing(f"cannot be read from {folder or 'its cache'} ({error.strerror})") from error
        if hashlib.sha256(data).hexdigest() != self.sha256:
            raise self._missing(f"are not what {path} holds: it is damaged, or of another model")
        return data

    def _fetch(self) -> Path:
        """A revision that is in the cache needs no network."""
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # It is read on import.
        try:
            from huggingface_hub import hf_hub_download
        except ImportError:
            raise MissingExtra.named("keye") from None
        try:
            return Path(hf_hub_download(self.repository, self.file, revision=self.revision, token=False))
        except Exception as error:  # Those of its HTTP client share no other base with its own.
            raise self._missing(f"could not be downloaded ({type(error).__name__})") from error

    def _missing(self, fault: str) -> MissingDownload:
        return MissingDownload(
            f"the weights of {self.repository} {fault}. Where there is a network, run `hf download {self.repository} "
            f"{self.file} --revision {self.revision} --local-dir FOLDER`, and set {_FOLDER} to that folder"
        )


DENSENET = Download(
    "timm/densenet201.tv_in1k",
    "8d2e0f14ef7363343a1a15d6535db01e161ab3a9",
    "model.safetensors",
    "0f5db56213cd09ba5b4c53ddcdab0ae1c9a11bbd8fc07f0da71b0c099b2fd971",
)


def files_beside(role: str) -> dict[str, bytes]:
    """What the model of that role refers to, by name."""
    return {DENSENET.file: DENSENET.read()} if role.startswith("densenet") else {}
