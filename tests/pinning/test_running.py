"""A process under a snapshot, after the plugin's files have changed."""

import pickle
import subprocess
import sys

import pytest

from rldeck_engine.catalogue.trial import Trial, in_subprocess, run_trial
from rldeck_engine.code.data import Expected, digest_of
from rldeck_engine.code.places import locate
from rldeck_engine.code.running import Pinned, write_copy
from rldeck_engine.code.sources import Seen, read_sources
from tests.pinning.files import write_files

HEAD = "import importlib.resources, importlib.util\nfrom pathlib import Path\nHERE = Path(__file__).parent\n"
BESIDE = {"prices.py": "PRICE = 1", "sim/__init__.py": "", "sim/tax.py": "PRICE = 1", "sim/rate.txt": "1"}
EDITED = {"prices.py": "PRICE = 2", "sim/tax.py": "PRICE = 2"}


@pytest.fixture
def run(tmp_path):
    def run(source, edits, **expected):
        """What it prints, or its last words."""
        folder = tmp_path / "plugin"
        write_files(folder, BESIDE | {"env.py": HEAD + source})
        place = locate(str(folder / "env.py"))
        copy = write_copy(tmp_path, [(place, read_sources(place, Seen()).files)])
        files = {kind: {folder / name: digest_of(folder / name)} for kind, name in expected.items()}
        write_files(folder, {"env.py": "half typed ("} | edits)
        done = subprocess.run(
            [sys.executable, "-c", "import pickle, sys; pickle.load(sys.stdin.buffer).load()"],
            input=pickle.dumps(Pinned(copy, Expected(**files))),
            cwd=folder,
            capture_output=True,
        )
        return (done.stderr or done.stdout).decode().splitlines()[-1]

    return run


BY_PATH = """
spec = importlib.util.spec_from_file_location("other", HERE / "prices.py")
spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
print(module.PRICE)
"""


@pytest.mark.parametrize(
    ("source", "edits"),
    [
        ("import prices, sim.tax; print(max(prices.PRICE, sim.tax.PRICE))", EDITED),
        (
            "import prices, sim.tax; print(prices.PRICE)",
            {"prices.py": None, "sim/tax.py": None, "env.py": None},
        ),
        (BY_PATH, EDITED),
        (
            "try:\n    from local import PRICE\nexcept ImportError:\n    PRICE = 1\nprint(PRICE)",
            {"local.py": "PRICE = 2"},
        ),
        ("print((HERE / 'sim' / 'rate.txt').read_text())", {}),
        ("import sim; print((importlib.resources.files(sim) / 'rate.txt').read_text())", {}),
    ],
    ids=["edited", "deleted", "by path", "appeared", "data", "package data"],
)
def test_it_runs_what_was_pinned(run, source, edits):
    assert run(source, edits) == "1"


def test_a_module_outside_the_snapshot_is_refused_whatever_the_plugin_catches(run):
    said = run("try:\n    exec('import prices')\nexcept Exception:\n    print('default')", {})
    assert "prices.py, which is not in the code that this experiment is pinned to" in said


@pytest.mark.parametrize(
    ("source", "kind", "said"),
    [
        ("print('unread')", "data", "rate.txt has changed"),
        ("print('unread')", "named", "unread"),
        (
            "try:\n    open('sim/rate.txt')\nexcept Exception:\n    print('default')",
            "named",
            "rate.txt has changed",
        ),
        ("(out := HERE / 'sim/rate.txt').write_text('mine'); print(out.read_text())", "named", "mine"),
    ],
)
def test_a_changed_file_stops_it_if_it_is_an_input(run, source, kind, said):
    assert said in run(source, {"sim/rate.txt": "2"}, **{kind: "sim/rate.txt"})


def test_only_what_the_plugin_itself_reads_counts_as_its_data(tmp_path):
    source = f"""
        import sys
        sys.path.append({str(tmp_path / "site-packages")!r})
        import library
        for name in ("demand", ".cache/key"):
            open({str(tmp_path)!r} + "/" + name).read()
        with open({str(tmp_path)!r} + "/log", "a+") as log:
            log.read()
    """
    library = f"open({str(tmp_path / 'fonts')!r}).read()"
    write_files(tmp_path, {"plugin/env.py": source, "site-packages/library.py": library})
    write_files(tmp_path, dict.fromkeys(["demand", ".cache/key", "log", "fonts", "scratch/empty"], ""))
    trial = Trial((read_sources(locate(str(tmp_path / "plugin/env.py")), Seen()),))
    report = run_trial(trial, tmp_path / "scratch", in_subprocess, lambda: False)
    assert (report.refusal, list(report.files.data)) == (None, [tmp_path / "demand"])
