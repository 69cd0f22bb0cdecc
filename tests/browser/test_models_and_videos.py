import hashlib
import re

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, chart, check_accessibility, download, main_line
from tests.support.waiting import wait_until

FRAME_AT = """async (video, share) => {
    video.pause();
    await new Promise((done) => { video.onseeked = done; video.currentTime = video.duration * share; });
    const canvas = Object.assign(document.createElement("canvas"), { width: 300, height: 200 });
    canvas.getContext("2d").drawImage(video, 0, 0, 300, 200);
    return canvas.toDataURL();
}"""


@pytest.fixture(scope="module")
def trained(server):
    return server.train(project="browser models", save_freq=2048, video=True)


def test_each_format_downloads_with_its_digest_and_snippet(page, trained):
    page.goto(f"/experiments/{trained['id']}")
    button(page, "Download model").click()
    dialog = page.get_by_role("dialog")
    for name, library in (("Bundle", "load_policy"), ("ONNX", "onnxruntime")):
        button(dialog, name).click()
        expect(dialog.get_by_role("figure")).to_contain_text(library)
        model = download(page, button(dialog, "Download"))
        expect(dialog).to_contain_text(hashlib.sha256(model.read_bytes()).hexdigest())
    check_accessibility(page)


def test_a_checkpoint_is_evaluated(page, server, trained):
    run = trained["runs"][0]["id"]
    page.goto(f"/runs/{run}?tab=models")
    expect(page.get_by_role("table", name="Checkpoints")).to_contain_text("when picked")
    button(page, "Evaluate a checkpoint").click()
    page.get_by_label("Episodes").fill("0")
    button(page, "Evaluate").click()
    expect(page.get_by_label("Episodes")).to_have_attribute("aria-invalid", "true")
    expect(page.get_by_role("dialog").get_by_role("alert")).not_to_be_in_viewport(ratio=0.1)
    page.get_by_label("Episodes").fill("3")
    page.get_by_label("Actions").select_option("sampled")
    page.get_by_label("Environment arguments").fill("sutton_barto_reward: true")
    button(page, "Evaluate").click()

    row = page.get_by_role("row", name="3 episodes, sampled, sutton_barto_reward=true")
    expect(button(row, "Show each episode")).to_be_visible()
    check_accessibility(page)
    button(row, "Show each episode").click()
    lengths = server.get(f"/runs/{run}/evaluations")["items"][0]["lengths"]
    episodes = page.get_by_role("table", name="Episodes").locator("tbody tr")
    expect(episodes).to_have_text([f"Episode {index}−1{length}" for index, length in enumerate(lengths)])


def test_a_click_on_the_evaluation_curve_plays_that_checkpoint(page, trained):
    page.emulate_media(reduced_motion="no-preference")
    page.goto(f"/experiments/{trained['id']}")
    evaluation = chart(page, "Evaluation")
    first_step = min(wait_until(lambda: main_line(evaluation), "the evaluation curve"))
    evaluation.get_by_role("application").click(position={"x": 20, "y": 60})

    video = page.get_by_role("dialog").get_by_label(re.compile(f"^MP4 of .*step {first_step:,}$"))
    wait_until(lambda: video.evaluate("video => video.currentTime > 0"), "the video to play")
    assert video.evaluate(FRAME_AT, 0.1) != video.evaluate(FRAME_AT, 0.9)


def test_a_double_click_on_the_evaluation_curve_resets_the_zoom_and_plays_nothing(page, trained):
    page.clock.install(time=0)
    page.goto(f"/experiments/{trained['id']}?zoom=1000~3000")
    evaluation = chart(page, "Evaluation")
    wait_until(lambda: main_line(evaluation), "the evaluation curve")
    page.clock.pause_at(3600)  # or a busy machine could part the two clicks
    evaluation.get_by_role("application").dblclick(position={"x": 20, "y": 60})
    page.clock.run_for(1000)
    page.clock.resume()

    expect(button(page, "Reset zoom")).to_be_hidden()
    assert "zoom" not in page.url
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_the_strip_and_a_random_agent_are_rendered(page, trained):
    page.goto(f"/experiments/{trained['id']}?tab=videos")
    button(page, "Show how it learned").click()
    strip = page.get_by_role("region", name="How it learned")
    expect(strip.get_by_text(re.compile("^Step "))).to_have_text(["Step 2,048", "Step 4,096"])
    expect(strip.locator("video")).to_have_count(2)

    button(page, "Render a video").click()
    page.get_by_label("Checkpoint").select_option("random")
    page.get_by_label("Format").select_option("gif")
    page.get_by_label("Width in pixels").fill("150")
    button(page, "Render").click()
    picture = page.get_by_role("img", name="GIF of Seed 0, random agent")
    expect(picture).to_have_js_property("naturalWidth", 150)
    check_accessibility(page)
    button(page.get_by_role("figure").filter(has=picture), "Delete the video").click()
    expect(picture).to_be_hidden()


def test_an_experiment_says_that_it_cannot_render_and_what_its_runs_noted(page, server, project):
    experiment = server.train(
        project=project, env_id="BlindCartPole-v0", n_timesteps=2048, info_metrics={"x": "last"}
    )
    page.goto(f"/experiments/{experiment['id']}")
    expect(page.get_by_role("region", name="Best run")).to_contain_text("BlindCartPole-v0 cannot render")
    expect(button(page, "Watch it play")).to_be_hidden()
    expect(page.get_by_text("which no training episode gave")).to_be_visible()


def test_training_goes_on_from_a_run(page, server, trained):
    run = trained["runs"][0]["id"]
    page.goto(f"/runs/{run}")
    page.get_by_role("link", name="Train on").click()
    page.get_by_label("Steps", exact=True).fill("2048")
    button(page, "Start training").click()
    expect(page.get_by_role("heading", name=f"{trained['name']} continued")).to_be_visible()
    continued = server.wait(f"/experiments/{page.url.rpartition('/')[2]}")
    assert continued["spec"]["trained_agent"]["run"] == run
    assert continued["runs"][0]["step"] == 4096 + 2048


def test_a_read_only_token_plays_the_videos_and_sees_no_control_that_writes(open_page, server, trained):
    token = server.post("/tokens", {"name": "reader of videos", "read_only": True})
    page = open_page(server)
    page.goto(f"/experiments/{trained['id']}?tab=curves#token={token['token']}")
    expect(page.get_by_role("region", name="Best run").locator("video")).to_be_visible()
    page.get_by_role("link", name="Models", exact=True).click()
    button(page, "Play final").click()
    expect(page.get_by_role("dialog").locator("figcaption")).to_contain_text("MP4")
    page.keyboard.press("Escape")

    writing = re.compile(r"^(Add|Edit|Evaluate|Render|Delete|Show how|Train on|New|Drain|Prune|Choose)\b")
    run = f"/runs/{trained['runs'][0]['id']}"
    landmarks = {
        f"/experiments/{trained['id']}?tab=models": "Evaluations",
        f"{run}?tab=videos": "Videos",
        "/workers": "Storage",
        "/imports": "Imports",
        "/studies": "Studies",
    }
    for path, heading in landmarks.items():
        page.goto(path)
        expect(page.get_by_role("heading", name=heading, exact=True)).to_be_visible()
        expect(page.get_by_role("main").get_by_role("button", name=writing)).to_have_count(0)
    server.api.delete(f"/tokens/{token['id']}")
