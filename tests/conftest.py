import os
import signal

# Before numpy and torch load. Tests run side by side, and small networks gain nothing from threads.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

import pytest
from hypothesis import settings

from tests.support.postgres import Postgres, find_postgres
from tests.support.server import PLUGINS, Server
from tests.support.services import S3
from tests.support.skipping import OPTIONAL, require_program

# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests run in one process, in order, and so meet the same server however many run beside."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


@pytest.fixture(scope="session")
def _server_by_folder():
    running = {}
    yield running
    for each in running.values():
        each.stop()


@pytest.fixture(scope="module")
def server(request, tmp_path_factory, _server_by_folder):
    """One server for a folder's tests that need not stop it. They share it: name a project of your own."""
    folder = request.path.parent
    if folder not in _server_by_folder:
        while _server_by_folder:
            _server_by_folder.popitem()[1].stop()
        _server_by_folder[folder] = Server(
            tmp_path_factory.mktemp("server") / "data", plugins=PLUGINS
        ).start()
    return _server_by_folder[folder]


@pytest.fixture(scope="session")
def postgres():
    programs = find_postgres() or pytest.skip("needs PostgreSQL's initdb and pg_ctl")
    with Postgres(programs) as running:
        yield running


@pytest.fixture(scope="session")
def s3():
    with S3(require_program("weed")) as running:
        yield running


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
