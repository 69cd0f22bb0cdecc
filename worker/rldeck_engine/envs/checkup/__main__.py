"""Run as a program, so that a simulator's crash stays here.

Reads a JSON request on standard input, and writes an `EnvReport` to the file that the request names.
"""

import faulthandler
import json
import sys
from pathlib import Path

from rldeck.spec.env_report import EnvReport
from rldeck_engine.envs.checkup import check_env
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
        report = check_env(request["env_id"], request["env_kwargs"], steps=request["steps"])
    Path(request["output"]).write_text(report.model_dump_json(), encoding="utf-8")


if __name__ == "__main__":
    main()
