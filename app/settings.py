"""What an operator can set: `CELLFIX_*` variables, or a `.env` file in the current folder."""

import re
from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    """Each field is explained in `.env.example`."""

    model_config = SettingsConfigDict(
        env_prefix="CELLFIX_", env_file=".env", env_ignore_empty=True, extra="ignore", hide_input_in_errors=True
    )

    data_dir: Path = user_data_path("cellfix")
    database_url: SecretStr | None = None
    admin_key: SecretStr | None = None
    connect_timeout_s: int = Field(3, ge=2)
    refresh_interval_s: float = Field(1, gt=0)
    model_cache_mb: float = Field(1024, gt=0)
    max_upload_mb: float = Field(256, gt=0)
    child_processes: int = Field(2, ge=1)
    access_log: bool = True
    worker_timeout_s: float = Field(20, gt=0)
    job_tries: int = Field(3, ge=1)
    tile_url: str = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"
    tile_attribution: str = "© OpenStreetMap contributors"

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().absolute()

    @field_validator("database_url")
    @classmethod
    def _known_kind(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not re.match(r"postgres(ql)?(\+\w+)?://|sqlite:///(?!:memory:).", url.get_secret_value()):
            raise ValueError("give postgresql://USER:PASSWORD@HOST/DATABASE, or leave it unset for SQLite")
        return url

    @property
    def admin_key_file(self) -> Path:
        return self.data_dir / "admin.key"

    def make_data_dir(self) -> None:
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
