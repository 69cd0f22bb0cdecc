"""Converting with what the workers have, and with what saved presets and trained agents bring along."""

from collections.abc import Mapping
from typing import Any

from rldeck.features.catalogue.service import current_catalogue
from rldeck.features.experiments import submissions
from rldeck.schemas.answers.transfer import ConvertedConfig, WrittenConfig
from rldeck.schemas.requests.transfer import ZooConfig
from rldeck.store.database import Database
from rldeck.zoo import from_zoo, to_zoo
from rldeck.zoo.reader import resolve_anywhere


def read(database: Database, config: ZooConfig) -> ConvertedConfig:
    args, catalogue = _encoded(config.args) if config.args else None, current_catalogue(database)
    converted = from_zoo(_encoded(config.yaml), config.algo, config.env_id, args=args, catalogue=catalogue)
    return ConvertedConfig.of(converted, spec=converted.spec.model_dump(mode="json"))


def write(database: Database, document: Mapping[str, Any]) -> WrittenConfig:
    with database.read() as session:
        submission = submissions.spelled_out(session, document)
    resolution, _ = resolve_anywhere(submission, current_catalogue(database))
    return WrittenConfig.of(to_zoo(resolution.spec))


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")  # the reader refuses half a character, with its line
