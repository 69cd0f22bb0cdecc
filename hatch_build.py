"""Puts the built dashboard and the migrations into a wheel. An editable install uses the checkout's."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

sys.path.insert(0, str(Path(__file__).parent / "scripts"))
from node import NODE_REQUIREMENT, machine_has_node, npm


class DashboardHook(BuildHookInterface[Any]):
    def dependencies(self) -> list[str]:
        return [] if machine_has_node() else [NODE_REQUIREMENT]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        root = Path(self.root)
        # Built in a copy, so that building a wheel disturbs no server that runs from the checkout.
        self._work = Path(tempfile.mkdtemp(prefix="rldeck-build-"))
        leave_out = shutil.ignore_patterns("node_modules", "dist", "__pycache__")
        for folder in ("frontend", "migrations"):
            shutil.copytree(root / folder, self._work / folder, ignore=leave_out)
        npm(self._work / "frontend", "ci", "--ignore-scripts")
        npm(self._work / "frontend", "run", "build")
        build_data["force_include"][str(self._work / "frontend" / "dist")] = "rldeck/dashboard"
        build_data["force_include"][str(self._work / "migrations")] = "rldeck/migrations"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if version != "editable":
            shutil.rmtree(self._work)
