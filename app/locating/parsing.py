"""From a body's bytes to what is asked, quickly and in bounded memory."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta
from pydantic import TypeAdapter, ValidationError

from app import names
from app.error_replies import invalid_json
from app.formats.errors import UnreadableError
from app.formats.window import PlainScan, plain_to_window, to_window
from app.locating import shapes
from app.problems import InvalidError, OverLimitError
from models.scans import Window

MAX_REQUEST_BYTES = 4_000_000
# Parsed, a value takes hundreds of bytes, however short its text. 600 scans of 20 full readings have 160,000.
MAX_VALUES = 200_000


class Asked(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """A `LocateRequest` as most devices write it, which decodes several times faster than pydantic validates."""

    scans: Annotated[list[PlainScan], Meta(min_length=1, max_length=shapes.MAX_SCANS)]
    site: Annotated[str, Meta(**names.SITE_NAME)] | None = None
    model_id: Annotated[str, Meta(**names.LABEL)] | None = None
    top_k: Annotated[int, Meta(**shapes.TOP_K_RANGE)] = shapes.TOP_K
    confidence: Annotated[float, Meta(**shapes.CONFIDENCE_RANGE)] = shapes.CONFIDENCE


# A batch is only split, so that it takes little memory and a bad request fails alone. Its requests go into a fixed
# number of places, because a list would be built to its end before its length was checked.
_PLACES: list[Any] = [(f"_{place}", msgspec.Raw, None) for place in range(shapes.MAX_BATCH)]
_Requests = msgspec.defstruct("Requests", _PLACES, array_like=True, forbid_unknown_fields=True)
_split = msgspec.json.Decoder(msgspec.defstruct("Batch", [("requests", _Requests)], forbid_unknown_fields=True)).decode
_decode = msgspec.json.Decoder(Asked).decode
_validate = TypeAdapter(shapes.LocateRequest).validator.validate_json
_NOT_DECODED = (msgspec.DecodeError, RecursionError, UnicodeError)


def parse_request(body: bytes) -> tuple[Asked, Window, list[str]]:
    """The choices made, the window, and what was left out of it."""
    if len(body) > MAX_VALUES and (len(body) > MAX_REQUEST_BYTES or sum(map(body.count, b",[{")) > MAX_VALUES):
        limits = f"{MAX_REQUEST_BYTES / 1e6:g} MB and {MAX_VALUES:,} values"
        raise OverLimitError(f"A request may hold {limits}. Send fewer scans.")
    try:
        try:
            asked = _decode(body)
        except _NOT_DECODED:  # Pydantic takes the other spellings, and words the faults.
            fields = _validate(body)
            return Asked(**fields | {"scans": []}), *to_window(fields["scans"])
        return asked, *plain_to_window(asked.scans)
    except ValidationError as error:
        raise invalid_json(error) from None
    except UnreadableError as error:
        raise InvalidError(str(error)) from None


def split_batch(body: bytes) -> list[msgspec.Raw]:
    try:
        places = msgspec.structs.astuple(_split(body).requests)  # type: ignore[attr-defined]
    except _NOT_DECODED as error:
        expected = f'Send {{"requests": [...]}} with at most {shapes.MAX_BATCH} requests.'
        raise InvalidError(f"body: {str(error)[:200]}. {expected}") from None
    return [request for request in places if request is not None]
