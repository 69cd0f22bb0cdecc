from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.spec.peers import SB3_ALGOS


@pytest.fixture(scope="session")
def zoo_folder():
    """The hyperparameter files of the installed RL Zoo. The package is not imported."""
    package = find_spec("rl_zoo3")
    if package is None:
        pytest.skip("needs the package rl-zoo3")
    return Path(package.origin).parent / "hyperparams"


@pytest.fixture(scope="session")
def zoo_files(zoo_folder):
    return {algo: (zoo_folder / f"{algo}.yml").read_bytes() for algo in SB3_ALGOS}
