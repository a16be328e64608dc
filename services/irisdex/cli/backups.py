"""backup and restore."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

import click

from irisdex.cli.session import Session, common_options, pass_session
from irisdex.core.errors import InvalidArgument
from irisdex.environment import setting
from irisdex.files import replacing, writing
from irisdex.wiring.location import place_of


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True))
@common_options
@pass_session
def backup(session: Session, file: str) -> None:
    """Write the whole store to one encrypted file, while it goes on working. With -, to standard output."""
    from irisdex.store.backing_up import back_up, record_backup

    if os.path.lexists(file) if file != "-" else sys.stdout.isatty():
        raise click.UsageError(f"{file!r} is a terminal or an existing file, and is never written to")
    with session.open_store() as store:
        with writing(file), nullcontext(sys.stdout.buffer) if file == "-" else replacing(Path(file)) as opened:
            done = back_up(store.place, opened, session.progress)
            opened.flush()
        record_backup(store.place, done)
    words = f"{done.subjects:,} subjects, with {done.images:,} images"
    words += f". {done.missing:,} more are missing from the store" * bool(done.missing)
    words = f"{file}: {words}. Restoring it needs the master key, which is not in it."
    session.note(words) if file == "-" else session.emit({"file": file, **asdict(done)}, words)
    session.failed = bool(done.missing)


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option("--force", is_flag=True, help="Replace a store that holds subjects. What came after the backup is lost.")
@click.option("--master-key-file", type=click.File("rb"), help="The backup's master key, if this store has another.")
@click.option("--erasures", type=click.File("rb"), help="Receipts of later erasures, as JSON Lines, to apply too.")
@common_options
@pass_session
def restore(
    session: Session, file: IO[bytes], force: bool, master_key_file: IO[bytes] | None, erasures: IO[bytes] | None
) -> None:
    """Put a backup in place of a store, or into a new one. Nothing else may have the store open.

    Subjects who have been erased since the backup stay erased, and keys that have been revoked stay revoked.
    """
    from irisdex.store import restoring

    master, receipts = master_key_file.read(4096).strip() if master_key_file else None, list(_receipts(erasures or ()))
    if erasures and not receipts:
        raise InvalidArgument("--erasures holds no receipt; leave it out if nobody has been erased")
    ledgers = [place_of(None).ledger] if session.folder and setting("DATABASE_URL") else []
    done = restoring.restore(session.place(), file, master=master, receipts=receipts, ledgers=ledgers, force=force)
    with session.open_store() as store:
        store.sweep()
        store.mend_packs()
        store.place.database.scrub()
    lines = [
        f"Subjects restored, as of {done.taken_at:%F %T} UTC: {done.subjects:,}.",
        f"Erased since then, and not brought back: {done.erased:,}.",
        *[f"Jobs that had not ended, and must be sent again: {done.cancelled_jobs:,}."] * bool(done.cancelled_jobs),
    ]
    session.emit(asdict(done), *lines)


def _receipts(lines: Iterable[bytes]) -> Iterator[tuple[bytes, datetime]]:
    for number, line in enumerate(lines, 1):
        try:
            if line.strip() and "error" not in (fields := json.loads(line)):
                yield bytes.fromhex(fields["tombstone"]), datetime.fromisoformat(fields["erased_at"]).astimezone(UTC)
        except (ValueError, KeyError, TypeError):
            wanted = "each line must be one JSON object, with tombstone and erased_at"
            raise InvalidArgument(f"line {number} of --erasures is no receipt: {wanted}") from None
