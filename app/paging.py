"""Lists come a page at a time, as `{items, next}`."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any, Generic, TypeVar

import sqlalchemy as sa
from fastapi import Depends, Query
from pydantic import BaseModel, Field
from sqlalchemy.orm import InstrumentedAttribute, Session

from app.names import Id

Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="Pass it as `cursor` for the next page. Null on the last.")


@dataclass
class Paging:
    limit: Annotated[int, Query(ge=1, le=1000)] = 100
    cursor: Annotated[Id | None, Query(description="The `next` of the page before.")] = None

    def rows(
        self,
        session: Session,
        query: sa.Select[Any],
        by: InstrumentedAttribute[str],
        *,
        descending: bool = True,
        keep: Callable[[Any], bool] | None = None,
    ) -> tuple[list[Any], str | None]:
        """A page of the query's objects and the next page's cursor. Descending ids are newest first.

        `keep` is for a condition that SQL cannot state.
        """
        if self.cursor:
            query = query.where(by < self.cursor if descending else by > self.cursor)
        query = query.order_by(by.desc() if descending else by).limit(None if keep else self.limit + 1)
        with session.scalars(query) as found:
            rows = list(islice(filter(keep, found), self.limit + 1))
        return rows[: self.limit], getattr(rows[self.limit - 1], by.key) if len(rows) > self.limit else None


Paged = Annotated[Paging, Depends()]
