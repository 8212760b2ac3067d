"""What one API process holds while it runs."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Annotated

from anyio import from_thread
from fastapi import Depends, Request

from app.catalogue.cache import ModelCache
from app.children import Children
from app.database import Database
from app.keys.keyring import Keyring
from app.settings import Settings


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.keys = Keyring(self.database, settings)
        self.models = ModelCache(self.database, settings)
        self.children = Children(settings)

    def catch_up_from_thread(self, site: str) -> None:
        """For a sync route that changed a site's models: this process then answers accordingly at once."""
        from_thread.run(self.models.catch_up, site)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        # Routes have a pool of their own. In this one, waiting for children must leave threads for the chores.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(self.settings.child_processes + 16))
        chores = (
            self.keys.refresher.forever(),
            self.keys.rates.share_forever(self.settings.refresh_interval_s),
            self.models.refresher.forever(),
        )
        tasks = [asyncio.create_task(chore) for chore in chores]
        yield
        for task in tasks:
            task.cancel()
        self.children.close()
        self.database.engine.dispose()


async def _service(request: Request) -> Service:
    service: Service = request.state.service
    return service


Running = Annotated[Service, Depends(_service)]
