"""A route names the scope that it needs by the type of its `caller` parameter."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from app.keys.caller import Caller, Scope


class Guard(HTTPBearer):
    def __init__(self, scope: Scope) -> None:
        super().__init__(scheme_name="key", description="The admin key, or one made by `POST /keys`.")
        self.scope = scope

    async def __call__(self, request: Request) -> Caller:  # type: ignore[override]
        if "caller" not in request.scope:
            scheme, _, secret = request.headers.get("authorization", "").partition(" ")
            keys = request.state.service.keys
            request.scope["caller"] = await keys.admit(
                secret.strip() if scheme.lower() == "bearer" else None, self.scope
            )
        caller: Caller = request.scope["caller"]
        return caller


Locator = Annotated[Caller, Depends(Guard("locate"))]
Surveyor = Annotated[Caller, Depends(Guard("survey"))]
Admin = Annotated[Caller, Depends(Guard("admin"))]
Monitor = Annotated[Caller, Depends(Guard("metrics"))]
