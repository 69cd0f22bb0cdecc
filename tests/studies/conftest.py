from functools import partial

import pytest

from tests.studies.bench import Bench


@pytest.fixture
def bench(database):
    return partial(Bench, database)
