"""Files on their way in and out. They have no name on disk, so not even a crash leaves one behind."""

import tempfile
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import IO, Any

from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.responses import StreamingResponse

from app import examples
from app.formats.private import masked
from app.problems import InvalidError

_FILE = {"type": "string", "format": "binary"}
# For a route's `openapi_extra`.
FILE_BODY = {
    "requestBody": {
        "required": True,
        "description": "The file, as the multipart field `file` or as the whole body.",
        "content": {
            # First, because Swagger UI loses an example when it switches from a form.
            "text/csv": {"schema": {"type": "string"}, "example": examples.SURVEY},
            "multipart/form-data": {"schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}},
            "application/octet-stream": {"schema": _FILE},
        },
    }
}


@dataclass(frozen=True)
class Upload:
    file: IO[bytes]
    filename: str | None
    fields: dict[str, str]  # The form's other fields.


@asynccontextmanager
async def received_file(request: Request) -> AsyncIterator[Upload]:
    request.state.service.children.prepare()
    request.scope["max_bytes"] = int(request.state.service.settings.max_upload_mb * 1e6)
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        with tempfile.TemporaryFile() as file:
            async for chunk in request.stream():
                file.write(chunk)
            file.seek(0)
            yield Upload(file, None, {})
        return
    async with request.form(max_files=1, max_fields=20) as form:
        part = form.get("file")
        if not isinstance(part, UploadFile):
            raise InvalidError("The form has no file in its field `file`. With curl, write `-F file=@survey.csv`.")
        filename = masked("".join(filter(str.isprintable, part.filename or "")))[:255] or None
        yield Upload(part.file, filename, {name: text for name, text in form.items() if isinstance(text, str)})


async def written_by_child(
    request: Request, task: str, media_type: str, headers: Mapping[str, str] | None = None, **arguments: Any
) -> StreamingResponse:
    """Replies with what the task writes to the path in its argument `output`."""
    file = tempfile.TemporaryFile()  # noqa: SIM115 - closed once sent
    try:
        await request.state.service.children.run(task, output=file, **arguments)
    except BaseException:
        file.close()
        raise

    def chunks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            yield from iter(lambda: file.read(1 << 20), b"")

    length = {"Content-Length": str(file.seek(0, 2))}
    return StreamingResponse(chunks(), headers={**length, **(headers or {})}, media_type=media_type)
