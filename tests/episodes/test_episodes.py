"""Episodes on a real server and worker."""

import io
from contextlib import closing

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image
from sqlalchemy import delete

from rldeck import Client
from rldeck.errors import UserError
from rldeck.settings import Settings
from rldeck.store.database import Database
from rldeck.store.tables import Job
from tests.support.api import TINY

DEPOT = TINY | {"project": "episodes", "env_id": "Depot-v0", "n_final_episodes": 5}


@pytest.fixture(scope="module")
def depot(server):
    """It does not repeat from its seed."""
    return server.train(**DEPOT, env_kwargs={"seeded": False, "camera": True})["runs"][0]


@pytest.fixture(scope="module")
def pole(server):
    short = {"n_timesteps": 128, "eval_freq": 64, "save_freq": 64, "n_final_episodes": 3}
    return server.train(**TINY | short, project="episodes", deterministic_eval=False)["runs"][0]


def closing_of(server, run):
    return server.get(f"/runs/{run['id']}/score/evaluation")


def test_an_episode_of_the_closing_score_is_the_one_that_was_scored(server, depot):
    evaluation = closing_of(server, depot)
    answer = server.api.get(f"/evaluations/{evaluation['id']}/episodes/worst")

    episode = answer.json(parse_constant=pytest.fail)
    assert (evaluation["mean"], evaluation["purpose"]) == (depot["score"]["mean"], "score")
    assert (episode["index"], episode["origin"]) == (np.argmin(evaluation["returns"]), "recorded")
    assert sum(episode["reward"]) == pytest.approx(episode["return"]) == min(evaluation["returns"])
    assert [each["day"] for each in [*episode["observation"], episode["final_observation"]]] == [*range(1, 8)]
    assert set(episode["action"]) <= {1, 2, 3}
    assert len(episode["value"]) == 6
    assert episode["choices"][2] == {"name": "order five", "component": 0, "value": 3}
    assert episode["info"] == {
        "reward": pytest.approx(episode["reward"]),
        "costs.rent": [2] * 6,
        "weather": ["<b>rain</b>"] * 6,
        "margin": [None, "NaN", None, None, None, None],
    }
    assert episode["notes"] == ["Too large or of another type, and so left out of info: photo."]
    assert server.get(f"/runs/{depot['id']}/evaluations")["items"] == []


def test_an_episode_downloads_with_a_row_for_each_step(server, client, depot, tmp_path):
    evaluation = client.scored_evaluation(depot["id"])

    table = pq.read_table(client.download_episode(evaluation.id, 3, tmp_path))

    episode = client.episode(evaluation.id, 3)
    assert table["reward"].to_pylist() == episode.reward
    assert episode.return_ == evaluation.returns[3]
    assert table["observation.shelf.stock"].to_pylist() == [each["shelf"][0] for each in episode.observation]
    assert table["mask.order five"].to_pylist() == [False, True] * 3
    png = server.api.get(f"/evaluations/{evaluation.id}/episodes/3/pictures/4").content
    picture = np.asarray(Image.open(io.BytesIO(png)))
    assert (picture.shape, np.flatnonzero(picture[:, 0, 0]).tolist()) == ((36, 40, 3), [5])
    assert table["observation.camera"][4].as_py() == picture.ravel().tolist()


def test_a_reader_opens_a_sampled_episode_and_gets_its_gif(server, client, pole, tmp_path):
    evaluation = client.evaluate(pole["id"], episodes=4, env_kwargs={"max_episode_steps": 9})
    token = server.post("/tokens", {"name": "reads episodes", "read_only": True})["token"]

    with Client(server.url, token) as reader:
        episode = reader.episode(evaluation.id, "best")
        gif = reader.download_episode(evaluation.id, "best", tmp_path / "best.gif")

    assert (episode.origin, sum(episode.reward), episode.truncated[-1]) == ("replayed", 9, True)
    assert "was trained with another `max_episode_steps`" in episode.notes[0]
    assert episode.observation_parts[0].names[2] == "pole angle"
    assert Image.open(gif).n_frames == 10
    assert client.rollouts(pole["id"]) == []


