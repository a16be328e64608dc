"""The throwaway galleries of a benchmark, and the processes that serve them."""

import os
import re
import secrets
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from irisdex.bench.extraction import COMMAND
from irisdex.core.arrays import Bytes
from irisdex.core.errors import Unavailable
from irisdex.store.store import Store


def grow(store: Store, gallery: str, fillers: Callable[[int, int], Iterator[Bytes]], size: int) -> None:
    record = store.gallery(gallery)
    for codes in fillers(size - record.samples, size):
        store.fill(record, codes)


@contextmanager
def one_process(folder: Path) -> Iterator[tuple[str, str]]:
    """The URL of a server on that folder, and its admin key."""
    key, log = secrets.token_hex(32), folder.with_name("server.log")
    environment = os.environ | {"IRISDEX_ADMIN_KEY": key, "IRISDEX_S3_INBOX": "", "IRISDEX_LOG_FORMAT": "text"}
    with log.open("wb") as file:
        server = subprocess.Popen([*COMMAND, "serve", "--port=0", f"--store={folder}"], stderr=file, env=environment)
    try:
        while not (listening := re.search(r"listening on (\S+)\n", log.read_text())):
            if server.poll() is not None:
                raise Unavailable(f"the server did not start: {log.read_text()[-500:]}")
            time.sleep(0.01)
        yield listening[1], key
    finally:
        server.terminate()
        server.wait()
