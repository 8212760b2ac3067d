"""Keeping a copy of something in the database fresh in memory."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from sqlalchemy.exc import SQLAlchemyError

from app.monitoring.logs import log
from app.problems import UnavailableError
from app.settings import Settings


class Refresher:
    """Runs `refresh` on a timer and on demand, one run at a time, and knows whether the last one failed."""

    def __init__(self, refresh: Callable[[], Awaitable[None]], settings: Settings) -> None:
        self.failing = False
        self._refresh = refresh
        self._settings = settings
        self._began = 0.0
        self._lock = asyncio.Lock()

    async def now(self, since: float | None = None) -> None:
        """Returns once a run that began after `since` (by default, now) has ended. Raises at once in an outage."""
        since = since or time.monotonic()
        if not self.failing:
            async with self._lock:
                if self._began < since and not self.failing:
                    await self._run()
        if self.failing:
            raise UnavailableError

    async def forever(self) -> None:
        while True:
            async with self._lock:
                await self._run()
            await asyncio.sleep(self._settings.refresh_interval_s)

    async def _run(self) -> None:
        self._began = time.monotonic()
        try:
            async with asyncio.timeout(self._settings.connect_timeout_s + 1):
                await self._refresh()
        except (SQLAlchemyError, TimeoutError) as error:
            if not self.failing:
                log.error("cannot read the database: is it up, and has `cellfix migrate` run?", exc_info=error)
            self.failing = True
        else:
            if self.failing:
                log.info("the database is back")
            self.failing = False
