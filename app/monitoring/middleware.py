"""What every request gets: an id, a line in the log and a count. Plain ASGI, because /locate pays for it too."""

import random
import re
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.error_replies import problem_reply
from app.monitoring.logs import log, request_id, write_line
from app.monitoring.metrics import count_request
from app.problems import problem_body

_CALLERS_ID = re.compile(rb"[\w.-]{1,64}")
_METHODS = {"GET", "HEAD", "POST", "DELETE"}


class Monitored:
    def __init__(self, app: ASGIApp, access_log: bool) -> None:
        self.app = app
        self.access_log = access_log

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        began = time.perf_counter()
        given = dict(scope["headers"]).get(b"x-request-id")
        name = given.decode() if given and _CALLERS_ID.fullmatch(given) else random.randbytes(8).hex()
        request_id.set(name)
        status = 0

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                marks = (b"x-request-id", name.encode()), (b"x-content-type-options", b"nosniff")
                message["headers"] = [*message["headers"], *marks]
            await send(message)

        try:
            await self.app(scope, receive, send_marked)
        except Exception:  # noqa: BLE001 - logged, and the caller gets a 500
            log.exception("request failed")
            if not status:
                detail = f"Cellfix has a fault. Its log has the place, under request_id {name}."
                await problem_reply(problem_body(500, "fault", detail))(scope, receive, send_marked)

        # The route's pattern, never the URL: that may hold a key, and would make a series of every id.
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in _METHODS else "other"
        duration_s = time.perf_counter() - began
        count_request(method, route, status, duration_s)
        if self.access_log:
            fields = {"request_id": name, "method": method, "route": route, "status": status}
            fields["duration_ms"] = round(duration_s * 1000, 2)
            fields["key_id"] = scope["caller"].id if "caller" in scope else None
            write_line("info", "request", fields)
        return None