def test_another_checkpoint_or_experiment_plays_from_the_same_start(server, client, pole, depot):
    evaluation = client.scored_evaluation(pole["id"])
    [rival] = server.train(project="episodes", algo="dqn", n_timesteps=8, eval_freq=0)["runs"]

    own, earlier, other = (
        client.episode(evaluation.id, 2, **player)
        for player in ({}, {"checkpoint": 64}, {"run": rival["id"]})
    )

    assert own.observation[0] == earlier.observation[0] == other.observation[0]
    assert (earlier.checkpoint_step, earlier.origin, other.run_id) == (64, "played", rival["id"])
    assert (len(other.q_values), other.probabilities) == (other.length, [])
    with pytest.raises(UserError, match="That run plays Depot-v0, and not CartPole-v1"):
        client.episode(evaluation.id, 2, run=depot["id"])
    with pytest.raises(UserError, match="does not repeat this episode"):
        client.episode(closing_of(server, depot)["id"], 0, checkpoint="final")


def test_another_experiment_plays_with_the_arguments_of_the_evaluation(server, client):
    [host] = server.train(**DEPOT)["runs"]
    [guest] = server.train(**DEPOT, seeds=[3], env_kwargs={"seeded": False})["runs"]

    own, theirs = (client.episode(closing_of(server, host)["id"], 4, run=run) for run in (None, guest["id"]))

    assert [each["shelf"][1] for each in theirs.observation] == [each["shelf"][1] for each in own.observation]


def test_a_periodic_evaluation_is_played_again_and_meets_its_score(client, pole):
    [kept] = (each for each in client.checkpoints(pole["id"]) if each.kind == "best")

    evaluation = client.scored_evaluation(pole["id"], "best")

    assert (evaluation.mean, evaluation.episodes) == (kept.score, 2)
    assert sum(client.episode(evaluation.id, 1).reward) == evaluation.returns[1]


def test_a_score_that_was_not_recorded_and_does_not_repeat_has_no_episodes(server, client):
    [run] = server.train(**DEPOT, env_kwargs={"seeded": False})["runs"]
    with (
        closing(Database(Settings(data_dir=server.data_dir).database)) as database,
        database.write() as session,
    ):
        session.execute(delete(Job).filter_by(id=closing_of(server, run)["id"]))

    with pytest.raises(UserError, match="do not repeat from their seed"):
        client.scored_evaluation(run["id"])


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("5", 404, "episodes go from 0 to 4"),
        ("luckiest", 422, "Must be worst, median, best"),
        ("0/file?format=gif", 409, "cannot render"),
        ("0/pictures/6", 404, "steps go from 0 to 5"),
        ("0/pictures/0?part=shelf", 404, "no picture called 'shelf'"),
        ("0?checkpoint=7", 404, "no checkpoint '7'"),
    ],
)
def test_a_refusal_says_why(server, depot, path, status, said):
    answer = server.api.get(f"/evaluations/{closing_of(server, depot)['id']}/episodes/{path}")
    assert (answer.status_code, said in answer.json()["detail"]) == (status, True), answer.text


def test_without_its_model_an_episode_still_opens_and_it_goes_with_its_experiment(server):
    experiment = server.train(**DEPOT)
    [run] = experiment["runs"]
    folder = server.data_dir / "artifacts" / "runs" / run["id"]
    for model in folder.rglob("*.zip"):
        model.unlink()
    path = f"/evaluations/{closing_of(server, run)['id']}/episodes/0"

    episode = server.get(path)

    assert (len(episode["reward"]), episode["value"]) == (6, [])
    assert "no longer kept" in episode["notes"][-1]
    assert sorted(file.suffix for file in folder.rglob("episode*")) == [".npz", ".parquet"]
    server.api.delete(f"/experiments/{experiment['id']}").raise_for_status()
    assert server.api.get(path).status_code == 404


def test_a_simulator_that_allows_one_instance_is_not_started_again(server, client):
    [run] = server.train(**DEPOT, env_kwargs={"seeded": False, "alone": True})["runs"]
    episode = client.episode(client.scored_evaluation(run["id"]).id, 4)
    assert (episode.origin, episode.single_instance, episode.length) == ("recorded", True, 6)
