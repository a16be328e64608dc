"""Requests to a gateway, with its errors raised as they were there."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter, ValidationError

from irisdex.core.access import ApiKey
from irisdex.core.errors import InvalidArgument, IrisdexError, RateLimited, Unauthenticated, Unavailable, rebuild_error
from irisdex.environment import setting

T = TypeVar("T")

_SHORT_WAIT = 5
_MOST_WAITS = 30


class Connection:
    def __init__(self, url: str, api_key: str | None) -> None:
        if not url.lower().startswith(("http://", "https://")):
            raise InvalidArgument(f"a server's URL starts with https:// or http://, unlike {url!r}")
        if not (api_key := (api_key or setting("API_KEY") or "").strip()) or not (
            api_key.isascii() and api_key.isprintable()
        ):
            raise Unauthenticated("a server needs an API key: pass api_key, or set IRISDEX_API_KEY")
        try:
            self._http = httpx.Client(
                base_url=url.rstrip("/") + "/v1",
                headers={"Authorization": f"Bearer {api_key}"},
                timeout=httpx.Timeout(600, connect=10),
            )
        except httpx.InvalidURL as error:
            raise InvalidArgument(f"{url!r} is no valid URL ({error})") from error
        self._url = url

    def call(self, kind: type[T], method: str, *path: str, **request: Any) -> T:
        with self.stream(method, *path, **request) as response:
            return self.parse(kind, response.read() or b"null")

    def parse(self, kind: type[T], text: bytes | str) -> T:
        try:
            parsed: T = _adapter(kind).validate_json(text)  # type: ignore[arg-type]
        except ValidationError as error:
            raise Unavailable(f"{self._url} does not answer as an irisdex server does") from error
        return parsed

    @contextmanager
    def stream(self, method: str, *path: str, **request: Any) -> Iterator[httpx.Response]:
        """Fields and parameters that are None are left out. A rate limit that will soon pass is waited for."""
        for part in ("params", "data"):
            request[part] = {name: value for name, value in request.get(part, {}).items() if value is not None}
        # A dot is escaped too, or the id ".." would be taken for a step up.
        target = "/".join(quote(part, safe="").replace(".", "%2E") for part in path)
        try:
            for waits_left in reversed(range(_MOST_WAITS)):
                with self._http.stream(method, target, **request) as response:
                    if response.is_success:
                        yield response
                        return
                    error = self._error(response)
                wait = int(response.headers["retry-after"]) if isinstance(error, RateLimited) else None
                if wait is None or wait > _SHORT_WAIT or not waits_left:
                    raise error
                time.sleep(wait)
        except httpx.HTTPError as failure:
            raise Unavailable(f"{self._url} gave no answer ({failure})") from failure

    def check(self) -> ApiKey:
        """Raises unless the server takes the key and is ready."""
        key = self.call(ApiKey, "GET", "me")
        try:
            self._http.get(self._http.base_url.join("../readyz")).raise_for_status()
        except httpx.HTTPError as failure:
            raise Unavailable(f"{self._url} is not ready: run `irisdex doctor` beside it, for the cause") from failure
        return key

    def close(self) -> None:
        self._http.close()

    def _error(self, response: httpx.Response) -> IrisdexError:
        response.read()
        try:
            problem = response.json()
            return rebuild_error(problem["code"], problem["detail"], problem)
        except (ValueError, KeyError, TypeError):
            return Unavailable(f"{self._url} answered {response.status_code}, and not as an irisdex server does")


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
