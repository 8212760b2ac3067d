"""Failures that the caller is told of, as RFC 9457 problems. `detail` names the cause, and what to do."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, ClassVar

from starlette.exceptions import HTTPException


class ProblemError(HTTPException):
    status: ClassVar[int]
    kind: ClassVar[str]

    def __init__(self, detail: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(self.status, detail, headers)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.detail, self.headers)

    def body(self) -> dict[str, Any]:
        return problem_body(self.status, self.kind, self.detail)


def problem_body(status: int, kind: str, detail: str) -> dict[str, Any]:
    title = HTTPStatus(status).phrase
    return {"type": f"urn:cellfix:problem:{kind}", "title": title, "status": status, "detail": detail}


class UnauthorizedError(ProblemError):
    status, kind = 401, "unauthorized"


class ForbiddenError(ProblemError):
    status, kind = 403, "forbidden"


class NotFoundError(ProblemError):
    status, kind = 404, "not-found"


class NoModelError(NotFoundError):
    kind = "no-model"


class NotLocatedError(NotFoundError):
    kind = "not-located"


class ConflictError(ProblemError):
    status, kind = 409, "conflict"


class DamagedModelError(ConflictError):
    kind = "corrupt-model"


class OverLimitError(ProblemError):
    status, kind = 413, "too-large"


class InvalidError(ProblemError):
    status, kind = 422, "invalid-request"


class UnreadableFileError(InvalidError):
    kind = "unreadable-file"


class RateLimitedError(ProblemError):
    status, kind = 429, "rate-limited"


class UnavailableError(ProblemError):
    status, kind = 503, "unavailable"

    def __init__(
        self,
        detail: str = "The database cannot be reached. Try again shortly.",
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(detail, headers or {"Retry-After": "2"})
