from typing import Any

from fastapi import APIRouter
from pydantic import Field

from rldeck.features.catalogue.service import current_catalogue
from rldeck.features.experiments import submissions
from rldeck.schemas.base import Body
from rldeck.schemas.runs import View
from rldeck.server.routing.dependencies import DatabaseDep
from rldeck.server.routing.documents import SUBMISSION, DocumentDep, document_body
from rldeck.spec import Spec
from rldeck.zoo import from_zoo, to_zoo
from rldeck.zoo.reader import resolve_anywhere

router = APIRouter(tags=["specs"])


class ZooConfig(Body):
    yaml: str = Field(description="A hyperparameter file, one entry, or a run's `config.yml` or `args.yml`.")
    algo: str | None = Field(default=None, description="Required unless an `args.yml` names it.")
    env_id: str | None = Field(default=None, description="Required unless the files name just one.")
    args: str | None = Field(default=None, description="The `args.yml` that goes with a `config.yml`.")


class ConvertedConfig(View):
    spec: Spec
    submission: dict[str, Any] = Field(description="What the files say and no more, with any seed.")
    warnings: list[str]


class WrittenConfig(View):
    yaml: str
    warnings: list[str] = Field(description="What RL Zoo cannot run.")


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")  # the reader refuses half a character, with its line


@router.post("/specs/from-zoo")
def convert_zoo_config(body: ZooConfig, database: DatabaseDep) -> ConvertedConfig:
    """Reads an RL Zoo config, whether or not its environment is installed. Nothing is created."""
    args = _encoded(body.args) if body.args else None
    catalogue = current_catalogue(database)
    return ConvertedConfig.of(
        from_zoo(_encoded(body.yaml), body.algo, body.env_id, args=args, catalogue=catalogue)
    )


@router.post("/specs/to-zoo", openapi_extra=document_body(SUBMISSION))
def write_zoo_config(document: DocumentDep, database: DatabaseDep) -> WrittenConfig:
    """Writes a spec as an RL Zoo hyperparameter file, whether or not its environment is installed."""
    with database.read() as session:
        submission = submissions.spelled_out(session, document)
    resolution, _ = resolve_anywhere(submission, current_catalogue(database))
    return WrittenConfig.of(to_zoo(resolution.spec))
