"""Rate limits. A key has a bucket that holds a minute's requests and refills evenly.

A bucket is one number, the time at which it is full again: at 120 requests a minute, each puts that off by 0.5 s.
"""

import asyncio
import math
import time
from contextlib import suppress
from dataclasses import dataclass

import sqlalchemy as sa

from app.database import OUTAGE_ERRORS, Database
from app.problems import RateLimitedError
from app.tables import KeyUse

MINUTE_S = 60


@dataclass(slots=True)
class Spending:
    since_s: float
    cost_s: float = 0


class Rates:
    """Each process decides from memory, and settles with the others through the database as it goes."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._full_at_s: dict[str, float] = {}
        self._unshared: dict[str, Spending] = {}

    def admit(self, key_id: str, per_minute: int) -> None:
        """Spends one request, or raises when the bucket is empty."""
        wait_s = self._full_at_s.get(key_id, 0) - time.time() - (MINUTE_S - MINUTE_S / per_minute)
        if wait_s > 0:
            detail = f"This key may make {per_minute} requests a minute. Try again in {math.ceil(wait_s)} s."
            raise RateLimitedError(detail, {"Retry-After": str(math.ceil(wait_s))})
        self.spend(key_id, per_minute, 1)

    def spend(self, key_id: str, per_minute: int, requests: int) -> None:
        now_s, cost_s = time.time(), requests * MINUTE_S / per_minute
        self._full_at_s[key_id] = max(self._full_at_s.get(key_id, 0), now_s) + cost_s
        self._unshared.setdefault(key_id, Spending(now_s)).cost_s += cost_s

    async def share_forever(self, interval_s: float) -> None:
        while True:
            await asyncio.sleep(interval_s)
            if self._unshared:
                with suppress(*OUTAGE_ERRORS):  # Then each process limits on its own.
                    await self._share()

    async def _share(self) -> None:
        spent, self._unshared = self._unshared, {}
        for key_id, full_at_s in (await asyncio.to_thread(self._report, spent)).items():
            meanwhile_s = self._unshared[key_id].cost_s if key_id in self._unshared else 0
            self._full_at_s[key_id] = max(self._full_at_s[key_id], full_at_s + meanwhile_s)

    def _report(self, spent: dict[str, Spending]) -> dict[str, float]:
        since_s = sa.bindparam("since_s", type_=sa.Double)
        later = sa.case((KeyUse.full_at_s > since_s, KeyUse.full_at_s), else_=since_s) + sa.bindparam("cost_s")
        spend = sa.update(KeyUse).filter_by(key_id=sa.bindparam("id")).values(full_at_s=later)
        # One order everywhere, or two processes could deadlock.
        rows = [{"id": key_id, "since_s": it.since_s, "cost_s": it.cost_s} for key_id, it in sorted(spent.items())]
        with self._database.write() as session:
            session.connection().execute(spend, rows)
            return dict(
                session.execute(sa.select(KeyUse.key_id, KeyUse.full_at_s).where(KeyUse.key_id.in_(spent))).all()
            )
