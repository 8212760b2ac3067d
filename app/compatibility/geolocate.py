"""A geolocate request is one scan."""

import zlib
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from app.error_replies import invalid
from app.formats.apps.towers import LARGEST_GSM_ID, TOWER_FIELDS
from app.formats.errors import UnreadableError
from app.formats.limits import MAX_CELLS_IN_SCAN
from app.formats.window import Whole, to_window
from app.problems import InvalidError, NotLocatedError, OverLimitError
from app.routing import MAX_BODY_BYTES
from models.scans import ECI, SERVING, Window


class Tower(TypedDict, total=False):
    radioType: str | None
    mobileCountryCode: Whole | None
    mobileNetworkCode: Whole | None
    locationAreaCode: Whole | None
    cellId: Whole | None
    psc: Whole | None
    primaryScramblingCode: Whole | None
    arfcn: Whole | None
    serving: bool | None
    signalStrength: float | None
    asu: float | None
    timingAdvance: float | None


class GeolocateRequest(TypedDict, total=False):
    """Wi-Fi, Bluetooth and the fallbacks are accepted and ignored."""

    radioType: str | None
    cellTowers: Annotated[list[Tower] | None, Field(max_length=MAX_CELLS_IN_SCAN)]


_validate = TypeAdapter(GeolocateRequest).validate_json
_OURS = {theirs: ours for ours, theirs in TOWER_FIELDS.items()} | {"psc": "pci"}


def window_of(body: bytes) -> Window:
    try:
        asked = _validate(_unzipped(body).strip() or b"{}")
    except ValidationError as error:
        raise invalid(error.errors(include_url=False, include_input=False)) from None
    cells = [_reading(tower, asked.get("radioType")) for tower in asked.get("cellTowers") or ()]
    try:
        window, _ = to_window([{"cells": cells}])
    except UnreadableError as error:
        raise NotLocatedError(str(error)) from None
    # Most clients have no `serving` field. They list the serving cell first, and often know the ECI of no other.
    identified = [reading for reading in window.readings if reading[ECI] > 0]
    if identified and not any("serving" in cell for cell in cells):
        window.readings[:, SERVING] = 0
        identified[0][SERVING] = 1
    return window


def _reading(tower: Tower, radio: str | None) -> Any:
    reading: dict[str, Any] = {_OURS[name]: value for name, value in tower.items() if value is not None}
    # Traccar says "gsm" at the top whatever the modem uses, but no GSM cell has so large an id.
    if radio and not (radio.lower() == "gsm" and reading.get("eci", 0) > LARGEST_GSM_ID):
        reading.setdefault("radio", radio)
    return reading


def _unzipped(body: bytes) -> bytes:
    if not body.startswith(b"\x1f\x8b"):
        return body
    try:
        text = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, MAX_BODY_BYTES + 1)
    except zlib.error:
        raise InvalidError("The gzip is damaged.") from None
    if len(text) > MAX_BODY_BYTES:
        raise OverLimitError(f"The body unpacks to more than {MAX_BODY_BYTES / 1e6:g} MB.")
    return text
