"""The format of a backup: a stream that is written and read in one pass.

    irisdex backup 1, and a line break
    a line of JSON: the store's id, its key under each master key, the schema's revision, the time, and a nonce
    parts, each a length of 4 bytes and then that many sealed bytes, of which the first is the part's kind

A part is sealed with the store's key, and bound to the header and to its own number. The last says that it is the last.
So a backup that has been changed, reordered or cut short is refused.
"""

import hashlib
import json
import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from io import BytesIO
from itertools import count
from typing import IO, Any

from sqlalchemy import JSON, LargeBinary, Row, Table

from irisdex.core.errors import InvalidBackup, StoreError
from irisdex.store.master_key import Identity
from irisdex.store.tables import Moment
from irisdex.store.vault import Vault

_MAGIC = b"irisdex backup 1\n"
_LONGEST_HEADER = 4096
_LONGEST_PART = 2**30
_FORMS: dict[type, Callable[[Any], object]] = {
    LargeBinary: len,
    Moment: lambda moment: moment.replace(tzinfo=None).isoformat(" ", "microseconds"),
    JSON: json.dumps,
}


class Kind(bytes, Enum):
    ROWS = b"r"
    BLOB = b"b"
    """Its name, of 32 characters, and then the blob as it is stored."""
    TOMBSTONES = b"t"
    """Those that came while the backup was being written."""
    END = b"e"


@dataclass(frozen=True, slots=True)
class Header:
    store: Identity
    schema: str
    taken_at: datetime


class BackupWriter:
    def __init__(self, file: IO[bytes], vault: Vault, header: Header) -> None:
        fields = {
            "store": header.store.id,
            "keys": [each.hex() for each in header.store.sealed],
            "schema": header.schema,
            "taken_at": header.taken_at.isoformat(),
            "nonce": secrets.token_hex(16),
        }
        line = json.dumps(fields).encode() + b"\n"
        file.write(_MAGIC + line)
        self._file, self._vault, self._contexts = file, vault, _contexts(line)

    def write(self, kind: Kind, data: bytes = b"") -> None:
        sealed = self._vault.seal(kind + data, next(self._contexts))
        self._file.write(len(sealed).to_bytes(4) + sealed)


class BackupReader:
    def __init__(self, file: IO[bytes]) -> None:
        if (magic := file.read(len(_MAGIC))) != _MAGIC:
            newer = magic.startswith(_MAGIC[:-2])
            raise InvalidBackup("a newer irisdex has made this backup" if newer else "this is no irisdex backup")
        self._file, self._line = file, file.readline(_LONGEST_HEADER)
        try:
            fields = json.loads(self._line)
            store = Identity(bytes.fromhex(fields["store"]).hex(), tuple(map(bytes.fromhex, fields["keys"])))
            self.header = Header(store, str(fields["schema"]), datetime.fromisoformat(fields["taken_at"]))
        except (ValueError, KeyError, TypeError):
            raise InvalidBackup("the backup is damaged at its start") from None

    def parts(self, vault: Vault) -> Iterator[tuple[Kind, bytes]]:
        for context in _contexts(self._line):
            size = int.from_bytes(self._file.read(4))
            try:
                plain = vault.unseal(self._file.read(size if size <= _LONGEST_PART else 0), context)
            except StoreError:
                raise InvalidBackup("the backup is damaged, or has been cut short") from None
            if (kind := Kind(plain[:1])) is Kind.END:
                return
            yield kind, plain[1:]


def packed_rows(table: Table, rows: Sequence[Row[Any]]) -> bytes:
    """A line of JSON, column by column, in forms that both databases load. Bytes follow it: it has their lengths."""
    columns = dict(zip(table.columns, zip(*rows, strict=True), strict=True))
    binary = [column for column in columns if isinstance(column.type, LargeBinary)]
    fields = {
        "table": table.name,
        "binary": [column.name for column in binary],
        "columns": {column.name: _plain(column.type, values) for column, values in columns.items()},
    }
    return b"".join(
        [json.dumps(fields).encode(), b"\n", *(each for column in binary for each in columns[column] if each)]
    )


def unpacked_rows(data: bytes) -> tuple[str, list[str], list[tuple[Any, ...]]]:
    """The table, its columns and the rows. It needs no schema, so it reads those of any release."""
    fields = json.loads((part := BytesIO(data)).readline())
    columns = fields["columns"]
    for name in fields["binary"]:
        columns[name] = [None if size is None else part.read(size) for size in columns[name]]
    return fields["table"], list(columns), list(zip(*columns.values(), strict=True))


def _plain(kind: object, values: Sequence[Any]) -> Sequence[Any]:
    for special, form in _FORMS.items():
        if isinstance(kind, special):
            return [None if value is None else form(value) for value in values]
    return values


def _contexts(header: bytes) -> Iterator[str]:
    digest = hashlib.sha256(header).hexdigest()
    return (f"part {number} of backup {digest}" for number in count())
