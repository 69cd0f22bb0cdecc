import gc
import os
import signal
from functools import cache

# Before numpy and torch load. Tests run side by side, and small networks gain nothing from threads.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

import pytest
from hypothesis import settings

from rldeck import Client
from rldeck.process import loading
from rldeck.store.database import Database
from rldeck.store.migrate import migrate
from tests.support import forking, selection
from tests.support.postgres import Postgres, find_postgres
from tests.support.server import PLUGINS, Server
from tests.support.services import Moto, SeaweedFS
from tests.support.skipping import OPTIONAL, require_program

# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# At Python's 700, looking for garbage takes a tenth of the time of a test that makes many objects.
gc.set_threshold(20_000)

forking.allowed = True

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run a sample of each file's tests")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        kept = selection.quick_ones(items)
        config.hook.pytest_deselected(items=list(set(items) - set(kept)))
        items[:] = kept
    selection.schedule(items)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    with loading():  # or each full collection would search torch and all else that the tests import
        return (yield)


class _SharedServer:
    running = None

    def get(self, tmp_path_factory):
        if not self.running:
            self.running = Server(tmp_path_factory.mktemp("server") / "data", plugins=PLUGINS).start()
        return self.running

    def stop(self):
        if self.running:
            self.running.stop()
            self.running = None


@pytest.fixture(scope="session")
def _shared_server():
    yield (shared := _SharedServer())
    shared.stop()


@pytest.fixture(autouse=True)
def _stop_server_after_its_last_use(request, _shared_server):
    """The files that need none come last."""
    if request.node.stash[selection.FILE_NEED] == selection.Need.NOTHING:
        _shared_server.stop()


@pytest.fixture(scope="module")
def server(tmp_path_factory, _shared_server):
    """One for each test process. Name a project of your own, and leave no job running."""
    return _shared_server.get(tmp_path_factory)


@pytest.fixture
def client(server):
    with Client(server.url, server.token) as connected:
        yield connected


@pytest.fixture(scope="session")
def postgres():
    programs = find_postgres() or pytest.skip("needs PostgreSQL's initdb and pg_ctl")
    with Postgres(programs) as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/test.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def database(database_url):
    database = Database(database_url)
    migrate(database)
    yield database
    database.close()


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def lab_on_each_database(request, tmp_path_factory):
    from tests.compare.lab import open_lab  # which loads the whole API

    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    with open_lab(tmp_path_factory.mktemp("lab"), url) as opened:
        yield opened


@pytest.fixture(scope="session")
def s3():
    program = require_program("weed", "moto_server")
    with (SeaweedFS if program.endswith("weed") else Moto)(program) as running:
        yield running


@pytest.fixture(scope="session")
def one_table_of_operators():
    """torch builds the same table anew for each export, which is a large part of its time."""
    from torch.onnx._internal.exporter._registration import ONNXRegistry

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ONNXRegistry, "from_torchlib", staticmethod(cache(ONNXRegistry.from_torchlib)))
        yield


def _fail_skip_under_ci(report):
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if OPTIONAL not in reason:
            report.outcome, report.longrepr = "failed", f"CI must have all that the tests need. {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_skip_under_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_skip_under_ci((yield))
