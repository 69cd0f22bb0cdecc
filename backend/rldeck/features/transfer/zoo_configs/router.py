from fastapi import APIRouter

from rldeck.features.transfer.zoo_configs import service
from rldeck.schemas.answers.transfer import ConvertedConfig, WrittenConfig
from rldeck.schemas.requests.transfer import ZooConfig
from rldeck.server.routing.dependencies import DatabaseDep
from rldeck.server.routing.documents import SUBMISSION, DocumentDep, document_body

router = APIRouter(tags=["specs"])


@router.post("/specs/from-zoo")
def convert_zoo_config(body: ZooConfig, database: DatabaseDep) -> ConvertedConfig:
    """Reads an RL Zoo config, whether or not its environment is installed. Nothing is created."""
    return service.read(database, body)


@router.post("/specs/to-zoo", openapi_extra=document_body(SUBMISSION))
def write_zoo_config(document: DocumentDep, database: DatabaseDep) -> WrittenConfig:
    """Writes a spec as an RL Zoo hyperparameter file, whether or not its environment is installed."""
    return service.write(database, document)
