"""The names and ids that requests may hold. Control characters would upset PostgreSQL or a terminal."""

from typing import Annotated

from pydantic import StringConstraints

DEFAULT_SITE = "default"

_SITE_NAME = r"^[^\x00-\x20\x7f/.][^\x00-\x1f\x7f/]*$"  # It has to fit in a segment of a path.
_ONE_LINE = r"^[^\x00-\x1f\x7f]*$"
# Each pattern in words, for error messages.
RULES = {
    _SITE_NAME: "A site's name is not empty, has no slash or control character, and begins with no dot or space",
    _ONE_LINE: "Control characters are not allowed",
}

SiteName = Annotated[str, StringConstraints(max_length=64, pattern=_SITE_NAME)]
Label = Annotated[str, StringConstraints(max_length=255, pattern=_ONE_LINE)]
Id = Label
