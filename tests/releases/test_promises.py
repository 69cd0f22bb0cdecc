"""What was written against a release still works. Never change a release's fixtures."""

import copy
import tomllib
from operator import attrgetter

import pytest

import rldeck
from rldeck import Client
from rldeck.schemas.answers.experiments import ExperimentView
from rldeck.server.app import bare_app
from rldeck_engine import Trainer, load_policy
from tests.releases import contract
from tests.releases.frozen import HERE, RELEASES, read


def test_no_route_or_field_is_gone_or_has_changed_its_type(release):
    released = contract.http_facts(read(release, "openapi.json"))
    assert contract.http_breaks(released, contract.http_facts(bare_app().openapi())) == []


def test_the_package_and_its_wheel_have_one_version():
    project = tomllib.loads((HERE.parents[1] / "pyproject.toml").read_text())["project"]
    assert project["version"] == rldeck.__version__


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
            (trainer, "compute compute_reason stop_reason notes env.infos learner.get_weights"),
            (trainer.writer, "series media"),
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
