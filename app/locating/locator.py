"""Choosing the model for a window, and asking it."""

import asyncio
import time
from typing import TYPE_CHECKING, NamedTuple, Self

from app.catalogue.cache import Loaded, ModelCache
from app.keys.caller import Caller
from app.locating.grouping import locate_in_group
from app.monitoring.metrics import WINDOWS_LOCATED, WINDOWS_REFUSED
from app.problems import DamagedModelError, NoModelError, NotLocatedError
from models.errors import NotHereError
from models.scans import ECI, PCI, Query, Window

if TYPE_CHECKING:
    from models.model import Fix

# Without `site`, this many of the likeliest sites are asked.
SITES_TRIED = 5


class Batch(NamedTuple):
    """What the windows of one request share."""

    since: float
    turns: asyncio.Lock

    @classmethod
    def begin(cls) -> Self:
        return cls(time.monotonic(), asyncio.Lock())


async def locate_window(
    models: ModelCache,
    caller: Caller,
    window: Window,
    site: str | None = None,
    model_id: str | None = None,
    top_k: int = 1,
    confidence: float = 0.9,
    batch: Batch | None = None,
) -> tuple[Loaded, "Fix"]:
    """Raises a 404 problem rather than guess."""
    query, (since, turns) = Query(window, top_k, confidence), batch or (time.monotonic(), None)
    try:
        if site is None and model_id is None:
            answer = await _anywhere(models, caller, query, since, turns)
        else:
            loaded = await named_model(models, caller, site, model_id, since)
            answer = loaded, await locate_in_group(loaded.model, query, turns)
    except NotHereError as error:
        WINDOWS_REFUSED.inc()
        raise NotLocatedError(str(error)) from None
    WINDOWS_LOCATED.inc()
    return answer


async def named_model(
    models: ModelCache, caller: Caller, site: str | None, model_id: str | None, since: float | None = None
) -> Loaded:
    if site is not None:
        caller.require_site(site)
        if model_id is None:
            return await models.of_site(site, since)
    assert model_id is not None
    owner = await models.site_of(model_id)
    if owner is None or not caller.sees(owner) or site not in (None, owner):
        raise NoModelError("There is no model with this id" + (f" in site {site!r}." if site else "."))
    return await models.by_id(model_id, owner)


async def _anywhere(
    models: ModelCache, caller: Caller, query: Query, since: float, turns: asyncio.Lock | None
) -> tuple[Loaded, "Fix"]:
    answers: list[tuple[Loaded, Fix]] = []
    reasons: dict[str, str] = {}
    for last_look in (False, True):
        for site in _likeliest_sites(models, caller, query.window):
            if site in reasons:
                continue
            try:
                loaded = await models.of_site(site, since)
                answers.append((loaded, await locate_in_group(loaded.model, query, turns)))
            except (NotHereError, NoModelError, DamagedModelError) as error:
                reasons[site] = getattr(error, "detail", str(error))
        if answers:
            return max(answers, key=lambda answer: answer[1].fit)
        if not last_look and not models.refresher.failing:
            await models.refresher.now(since)  # A job may have finished a moment ago.
    if not any(map(caller.sees, models.active)):
        if models.refresher.failing:
            await models.refresher.now()
        raise NoModelError("No site has an active model. Upload a survey, then POST /train.")
    why = " ".join(f"Site {site!r}: {reason}" for site, reason in reasons.items())
    raise NotHereError(f"The window fits no site. {why or 'None of its cells has been surveyed.'}")


def _likeliest_sites(models: ModelCache, caller: Caller, window: Window) -> list[str]:
    """The sites that know some of the cells. PCIs repeat everywhere, so a known ECI counts for more than any."""
    pcis, ecis = (set(window.readings[:, field].tolist()) for field in (PCI, ECI))
    known = {
        site: (len(ecis & listed.ecis), len(pcis & listed.pcis), -len(listed.pcis))
        for site, listed in models.active.items()
        if caller.sees(site) and not (listed.pcis.isdisjoint(pcis) and listed.ecis.isdisjoint(ecis))
    }
    return sorted(known, key=known.__getitem__, reverse=True)[:SITES_TRIED]
