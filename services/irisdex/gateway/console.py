"""Serves the console: static files, which call the same API with the same keys as any other client."""

from pathlib import Path

from fastapi import FastAPI
from starlette.responses import RedirectResponse
from starlette.staticfiles import StaticFiles

PREFIX = "/console/"
CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data: blob:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
"""On every answer: nothing is loaded from elsewhere, and no text can become a script."""


def add_console(app: FastAPI) -> None:
    for path in ("/", PREFIX.rstrip("/")):
        app.add_route(path, lambda _: RedirectResponse(PREFIX[1:]), include_in_schema=False)
    files = StaticFiles(directory=Path(__file__).with_name("static"), packages=[("irisdex.pages", "static")], html=True)
    app.mount(PREFIX.rstrip("/"), files)


def is_console(path: str) -> bool:
    return path == "/" or (path + "/").startswith(PREFIX)
