"""Machines whose GPU torch cannot use. Only CUDA's own answers are imitated."""

import pytest
import torch

from rldeck.spec import Catalogue, EnvInfo, SpecError, merge_catalogues, resolve
from rldeck_engine import Trainer
from rldeck_engine.catalogue.probe import probe_devices
from rldeck_engine.nets.torch import devices

SPEC = {"algo": "a2c", "env_id": "CartPole-v1", "preset": "defaults", "n_timesteps": 20, "compute": "torch"}
SPEC |= {"n_final_episodes": 1, "eval_freq": 0}
NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"


@pytest.fixture
def machine(monkeypatch):
    """Takes what each GPU raises, or None for one that works."""

    def have(*errors, cuda_build=True):
        def compute_on(device):
            if error := errors[device.index or 0]:
                raise RuntimeError(f"{error}\nFor debugging consider passing CUDA_LAUNCH_BLOCKING=1")

        monkeypatch.setattr(devices, "has_nvidia_driver", lambda: bool(errors))
        monkeypatch.setattr(devices, "_compute_on", compute_on)
        monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: cuda_build)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(errors) if cuda_build else 0)

    return have


@pytest.mark.parametrize(("cuda_build", "reason"), [(True, f"{NO_KERNEL}."), (False, "a build without CUDA")])
def test_auto_trains_on_the_cpu_and_says_why(machine, cuda_build, reason):
    machine(NO_KERNEL, cuda_build=cuda_build)
    with Trainer(SPEC) as trainer:
        assert trainer.learn().finished
        assert trainer.learner.device.type == "cpu"
        (note,) = trainer.notes
    assert note.startswith("The GPU is not used, since torch")
    assert reason in note
    with pytest.raises(ValueError, match=f"cuda is not available.*{reason}"):
        Trainer(SPEC | {"device": "cuda"})


def test_nothing_is_noted_until_a_gpu_is_passed_over_also_on_a_resume(machine):
    machine()
    with Trainer(SPEC) as trainer:
        assert trainer.notes == []
        state = trainer.state_dict()
    machine(NO_KERNEL)
    for other in ({"device": "cpu"}, {"compute": "auto"}):
        with Trainer(SPEC | other) as trainer:
            assert trainer.notes == []
    with Trainer(SPEC) as resumed:
        resumed.load_state_dict(state)
        assert NO_KERNEL in resumed.notes[0]


def test_a_worker_offers_the_gpus_that_work_or_are_only_full(machine):
    machine(NO_KERNEL, None, "CUDA error: out of memory")
    found = probe_devices()
    assert (found.devices, list(found.unusable_devices)) == (("cpu", "cuda:1", "cuda:2"), ["cuda:0"])

    machine(NO_KERNEL)
    known = Catalogue(environments={"CartPole-v1": EnvInfo(id="CartPole-v1")})
    with pytest.raises(SpecError, match=f"No worker can use cuda, since .*{NO_KERNEL}"):
        resolve(SPEC | {"device": "cuda"}, merge_catalogues([known, probe_devices()]))


def test_the_trial_passes_a_device_that_computes_and_no_other():
    assert devices.obstacle("cpu") is None
    assert "fails on it" in devices.obstacle("meta")
