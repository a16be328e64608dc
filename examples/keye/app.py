"""KEYE: a vault of credentials and photos that opens with an eye and a passphrase. See README.md."""

import io
import json
import os
import secrets
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Literal

import httpx
import uvicorn
from accounts import LEAST_PASSPHRASE, Accounts, Refused
from fastapi import Cookie, Depends, FastAPI, File, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.templating import Jinja2Templates
from PIL import Image
from starlette.formparsers import MultiPartParser
from vault import Vault

OPEN_SECONDS = 600
MOST_BYTES = 32 * 2**20
PHOTO_KINDS = ("JPEG", "PNG", "WEBP", "GIF")
HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'; img-src 'self'; style-src 'unsafe-inline'; frame-ancestors 'none'",
}
Text = Annotated[str, Form()]
Upload = Annotated[bytes, File()]

MultiPartParser.spool_max_size = MOST_BYTES  # So that no upload reaches a disk in the clear.
app, pages = FastAPI(openapi_url=None), Jinja2Templates(Path(__file__).parent)
url = f"{os.environ.get('IRISDEX_URL', 'http://127.0.0.1:8000')}/v1/galleries/{os.environ.get('KEYE_GALLERY', 'keye')}"
accounts = Accounts(
    httpx.Client(base_url=url, headers={"Authorization": f"Bearer {os.environ['KEYE_API_KEY']}"}, timeout=60),
    Path(os.environ.get("KEYE_VAULTS", "vaults")),
)
unlocked: dict[str, tuple[Vault, float]] = {}
"""By the session's cookie, each with the time at which it locks."""


def open_vault(session: Annotated[str, Cookie()] = "") -> Vault | None:
    for token, (vault, until) in list(unlocked.items()):
        if until < time.monotonic() or not vault.folder.exists():
            unlocked.pop(token, None)
    return unlocked.get(session, (None, 0))[0]


def own_vault(vault: Annotated[Vault | None, Depends(open_vault)]) -> Vault:
    if not vault:
        raise Refused("The vault is locked.")
    return vault


Own = Annotated[Vault, Depends(own_vault)]


def page(request: Request, message: str = "") -> Response:
    vault = open_vault(request.cookies.get("session", ""))
    logins = {name: json.loads(vault.get(name)) for name in vault.names("login")} if vault else {}
    values = {"vault": vault, "logins": logins, "message": message, "least": LEAST_PASSPHRASE}
    return pages.TemplateResponse(request, "page.html", values, 400 if message else 200)


def home() -> Response:
    return RedirectResponse("/", 303)


@app.middleware("http")
async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    if request.method == "POST" and request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
        response = Response("Only this site's own forms are taken.", 403)
    elif request.method == "POST" and int(request.headers.get("content-length", MOST_BYTES)) >= MOST_BYTES:
        response = page(request, f"That is past the limit of {MOST_BYTES // 2**20} MB.")
    else:
        response = await answer(request)
    response.headers.update(HEADERS)
    return response


@app.exception_handler(Refused)
def refuse(request: Request, refusal: Exception) -> Response:
    return page(request, str(refusal))


@app.get("/")
def show(request: Request) -> Response:
    return page(request)


@app.post("/enter")
def enter(
    request: Request, way: Annotated[Literal["register", "unlock"], Form()], user: Text, passphrase: Text, eye: Upload
) -> Response:
    vault = (accounts.register if way == "register" else accounts.unlock)(user, passphrase, eye)
    unlocked[token := secrets.token_urlsafe(32)] = vault, time.monotonic() + OPEN_SECONDS
    response = home()
    response.set_cookie("session", token, httponly=True, samesite="strict", secure=request.url.scheme == "https")
    return response


@app.post("/lock")
def lock(session: Annotated[str, Cookie()] = "") -> Response:
    unlocked.pop(session, None)
    return home()


@app.post("/logins")
def add_login(vault: Own, site: Text, user: Text, password: Text) -> Response:
    vault.add("login", json.dumps({"site": site, "user": user, "password": password}).encode())
    return home()


@app.post("/photos")
def add_photo(vault: Own, photo: Upload) -> Response:
    _media_type(photo)
    vault.add("photo", photo)
    return home()


@app.get("/photos/{name}")
def get_photo(vault: Own, name: str) -> Response:
    if name not in vault.names("photo"):
        raise HTTPException(404)
    return Response(photo := vault.get(name), media_type=_media_type(photo))


@app.post("/remove")
def remove(vault: Own, name: Text) -> Response:
    if name in vault.names("login") + vault.names("photo"):
        vault.remove(name)
    return home()


@app.post("/close")
def close_account(vault: Own) -> Response:
    accounts.close(vault)
    return home()


def _media_type(photo: bytes) -> str:
    try:
        return Image.MIME[str(Image.open(io.BytesIO(photo), formats=PHOTO_KINDS).format)]
    except (OSError, Image.DecompressionBombError):
        raise Refused("A photo is a JPEG, PNG, WebP or GIF file.") from None


if __name__ == "__main__":
    uvicorn.run(app, host="127.0.0.1", port=int(os.environ.get("KEYE_PORT", "8100")))
