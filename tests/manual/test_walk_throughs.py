"""Follows the manual's three walk-throughs, and finds what they show."""

import re
import shutil

import pytest
from PIL import Image

from tests.manual.pages import ROOT, follow, page, plugins_of
from tests.support.api import plain_environment
from tests.support.server import Server


def verdicts(text):
    """Without their figures, which depend on the processor."""
    return re.findall(r"^No verdict.*|^“.*” is better than “.*”", text, re.M)


@pytest.mark.slow
def test_the_tutorial_ends_in_its_verdict_a_gif_and_a_model_that_plays(server, tmp_path):
    text = page("tutorial.md")
    printed = follow(text.replace("rldeck train", "rldeck train --no-video"), tmp_path, server.client_env)

    assert verdicts(printed) == verdicts(text) != []
    assert int(re.search(r"stayed up for (\d+) steps", printed)[1]) > 200
    with Image.open(tmp_path / "cartpole.gif") as gif:
        assert gif.n_frames > 10


def test_two_rewards_get_the_verdicts_that_the_page_shows_and_end_in_onnx(tmp_path):
    shutil.copytree(ROOT / "examples" / "inventory", tmp_path / "examples" / "inventory")
    before, after = page("own-environment.md").split("$ rldeck up --plugin inventory.py\n")
    assert "No faults, and 0 warnings." in follow(before, tmp_path, plain_environment())
    with Server(tmp_path / "data", plugins=["inventory.py"], cwd=tmp_path / "shop") as server:
        printed = follow(after, tmp_path / "shop", server.client_env)

    assert len(verdicts(after)) == 3
    assert verdicts(printed) == verdicts(after)
    for metric in ("fill_rate", "profit"):
        shown, found = (float(re.search(rf"^{metric}: (.*)", each, re.M)[1]) for each in (after, printed))
        assert found == pytest.approx(shown, rel=0.05)
    assert re.search(r"^Order [1-6] crates\.$", printed, re.M)


def test_a_changed_loss_and_a_script_get_a_figure_beside_ppo(tmp_path):
    text = page("own-method.md")
    smaller = {
        "n_timesteps: 20480": "n_timesteps: 128\n  n_final_episodes: 1\n  log_interval: 64",
        "seeds: 5": "seeds: 1",
        "[0.5, 0.8, 0.99]": "[0.5, 0.99]",
    }
    for shown, small in smaller.items():
        assert shown in text
        text = text.replace(shown, small)
    with Server(tmp_path / "data", plugins=plugins_of(text)) as server:
        follow(text, tmp_path, server.client_env)
        ablation = server.post("/ablations", {"grid": server.get("/grids")["items"][0]["id"]})

    (panel,) = ablation["panels"]
    assert len(ablation["lines"]) == 3
    assert [point["n"] for point in panel["points"]] == [1] * 6
    for figure in ("discount.pdf", "curves.pdf"):
        assert (tmp_path / figure).read_bytes().startswith(b"%PDF")
