"""What an operator can set, through `RLDECK_*` variables, and the files of the data folder."""

import os
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import unquote

from pydantic import ByteSize, Field, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from rldeck.file_rules import FileRules

# A user may keep files of their own in the scratch folder. Only names that begin so are ever deleted.
WORKER_SCRATCH_PREFIX = "rldeck-worker-"
UPLOAD_SCRATCH_PREFIX = "rldeck-upload-"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="RLDECK_", env_ignore_empty=True)

    data_dir: Path = Field(default=Path("~/.rldeck"), validate_default=True)
    database_url: str | None = None
    broker_url: str | None = None
    artifacts_url: str | None = None
    token: str | None = None
    url: str | None = None
    public_url: str | None = None
    notify: str | None = Field(default=None, repr=False)
    allowed_hosts: Annotated[list[str], NoDecode] = []
    path_prefix: str = Field(default="", pattern=r"^(/[\w.~-]+)*/?$")
    allow_folders: Annotated[list[Path], NoDecode] = []
    allow_paths: bool = False
    lease_seconds: float = Field(default=30, ge=2)
    checkpoint_seconds: float = Field(default=10, gt=0)
    stall_seconds: float = Field(default=600, gt=0)
    keep_checkpoints_days: float | None = Field(default=None, ge=0)
    max_upload_size: ByteSize = ByteSize(2 << 30)
    max_unpacked_size: ByteSize = ByteSize(16 << 30)
    log_format: Literal["text", "json"] = "text"

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().resolve()

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _split(cls, hosts: str | list[str]) -> list[str]:
        return hosts.replace(",", " ").lower().split() if isinstance(hosts, str) else hosts

    @field_validator("allow_folders", mode="before")
    @classmethod
    def _split_folders(cls, folders: str | list[str]) -> list[Path]:
        names = folders.split(os.pathsep) if isinstance(folders, str) else folders
        return [Path(name).expanduser().absolute() for name in names if name]

    @field_validator("path_prefix")
    @classmethod
    def _without_slash(cls, prefix: str) -> str:
        return prefix.rstrip("/")

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{self.data_dir / 'rldeck.db'}"

    @property
    def artifacts(self) -> str:
        return self.artifacts_url or str(self.data_dir / "artifacts")

    @property
    def embedded_broker_file(self) -> Path:
        return self.data_dir / "broker.db"

    @property
    def embedded_dir(self) -> Path:
        """For the server that commands start for themselves."""
        return self.data_dir / "embedded"

    @property
    def scratch_dir(self) -> Path:
        return self.data_dir / "scratch"

    @property
    def token_file(self) -> Path:
        return self.data_dir / "token"

    @property
    def url_file(self) -> Path:
        """Holds the address of the running `rldeck up`, for local clients."""
        return self.data_dir / "url"

    def file_rules(self, more_folders: Sequence[str] = ()) -> FileRules:
        stores = [self.token_file, self.url_file, self.scratch_dir, self.embedded_dir]
        stores += [self.data_dir / "artifacts", Path(self.artifacts.removeprefix("file://"))]
        databases = [self.data_dir / "rldeck.db", self.embedded_broker_file]
        if self.database.startswith("sqlite"):
            databases.append(Path(unquote(self.database.partition(":///")[2].partition("?")[0])))
        stores += [Path(f"{file}{side}") for file in databases for side in ("", "-wal", "-shm", "-journal")]
        return FileRules(
            str(self.data_dir),
            [str(path.expanduser().absolute()) for path in stores if path != Path()],
            [*map(str, self.allow_folders), *more_folders],
            self.allow_paths,
        )

    def make_data_dir(self) -> None:
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)

    def server_token(self) -> str:
        """The configured token, else the data folder's, which is made on first use."""
        if self.token:
            return self.token
        if not self.token_file.exists():
            self.make_data_dir()
            draft = self.data_dir / f"token.{os.getpid()}"
            draft.touch(mode=0o600)
            draft.write_text(secrets.token_urlsafe(32) + "\n")
            try:
                # A link never replaces a file, so processes that start together agree on one token.
                os.link(draft, self.token_file)
            except FileExistsError:
                pass
            finally:
                draft.unlink(missing_ok=True)
        token = self.token_file.read_text().strip()
        if not token:
            raise OSError(f"{self.token_file} is empty. Delete it, and a new token is made.")
        return token
