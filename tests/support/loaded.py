"""Imported by the process from which servers are forked: all that their parts would load."""

import importlib

from rldeck.process import loading

_MODULES = (
    *("celery.concurrency.thread", "celery.worker.components", "psycopg", "s3fs"),
    *("rldeck.cli.main", "rldeck.server.launcher.parts", "rldeck.server.launcher.up", "rldeck.store.migrate"),
    *("rldeck.server.__main__", "rldeck_worker.serving", "rldeck_worker.preload", "tests.support.forking"),
    *("onnxscript", "torch._dynamo"),  # half the time of a conversion
)

for name in _MODULES:
    with loading():
        importlib.import_module(name)
with loading():
    importlib.import_module("rldeck.server.app").bare_app()  # which loads the routers
