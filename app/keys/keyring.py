"""The valid keys, held in memory so that checking one takes no SQL."""

import asyncio
import hashlib

import sqlalchemy as sa

from app.database import Database
from app.keys.admin_key import ensure_admin_key
from app.keys.caller import GRANTS, Caller, Scope
from app.keys.rates import Rates
from app.problems import ForbiddenError, UnauthorizedError
from app.refreshing import Refresher
from app.settings import Settings
from app.tables import Key

_CHALLENGE = {"WWW-Authenticate": "Bearer"}


def hashed(secret: str) -> str:
    # A key is 256 random bits, so a slow or salted hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


class Keyring:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.refresher = Refresher(self._refresh, settings)
        self.rates = Rates(database)
        self._database = database
        self._admin = {hashed(ensure_admin_key(settings)): Caller("admin", "admin")}
        self._callers = self._admin
        self._counts: tuple[int, ...] = (0, 0)

    async def admit(self, secret: str | None, scope: Scope) -> Caller:
        """Raises a 401, 403 or 429 problem; or 503 for an unknown key that cannot be looked up."""
        if not secret:
            raise UnauthorizedError("Send a key, in the header `Authorization: Bearer KEY`.", _CHALLENGE)
        digest = hashed(secret)
        if digest not in self._callers:
            await self.refresher.now()  # Another process may have made it a moment ago.
        caller = self._callers.get(digest)
        if caller is None:
            raise UnauthorizedError("The key is unknown or revoked.", _CHALLENGE)
        if scope not in GRANTS[caller.scope]:
            raise ForbiddenError(f"This takes a key with the scope `{scope}`; this one has `{caller.scope}`.")
        if caller.rate_limit:
            self.rates.admit(caller.id, caller.rate_limit)
        return caller

    def charge_extra(self, caller: Caller, requests: int) -> None:
        """For an admitted request that is worth several. It may overdraw, and the caller then waits the longer."""
        if caller.rate_limit and requests > 0:
            self.rates.spend(caller.id, caller.rate_limit, requests)

    async def _refresh(self) -> None:
        self._counts, self._callers = await asyncio.to_thread(self._read)

    def _read(self) -> tuple[tuple[int, ...], dict[str, Caller]]:
        with self._database.read() as session:
            counts = tuple(session.execute(sa.select(sa.func.count(Key.id), sa.func.count(Key.revoked_at))).one())
            if counts == self._counts:
                return counts, self._callers
            valid = sa.select(Key.sha256, Key.id, Key.scope, Key.sites, Key.rate_limit).where(Key.revoked_at.is_(None))
            return counts, self._admin | {
                digest: Caller(key_id, scope, None if sites is None else frozenset(sites), rate_limit)
                for digest, key_id, scope, sites, rate_limit in session.execute(valid)
            }
