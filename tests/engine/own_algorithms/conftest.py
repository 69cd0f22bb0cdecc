import pytest

from rldeck_engine.algorithms.definition import definitions
from tests.engine.own_algorithms.plugin import forget


@pytest.fixture(autouse=True)
def only_while_testing():
    known = {definition.name for definition in definitions()}
    yield
    for name in {definition.name for definition in definitions()} - known:
        forget(name)
