"""Generated requests, valid and not, to every route of the OpenAPI document."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support.api import QUICK_SPEC
from tests.support.server import Server

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def configuration(real):
    lines = [
        f"[dictionaries.d{number}]\nvalues = {json.dumps(each)}" for number, each in enumerate(real.values())
    ]
    lines.append("[parameters]")
    lines += [
        f'"{name}" = {{dictionary = "d{number}", probability = 0.7}}' for number, name in enumerate(real)
    ]
    # With the worker drained, a model in another format is rightly answered with 503.
    lines += ["[[operations]]", 'include-operation-id = "download_model"', "parameters = {wait = 0}"]
    lines.append('checks.not_a_server_error.expected-statuses = ["2xx", "3xx", "4xx", "503"]')
    return "\n".join(lines)


def test_no_request_gets_a_500_or_an_answer_that_breaks_the_schema(tmp_path):
    with Server(tmp_path / "data") as server:
        first, second = server.train(seeds=2), server.train()
        (worker,) = server.get("/workers")["items"]
        server.post(f"/workers/{worker['id']}/drain")  # so that what is generated is never trained
        study = server.post("/studies", {"spec": QUICK_SPEC, "n_trials": 2})
        grid = server.post("/experiments/grid", {"base": QUICK_SPEC, "grid": {"eval_freq": [0, 99]}})
        # Real values most of the time, or the routes would answer little but 404 and 422.
        real = {
            "experiment_id": [first["id"]],
            "run_id": [first["runs"][0]["id"]],
            "study_id": [study["id"]],
            "grid_id": [grid["grid"]["id"]],
            "tag": ["eval/mean_reward"],
            "body.experiments[*]": [first["id"], second["id"]],
            "body.env_id": ["CartPole-v1", "Pendulum-v1"],
        }
        (tmp_path / "schemathesis.toml").write_text(configuration(real))

        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/api/v1/openapi.json"]
        command += [f"--header=Authorization: Bearer {server.token}", f"--checks={CHECKS}", "--no-color"]
        command += [
            "--seed=1",
            "--max-examples=10",
            "--phases=examples,fuzzing",
            "--generation-database=none",
        ]
        command += [
            "--suppress-health-check=all",
            "--request-timeout=90",
            "--continue-on-failure",
            "--no-shrink",
        ]
        # The stream never ends, and has tests of its own. A deleted experiment would leave only 404s, and a
        # resumed worker would train.
        last = "delete_experiment|delete_grid|resume_worker"
        for operations in (
            [f"--exclude-operation-id-regex=^(stream_events|{last})$"],
            [f"--include-operation-id-regex=^({last})$"],
        ):
            result = subprocess.run([*command, *operations], cwd=tmp_path, capture_output=True, text=True)
            assert result.returncode == 0, result.stdout[-20_000:] + result.stderr + server.output[-5000:]
        assert "Traceback" not in server.output
