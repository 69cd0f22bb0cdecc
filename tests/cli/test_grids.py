import csv
import json
from pathlib import Path

from rldeck import Client

FILE = """\
base:  # the least that trains
  name: NAME
  project: NAME
  algo: ppo
  env_id: Shop-v0
  preset: defaults
  n_timesteps: 64
  hyperparams: {n_steps: 64, n_epochs: 1}
  n_final_episodes: 1
  eval_freq: 0
  save_freq: 0
  video: false
grid:
  env_kwargs.stock_cost: [0.5, 0]
"""


def test_from_a_file_to_a_figure_in_two_commands(rldeck, server, name):
    Path("grid.yaml").write_text(FILE.replace("NAME", name))
    assert rldeck("train", "grid.yaml", "--dry-run").out.endswith("2 experiments with 2 runs to train.\n")
    assert "Train it" in rldeck("plot", "grid.yaml").err

    trained = rldeck("train", "grid.yaml")
    assert (trained.status, trained.out.splitlines()[0]) == (0, f"{name}: finished; runs: 2 finished")
    assert rldeck("plot", "grid.yaml", "--metric", "day", "-o", "a.pdf", "-o", "a.csv").status == 0
    assert Path("a.pdf").read_bytes().startswith(b"%PDF")
    rows = csv.DictReader(Path("a.csv").read_text().splitlines())
    assert [(row["env_kwargs.stock_cost"], row["mean"]) for row in rows] == [("0.5", "4.0"), ("0", "4.0")]
    assert "None is missing" in rldeck("train", "grid.yaml").err
    assert len(rldeck.json("compare", name)["groups"]) == 2
    (grid,) = rldeck.json("ls", "--grids", "--project", name)
    assert server.api.get(f"/grids/{grid['id']}/file").text == Path("grid.yaml").read_text()
    with Client(server.url, server.token) as client:
        assert list(client.results(grid=name)["env_kwargs.stock_cost"]) == [0.5, 0]

    plan = rldeck.json("train", "grid.yaml", "--seeds", "2", "--dry-run")
    assert [cell["seeds"] for cell in plan["cells"]] == [[1], [1]]
    assert "two or more" in rldeck("compare", f"{name}-absent").err


def test_a_flag_cannot_set_what_the_grid_varies(offline):
    Path("grid.json").write_text(json.dumps({"grid": {"hyperparams": {"gamma": [0.9, 0.5]}}}))
    assert "The grid sets hyperparams.gamma" in offline("train", "grid.json", "-params", "gamma:1").err
    assert "cannot go with a grid" in offline("tune", "grid.json").err
