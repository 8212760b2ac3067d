"""Sign-in links. A link is printed, so it may end up in a log: it holds a code that works once, never the key.

A code is a file in the data folder. So only someone who could read the admin key there can make one.
"""

import hashlib
import secrets
import time
from contextlib import suppress
from pathlib import Path

from app.settings import Settings

VALID_S = 3600


def sign_in_link(settings: Settings, url: str) -> str:
    """A link to the page at `url`. Browsers do not send what follows the `#`."""
    settings.make_data_dir()
    _folder(settings).mkdir(mode=0o700, exist_ok=True)
    _forget_expired(settings)
    code = secrets.token_urlsafe(18)
    _file(settings, code).touch(mode=0o600)
    return f"{url.rstrip('/')}/#sign-in={code}"


def spend(settings: Settings, code: str) -> bool:
    """Whether the code was still good. Of two callers with the same code, one gets True."""
    _forget_expired(settings)
    try:
        _file(settings, code).unlink()
    except OSError:
        return False
    return True


def _folder(settings: Settings) -> Path:
    return settings.data_dir / "sign-in"


def _file(settings: Settings, code: str) -> Path:
    return _folder(settings) / hashlib.sha256(code.encode()).hexdigest()


def _forget_expired(settings: Settings) -> None:
    for file in _folder(settings).glob("*"):
        with suppress(FileNotFoundError):
            if file.stat().st_mtime < time.time() - VALID_S:
                file.unlink()
