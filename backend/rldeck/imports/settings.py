"""The limits of imports that an operator can set."""

from pydantic import ByteSize
from pydantic_settings import BaseSettings

from rldeck.logs.limits import GIB, Limits
from rldeck.settings import Settings


class ImportSettings(BaseSettings):
    model_config = Settings.model_config

    max_upload_size: ByteSize = ByteSize(2 * GIB)
    max_unpacked_size: ByteSize = ByteSize(Limits.unpacked_bytes)
