"""Run as a program, so that a simulator's crash stays here.

Reads a JSON request on standard input, and writes an `EnvReport` to the file that the request names.
"""

import faulthandler
import json
import sys
from pathlib import Path
from typing import Any

from rldeck.file_rules import FileRules
from rldeck.spec.env_report import EnvReport
from rldeck_engine.envs.base import EnvError
from rldeck_engine.envs.checkup import check_env
from rldeck_engine.envs.data_files import with_data_files
from rldeck_engine.envs.explanation import explain
from rldeck_engine.plugins import PluginError, load_plugins


def main() -> None:
    request = json.load(sys.stdin)
    faulthandler.enable()
    try:
        load_plugins(request["plugins"])
    except PluginError as error:
        report = EnvReport(env_id=request["env_id"], faults=(explain(error),))
    else:
        refusals = _refusals_of_a_worker(request["env_kwargs"])
        report = check_env(request["env_id"], request["env_kwargs"], steps=request["steps"])
        report = report.model_copy(update={"warnings": (*refusals, *report.warnings)})
    Path(request["output"]).write_text(report.model_dump_json(), encoding="utf-8")


def _refusals_of_a_worker(env_kwargs: dict[str, Any]) -> list[str]:
    """Whoever runs the command may try any file of theirs, so the rules are lifted where they refuse one."""
    try:
        with_data_files(env_kwargs)
    except EnvError as error:
        FileRules.lift()
        return [f"A worker would refuse this. {error}"]
    return []


if __name__ == "__main__":
    main()
