"""Every failure leaves as application/problem+json, and appears so in the OpenAPI document."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import iter_route_contexts
from pydantic import BaseModel, Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.database import OUTAGE_ERRORS
from app.monitoring.logs import log
from app.names import RULES
from app.problems import InvalidError, ProblemError, UnavailableError, problem_body

PROBLEM_JSON = "application/problem+json"
ANSWERED_ERRORS = (HTTPException, RequestValidationError, ClientDisconnect, *OUTAGE_ERRORS)
FAULTS_SHOWN = 5
FAULTS_READ = 2000  # Listing each takes a kilobyte.


class Problem(BaseModel):
    type: str = Field(description="Tells the kinds of failure apart.", examples=["urn:cellfix:problem:not-located"])
    title: str
    status: int
    detail: str = Field(description="The cause, where it is, and what to do.")


def invalid(faults: Sequence[Any]) -> InvalidError:
    """Pydantic's faults in a sentence each: `scans[0].cells[1].pci: Input should be a valid integer.`"""
    sentences = []
    for fault in faults[:FAULTS_SHOWN]:
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:64]}" for part in fault["loc"])
        where = path.removeprefix(".body.").removeprefix(".") or "body"
        message = RULES.get(fault.get("ctx", {}).get("pattern"), fault["msg"])
        sentences.append(f"{where}: {message.removeprefix('Value error, ').rstrip('.')}.")
    if len(faults) > FAULTS_SHOWN:
        sentences.append(f"And {len(faults) - FAULTS_SHOWN} more.")
    return InvalidError(" ".join(sentences))


def invalid_json(error: ValidationError) -> InvalidError:
    if error.error_count() > FAULTS_READ:
        return InvalidError(f"body: {error.error_count():,} fields are unknown or wrong. /docs has the right shape.")
    return invalid(error.errors(include_url=False, include_input=False))


def problem_reply(body: dict[str, Any], headers: Any = None) -> Response:
    return Response(orjson.dumps(body), body["status"], headers, PROBLEM_JSON)


async def reply_to(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = invalid(error.errors())
    elif isinstance(error, OUTAGE_ERRORS):
        log.warning("database error", exc_info=error)
        error = UnavailableError()
    elif isinstance(error, ClientDisconnect):
        error = HTTPException(400, "The connection closed before the whole body came.")
    if isinstance(error, ProblemError):
        return problem_reply(error.body(), error.headers)
    assert isinstance(error, HTTPException)
    phrase = HTTPStatus(error.status_code).phrase
    detail = "No route takes this method and path. /docs lists the routes." if error.detail == phrase else error.detail
    headers = {"Allow": _methods_of(request)} if error.status_code == 405 else error.headers
    return problem_reply(problem_body(error.status_code, phrase.lower().replace(" ", "-"), detail), headers)


def _methods_of(request: Request) -> str:
    """Of every route with this path. FastAPI gives only the first one's."""
    path = getattr(request.scope.get("route"), "path", None)
    routes = [route for route in iter_route_contexts(request.app.routes) if route.path == path]
    methods = {method for route in routes for method in route.methods or ()} or {"GET"}
    return ", ".join(sorted(methods | ({"HEAD"} if "GET" in methods else set())))


def handle_errors(app: FastAPI) -> None:
    for kind in ANSWERED_ERRORS:
        app.add_exception_handler(kind, reply_to)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's `responses` for failures with these statuses."""
    content = {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": HTTPStatus(status).phrase, "content": content} for status in statuses}
