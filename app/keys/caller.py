"""Who is calling, and what they may reach."""

from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa
from sqlalchemy.orm import InstrumentedAttribute

from app.names import DEFAULT_SITE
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

    def site_or_default(self, site: str | None) -> str:
        """The site named, if the caller may use it; with none named, the key's only site or else the default one."""
        site = site or (next(iter(self.sites)) if self.sites and len(self.sites) == 1 else DEFAULT_SITE)
        self.require_site(site)
        return site

    def require_every_site(self) -> None:
        if self.sites is not None:
            raise ForbiddenError("This takes a key that is not limited to some sites.")
