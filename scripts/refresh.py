"""`refresh.py [EXTRA...]`, in the virtual environment: installs and builds what is out of date."""

import argparse
import hashlib
import importlib
import subprocess
import sys
import sysconfig
import tomllib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from node import NODE_REQUIREMENT, machine_has_node, npm
from packages import compile_bytecode, has_pinned_torch, install, install_torch, named_torch_index, say
from platforms import obstacle

ROOT = Path(__file__).resolve().parents[1]
FRONTEND = ROOT / "frontend"
STAMPS = Path(sys.prefix) / "stamps"


def read_extras() -> list[str]:
    known = list(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"])
    parser = argparse.ArgumentParser("./scripts/setup", description="Installs rldeck into .venv.")
    parser.add_argument("extras", nargs="*", metavar="EXTRA", help=f"any of {', '.join(known)}")
    extras = [name for given in parser.parse_args().extras for name in given.split(",")]
    if unknown := [name for name in extras if name not in known]:
        parser.error(f"there is no extra {unknown[0]!r}; choose from {', '.join(known)}")
    if reason := obstacle(extras):
        sys.exit(reason)
    return extras


def main(extras: list[str]) -> None:
    STAMPS.mkdir(exist_ok=True)
    if machine_has_node():
        with ThreadPoolExecutor(1) as pool:
            dashboard = pool.submit(refresh_dashboard)
            added = refresh_packages(extras)
            dashboard.result()
    else:  # Node comes from pip too, and one pip runs at a time
        added = refresh_packages(extras)
        refresh_dashboard()
    if added and "rldeck" not in added:
        print(f"Added {', '.join(added)}. If rldeck is running, stop it and start it again.")


def refresh_packages(extras: list[str]) -> list[str]:
    """Returns those of rldeck and the extras that were out of date."""
    requirements = [ROOT / "pyproject.toml", ROOT / "constraints.txt"]
    refresh_torch()
    stale = [name for name in ["rldeck", *extras] if not is_current(name, requirements)]
    if stale:
        first = "" if (STAMPS / "rldeck").exists() else " This takes a few minutes."
        say(f"Installing Python packages.{first}")
        install("--editable", f".[{','.join(extras)}]" if extras else ".")
        if "test" in stale:
            # Tests read only its files, and what it depends on would hold Pillow back.
            install("--no-deps", "rl-zoo3")
        compile_bytecode(sysconfig.get_path("purelib"))
        for name in stale:
            stamp(name, requirements)
    compile_bytecode(ROOT / "backend", ROOT / "worker", processes=1)
    return stale


def refresh_torch() -> None:
    """A named index is remembered, so that the next version of PyTorch is the same kind of build."""
    source = STAMPS / "torch"
    earlier = source.read_text() if source.exists() else ""
    named = named_torch_index() or earlier
    if not has_pinned_torch():
        (STAMPS / "rldeck").unlink(missing_ok=True)  # another build depends on other packages
        install_torch(named)
        source.write_text(named)
    elif named != earlier:
        say("PyTorch is there already. For TORCH_INDEX to apply, first run `.venv/bin/pip uninstall torch`.")


def refresh_dashboard() -> None:
    when_changed("node_modules", [FRONTEND / "package-lock.json"], install_node_modules)
    when_changed("dist", frontend_sources(), build_dashboard)


def install_node_modules() -> None:
    say("Installing what builds the dashboard.")
    if not machine_has_node():
        install(NODE_REQUIREMENT)
        importlib.invalidate_caches()
    npm(FRONTEND, "ci", "--ignore-scripts", "--loglevel=error")


def build_dashboard() -> None:
    say("Building the dashboard.")
    npm(FRONTEND, "run", "--silent", "build", "--", "--logLevel=error")


def frontend_sources() -> list[Path]:
    tops = [path for path in FRONTEND.iterdir() if path.name not in ("node_modules", "dist")]
    return sorted(path for top in tops for path in (top, *top.rglob("*")) if path.is_file())


def when_changed(product: str, inputs: list[Path], make: Callable[[], None]) -> None:
    if not ((FRONTEND / product).is_dir() and is_current(product, inputs)):
        make()
        stamp(product, inputs)


def is_current(name: str, inputs: Iterable[Path]) -> bool:
    return (STAMPS / name).exists() and (STAMPS / name).read_text() == digest(inputs)


def stamp(name: str, inputs: Iterable[Path]) -> None:
    (STAMPS / name).write_text(digest(inputs))


def digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(bytes(file) + file.read_bytes() for file in files)).hexdigest()


if __name__ == "__main__":
    try:
        main(read_extras())
    except subprocess.CalledProcessError:
        sys.exit("Setting up failed. The cause is above; run the command again once it is mended.")
    except KeyboardInterrupt:
        sys.exit(130)
