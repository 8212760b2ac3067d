"""Routes that check the key before they read the body, and read only so much of it."""

from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from fastapi import APIRouter, Body, Request, Response
from fastapi.routing import APIRoute, iter_route_contexts
from pydantic import GetPydanticSchema
from pydantic_core import from_json
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.error_replies import ANSWERED_ERRORS, documented, reply_to
from app.keys.guards import Guard
from app.problems import InvalidError, OverLimitError

MAX_BODY_BYTES = 250_000  # Routes that take scans have limits of their own.

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class LimitedRequest(Request):
    """A route that takes more may raise `scope["max_bytes"]` before it reads the body."""

    def __init__(self, request: Request, max_bytes: int) -> None:
        request.scope["max_bytes"], received = max_bytes, 0

        async def receive() -> Message:
            nonlocal received
            max_bytes = request.scope["max_bytes"]
            if int(request.headers.get("content-length", 0)) <= max_bytes:
                message = await request.receive()
                if (received := received + len(message.get("body", b""))) <= max_bytes:
                    return message
            raise OverLimitError(f"The body is over the limit of {max_bytes / 1e6:g} MB. Send it in parts.")

        super().__init__(request.scope, receive)

    async def json(self) -> Any:
        try:  # Unlike the standard parser, this one limits nesting and refuses NaN and broken Unicode.
            return from_json(await self.body(), allow_inf_nan=False)
        except ValueError as error:
            raise InvalidError(f"body: Invalid JSON: {error}.") from None


class GuardedRoute(APIRoute):
    max_bytes = MAX_BODY_BYTES

    def get_route_handler(self) -> Handler:
        guards = [needed.call for needed in self.dependant.dependencies if isinstance(needed.call, Guard)]
        handle = self.handler()

        async def guarded(received: Request) -> Response:
            for guard in guards:
                await guard(received)
            return await handle(LimitedRequest(received, self.max_bytes))

        return guarded

    def handler(self) -> Handler:
        handle = super().get_route_handler()

        async def as_json(request: Request) -> Response:
            if self.body_field:  # It is JSON, even when `curl -d` calls it a form.
                request.scope["headers"] = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
            return await handle(request)

        return as_json


class DatabaseRoute(GuardedRoute):
    """In an outage it answers 503 promptly, instead of waiting on a connection that may hang for good."""

    def handler(self) -> Handler:
        handle = super().handler()

        async def unless_down(request: Request) -> Response:
            response: Response = await request.state.service.keys.refresher.unless_down(lambda: handle(request))
            return response

        return unless_down


class DirectRoute(GuardedRoute):
    """For the hot path: an async endpoint of `(body, caller, request)` that takes bytes and returns a Response.

    FastAPI documents it from its signature, but neither parses nor injects anything.
    """

    def handler(self) -> Handler:
        async def handle(request: Request) -> Response:
            response: Response = await self.endpoint(await request.body(), request.scope["caller"], request)
            return response

        return handle


class Shortcut:
    """Takes a request straight to its DirectRoute. FastAPI's way there would be a fifth of /locate's time."""

    def __init__(self, app: ASGIApp, routes: Sequence[BaseRoute]) -> None:
        self.app = app
        direct = (found.route for found in iter_route_contexts(routes) if isinstance(found.route, DirectRoute))
        self.routes = {("POST", route.path): (route, route.get_route_handler()) for route in direct}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (found := self.routes.get((scope.get("method", ""), scope.get("path", "")))) is None:
            return await self.app(scope, receive, send)
        scope["route"], handle = found
        request = Request(scope, receive)
        try:
            response = await handle(request)
        except ANSWERED_ERRORS as error:
            response = await reply_to(request, error)
        return await response(scope, receive, send)


def documented_as(shape: type) -> tuple[Any, ...]:
    """Annotations for a DirectRoute's body, which is bytes to the endpoint and `shape` in the OpenAPI document."""
    return GetPydanticSchema(lambda _, schema_of: schema_of.generate_schema(shape)), Body()


def api_router(tag: str, route_class: type[GuardedRoute] = DatabaseRoute) -> APIRouter:
    failures = documented(400, 401, 403, 404, 413, 422, 429, 503)
    return APIRouter(tags=[tag], route_class=route_class, responses=failures)
