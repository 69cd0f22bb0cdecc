import os

# Before numpy and torch load. Tests run side by side, and small networks gain nothing from threads.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

import pytest
from hypothesis import settings

from tests.support.postgres import Postgres, find_postgres
from tests.support.server import PLUGINS, Server
from tests.support.services import S3
from tests.support.skipping import OPTIONAL, require_program

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for all tests that need not stop it. Others use it too: name a project of your own."""
    with Server(tmp_path_factory.mktemp("server") / "data", plugins=PLUGINS) as running:
        yield running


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
