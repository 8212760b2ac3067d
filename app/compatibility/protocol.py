"""What sets these routes apart from the rest: the key may be in the query, and errors have Google's shape."""

from typing import Annotated, Any

from fastapi import Depends, Request, Response, Security
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import APIKeyQuery
from pydantic import BaseModel

from app.error_replies import invalid
from app.keys.caller import Caller
from app.keys.guards import Guard
from app.problems import ProblemError
from app.routing import DatabaseRoute, GuardedRoute, Handler

# Our status -> the protocol's status, domain, reason and message.
_UNAVAILABLE = 503, "global", "serviceUnavailable", "Service Unavailable"
_ERRORS = {
    401: (400, "usageLimits", "keyInvalid", "Missing or invalid API key."),
    403: (403, "global", "forbidden", "Forbidden"),
    404: (404, "geolocation", "notFound", "Not found"),
    413: (413, "global", "uploadTooLarge", "Request Too Large"),
    422: (400, "global", "parseError", "Parse Error"),
    429: (403, "usageLimits", "userRateLimitExceeded", "User Rate Limit Exceeded"),
}


class Cause(BaseModel):
    domain: str
    reason: str
    message: str


class Failure(BaseModel):
    errors: list[Cause]
    code: int
    message: str


class ProtocolError(BaseModel):
    error: Failure
    details: dict[str, str] | None = None


FAILURES: dict[int | str, dict[str, Any]] = {status: {"model": ProtocolError} for status in (400, 403, 404, 413, 503)}


class QueryGuard(Guard):
    async def __call__(self, request: Request) -> Caller:  # type: ignore[override]
        if "caller" not in request.scope and (secret := request.query_params.get("key")):
            request.scope["caller"] = await request.state.service.keys.admit(secret, self.scope)
        return await super().__call__(request)


Locator = Annotated[Caller, Depends(QueryGuard("locate"))]
Surveyor = Annotated[Caller, Depends(QueryGuard("survey"))]
KEY_IN_QUERY = Security(APIKeyQuery(name="key", scheme_name="key in the query", auto_error=False))  # for the docs


class ProtocolRoute(GuardedRoute):
    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def translated(request: Request) -> Response:
            try:
                return await handle(request)
            except RequestValidationError as error:
                return _reply(invalid(error.errors()))
            except ProblemError as problem:
                return _reply(problem)

        return translated


class ProtocolDatabaseRoute(ProtocolRoute, DatabaseRoute):
    pass


def _reply(problem: ProblemError) -> Response:
    status, domain, reason, message = _ERRORS.get(problem.status, _UNAVAILABLE)
    failure = Failure(errors=[Cause(domain=domain, reason=reason, message=message)], code=status, message=message)
    # Clients compare these two bodies whole, so only the others carry our own words.
    fixed = reason in ("notFound", "keyInvalid")
    details = None if fixed else {"decode" if reason == "parseError" else "cause": problem.detail}
    body = ProtocolError(error=failure, details=details).model_dump(exclude_none=True)
    return JSONResponse(body, status, None if fixed else problem.headers)
