"""The checks of `irisdex doctor`. One that fails does not stop those that can do without it."""

import platform
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from irisdex.core.errors import IrisdexError, StoreError
from irisdex.core.limits import MAX_PAGE
from irisdex.core.records import GalleryInfo, every_item
from irisdex.engine.engine import Engine
from irisdex.engine.readiness import check_models
from irisdex.environment import setting
from irisdex.parallel import Progress, cores
from irisdex.recipes import DEFAULT_RECIPE
from irisdex.store.store import Store, open_store
from irisdex.wiring import settings
from irisdex.wiring.embedded import open_embedded
from irisdex.wiring.location import is_url, place_of
from irisdex.wiring.stages import named_ingest

_EXTRAS = {"server": "fastapi", "cluster": "celery", "keye": "huggingface_hub", "train": "torch", "bench": "faiss"}
_LEAST_FREE = 2**30
_OLD_BACKUP = timedelta(days=2)


@dataclass(frozen=True, slots=True)
class Finding:
    check: str
    status: Literal["ok", "warn", "fault"]
    detail: str


def examine(folder: str | None, api_key: str | None, *, deep: bool, progress: Progress) -> Iterator[Finding]:
    """`folder` may also be a server's URL. Without one, it is the cluster of the settings."""
    extras = ", ".join(name for name, module in _EXTRAS.items() if find_spec(module)) or "none"
    system = f"Python {platform.python_version()}, {platform.machine()}, {cores()} cores"
    yield Finding("install", "ok", f"irisdex {version('irisdex')} on {system}; extras: {extras}")
    yield _tried("models", _shipped_models)
    if folder and is_url(folder):
        yield _tried("server", partial(_server, folder, api_key))
        return
    if folder is None:
        yield from _services()
    try:
        place = place_of(folder)
        if folder and not place.database.revision():
            yield Finding("store", "warn", f"there is none in {folder} yet; the first enrolment makes it")
            return
        store = open_store(place, None)
    except (IrisdexError, ModuleNotFoundError) as error:
        yield Finding("store", "fault", str(error))
        return
    with closing(store):
        yield Finding("store", "ok", f"{place.database.name} opens, at schema {place.database.revision()}")
        yield from _upkeep(store, folder)
        yield _tried("images", partial(_images, store, deep, progress))
    try:
        with closing(_engine(folder)) as engine:
            for info in every_item(lambda after: engine.galleries(after, MAX_PAGE)):
                yield _tried(f"gallery {info.name}", partial(_gallery, engine, info))
    except IrisdexError as error:
        yield Finding("galleries", "fault", str(error))


def _tried(check: str, work: Callable[[], str]) -> Finding:
    try:
        return Finding(check, "ok", work())
    except (IrisdexError, ModuleNotFoundError) as error:
        return Finding(check, "fault", str(error))


def _shipped_models() -> str:
    recipe, ingest = named_ingest(DEFAULT_RECIPE)
    check_models(ingest, recipe.id, recipe.calibration)
    return "they tell a known match from a known non-match on this machine"


def _server(url: str, api_key: str | None) -> str:
    from irisdex.client.connection import Connection

    with closing(Connection(url, api_key)) as connection:
        key = connection.check()
    return f"{url} is ready, and takes the key {key.id} ({', '.join(key.scopes)})"


def _services() -> Iterator[Finding]:
    def queue() -> str:
        from irisdex.worker.queue import Queue

        Queue(settings.redis_url()).check()
        return "it answers"

    def replicas(name: str) -> str:
        from irisdex.rpc.calling import check_health
        from irisdex.rpc.trust import Trust

        shards = settings.shards() if name == "matching" else [settings.replicas(name.upper())]
        for address in (addresses := [address for shard in shards for address in shard]):
            check_health(address, Trust(settings.cluster_secret()))
        return f"{', '.join(addresses)}: healthy"

    yield _tried("redis", queue)
    for name in ("ingest", "matching", "segmentation", "localization", "encoding"):
        if name in ("ingest", "matching") or setting(name.upper()):
            yield _tried(name, partial(replicas, name))


def _upkeep(store: Store, folder: str | None) -> Iterator[Finding]:
    standing = store.inspection.standing()
    file = standing.identity.file
    if len(standing.identity.sealed) > 1:
        yield Finding("master key", "warn", "the old one still opens the store: run `irisdex master-key retire`")
    elif file == standing.identity.own_file and file.stat().st_mode & 0o077 and platform.system() != "Windows":
        yield Finding("master key", "fault", f"others can read it: run chmod 600 {file}")
    else:
        yield Finding("master key", "ok", f"from {file or 'the environment'}")
    if not (last := standing.backed_up_at):
        yield Finding("backup", "warn", "there has been none: run `irisdex backup FILE`")
    else:
        old = datetime.now(UTC) - last > _OLD_BACKUP
        yield Finding("backup", "warn" if old else "ok", f"the last is of {last:%Y-%m-%d %H:%M} UTC")
    if folder:
        free = shutil.disk_usage(Path(folder).expanduser()).free
        yield Finding("disk", "warn" if free < _LEAST_FREE else "ok", f"{free / 2**30:,.1f} GB are free")


def _images(store: Store, deep: bool, progress: Progress) -> str:
    found = store.inspection.inventory(reading=deep, progress=progress)
    if found.missing or found.damaged:
        raise StoreError(
            f"{found.missing:,} are missing and {found.damaged:,} damaged. Their subjects are still recognised, but "
            "cannot move to another recipe: restore a backup, or enrol them again"
        )
    if found.orphans:
        raise StoreError(
            f"{found.orphans:,} belong to nobody: a restore was cut short, or another store has this bucket"
        )
    return f"all {found.blobs:,} are there{' and whole' * deep}, and none is an orphan"


def _engine(folder: str | None) -> Engine:
    if folder:
        return open_embedded(folder)[0]
    from irisdex.wiring.cluster import cluster_engine

    return cluster_engine()


def _gallery(engine: Engine, info: GalleryInfo) -> str:
    engine.check(info.name)
    return f"its recipe works, and its {info.subjects:,} subjects can be searched"
