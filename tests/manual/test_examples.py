"""Runs the `sh` and `python` blocks of the manual, in a folder that has what they name."""

import io
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.manual.pages import ROOT, blocks, with_commands
from tests.support.server import Server
from tests.support.skipping import require_program, require_rl_zoo

WALK_THROUGHS = {"tutorial.md", "own-environment.md", "own-method.md"}  # each has a test of its own
WITHOUT_SERVER = {"engine.md", "bundles.md", "own-algorithm.md"}  # these run in tests/engine
INDEX = ROOT / "docs" / "README.md"
MANUAL = sorted(INDEX.parent.glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]

EXAMPLES = [
    pytest.param(language, code, id=f"{page.name}-{language}")
    for page in PAGES
    for language in ("sh", "python")
    if page.name not in WALK_THROUGHS | WITHOUT_SERVER
    and (code := blocks(page.read_text(encoding="utf-8"), language))
]


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """The folder and the environment of someone who has trained a little."""
    home = tmp_path_factory.mktemp("home")
    with Server(home / ".rldeck", plugins=[ROOT / "examples" / "sb3_script.py"]) as server:
        pendulum = {"env_id": "Pendulum-v1", "env_kwargs": {"max_episode_steps": 10}}  # it is slow to draw
        ppo = server.train(name="ppo", hyperparams={"normalize": True}, **pendulum)
        dqn = server.train(name="dqn", algo="dqn", n_timesteps=2048)
        server.train(name="ppo-cartpole")
        run = ppo["runs"][0]["id"]
        for name, kind in {"model.zip": "bundle", "model.onnx": "onnx", "model-sb3.zip": "sb3"}.items():
            model = server.api.get(f"/runs/{run}/model", params={"format": kind})
            (home / name).write_bytes(model.raise_for_status().content)
        events = server.api.get(f"/experiments/{dqn['id']}/export", params={"format": "tensorboard"}).content
        zipfile.ZipFile(io.BytesIO(events)).extractall(home / "tb_logs")
        (logs,) = (home / "tb_logs").iterdir()
        logs = logs.rename(logs.with_name("earlier"))
        for copy in ("a", "b"):
            shutil.copytree(next(logs.iterdir()), home / "logs" / copy)
        shutil.make_archive(home / "logs", "gztar", home / "tb_logs")
        shutil.copytree(require_rl_zoo() / "hyperparams", home / "hyperparams")

        names = {"HOME": str(home), "RUN": run, "FIRST_ID": ppo["id"], "SECOND_ID": dqn["id"]}
        yield home, with_commands(server.client_env) | names


@pytest.mark.parametrize(("language", "code"), EXAMPLES)
def test_a_pages_examples_run(reader, tmp_path, language, code):
    home, env = reader
    folder = shutil.copytree(home, tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))
    if language == "sh":
        require_program("jq")
        strict_curl = f'curl() {{ {require_program("curl")} --fail-with-body "$@"; }}'
        command = ["bash", "-euo", "pipefail", "-c", f"{strict_curl}\n{code}"]
    else:
        command = [sys.executable, "-c", code.replace("n_timesteps=5e4", "n_timesteps=64, video=False")]
    result = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-4000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_the_index_lists_every_page():
    listed = INDEX.read_text(encoding="utf-8")
    assert [page.name for page in MANUAL if page != INDEX and f"({page.name})" not in listed] == []
