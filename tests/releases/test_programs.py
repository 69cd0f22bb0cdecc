"""A release's examples still run. Those that are today's too have their tests elsewhere."""

import subprocess
import sys
from pathlib import Path

from tests.releases.frozen import examples_of, unpack
from tests.support.server import Server

TODAY = Path(__file__).parents[2] / "examples"
COURIER = {
    "algo": "ppo",
    "env_id": "Courier-v0",
    "hyperparams": {
        "n_steps": 64,
        "env_wrapper": [{"slippery": {"chance": 0.05}}],
        "policy_kwargs": {"features_extractor_class": "way_to_parcel"},
    },
    "callbacks": [{"stop_on_streak": {"length": 200}}],
}
# What to train with each plugin. All other examples are programs.
PLUGINS = {
    "plugin.py": [COURIER],
    "compiled_env.py": [{"algo": "a2c", "env_id": "Warehouse-v0"}],
    "inventory/inventory.py": [{"algo": "a2c", "env_id": "Inventory-v0"}],
    "own_algorithm.py": [{"algo": "reinforce"}, {"algo": "ppo_huber"}],
    "sb3_script.py": [{"algo": "sb3", "hyperparams": {"algo_cls": "A2C"}}],
    "single_file/plugin.py": [{"algo": "linear_pg"}],
}
BRIEFLY = {"env_id": "CartPole-v1", "n_timesteps": 128, "n_final_episodes": 1, "video": False}


def test_its_examples_run(release, tmp_path):
    folder = unpack(examples_of(release), tmp_path) / "examples"
    names = [str(file.relative_to(folder)) for file in folder.rglob("*.py")]
    assert "train_and_play.py" in names
    changed = [
        name
        for name in names
        if not (TODAY / name).exists() or (TODAY / name).read_bytes() != (folder / name).read_bytes()
    ]
    if not changed:
        return
    with Server(tmp_path / "data", plugins=[folder / name for name in changed if name in PLUGINS]) as server:
        for name in changed:
            for spec in PLUGINS.get(name, []):
                server.wait(f"/experiments/{server.post('/experiments', BRIEFLY | spec)['id']}")
            if name not in PLUGINS:
                subprocess.run(
                    [sys.executable, folder / name], cwd=tmp_path, env=server.client_env, check=True
                )
