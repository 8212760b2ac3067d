"""Rate limits: a bucket for each key, which holds a minute's requests and refills evenly."""

import asyncio
import math
import time
from contextlib import suppress
from dataclasses import dataclass, field

import sqlalchemy as sa

from app.database import OUTAGE_ERRORS, Database
from app.problems import RateLimitedError
from app.tables import KeyUse


@dataclass(slots=True)
class Bucket:
    left: float
    filled_at: float = field(default_factory=time.monotonic)
    unreported: int = 0
    total: int | None = None  # Over every process, at the last report.


class Rates:
    """Each process keeps its own buckets, and takes from them what the others report having let through."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._buckets: dict[str, Bucket] = {}

    def admit(self, key_id: str, per_minute: int) -> None:
        """Spends one request, or raises when the bucket is empty."""
        bucket = self._buckets.get(key_id) or self._buckets.setdefault(key_id, Bucket(per_minute))
        now = time.monotonic()
        bucket.left = min(per_minute, bucket.left + (now - bucket.filled_at) * per_minute / 60)
        bucket.filled_at = now
        if bucket.left < 1:
            wait_s = math.ceil((1 - bucket.left) * 60 / per_minute)
            detail = f"This key may make {per_minute} requests a minute. Try again in {wait_s} s."
            raise RateLimitedError(detail, {"Retry-After": str(wait_s)})
        self.spend(key_id, 1)

    def spend(self, key_id: str, requests: int) -> None:
        bucket = self._buckets[key_id]
        bucket.left -= requests
        bucket.unreported += requests

    async def share_forever(self, interval_s: float) -> None:
        while True:
            await asyncio.sleep(interval_s)
            with suppress(*OUTAGE_ERRORS):  # Then each process limits on its own.
                await self._share()

    async def _share(self) -> None:
        spent = {key_id: bucket.unreported for key_id, bucket in self._buckets.items() if bucket.unreported}
        if not spent:
            return
        for key_id, total in (await asyncio.to_thread(self._report, spent)).items():
            bucket = self._buckets[key_id]
            bucket.unreported -= spent[key_id]
            if bucket.total is not None:
                bucket.left -= total - bucket.total - spent[key_id]
            bucket.total = total

    def _report(self, spent: dict[str, int]) -> dict[str, int]:
        with self._database.write() as session:
            add = sa.update(KeyUse).returning(KeyUse.requests)
            return {
                key_id: session.scalar(add.filter_by(key_id=key_id).values(requests=KeyUse.requests + requests)) or 0
                for key_id, requests in sorted(spent.items())  # One order everywhere, or processes would deadlock.
            }
