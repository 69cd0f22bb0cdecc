import hashlib
import io

import pytest
from PIL import Image

from tests.support.api import TINY
from tests.support.skipping import require_program

SHORT = {"max_episode_steps": 60}
SMALL = {"width": 120}


@pytest.fixture(scope="module")
def experiment(server):
    return server.train(project="rollouts", seeds=3, video=True, save_freq=512, env_kwargs=SHORT)


@pytest.fixture(scope="module")
def rollouts(experiment):
    return f"/runs/{experiment['runs'][0]['id']}/rollouts"


def finished(server, rollout):
    return server.wait(f"/rollouts/{rollout['id']}")


def download(server, rollout, **headers):
    return server.api.get(server.url + rollout["url"], headers=headers)


def test_a_gif_of_the_final_model_is_made_once_and_served_whole_or_in_part(server, rollouts):
    request = {"format": "gif", "episodes": 2, "seed": 4, **SMALL}
    response = server.api.post(rollouts, json=request)
    assert response.status_code == 202
    rollout = finished(server, response.json())
    assert (rollout["checkpoint"], rollout["checkpoint_step"]) == ("final", 4096)
    assert len(rollout["returns"]) == 2
    assert sum(rollout["returns"]) == rollout["steps"]

    whole = download(server, rollout)
    assert whole.headers["content-type"] == "image/gif"
    assert whole.headers["etag"] == f'"{hashlib.sha256(whole.content).hexdigest()}"'
    gif = Image.open(io.BytesIO(whole.content))
    assert (gif.size, gif.n_frames) == ((120, 80), rollout["frames"])
    assert download(server, rollout, range="bytes=6-9").content == whole.content[6:10]

    assert server.post(rollouts, request | {"checkpoint": "final"})["id"] == rollout["id"]
    assert server.post(rollouts, request | {"seed": 5, "episodes": 1})["id"] != rollout["id"]
    assert rollout["id"] in [item["id"] for item in server.get(rollouts)["items"]]


def test_the_best_run_gets_the_experiment_s_one_video(server, experiment):
    listed = server.get(f"/experiments/{experiment['id']}/rollouts")["items"]
    [video] = [item for item in listed if item["automatic"]]
    scores = {run["id"]: run["score"]["mean"] for run in experiment["runs"]}
    assert scores[video["run_id"]] == max(scores.values())
    assert download(server, finished(server, video)).headers["content-type"] == "video/mp4"


def test_the_strip_runs_from_the_first_checkpoint_to_the_last_on_one_seed(server, experiment, rollouts):
    kept = server.get(f"/runs/{experiment['runs'][0]['id']}/checkpoints")["items"]
    strip = server.post(f"{rollouts}/strip", {"count": 3, "seed": 9, **SMALL})["items"]
    first, middle, last = [finished(server, item) for item in strip]
    assert kept[0]["step"] == first["checkpoint_step"] < middle["checkpoint_step"] < last["checkpoint_step"]
    assert last["checkpoint"] == "final"
    assert {item["seed"] for item in strip} == {9}


def test_a_random_agent_plays_a_number_of_steps_and_its_video_can_be_deleted(server, rollouts):
    rollout = finished(server, server.post(rollouts, {"checkpoint": "random", "steps": 70, **SMALL}))
    assert (rollout["checkpoint"], rollout["checkpoint_step"], rollout["steps"]) == ("random", None, 70)
    assert len(list(server.data_dir.rglob(f"{rollout['id']}/*/*.mp4"))) == 1
    assert server.api.delete(f"/rollouts/{rollout['id']}").status_code == 204
    assert download(server, rollout).status_code == 404
    assert list(server.data_dir.rglob(f"{rollout['id']}/*/*.mp4")) == []


