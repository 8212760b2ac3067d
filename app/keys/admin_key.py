"""The key that makes the others."""

import os
import secrets
import tempfile
from contextlib import suppress

from app.settings import Settings


def new_secret() -> str:
    return f"cfx_{secrets.token_urlsafe(32)}"


def find_admin_key(settings: Settings) -> str | None:
    """CELLFIX_ADMIN_KEY, or else the key that the first start on this machine made."""
    if settings.admin_key:
        return settings.admin_key.get_secret_value()
    return settings.admin_key_file.read_text().strip() if settings.admin_key_file.exists() else None


def ensure_admin_key(settings: Settings) -> str:
    if find_admin_key(settings) is None:
        settings.make_data_dir()
        # Linked into place whole, with mode 0600, so that processes that start together agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=settings.data_dir) as draft, suppress(FileExistsError):
            print(new_secret(), file=draft, flush=True)
            os.link(draft.name, settings.admin_key_file)
    key = find_admin_key(settings)
    if not key:
        raise SystemExit(f"{settings.admin_key_file} is empty. Delete it to have a new admin key made.")
    return key
