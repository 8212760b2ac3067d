"""Routes that check the key before they read the body, and read only so much of it."""

from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Body, Request, Response
from fastapi.routing import APIRoute
from pydantic import GetPydanticSchema
from pydantic_core import from_json

from app.error_replies import documented
from app.keys.guards import Guard
from app.problems import InvalidError, OverLimitError

MAX_BODY_BYTES = 250_000  # Routes that take scans have limits of their own.

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class LimitedRequest(Request):
    max_bytes = MAX_BODY_BYTES

    async def stream(self) -> AsyncGenerator[bytes, None]:
        declared, received = int(self.headers.get("content-length", 0)), 0
        if declared <= self.max_bytes:
            async for chunk in super().stream():
                received += len(chunk)
                if received > self.max_bytes:
                    break
                yield chunk
        if max(declared, received) > self.max_bytes:
            raise OverLimitError(f"The body is over the limit of {self.max_bytes / 1e6:g} MB. Send it in parts.")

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
            if self.body_field:  # It is JSON, even when `curl -d` calls it a form.
                received.scope["headers"] = [pair for pair in received.scope["headers"] if pair[0] != b"content-type"]
            request = LimitedRequest(received.scope, received.receive)
            request.max_bytes = self.max_bytes
            for guard in guards:
                await guard(request)
            return await handle(request)

        return guarded

    def handler(self) -> Handler:
        return super().get_route_handler()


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


def documented_as(shape: type) -> tuple[Any, ...]:
    """Annotations for a DirectRoute's body, which is bytes to the endpoint and `shape` in the OpenAPI document."""
    return GetPydanticSchema(lambda _, schema_of: schema_of.generate_schema(shape)), Body()


def api_router(tag: str, route_class: type[GuardedRoute] = DatabaseRoute) -> APIRouter:
    failures = documented(400, 401, 403, 404, 413, 422, 429, 503)
    return APIRouter(tags=[tag], route_class=route_class, responses=failures)
