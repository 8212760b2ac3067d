"""The names and ids that requests may hold. Control characters would upset PostgreSQL or a terminal."""

from typing import Annotated, Any

from pydantic import StringConstraints

DEFAULT_SITE = "default"

# A site's name has to fit in a segment of a path.
SITE_NAME: dict[str, Any] = {"max_length": 64, "pattern": r"^[^\x00-\x20\x7f/.][^\x00-\x1f\x7f/]*$"}
LABEL: dict[str, Any] = {"max_length": 255, "pattern": r"^[^\x00-\x1f\x7f]*$"}
# Each pattern in words, for error messages.
RULES = {
    SITE_NAME["pattern"]: "A site's name is not empty, has no slash or control character, and no dot or space first",
    LABEL["pattern"]: "Control characters are not allowed",
}

SiteName = Annotated[str, StringConstraints(**SITE_NAME)]
Label = Annotated[str, StringConstraints(**LABEL)]
Id = Label
