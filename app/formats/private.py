"""Numbers that name a person or a device. The API imports this, so no polars."""

import re

# In the syntax that Python and polars share.
PRIVATE_NUMBER = "|".join(
    (
        r"\d{15,}|\d\d-\d{6}-\d{6}-\d+",  # an IMEI, an IMSI or a SIM's number
        r"\B\+\d[\d ()/-]{7,}\d",  # a phone number
        r"(?P<before>^|[^\d.])(\d{1,3}\.){3}\d{1,3}\b",  # IPv4, but not the end of 2026.05.04.10.00
        r"\b[23][0-9a-fA-F]{3}(:[0-9a-fA-F]{0,4}){3,7}",  # public IPv6
    )
)


def masked(text: str) -> str:
    """For text that is stored and may quote a file's name or values."""
    return re.sub(PRIVATE_NUMBER, r"\g<before>***", text)
