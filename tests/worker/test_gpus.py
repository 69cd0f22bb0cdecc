from rldeck.spec import resolve
from rldeck_worker.gpus import GpuChoice, Gpus

DEVICES = ("cpu", "cuda:0", "cuda:1")


def spec(device, policy="CnnPolicy"):
    submission = {"algo": "ppo", "env_id": "Any-v0", "device": device, "hyperparams": {"policy": policy}}
    return resolve(submission).spec.model_dump(mode="json")


def test_jobs_spread_over_the_gpus_that_the_operator_left_visible():
    gpus = Gpus(DEVICES, {"CUDA_VISIBLE_DEVICES": "3, 5"})
    assert gpus.choose(spec("cuda"), [None]) == GpuChoice(0, {"CUDA_VISIBLE_DEVICES": "3"})
    assert gpus.choose(spec("auto"), [0, None]) == GpuChoice(1, {"CUDA_VISIBLE_DEVICES": "5"})
    assert gpus.choose(spec("cuda"), [0, 1, 1]).index == 0


def test_a_named_gpu_is_counted_and_a_cpu_job_is_not():
    gpus = Gpus(DEVICES, {})
    assert gpus.choose(spec("cuda:1"), []) == GpuChoice(1)
    assert gpus.choose(spec("cpu"), []) == gpus.choose(None, []) == GpuChoice()
    assert gpus.choose(spec("auto", "MlpPolicy"), []).index is None
    assert Gpus(("cpu",), {}).choose(spec("auto"), []) == GpuChoice()


def test_a_gpu_that_does_not_work_gets_no_job():
    gpus = Gpus(("cpu", "cuda:1"), {"CUDA_VISIBLE_DEVICES": "3,5"})
    assert gpus.choose(spec("auto"), [1, 1]) == GpuChoice(1, {"CUDA_VISIBLE_DEVICES": "5"})
