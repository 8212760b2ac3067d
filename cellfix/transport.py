"""Requests, and their failures as exceptions."""

import io
import ipaddress
import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import httpx

from cellfix.errors import CellfixError, ProblemError, UnreachableError

File = str | os.PathLike[str] | bytes
Query = Mapping[str, Any]
OnProgress = Callable[[int, int], object]  # (done, total)

CHUNK_BYTES = 1 << 18


def is_local(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def route(*segments: str) -> str:
    # Dots too, or a name such as ".." would reach another route.
    return "".join(f"/{quote(segment, safe='').replace('.', '%2E')}" for segment in segments)


def given(values: Query) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


class Transport:
    def __init__(self, url: str, key: str | None, timeout_s: float) -> None:
        self.url = url
        key = (key or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise CellfixError("The key holds characters that no key has. Copy it again.")
        try:
            self._http = httpx.Client(
                base_url=url,
                headers={"Authorization": f"Bearer {key}"} if key else {},
                timeout=httpx.Timeout(timeout_s, connect=10),
                trust_env=not is_local(url),  # A proxy could not reach this machine's service, and would see the key.
            )
        except httpx.InvalidURL as error:
            raise UnreachableError(f"{url} is not a URL: {error}") from error

    def close(self) -> None:
        self._http.close()

    @contextmanager
    def stream(self, method: str, path: str, query: Query | None = None, **request: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, path, params=given(query or {}), **request) as response:
                if not response.is_success:
                    raise self._failure(response)
                yield response
        except httpx.RequestError as error:
            raise UnreachableError(f"No answer from {self.url}: {str(error) or type(error).__name__}") from error

    def content(self, method: str, path: str, query: Query | None = None, **request: Any) -> bytes:
        with self.stream(method, path, query, **request) as response:
            return response.read()

    def json(self, method: str, path: str, query: Query | None = None, **request: Any) -> Any:
        try:
            return json.loads(self.content(method, path, query, **request))
        except json.JSONDecodeError as error:
            raise UnreachableError(f"{self.url} does not answer as Cellfix does.") from error

    def items(self, path: str, **query: Any) -> list[Any]:
        """Every page of a list."""
        pages = [self.json("GET", path, query)]
        while cursor := pages[-1]["next"]:
            pages.append(self.json("GET", path, query | {"cursor": cursor}))
        return [item for page in pages for item in page["items"]]

    def _failure(self, response: httpx.Response) -> CellfixError:
        if response.headers.get("content-type", "").startswith("application/problem+json"):
            return ProblemError(json.loads(response.read()))
        return UnreachableError(f"{self.url} answered {response.status_code}, and not as Cellfix does.")


@contextmanager
def file_body(file: File, on_progress: OnProgress | None = None) -> Iterator[dict[str, Any]]:
    """The arguments that send a file as a request's body, a piece at a time."""
    if not isinstance(file, bytes) and not Path(file).is_file():
        file = Path(file).read_bytes()  # A pipe has no size until it is read.
    with io.BytesIO(file) if isinstance(file, bytes) else Path(file).open("rb") as source:
        size = source.seek(0, io.SEEK_END)
        source.seek(0)

        def chunks() -> Iterator[bytes]:
            # A log that is still being written is sent as it was at the start.
            while chunk := source.read(min(CHUNK_BYTES, size - source.tell())):
                yield chunk
                if on_progress:
                    on_progress(source.tell(), size)

        headers = {"Content-Length": str(size), "Content-Type": "application/octet-stream"}
        yield {"content": chunks(), "headers": headers}
