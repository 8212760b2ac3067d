"""The models that an API process serves: held in memory up to a bound, and kept in step with the database."""

import asyncio
import ctypes
import time
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import sqlalchemy as sa
from starlette.concurrency import run_in_threadpool

from app.catalogue.store import open_model, read_content
from app.database import OUTAGE_ERRORS, Database
from app.monitoring.logs import log
from app.monitoring.metrics import MODELS_CORRUPT, MODELS_LOADED
from app.problems import DamagedModelError, NoModelError, ProblemError, UnavailableError
from app.refreshing import Refresher
from app.settings import Settings
from app.tables import Site, StoredModel

if TYPE_CHECKING:
    from models.model import Model

RETRY_DAMAGED_S = 30


@dataclass(frozen=True, slots=True)
class Listed:
    """What is known of an active model without loading it."""

    id: str
    site: str
    memory_bytes: int
    pcis: frozenset[int]
    ecis: frozenset[int]


@dataclass(frozen=True, slots=True)
class Loaded:
    id: str
    site: str
    model: "Model"


class ModelCache:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.refresher = Refresher(self._refresh, settings)
        self.active: dict[str, Listed] = {}  # By site.
        self._database = database
        self._budget_bytes = settings.model_cache_mb * 1e6
        self._loaded: OrderedDict[str, Loaded] = OrderedDict()  # By id, least recently used first.
        self._loading: dict[str, asyncio.Task[Loaded]] = {}
        self._serving: dict[str, str] = {}  # Each site's last active model that loaded.
        self._damaged: dict[str, tuple[float, str]] = {}  # When each was refused, and why.
        self._loader = ThreadPoolExecutor(1)  # One at a time, so that loading too is bounded in memory.

    async def of_site(self, site: str, since: float | None = None) -> Loaded:
        """The site's active model; or the one before, while that one is loading or if it is damaged."""
        if site not in self.active:
            await self.refresher.now(since)  # A job may have finished a moment ago.
        if site not in self.active:
            raise NoModelError(f"Site {site!r} has no active model. Upload a survey to it, then POST /train.")
        model_id = self.active[site].id
        return self._held(model_id) or self._held(self._serving.get(site, "")) or await self.by_id(model_id, site)

    async def by_id(self, model_id: str, site: str) -> Loaded:
        return self._held(model_id) or await asyncio.shield(self._start_loading(model_id, site))

    async def site_of(self, model_id: str) -> str | None:
        """None if there is no such model."""
        if model_id in self._loaded:
            return self._loaded[model_id].site
        return await self.refresher.unless_down(lambda: run_in_threadpool(self._read_site, model_id))

    async def catch_up(self, site: str) -> None:
        """Returns once this process serves what the database says is the site's active model, if it can."""
        with suppress(ProblemError):
            await self.refresher.now()
            if (listed := self.active.get(site)) and listed.id in self._loading:
                await self.by_id(listed.id, site)

    def _held(self, model_id: str) -> Loaded | None:
        if model_id in self._loaded:
            self._loaded.move_to_end(model_id)
        return self._loaded.get(model_id)

    def _start_loading(self, model_id: str, site: str) -> asyncio.Task[Loaded]:
        if model_id not in self._loading:
            task = self._loading[model_id] = asyncio.create_task(self._load(model_id, site))
            task.add_done_callback(lambda _: task.cancelled() or task.exception())  # No one may be waiting.
        return self._loading[model_id]

    async def _load(self, model_id: str, site: str) -> Loaded:
        try:
            refused_at, reason = self._damaged.get(model_id, (-RETRY_DAMAGED_S, ""))
            if time.monotonic() < refused_at + RETRY_DAMAGED_S:
                raise DamagedModelError(reason)
            model = await self.refresher.unless_down(
                lambda: asyncio.wrap_future(self._loader.submit(self._read_model, model_id))
            )
        finally:
            del self._loading[model_id]
        loaded = self._loaded[model_id] = Loaded(model_id, site, model)
        self._note_serving(site)
        while len(self._loaded) > 1 and self._bytes_held() > self._budget_bytes:
            self._loaded.popitem(last=False)
        return loaded

    def _read_site(self, model_id: str) -> str | None:
        with self._database.read() as session:
            return session.scalar(sa.select(StoredModel.site).filter_by(id=model_id))

    def _read_model(self, model_id: str) -> "Model":
        try:
            with self._database.read() as session:
                content = read_content(session, model_id)
            model = open_model(model_id, content)
        except OUTAGE_ERRORS as error:
            raise UnavailableError from error
        except DamagedModelError as error:
            self._damaged[model_id] = time.monotonic(), error.detail
            MODELS_CORRUPT.inc()
            log.error(error.detail, extra={"model_id": model_id})
            raise
        _release_freed_memory()
        MODELS_LOADED.inc()
        log.info("model loaded", extra={"model_id": model_id})
        return model

    def _bytes_held(self) -> int:
        return sum(loaded.model.nbytes for loaded in self._loaded.values())

    def _note_serving(self, site: str) -> None:
        """Once a site's active model is in memory, the one before it gives up its place."""
        if (listed := self.active.get(site)) and listed.id in self._loaded and self._serving.get(site) != listed.id:
            self._loaded.pop(self._serving.get(site, ""), None)
            self._serving[site] = listed.id

    async def _refresh(self) -> None:
        self.active, deleted = await asyncio.to_thread(self._read_list, set(self._loaded))
        for model_id in deleted:
            self._loaded.pop(model_id, None)
        self._serving = {site: model_id for site, model_id in self._serving.items() if site in self.active}
        # Load ahead of need, which keeps first answers quick and carries them through an outage.
        room_bytes = self._budget_bytes - self._bytes_held()
        for site, listed in self.active.items():
            if listed.id in self._loaded:
                self._note_serving(site)
            elif self._serving.get(site) in self._loaded or listed.memory_bytes <= room_bytes:
                room_bytes -= listed.memory_bytes
                self._start_loading(listed.id, site)

    def _read_list(self, loaded: set[str]) -> tuple[dict[str, Listed], set[str]]:
        """The active models by site, and which of the loaded ones have been deleted."""
        active = {}
        with self._database.read() as session:
            for site, model_id in session.execute(sa.select(Site.name, Site.active_model_id)).all():
                if (known := self.active.get(site)) and known.id == model_id:
                    active[site] = known
                elif model_id:
                    facts = sa.select(StoredModel.memory_bytes, StoredModel.cells).filter_by(id=model_id)
                    for size, cells in session.execute(facts):
                        active[site] = Listed(model_id, site, size, frozenset(cells["pcis"]), frozenset(cells["ecis"]))
            inactive = loaded - {listed.id for listed in active.values()}
            kept = session.scalars(sa.select(StoredModel.id).where(StoredModel.id.in_(inactive))) if inactive else ()
            return active, inactive.difference(kept)


def _release_freed_memory() -> None:
    """glibc would keep what loading used for the loader's thread, which needs it no more."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
