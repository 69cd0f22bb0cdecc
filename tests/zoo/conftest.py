import pytest

from tests.spec.peers import SB3_ALGOS
from tests.support.skipping import require_rl_zoo


@pytest.fixture(scope="session")
def zoo_folder():
    return require_rl_zoo() / "hyperparams"


@pytest.fixture(scope="session")
def zoo_files(zoo_folder):
    return {algo: (zoo_folder / f"{algo}.yml").read_bytes() for algo in SB3_ALGOS}