@pytest.mark.parametrize(
    ("body", "field", "message"),
    [
        ({"format": "avi"}, "format", "gif"),
        ({"format": "gif", "steps": 2001}, "steps", "At most 2,000 steps"),
        ({"format": "gif", "fps": 60}, "fps", "Ask for an MP4"),
        ({"episodes": 0}, "episodes", "1"),
        ({"width": 100_000}, "width", "920"),
        ({"epsiodes": 2}, "epsiodes", "Did you mean 'episodes'"),
        ({"checkpoint": "newest"}, "checkpoint", "final, best"),
        ({"env_kwargs": {"gravity": 1}}, "env_kwargs.gravity", "gravity"),
    ],
)
def test_a_bad_request_names_its_field(server, rollouts, body, field, message):
    response = server.api.post(rollouts, json=body)
    assert response.status_code == 422
    [error] = response.json()["errors"]
    assert error["field"] == field
    assert message in error["message"]


def test_a_step_that_was_not_kept_gets_those_that_were(server, rollouts):
    response = server.api.post(rollouts, json={"checkpoint": 7})
    assert response.status_code == 404
    assert "4096" in response.json()["detail"]


def test_an_environment_that_cannot_render_gets_no_video_and_says_what_it_lacks(server):
    blind = server.train(**TINY, project="rollouts", env_id="BlindCartPole-v0", video=True)
    assert server.get(f"/experiments/{blind['id']}/rollouts")["items"] == []
    response = server.api.post(f"/runs/{blind['runs'][0]['id']}/rollouts")
    assert response.status_code == 409
    assert "lists rgb_array" in response.json()["detail"]


def test_a_run_that_has_only_metrics_is_told_what_it_lacks(server):
    run = server.post("/runs", {"experiment": "rollouts of a script", "seed": 0})
    response = server.api.post(f"/runs/{run['id']}/rollouts")
    assert response.status_code == 409
    assert "Import its model" in response.json()["detail"]
    server.post(f"/runs/{run['id']}/finish")


def test_a_failed_video_leaves_its_run_finished_and_can_be_asked_for_again(server):
    broken = server.train(**TINY, project="rollouts", env_id="BrokenLensCartPole-v0", video=True)
    [video] = server.get(f"/experiments/{broken['id']}/rollouts")["items"]
    assert "the lens is cracked" in server.wait(f"/rollouts/{video['id']}", "failed")["error"]
    assert server.api.get(f"/rollouts/{video['id']}/video").status_code == 409
    assert server.get(f"/experiments/{broken['id']}")["status"] == "finished"

    path = f"/runs/{video['run_id']}/rollouts"
    failed = server.wait(f"/rollouts/{server.post(path)['id']}", "failed")
    assert server.post(path)["id"] != failed["id"]


PLAY_AND_SEEK = """async (video) => {
  const once = (name) => new Promise((resolve, reject) => {
    video.addEventListener(name, resolve, {once: true});
    video.addEventListener("error", () => reject(video.error.message));
  });
  video.muted = true;
  video.currentTime = 0;
  const ended = once("ended");
  await video.play();
  await ended;
  const pictures = [];
  for (const share of [0.1, 0.9, 0.5]) {
    const seeked = once("seeked");
    video.currentTime = share * video.duration;
    await seeked;
    const canvas = Object.assign(document.createElement("canvas"), {width: 300, height: 200});
    canvas.getContext("2d").drawImage(video, 0, 0, 300, 200);
    pictures.push(canvas.toDataURL());
  }
  return {width: video.videoWidth, duration: video.duration, pictures: new Set(pictures).size};
}"""


def test_chromium_plays_an_mp4_to_its_end_and_seeks_to_frames_that_differ(server, rollouts):
    sync_api = pytest.importorskip("playwright.sync_api")
    program = require_program("chromium", "chromium-browser", "google-chrome")
    rollout = finished(server, server.post(rollouts, {"checkpoint": "best", "steps": 50, "width": 300}))
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        page = browser.new_page(extra_http_headers={"Authorization": f"Bearer {server.token}"})
        page.goto(server.url + rollout["url"])
        seen = page.locator("video").evaluate(PLAY_AND_SEEK)
        browser.close()
    duration = pytest.approx(rollout["frames"] / rollout["fps"], abs=0.05)
    assert seen == {"width": 300, "duration": duration, "pictures": 3}
