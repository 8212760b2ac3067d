"""Raw replies of modems, turned into readings in the wire's names and units."""

from app.formats.errors import UnreadableError
from app.formats.limits import MAX_CELLS_IN_SCAN
from app.formats.modems import nordic, quectel
from app.formats.modems.fields import Cell

MAX_REPLY_CHARS = 8_192
_READERS = {"%NCELLMEAS:": nordic.read, "+QENG:": quectel.read}


def read_reply(reply: str) -> list[Cell]:
    """No cells when the modem heard none. Raises UnreadableError for anything but a known reply."""
    for prefix, read in _READERS.items():
        _, *answers = reply.upper().split(prefix)
        if answers and len(reply) <= MAX_REPLY_CHARS:
            lines = [answer.strip().replace("\r", "\n").partition("\n")[0] for answer in answers]
            try:
                cells = read([[field.strip(' "\t') for field in line.split(",")] for line in lines])
            except (ValueError, OverflowError):
                raise UnreadableError(f"The {prefix[:-1]} reply is cut short or garbled. Send it unchanged.") from None
            if len(cells) > MAX_CELLS_IN_SCAN:
                raise UnreadableError(f"The reply lists more than {MAX_CELLS_IN_SCAN} cells. Send one reply a scan.")
            return cells
    raise UnreadableError(
        f"Expected a reply of up to {MAX_REPLY_CHARS:,} characters that holds `%NCELLMEAS:` (Nordic) or `+QENG:` "
        "(Quectel). For another modem, send `cells`."
    )
