"""Keeps Triton's repository in step with the recipes that a store's galleries hold."""

import logging
import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from irisdex.core.errors import MissingDownload, MissingExtra, RecipeNotFound
from irisdex.engine.engine import LOOK_SECONDS
from irisdex.inference.repository import prune_repository, write_repository
from irisdex.recipes.downloads import files_beside
from irisdex.serving.monitor import monitor
from irisdex.serving.process import Listening
from irisdex.store.store import Store
from irisdex.timers import Repeating

log = logging.getLogger(__name__)


def follow_models(folder: Path, store: Store, written: Collection[str], listening: Listening, *, gpu: bool) -> None:
    """The recipes that are `written` stay. Any other goes when no gallery holds it, as after an erasure."""
    present: set[str] = set()

    def follow() -> None:
        served = store.holdings.served() | set(written)
        prune_repository(folder, served)
        present.intersection_update(served)
        for key in served - present - set(written):
            try:
                with suppress(RecipeNotFound):
                    write_repository(folder, [store.recipe(key)], files_beside, gpu=gpu)
                    present.add(key)
                    log.info("published recipe %s", key)
            except (MissingDownload, MissingExtra) as error:
                log.warning("%s", error)

    with Repeating(LOOK_SECONDS / 2, follow, at_once=True):
        monitor(listening, lambda: True)
        log.info("following the galleries' recipes")
        threading.Event().wait()
