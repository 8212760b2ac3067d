"""The limit: a FastAPI route that validates /locate's body and returns a constant. It has no keys, log or metrics."""

import sys

import uvicorn
from fastapi import FastAPI, Response

from app.locating.shapes import LocateRequest

app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False})


@app.post("/locate")
async def locate(body: LocateRequest) -> Response:
    return Response(b'{"position":{"lat":0,"lon":0}}', media_type="application/json")


@app.get("/readyz")
async def readiness() -> None:
    pass


if __name__ == "__main__":  # Started as `cellfix api --port PORT` is.
    uvicorn.run(app, port=int(sys.argv[-1]), access_log=False, server_header=False, proxy_headers=False)
