import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs an example in an empty folder, and gives its lines of the form `label: value`."""
    monkeypatch.chdir(tmp_path)

    def run(name):
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return dict(re.findall(r"^(.+): (\S+)", capsys.readouterr().out, re.MULTILINE))

    return run


def test_train_and_play(run):
    printed = run("train_and_play.py")
    assert float(printed["Mean return"]) > 200
    assert int(printed["Return of one episode"]) > 100


@pytest.mark.slow
def test_resume_and_fine_tune(run):
    printed = run("resume_and_fine_tune.py")
    assert (printed["Same weights"], printed["Steps in all"]) == ("True", "7000")
    assert float(printed["Mean return"]) > -700


def test_custom_callback(run):
    printed = run("custom_callback.py")
    assert int(printed["Points of weights/norm"]) == int(printed["Stopped at step"]) // 1000 < 100
    assert float(printed["Mean return after evolution"]) > 200


def test_the_python_in_the_manual_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for page in ("engine.md", "bundles.md"):
        for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL):
            exec(block, names)
    assert names["policy"].evaluate().mean == names["result"].score.mean
