"""Fills the disk caches once, or the first test processes and servers would each do so at the same time."""

import importlib
from concurrent.futures import ThreadPoolExecutor

from tests.support.catalogues import build_catalogue
from tests.support.server import PLUGINS

if __name__ == "__main__":
    with ThreadPoolExecutor(1) as pool:
        catalogue = pool.submit(build_catalogue, [str(plugin) for plugin in PLUGINS])
        importlib.import_module("rldeck_worker.preload")
        catalogue.result()
