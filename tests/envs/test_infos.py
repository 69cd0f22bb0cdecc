import numpy as np
import pytest

from rldeck_engine.envs.infos import pack_info, unpack_infos


def test_equal_values_of_other_types_come_back_as_their_own():
    values = [1, True, 1.0, np.bool_(True), np.float32(1), np.int64(1)] * 3
    infos = unpack_infos([pack_info({"done": value}, ()) for value in values])
    assert [type(info["done"]) for info in infos] == [int, bool, float, np.bool_, float, int] * 3


@pytest.mark.parametrize("cost", [2.0, [2.0], np.array([2.0])], ids=repr)
def test_a_reader_that_changes_one_info_changes_no_other(cost):
    packed = [pack_info({"cost": cost}, ())] * 4
    first, *others = unpack_infos(packed)
    first["cost"] *= 0
    for info in (*others, *unpack_infos(packed)):
        assert np.array_equal(info["cost"], cost)
