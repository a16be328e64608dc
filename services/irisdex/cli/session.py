"""What every command shares: the common options, the store, and the way outcomes are printed."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, is_dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

import click
from platformdirs import user_data_path

import irisdex
from irisdex.core.backend import Backend
from irisdex.core.errors import IrisdexError, MissingExtra
from irisdex.core.names import DEFAULT_GALLERY, ID_PATTERN
from irisdex.environment import setting
from irisdex.wiring.location import open_backend, place_of

if TYPE_CHECKING:
    from irisdex.store.place import Place
    from irisdex.store.store import Store

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


@dataclass
class Session:
    store: str | None = None
    api_key: str | None = None
    named_gallery: str | None = None
    json: bool = False
    failed: bool = False
    _bar: Any = None

    @property
    def gallery(self) -> str:
        return DEFAULT_GALLERY if self.named_gallery is None else self.named_gallery

    def open_gallery(self) -> irisdex.Gallery:
        return irisdex.open(self.location, self.gallery, api_key=self.api_key)

    @contextmanager
    def open_backend(self) -> Iterator[Backend]:
        with closing(open_backend(self.location, self.api_key)) as backend:
            yield backend

    def emit(self, fields: Mapping[str, Any], *lines: str) -> None:
        """One JSON object, or the same in words."""
        with self._clear_of_progress():
            click.echo(json.dumps(fields, default=_plain) if self.json else "\n".join(map(_printable, lines)))

    def reject(self, error: IrisdexError, **fields: Any) -> None:
        self.failed = True
        if self.json:
            self.emit({**fields, "error": {"code": error.code, "message": str(error)}})
        else:
            name = str(fields.get("input", ""))
            self.note(f"error: {'' if name in str(error) else name + ': '}{error} [{error.code}]")

    def note(self, line: str) -> None:
        with self._clear_of_progress():
            click.echo(_printable(line), err=True)

    def progress(self, items: Iterable[T], total: int) -> Iterable[T]:
        if total < 20 or not sys.stderr.isatty():
            return items
        from tqdm import tqdm

        self._bar = bar = tqdm(items, total=total, unit=" images", leave=False)
        return bar

    @contextmanager
    def _clear_of_progress(self) -> Iterator[None]:
        if self._bar is not None and sys.stdout.isatty():
            with self._bar.external_write_mode():
                yield
        else:
            yield

    @property
    def folder(self) -> str | None:
        """For a command that works on the store itself. Nothing, where the settings are those of a cluster."""
        named = self.store is not None or os.environ.get("IRISDEX_STORE")
        return None if setting("DATABASE_URL") and not named else self.location

    def place(self) -> "Place":
        with needing("cluster"):
            return place_of(self.folder)

    def open_store(self, *, create: bool = False) -> "closing[Store]":
        from irisdex.store.store import open_store
        from irisdex.wiring.embedded import first_gallery

        return closing(open_store(self.place(), first_gallery if create else None))

    @property
    def location(self) -> str:
        return (
            self.store
            if self.store is not None
            else os.environ.get("IRISDEX_STORE") or str(user_data_path("irisdex") / "store")
        )


pass_session = click.make_pass_decorator(Session, ensure=True)


def common_options(command: F) -> F:
    """They are accepted before and after any subcommand."""

    def remember(context: click.Context, option: click.Parameter, value: Any) -> None:
        if value not in (None, False):
            setattr(context.ensure_object(Session), str(option.name), value)

    shared: dict[str, Any] = {"callback": remember, "expose_value": False}
    store_help = "A folder, or a server's URL. Default: IRISDEX_STORE, or else one in your user data folder."
    for option in (
        click.option("--json", is_flag=True, help="Print one JSON object on each line.", **shared),
        click.option(
            "--api-key", metavar="KEY", help="For a server. Default: IRISDEX_API_KEY, which is safer.", **shared
        ),
        click.option("--gallery", "named_gallery", metavar="NAME", help="The gallery. Default: default.", **shared),
        click.option("--store", metavar="FOLDER_OR_URL", help=store_help, **shared),
    ):
        command = option(command)
    return command


def id_argument(name: str) -> Callable[[F], F]:
    def checked(context: click.Context, _: click.Parameter, value: str) -> str:
        if not re.fullmatch(ID_PATTERN, value):
            raise click.UsageError(f"{value!r} is no id; `list` shows them", context)
        return value

    return click.argument(name, metavar="ID", callback=checked)


@contextmanager
def needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtra.named(extra) from error


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    return value.isoformat() if isinstance(value, datetime) else str(value)


def _printable(line: str) -> str:
    """File names and ids may hold codes that a terminal would obey."""
    return line if line.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)
