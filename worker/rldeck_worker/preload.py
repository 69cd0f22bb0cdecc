"""Imported by the fork server, so that a job starts with all of this done.

Nothing here may run a parallel torch operation or touch CUDA: neither survives a fork.
"""

import gc
import importlib
import logging
import pkgutil
from contextlib import suppress

from rldeck.process import loading
from rldeck.settings import Settings

with loading():
    import fsspec
    import gymnasium.envs.classic_control  # noqa: F401
    from sqlalchemy.exc import ArgumentError

    import rldeck_engine.nets.torch.learner
    import rldeck_engine.training.trainer
    import rldeck_worker.scripts.job  # noqa: F401
    from rldeck.store.database import Database
    from rldeck_worker import jobs
    from rldeck_worker.rehearsal import rehearse

    # S3's library would take each job a second to load. Only its class, since a client has a thread.
    with suppress(ImportError, ValueError):  # the worker reports a wrong setting
        fsspec.get_filesystem_class(fsspec.utils.get_protocol(Settings().artifacts))
    # Likewise the database's driver. Nothing connects.
    with suppress(ImportError, ValueError, ArgumentError):
        Database(Settings().database).close()

rldeck_engine.warm_up()
for found in pkgutil.iter_modules(jobs.__path__, f"{jobs.__name__}."):
    getattr(importlib.import_module(found.name), "warm_up", lambda: None)()
try:
    rehearse()
except Exception as error:  # jobs do not depend on it
    logging.getLogger(__name__).warning(
        "Jobs will start more slowly, since their rehearsal failed: %r", error
    )
# Otherwise a job's first collection would visit, and so copy, every page that it shares with this process.
gc.freeze()
