"""Which Python and which PyTorch `scripts/setup` takes. pip is real, and its indexes are on loopback."""

import os
import shutil
import subprocess
import sys
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from scripts import packages
from scripts.platforms import Machine, obstacle

ROOT = Path(__file__).resolve().parents[2]
PIN = packages.pinned_torch()


def publish(index, name, version, needs=""):
    (index / name).mkdir(parents=True)
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(index / name / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        requires = f"Requires-Dist: {needs}\n" if needs else ""
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}"
        )
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
        wheel.writestr(f"{name}/large.bin", bytes(2_000_000))


class Indexes:
    """`ordinary` and `mirror` have the build for CUDA, and `cpu` stands for PyTorch's own."""

    def __init__(self, folder):
        self.folder, self.asked = folder, set()
        for name in ("ordinary", "mirror"):
            publish(folder / name, "torch", PIN, needs="kernels")
            publish(folder / name, "kernels", "1.0")
        publish(folder / "cpu", "torch", f"{PIN}+cpu")
        asked = self.asked

        class Handler(SimpleHTTPRequestHandler):
            def log_message(self, *_):
                asked.add(self.path.split("/")[1])

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def url(self, name):
        return f"http://127.0.0.1:{self.server.server_port}/{name}"

    def installed(self):
        return sorted(each.stem for each in (self.folder / "site").glob("*.dist-info"))


@pytest.fixture
def indexes(tmp_path, monkeypatch):
    indexes = Indexes(tmp_path)
    for name in [name for name in os.environ if name.startswith("PIP_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")
    monkeypatch.setenv("PIP_TARGET", str(tmp_path / "site"))
    monkeypatch.setenv("PIP_INDEX_URL", indexes.url("ordinary"))
    monkeypatch.setattr(packages, "ORDINARY_INDEX", indexes.url("ordinary"))
    monkeypatch.setattr(packages, "CPU_INDEX", indexes.url("cpu"))
    monkeypatch.setattr(packages, "_has_nvidia_gpu", lambda: False)
    yield indexes
    indexes.server.shutdown()
    indexes.server.server_close()


on_linux = pytest.mark.skipif(sys.platform != "linux", reason="optional: only Linux has two builds")
CPU, CUDA = [f"torch-{PIN}+cpu"], ["kernels-1.0", f"torch-{PIN}"]


@on_linux
def test_without_a_gpu_it_takes_the_build_for_the_cpu(indexes, capfd):
    packages.install_torch("")
    assert indexes.installed() == CPU
    said = capfd.readouterr().out
    assert "about 200 MB" in said
    assert "(2.0 MB)" in said


@on_linux
@pytest.mark.parametrize("fault", ["no answer", "a cut file"])
def test_where_that_cannot_be_had_it_takes_the_ordinary_one_and_says_the_size(indexes, capfd, fault):
    (wheel,) = indexes.folder.glob("cpu/torch/*.whl")
    shutil.rmtree(wheel.parent) if fault == "no answer" else wheel.write_bytes(b"PK")
    packages.install_torch("")
    assert indexes.installed() == CUDA
    assert "2.7 GB" in capfd.readouterr().out


@on_linux
@pytest.mark.parametrize("reason", ["own index", "a GPU", "TORCH_INDEX=pip"])
def test_no_other_index_is_asked_where_there_is(indexes, monkeypatch, reason):
    if reason == "own index":
        monkeypatch.setenv("PIP_INDEX_URL", indexes.url("mirror"))
    monkeypatch.setattr(packages, "_has_nvidia_gpu", lambda: reason == "a GPU")
    packages.install_torch("pip" if reason == "TORCH_INDEX=pip" else "")
    assert indexes.installed() == CUDA
    assert indexes.asked == {"mirror" if reason == "own index" else "ordinary"}


def test_a_named_index_is_taken_or_fails(indexes, monkeypatch):
    monkeypatch.setattr(packages, "_has_nvidia_gpu", lambda: True)
    with pytest.raises(subprocess.CalledProcessError):
        packages.install_torch(indexes.url("misspelt"))
    packages.install_torch(indexes.url("cpu"))
    assert indexes.installed() == CPU


def test_other_packages_show_their_large_downloads(indexes, capfd):
    packages.install("kernels")
    assert capfd.readouterr().out == "  Downloading kernels (2.0 MB)\n  Unpacking\n"


def test_ci_keeps_to_pips_own_sources():
    before_setup = (ROOT / ".ci" / "run").read_text().partition("./scripts/setup")[0]
    assert "\nexport TORCH_INDEX=pip " in before_setup


@pytest.mark.parametrize(
    ("pythons", "said"),
    [
        ({"python3": "3.14", "python3.12": "3.12"}, "chose 3.12"),
        ({"python3": "3.15", "python3.14": "3.14"}, "chose 3.14"),
        ({"python3": "3.15"}, "rldeck needs Python 3.11 to 3.14"),
        ({"python3": "3.9"}, "rldeck needs Python 3.11 to 3.14"),
    ],
)
def test_it_prefers_a_python_that_has_every_package(tmp_path, pythons, said):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (tmp_path / "sitecustomize.py").write_text(
        "import os, platform, sys\n"
        "sys.version_info = tuple(map(int, os.environ['VERSION'].split('.')))\n"
        "platform.machine = lambda: 'x86_64' if sys.platform == 'linux' else 'arm64'\n"
    )
    for name, version in pythons.items():
        (tmp_path / name).write_text(
            f'#!/bin/sh\n[ "$1" = -m ] && echo chose {version} && exit 1\n'
            f'VERSION={version} PYTHONPATH="{tmp_path}" exec "{sys.executable}" "$@"\n'
        )
        (tmp_path / name).chmod(0o755)
    (tmp_path / "dirname").symlink_to(shutil.which("dirname"))
    done = subprocess.run(
        [tmp_path / "scripts/setup"], env={"PATH": str(tmp_path)}, capture_output=True, text=True
    )
    assert said in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("machine", "without_extras", "with_box2d"),
    [
        (Machine((3, 13), "Linux", "x86_64", (2, 28)), None, None),
        (Machine((3, 11), "Darwin", "arm64", (14, 0)), None, None),
        (Machine((3, 14), "Linux", "x86_64", (2, 41)), None, "not made for Python 3.14"),
        (Machine((3, 12), "Linux", "aarch64", (2, 36)), None, "not made for Linux on aarch64"),
        (Machine((3, 12), "Linux", "x86_64", ()), "glibc 2.28", "glibc 2.28"),
        (Machine((3, 12), "Darwin", "x86_64", (15, 1)), "Intel", "Intel"),
        (Machine((3, 12), "Darwin", "arm64", (13, 7)), "macOS 14", "macOS 14"),
    ],
)
def test_what_cannot_be_had_is_said(machine, without_extras, with_box2d):
    for extras, expected in (([], without_extras), (["onnx", "box2d"], with_box2d)):
        said = obstacle(extras, machine)
        assert expected in said if expected else said is None
