"""Keeping a copy of something in the database fresh in memory, and so noticing when the database is gone."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from sqlalchemy.exc import SQLAlchemyError

from app.monitoring.logs import log
from app.problems import UnavailableError
from app.settings import Settings

_TICK_S = 0.25

Result = TypeVar("Result")


class Refresher:
    """Runs `refresh` on a timer and on demand, one run at a time, and knows whether the last one failed."""

    def __init__(self, refresh: Callable[[], Awaitable[None]], settings: Settings) -> None:
        self.failing = False
        self._refresh = refresh
        self._settings = settings
        self._began = 0.0
        self._lock = asyncio.Lock()
        self._waiting: set[asyncio.Timeout] = set()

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

    async def unless_down(self, work: Callable[[], Awaitable[Result]]) -> Result:
        """Raises a 503 problem if the database is down, or as soon as it is found to hang."""
        if self.failing:
            raise UnavailableError
        working = asyncio.ensure_future(work())
        working.add_done_callback(lambda _: working.cancelled() or working.exception())  # No one may be waiting.
        try:
            async with asyncio.timeout(None) as patience:
                self._waiting.add(patience)
                return await asyncio.shield(working)  # Or the timeout would wait for a thread that is stuck.
        except TimeoutError as error:
            raise UnavailableError from error
        finally:
            self._waiting.discard(patience)
            working.cancel()

    async def _run(self) -> None:
        self._began = time.monotonic()
        try:
            await self._refresh_unless_hung()
        except (SQLAlchemyError, TimeoutError) as error:
            if not self.failing:
                log.error("cannot read the database: is it up, and has `cellfix migrate` run?", exc_info=error)
            self.failing = True
            # A database that refuses fails its callers itself. One that hangs would keep them for good.
            while self._waiting and time.monotonic() - self._began >= self._settings.connect_timeout_s:
                self._waiting.pop().reschedule(0)
        else:
            if self.failing:
                log.info("the database is back")
            self.failing = False

    async def _refresh_unless_hung(self) -> None:
        # Waiting is counted in ticks, so that a stall of this process is not blamed on the database.
        refresh = asyncio.ensure_future(self._refresh())
        try:
            for _ in range(round((self._settings.connect_timeout_s + 1) / _TICK_S)):
                await asyncio.wait([refresh], timeout=_TICK_S)
                if refresh.done():
                    return refresh.result()
        finally:
            refresh.cancel()
        raise TimeoutError
