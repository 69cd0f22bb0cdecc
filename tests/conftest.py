import gc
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


# These ask little of a server, and starting one for each would take longer than their tests of it.
SMALL_FOLDERS = {"diagnostics", "envs", "models", "rollouts", "zoo"}


def _group_of(test_file):
    return "small" if test_file.parent.name in SMALL_FOLDERS else test_file.parent.name


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A group's tests run in one process, in order, and so meet the same server however many run beside."""
    items.sort(key=lambda item: _group_of(item.path))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(_group_of(item.path)))


def pytest_collection_finish():
    gc.freeze()  # or each full collection would search torch and all else that the tests import


@pytest.fixture(scope="session")
def _server_by_group():
    running = {}
    yield running
    for each in running.values():
        each.stop()


@pytest.fixture(scope="module", autouse=True)
def _stop_earlier_server(request, _server_by_group):
    for group in _server_by_group.keys() - {_group_of(request.path)}:
        _server_by_group.pop(group).stop()


@pytest.fixture(scope="module")
def server(request, tmp_path_factory, _server_by_group):
    """One server for a group's tests that need not stop it. They share it: name a project of your own."""
    group = _group_of(request.path)
    if group not in _server_by_group:
        _server_by_group[group] = Server(tmp_path_factory.mktemp("server") / "data", plugins=PLUGINS).start()
    return _server_by_group[group]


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
