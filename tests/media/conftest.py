import pytest

from tests.transfer.conftest import Project


@pytest.fixture
def project(server):
    return Project(server)
