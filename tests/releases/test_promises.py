"""What was written against a release, or stored by one, still works. Never change a release's fixtures."""

import copy
import hashlib
import json
import tarfile
from operator import attrgetter
from pathlib import Path

import pytest

from rldeck import Client
from rldeck.schemas.answers.experiments import ExperimentView
from rldeck.server.app import bare_app
from rldeck_engine import Trainer, load_policy
from tests.releases import contract
from tests.support.holding import stop_after
from tests.support.server import Server
from tests.support.waiting import wait_until

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/openapi.json"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


def read(release, name):
    return json.loads((release / name).read_text())


def as_released(answer, released):
    """The answer without the fields that it has gained since."""
    if isinstance(answer, dict) and isinstance(released, dict):
        return {key: as_released(answer[key], released[key]) for key in released if key in answer}
    if isinstance(answer, list) and isinstance(released, list) and len(answer) == len(released):
        return [as_released(*pair) for pair in zip(answer, released, strict=True)]
    return answer


def test_no_route_or_field_is_gone_or_has_changed_its_type(release):
    released = contract.http_facts(read(release, "openapi.json"))
    assert contract.http_breaks(released, contract.http_facts(bare_app().openapi())) == []


def test_no_flag_is_gone(release):
    released = contract.as_typed(read(release, "names.json")["command"])
    assert released - contract.as_typed(contract.command_facts()) == set()


def test_no_name_of_the_manual_is_gone_nor_any_of_its_arguments(release):
    assert contract.python_breaks(read(release, "names.json")["python"]) == []


def test_only_the_manuals_names_are_guarded(monkeypatch):
    released = read(RELEASES[0], "names.json")["python"]
    assert "rldeck.Client.export_query" in released
    monkeypatch.delattr(Client, "export_query")
    monkeypatch.delattr(Client, "tokens")
    monkeypatch.delattr(ExperimentView, "best_run")
    monkeypatch.setattr(Client, "compare", lambda self, others, **question: None)
    assert contract.python_breaks(released) == [
        "rldeck.Client.compare().summary",
        "rldeck.Client.compare(experiments at 1)",
        "rldeck.Client.tokens",
        "rldeck.Client.tokens(self at 0)",
        "rldeck.Client.train().best_run",
    ]


def test_a_trainer_and_its_results_have_the_attributes_of_the_manual(tmp_path):
    spec = {
        "algo": "a2c",
        "env_id": "CartPole-v1",
        "preset": "defaults",
        "n_timesteps": 10,
        "n_final_episodes": 1,
    }
    with Trainer(spec) as trainer:
        result = trainer.learn()
        trainer.save_model(tmp_path / "model.zip", result.score)
        shown = [
            (trainer, "compute compute_reason notes writer.series env.infos"),
            (result, "finished score.mean"),
            (trainer.evaluate(episodes=1), "mean std returns lengths success_rate"),
            (load_policy(tmp_path / "model.zip"), "bundle score.mean"),
        ]
        for thing, names in shown:
            attrgetter(*names.split())(thing)
    assert result.finished


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda paths, _: paths.pop("/api/v1/health"), "GET /api/v1/health has lost: route"),
        (lambda _, schemas: schemas["RunView"]["properties"].pop("seed"), "200.seed has lost"),
        (
            lambda _, schemas: schemas["RunView"]["properties"]["step"].update(type="string"),
            "may now be: string",
        ),
        (
            lambda _, schemas: schemas["Submission"]["properties"]["algo"]["enum"].pop(),
            "body.algo has lost: =",
        ),
        (lambda _, schemas: schemas["Submission"]["properties"]["algo"].pop("enum"), None),
        (lambda _, schemas: schemas["MoreSeeds"]["required"].append("why"), "body.why has become required"),
        (lambda _, schemas: schemas["RunView"]["properties"].update(new={"type": "string"}), None),
    ],
)
def test_the_check_tells_a_break_from_an_addition(change, said):
    before = read(RELEASES[0], "openapi.json")
    after = copy.deepcopy(before)
    change(after["paths"], after["components"]["schemas"])
    breaks = contract.http_breaks(contract.http_facts(before), contract.http_facts(after))
    assert said in "\n".join(breaks) if said else breaks == []


def test_its_model_chooses_the_same_actions(release):
    policy, expected = load_policy(release / "model.zip"), read(release, "actions.json")
    assert {action for _, action in expected} == {0, 1}
    assert [[each, int(policy.predict(each))] for each, _ in expected] == expected


def test_its_data_folder_opens_whole_and_its_paused_run_goes_on(release, tmp_path):
    with tarfile.open(release / "data.tar.xz") as archive:
        archive.extractall(tmp_path / "data", filter="data")
    answers = read(release, "answers.json")
    with Server(tmp_path / "data") as server:
        for route, released in answers.items():
            assert as_released(server.get(route), released) == released, route
            if route.endswith("/checkpoints"):
                for kept in released["items"]:
                    name = kept["step"] if kept["kind"] == "periodic" else kept["kind"]
                    model = server.api.get(route.replace("checkpoints", "model"), params={"checkpoint": name})
                    assert hashlib.sha256(model.content).hexdigest() == kept["sha256"]
            if route.startswith("/rollouts/"):
                assert server.api.get(server.url + released["url"]).content.startswith(b"GIF89a")

        (paused,) = next(each for each in answers["/experiments"]["items"] if each["name"] == "paused")[
            "runs"
        ]
        server.post(f"/runs/{paused['id']}/resume")
        assert stop_after(server, paused["id"], paused["step"] + 5000)["notes"] == []
        log = f"/runs/{paused['id']}/log"
        wait_until(lambda: f"from step {paused['step']:,}" in server.get(log)["text"], "the log")
        assert server.train(preset="mine")["spec"]["vec_env_type"] == "compiled"
