"""Who is calling, and what they may reach."""

from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa
from sqlalchemy.orm import InstrumentedAttribute

from app.problems import ForbiddenError

Scope = Literal["locate", "survey", "admin", "metrics"]

# What a key of each scope may do.
GRANTS: dict[str, tuple[Scope, ...]] = {
    "locate": ("locate",),
    "survey": ("locate", "survey"),
    "admin": ("locate", "survey", "admin", "metrics"),
    "metrics": ("metrics",),
}


@dataclass(frozen=True, slots=True)
class Caller:
    id: str
    scope: str
    sites: frozenset[str] | None = None  # None: every site.
    rate_limit: int | None = None

    def sees(self, site: str) -> bool:
        return self.sites is None or site in self.sites

    def seen(self, site: InstrumentedAttribute[str]) -> sa.ColumnElement[bool]:
        """A WHERE clause for the rows of the caller's sites."""
        return sa.true() if self.sites is None else site.in_(self.sites)

    def require_site(self, site: str) -> None:
        """The refusal is the same whether or not the site exists."""
        if not self.sees(site):
            raise ForbiddenError(f"This key is limited to other sites: {', '.join(sorted(self.sites or ()))}.")

    def require_every_site(self) -> None:
        if self.sites is not None:
            raise ForbiddenError("This takes a key that is not limited to some sites.")
