"""The sealed forms of a job's order, inputs and results."""

import json
import secrets
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, insert

from irisdex.core.jobs import Fault, JobKind, JobOrder, JobResult
from irisdex.core.terms import Terms
from irisdex.store.tables import job_mentions
from irisdex.store.vault import Vault


@dataclass(frozen=True, slots=True)
class JobInput:
    """It has an image, or the name of one in the inbox, or a fault."""

    input: str
    subject: str
    side: str
    image: bytes | None = None
    inbox: str | None = None
    fault: Fault | None = None


class Sealer:
    """Of one job."""

    def __init__(self, vault: Vault, job: str) -> None:
        self._vault, self._job = vault, job

    def order(self, order: JobOrder) -> bytes:
        return self._seal(asdict(order), "order")

    def open_order(self, sealed: bytes) -> JobOrder:
        fields = self._open(sealed, "order")
        expires = fields["terms"]["expires"]
        terms = Terms(**fields["terms"] | {"expires": expires and datetime.fromisoformat(expires)})
        return JobOrder(JobKind(fields["kind"]), fields["fpir"], fields["allow_duplicate"], terms)

    def input(self, position: int, item: JobInput, blob: bytearray) -> bytes:
        """The image goes on the end of `blob`, under a key that only the sealed input holds.

        So blanking one input's row destroys its image, although the blob is shared with the rest of the chunk.
        """
        fields = asdict(item)
        if item.image is not None:
            key, start = secrets.token_hex(32), len(blob)
            blob += Vault(key.encode()).seal(item.image, "image")
            fields["image"] = key, start, len(blob)
        return self._seal(fields, f"input {position}")

    def open_input(self, position: int, sealed: bytes, blob: bytes) -> JobInput:
        fields = self._open(sealed, f"input {position}")
        if fields["image"]:
            key, start, stop = fields["image"]
            fields["image"] = Vault(key.encode()).unseal(blob[start:stop], "image")
        fields["fault"] = fields["fault"] and Fault(**fields["fault"])
        return JobInput(**fields)

    def result(self, result: JobResult) -> bytes:
        return self._seal(asdict(result), f"result {result.position}")

    def open_result(self, position: int, sealed: bytes | None) -> JobResult:
        if sealed is None:
            return JobResult(position, decision="erased")
        fields = self._open(sealed, f"result {position}")
        fields |= {name: tuple(fields[name]) for name in ("matches", "reasons")}
        fields["error"] = fields["error"] and Fault(**fields["error"])
        return JobResult(**fields)

    def _seal(self, fields: dict[str, Any], what: str) -> bytes:
        return self._vault.seal(json.dumps(fields, default=str).encode(), f"{what} of job {self._job}")

    def _open(self, sealed: bytes, what: str) -> dict[str, Any]:
        fields: dict[str, Any] = json.loads(self._vault.unseal(sealed, f"{what} of job {self._job}"))
        return fields


def add_mentions(connection: Connection, mentions: Iterable[tuple[int, bytes]]) -> None:
    """Items, and the hashes of the subjects whose erasure must blank them."""
    if rows := [{"item_id": item, "name_hash": name_hash} for item, name_hash in mentions]:
        connection.execute(insert(job_mentions), rows)
