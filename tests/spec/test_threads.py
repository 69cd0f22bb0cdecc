"""What `threads: auto` stands for."""

import pytest

from rldeck.spec import Catalogue, EnvInfo, SpaceInfo, SpecError, load_spec, merge_catalogues, resolve

IMAGE, VECTOR = SpaceInfo(kind="box", shape=(64, 64, 3), dtype="uint8"), SpaceInfo(kind="box", shape=(4,))
SEEN = {
    "Pixels-v0": IMAGE,
    "Numbers-v0": VECTOR,
    "Both-v0": SpaceInfo(kind="dict", spaces={"camera": IMAGE, "pose": VECTOR}),
    "Parts-v0": SpaceInfo(kind="dict", spaces={"pose": VECTOR}),
}
WIDE = {"hyperparams": {"policy_kwargs": {"net_arch": [1024, 1024]}}}


def workers(*cores, devices=("cpu",)):
    action = SpaceInfo(kind="discrete", dtype="int64", n=2)
    known = {id_: EnvInfo(id=id_, observation_space=seen, action_space=action) for id_, seen in SEEN.items()}
    return merge_catalogues(Catalogue(environments=known, cores=(n,), devices=devices) for n in cores)


@pytest.mark.parametrize(
    ("fields", "catalogue", "threads"),
    [
        ({}, workers(4), 4),
        ({"seeds": 3}, workers(7), 2),
        ({"seeds": 5}, workers(4), 1),
        ({}, workers(64), 8),
        ({}, workers(16, 2), 2),
        ({"threads": 16}, workers(16, 2), 16),
        ({}, workers(4, devices=("cpu", "cuda:0")), 1),
        ({"device": "cpu"}, workers(4, devices=("cpu", "cuda:0")), 4),
        ({"env_id": "Both-v0"}, workers(4), 4),
        ({"env_id": "Parts-v0"}, workers(4), 1),
        ({"env_id": "Numbers-v0", "compute": "torch"}, workers(4), 1),
        ({"env_id": "Numbers-v0", "compute": "torch"} | WIDE, workers(4), 4),
        ({"env_id": "Numbers-v0"} | WIDE, workers(4), 1),
        ({"hyperparams": {"policy": "CnnPolicy"}}, Catalogue(), 1),
    ],
)
def test_large_networks_get_the_cores_that_the_seeds_leave_free(fields, catalogue, threads):
    stored = resolve({"algo": "ppo", "env_id": "Pixels-v0"} | fields, catalogue).spec.model_dump(mode="json")
    assert stored["threads"] == threads
    assert resolve(stored, workers(32)).spec.threads == threads


@pytest.mark.parametrize(
    ("threads", "message"), [(5, "The largest has 4"), (0, "1"), ("many", "whole number")]
)
def test_threads_that_cannot_be_had_are_refused(threads, message):
    with pytest.raises(SpecError, match=message) as caught:
        resolve({"algo": "ppo", "env_id": "Pixels-v0", "threads": threads}, workers(2, 4))
    assert [error.field for error in caught.value.errors] == ["threads"]


def test_a_spec_of_the_first_release_stays_on_one_thread():
    stored = resolve({"algo": "ppo", "env_id": "Pixels-v0"}, workers(4)).spec.model_dump(mode="json")
    del stored["threads"]
    assert load_spec(stored).threads == 1
