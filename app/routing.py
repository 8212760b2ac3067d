"""Routes that check the key before they read the body, and read only so much of it."""

from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Any, TypeVar, get_type_hints

import sqlalchemy as sa
from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json
from sqlalchemy.orm import Session

from app.error_replies import documented, invalid
from app.keys.caller import Caller
from app.keys.guards import Guard
from app.problems import InvalidError, NotFoundError, OverLimitError, UnavailableError
from app.tables import Job, StoredModel, Survey

MAX_BODY_BYTES = 8_000_000  # Uploads have a limit of their own.

Handler = Callable[[Request], Coroutine[Any, Any, Response]]
Owned = TypeVar("Owned", Survey, StoredModel, Job)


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
    def get_route_handler(self) -> Handler:
        guards = [needed.call for needed in self.dependant.dependencies if isinstance(needed.call, Guard)]
        handle = self.handler()

        async def guarded(received: Request) -> Response:
            request = LimitedRequest(received.scope, received.receive)
            for guard in guards:
                await guard(request)
            return await handle(request)

        return guarded

    def handler(self) -> Handler:
        return super().get_route_handler()


class DatabaseRoute(GuardedRoute):
    """In an outage it answers at once, instead of tying up a thread until the connection times out."""

    def handler(self) -> Handler:
        handle = super().handler()

        async def unless_down(request: Request) -> Response:
            if request.state.service.keys.refresher.failing:
                raise UnavailableError
            return await handle(request)

        return unless_down


class DirectRoute(GuardedRoute):
    """For the hot path: an async endpoint of `(body, caller, request)` that returns a Response.

    FastAPI documents it from its signature, but its body is validated straight from bytes, and nothing is injected.
    """

    def handler(self) -> Handler:
        adapter: TypeAdapter[Any] = TypeAdapter(get_type_hints(self.endpoint)["body"])

        async def handle(request: Request) -> Response:
            try:
                body = adapter.validate_json(await request.body())
            except ValidationError as error:
                raise invalid(error.errors(include_url=False, include_input=False)) from None
            response: Response = await self.endpoint(body, request.scope["caller"], request)
            return response

        return handle


def api_router(tag: str, route_class: type[GuardedRoute] = DatabaseRoute) -> APIRouter:
    failures = documented(400, 401, 403, 404, 413, 422, 429, 503)
    return APIRouter(tags=[tag], route_class=route_class, responses=failures)


def find(session: Session, table: type[Owned], id: str, caller: Caller) -> Owned:
    """A survey, model or job. One of a site that the caller cannot see is as absent as one that never was."""
    row = session.scalar(sa.select(table).where(table.id == id, caller.seen(table.site)))
    if row is None:
        raise NotFoundError(f"There is no {table.__tablename__.removesuffix('s')} with this id.")
    return row
