"""Lets an API with no worker take submissions."""

from rldeck.spec import Catalogue, EnvInfo, SpaceInfo
from rldeck.store import workers
from rldeck.store.database import Database
from rldeck.store.tables import Worker


def offer_cartpole(database: Database) -> None:
    """As a worker that has since stopped."""
    cartpole = EnvInfo(
        id="CartPole-v1",
        family="classic_control",
        observation_space=SpaceInfo(kind="box", shape=(4,)),
        action_space=SpaceInfo(kind="discrete", dtype="int64", n=2),
    )
    document = Catalogue(environments={cartpole.id: cartpole}, cores=(4,)).model_dump_json()
    with database.write() as session:
        worker = Worker(id="gone", host="", slots=1, version="", state="stopped", alive_until=0)
        worker.catalogue_digest = workers.publish_catalogue(session, document)
        session.add(worker)
