"""Runs pip with the pinned versions, and chooses PyTorch's build. As a program, it installs PyTorch alone.

On Linux the ordinary index has only the build for CUDA, which is fourteen times the size of the CPU's.
"""

import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

CONSTRAINTS = Path(__file__).resolve().parents[1] / "constraints.txt"
ORDINARY_INDEX = "https://pypi.org/simple"
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
CPU_BUILD = "PyTorch's build for the CPU (about 200 MB)"
CUDA_BUILD = "PyTorch's build for NVIDIA GPUs (about 2.7 GB)"

_PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")


def say(line: str) -> None:
    print(f"{line}\n", end="", flush=True)  # in one write, or two threads' lines could run together


def install(*arguments: str, progress_bars: bool = False) -> None:
    """Without its progress bars, pip's hundreds of lines are cut down to the large downloads."""
    command = [*_PIP, "install", "--no-compile", "--constraint", str(CONSTRAINTS), *arguments]
    output = None if progress_bars else subprocess.PIPE
    with subprocess.Popen(command, cwd=CONSTRAINTS.parent, stdout=output, text=True, errors="replace") as pip:
        explains = False
        for line in pip.stdout or ():
            explains = explains or line.startswith("The conflict is caused by")
            if explains:
                say(line.rstrip())
            elif download := re.search(r"Downloading (?:\S*/)?([\w.]+)-\S+ (\([\d.]+ MB\))", line):
                say(f"  Downloading {download[1]} {download[2]}")
            elif building := re.search(r"Building wheel for (\S+) .*started", line):
                say(f"  Compiling {building[1]}, which has no wheel for this machine. This can take long.")
            elif line.startswith("Installing collected packages"):
                say("  Unpacking")
    if pip.returncode:
        raise subprocess.CalledProcessError(pip.returncode, command)


def compile_bytecode(*folders: Path | str, processes: int = 0) -> None:
    """pip would use one core. And where Python may not write bytecode, each start would compile anew."""
    packages_own_tests = r"site-packages/.*/tests?/"
    command = [sys.executable, "-m", "compileall", f"-j{processes}", "-x", packages_own_tests, *folders]
    # A file that does not compile is one that is never imported, such as a template.
    subprocess.run(command, capture_output=True, check=False)


def named_torch_index() -> str:
    """An address, `pip` for wherever pip looks anyway, or nothing where the choice is ours."""
    return os.environ.get("TORCH_INDEX", "")


def pinned_torch() -> str:
    return str(re.findall(r"^torch==(\S+)", CONSTRAINTS.read_text(), re.MULTILINE)[0])


def has_pinned_torch() -> bool:
    """Of any build, so one that a user has put in is kept."""
    try:
        return importlib.metadata.version("torch").partition("+")[0] == pinned_torch()
    except importlib.metadata.PackageNotFoundError:
        return False


def install_torch(named: str) -> None:
    if named not in ("", "pip"):
        say("Installing PyTorch from the index that TORCH_INDEX names.")
        _install_torch("--no-deps", "--index-url", named)
        _install_torch("--extra-index-url", named)  # it has some of what its build needs, but not our pins
    elif sys.platform != "linux":
        say("Installing PyTorch.")
        _install_torch()
    elif _has_cpu_build():
        say(f"Installing {CPU_BUILD}.")
        _install_torch()
    elif named or _has_nvidia_gpu():
        say(f"Installing {CUDA_BUILD}.")
        _install_torch()
    elif _pip_has_own_sources():
        _make_do("The sources that your pip is set to use have no build of PyTorch for the CPU.")
    elif not _installs_from_cpu_index():
        _make_do(f"PyTorch's build for the CPU could not be had from {CPU_INDEX}.")


def _install_torch(*options: str) -> None:
    install(*options, f"torch=={pinned_torch()}", progress_bars=True)


def _installs_from_cpu_index() -> bool:
    """PyTorch alone. What it depends on comes with rldeck, from the ordinary index."""
    say(f"No NVIDIA GPU was found. Looking for {CPU_BUILD}.")
    if not _has_cpu_build("--index-url", CPU_INDEX, "--retries=1", "--timeout=10"):
        return False
    try:
        _install_torch("--no-deps", "--index-url", CPU_INDEX)
    except subprocess.CalledProcessError:
        return False
    return True


def _make_do(reason: str) -> None:
    say(f"{reason}\nInstalling {CUDA_BUILD}, which also runs on the CPU.")
    say(f"For {CPU_BUILD}, press Ctrl-C and run this again with TORCH_INDEX={CPU_INDEX} or a mirror of it.")
    _install_torch()


def _has_nvidia_gpu() -> bool:
    return Path("/dev/nvidiactl").exists() or shutil.which("nvidia-smi") is not None


def _has_cpu_build(*options: str) -> bool:
    offered = _ask_pip("index", "versions", *options, "torch").partition("INSTALLED:")[0]
    return f"{pinned_torch()}+cpu" in offered


def _pip_has_own_sources() -> bool:
    """Whoever has told pip where to look may not want, or be allowed, to download from anywhere else."""
    settings = r"^\S+\.(?:index-url|extra-index-url|find-links|no-index)='(.+)'$"
    sources = re.findall(settings, _ask_pip("config", "list"), re.MULTILINE)
    return any(source.rstrip("/") != ORDINARY_INDEX for source in sources)


def _ask_pip(*arguments: str) -> str:
    return subprocess.run([*_PIP, *arguments], capture_output=True, text=True, check=False).stdout


if __name__ == "__main__":
    install_torch(named_torch_index())
    compile_bytecode(sysconfig.get_path("purelib"))
