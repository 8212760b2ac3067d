"""The names and ids that requests may hold. Control characters would upset PostgreSQL or a terminal."""

from typing import Annotated

from pydantic import StringConstraints

DEFAULT_SITE = "default"

# A site's name is a segment of a path, so it has no slash and does not begin with a dot.
SiteName = Annotated[str, StringConstraints(max_length=64, pattern=r"^[^\x00-\x20\x7f/.][^\x00-\x1f\x7f/]*$")]
Label = Annotated[str, StringConstraints(max_length=255, pattern=r"^[^\x00-\x1f\x7f]*$")]
Id = Label
