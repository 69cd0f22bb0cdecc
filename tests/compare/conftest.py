import pytest

from tests.compare.lab import open_lab


@pytest.fixture(scope="package")
def lab(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("lab")) as opened:
        yield opened
