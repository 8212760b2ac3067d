"""Which service a command calls, and with which key: from its options, the environment or `.env`."""

from typing import Self

from pydantic import SecretStr
from pydantic_settings import BaseSettings

from app.keys.admin_key import find_admin_key
from app.settings import Settings
from cellfix.client import DEFAULT_URL
from cellfix.transport import given, is_local


class Connection(BaseSettings):
    model_config = Settings.model_config

    url: str = DEFAULT_URL
    key: SecretStr | None = None

    @classmethod
    def of(cls, url: str | None, key: str | None) -> Self:
        connection = cls(**given({"url": url, "key": key}))
        if "://" not in connection.url:
            connection.url = f"{'http' if is_local(f'//{connection.url}') else 'https'}://{connection.url}"
        return connection

    def secret(self) -> str | None:
        """This machine's admin key is never sent to another."""
        if self.key:
            return self.key.get_secret_value()
        return find_admin_key(Settings()) if is_local(self.url) else None
