"""The page's files, which need no key, and the exchange of a sign-in code."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import APIRouter, Header, Request, Response
from fastapi.responses import JSONResponse
from starlette.staticfiles import StaticFiles

from app.keys.admin_key import ensure_admin_key
from app.problems import UnauthorizedError
from app.service import Running
from app.web.sign_in import spend

router = APIRouter(include_in_schema=False)

STATIC = StaticFiles(directory=Path(__file__).with_name("static"))


def content_security_policy(tile_url: str) -> str:
    tiles = urlsplit(tile_url)
    tile_origin = f"{tiles.scheme}://{tiles.netloc}" if tiles.netloc else ""
    return (
        f"default-src 'none'; script-src 'self'; connect-src 'self' {tile_origin}; "
        "style-src 'self' 'unsafe-inline'; "  # Plotly writes its own style sheets.
        "img-src 'self' data: blob:; worker-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )


@cache
def _plotly_files() -> StaticFiles:
    spec = find_spec("plotly")  # Found, not imported: only its script is needed.
    assert spec is not None and spec.origin is not None  # noqa: PT018
    return StaticFiles(directory=Path(spec.origin).with_name("package_data"))


async def _file(files: StaticFiles, path: str, request: Request) -> Response:
    response = await files.get_response(path, request.scope)
    # Checked by ETag on each visit, so that an upgrade never mixes old and new modules.
    response.headers.update({"Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff"})
    return response


@router.get("/")
async def page(request: Request, service: Running) -> Response:
    response = await _file(STATIC, "index.html", request)
    response.headers["Content-Security-Policy"] = content_security_policy(service.settings.tile_url)
    return response


@router.get("/static/plotly.min.js")
async def plotly_script(request: Request) -> Response:
    return await _file(_plotly_files(), "plotly.min.js", request)


@router.get("/static/{path:path}")
async def static_file(path: str, request: Request) -> Response:
    return await _file(STATIC, path, request)


@router.post("/sign-in")
def sign_in(service: Running, authorization: Annotated[str, Header()] = "") -> Response:
    if not spend(service.settings, authorization.removeprefix("Bearer ")):
        raise UnauthorizedError(
            "This link was used before, or is over an hour old. Run `cellfix open` for a new one, or enter a key.",
            {"WWW-Authenticate": "Bearer"},
        )
    return JSONResponse({"key": ensure_admin_key(service.settings)}, headers={"Cache-Control": "no-store"})
