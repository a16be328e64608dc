"""What a store's location opens."""

import os
import re
from typing import TYPE_CHECKING

from irisdex.core.backend import Backend
from irisdex.core.errors import InvalidArgument

if TYPE_CHECKING:
    from irisdex.store.place import Place


def is_url(location: str | os.PathLike[str]) -> bool:
    return isinstance(location, str) and "://" in location


def open_backend(location: str | os.PathLike[str], api_key: str | None = None) -> Backend:
    if not os.fspath(location):
        raise InvalidArgument("a store is the path of a folder or the URL of a server, and cannot be empty")
    if is_url(location):
        from irisdex.client.backend import RestBackend

        return RestBackend(str(location), api_key)
    if re.fullmatch(r"[\w.-]{2,}:\d+/?", os.fspath(location)) and not os.path.lexists(location):
        raise InvalidArgument(f"{location} looks like a server: start its URL with https:// or http://")
    from irisdex.wiring.embedded import open_embedded

    return open_embedded(location)[0]


def place_of(folder: str | None) -> "Place":
    """Without a folder, the cluster's store."""
    if folder is None:
        from irisdex.wiring.cluster import shared_place

        return shared_place()
    if is_url(folder) or not folder:
        raise InvalidArgument(
            "this works on the store itself, and not through a server: name its folder, or run it with the "
            "cluster's settings and no --store"
        )
    from irisdex.store.folder import folder_place

    return folder_place(folder)
