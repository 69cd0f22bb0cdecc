"""Lets an API with no worker take submissions."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from rldeck.spec import Catalogue, EnvInfo, SpaceInfo
from rldeck.store import workers
from rldeck.store.database import Database
from rldeck.store.tables import Worker
from rldeck_engine.catalogue import open_plugins
from rldeck_engine.plugins import PluginError, loaded_plugins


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


def build_catalogue(
    plugins: Sequence[str] | None = None, *, allow_paths: bool = False, cache_dir: Path | None = None
) -> Catalogue:
    """Describe this machine with the given plugins, by default those loaded in this process.

    Raises `PluginError` if a plugin does not load.
    """
    names = loaded_plugins() if plugins is None else plugins
    with tempfile.TemporaryDirectory() as scratch:
        catalogue = open_plugins(
            names, Path(scratch), allow_paths=allow_paths, cache_dir=cache_dir
        ).catalogue()
    for plugin in catalogue.plugins:
        if plugin.error:
            raise PluginError(plugin.error)
    return catalogue
