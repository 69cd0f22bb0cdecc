import re

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, chart, check_accessibility, download, drawn, log_experiment
from tests.support.waiting import wait_until

MARKUP = "<img src=x onerror=alert(1)> & <b>b</b>"


def logged(server, project, name, scores, **config):
    runs = log_experiment(server, project, name, [[0, score / 2, score] for score in scores], config=config)
    for run in runs:
        server.api.post(f"/runs/{run['id']}/finish").raise_for_status()
    return runs[0]["experiment_id"]


def verdict(page):
    return page.get_by_role("region", name="Verdict")


def export(page, item):
    button(page, "Export").click()
    return page.get_by_role("menuitem", name=item)


def test_from_choosing_to_the_verdict_and_its_documents(page, server, project):
    logged(server, project, f"rival {MARKUP}", [500, 480, 490, 470, 460], gamma=0.9, batch_size=64)
    logged(server, project, "rival slow", [200, 260, 310, 150, 280], gamma=0.99, batch_size=64)
    page.goto("/compare")
    page.get_by_role("searchbox", name="Search experiments").fill("rival")
    page.get_by_role("checkbox", name="rival slow").click()
    page.get_by_role("checkbox", name=MARKUP).click()

    expect(verdict(page)).to_contain_text(f"“rival {MARKUP}” is better than “rival slow”, by 240")
    expect(verdict(page)).to_contain_text("the last tenth of its rollout/ep_rew_mean")
    expect(page.get_by_role("table", name="Scores")).to_contain_text("460 to 500")
    expect(page.get_by_role("table", name="Pairs")).to_contain_text("B is better")
    differences = page.get_by_role("table", name="What differs")
    expect(differences.get_by_role("rowheader")).to_have_text(["gamma"])
    curves = chart(page, "Learning curves")
    lines = wait_until(lambda: [trace for trace in drawn(curves) if trace.get("showlegend")], "the curves")
    assert [line["y"] for line in lines] == [[0, 120, 240], [0, 240, 480]]
    expect(page.locator("main img")).to_have_count(0)
    check_accessibility(page)

    assert "is better than" in download(page, export(page, "Report as HTML")).read_text()
    assert download(page, export(page, "Curves as PDF")).read_bytes().startswith(b"%PDF")
    export(page, "Copy tables as LaTeX").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    assert "rival slow & 5 & 240" in page.evaluate("navigator.clipboard.readText()")

    page.get_by_label("Score", exact=True).select_option("rollout/ep_rew_mean")
    page.get_by_label("Direction").select_option("lower")
    page.reload()
    expect(verdict(page)).to_contain_text("“rival slow” is better than")


def test_logs_and_a_training_are_scored_alike(page, server, project, train):
    elsewhere = logged(server, project, "elsewhere", [20, 21])
    page.goto(f"/compare?experiments={elsewhere},{train('here')}")
    expect(page.get_by_text("No settings were recorded for “elsewhere”.")).to_be_visible()
    expect(verdict(page)).to_contain_text("score is the mean of the last tenth of its rollout/ep_rew_mean.")


def test_returns_under_unknown_names_get_a_verdict_only_on_the_users_word(page, server, project):
    known = logged(server, project, "known", [1, 2, 3, 4])
    for seed in range(4):
        run = server.post("/runs", {"experiment": "odd", "project": project, "seed": seed})
        series = [{"tag": "my_score", "step": [1], "value": [10 + seed]}]
        server.api.post(f"/runs/{run['id']}/metrics", json={"series": series}).raise_for_status()
        server.api.post(f"/runs/{run['id']}/finish").raise_for_status()
    page.goto(f"/compare?experiments={known},{run['experiment_id']}")
    expect(page.get_by_role("table", name="Pairs")).to_contain_text("Not scored alike")
    button(page, "Take their return tags as alike").click()
    expect(verdict(page)).to_contain_text("“odd” is better than “known”")
    page.get_by_label("Score", exact=True).select_option("")
    expect(verdict(page)).to_contain_text("No verdict")


def test_a_deleted_experiment_takes_its_verdict_along_and_can_be_removed(page, server, project):
    ids = [logged(server, project, name, [1, 2]) for name in ("one", "two", "three")]
    page.goto(f"/compare?experiments={','.join(ids)}")
    expect(verdict(page)).to_contain_text("too few seeds")
    server.api.delete(f"/experiments/{ids[2]}").raise_for_status()
    expect(page.get_by_role("alert")).to_contain_text("is in the trash")
    button(page, f"Remove {ids[2]} (not found)").click()
    expect(verdict(page)).to_contain_text("“one” and “two” have the same mean")


@pytest.fixture
def train(server, project):
    def submit(name, **fields):
        quick = {"n_timesteps": 2048, "eval_freq": 0, "save_freq": 0}
        return server.submit(name=name, project=project, **quick | fields)["id"]

    return submit


def test_seeds_are_added_until_there_is_a_verdict(page, train):
    ids = [train("sound", n_timesteps=6144), train("broken", hyperparams={"learning_rate": 1.0})]
    page.goto(f"/compare?experiments={','.join(ids)}")
    expect(verdict(page)).to_contain_text("1 seed each is too few for a verdict")
    expect(page.get_by_role("note")).to_contain_text(["The budgets differ", "so does learning_rate"])

    button(page, "Add seeds").click()
    total = page.get_by_label("Seeds for each experiment")
    expect(total).to_have_value("5")
    total.fill("2")
    button(page, "Add and train").click()
    expect(verdict(page)).to_contain_text("2 seeds each are too few")

    button(page, "Run until decided").click()
    page.get_by_label("Budget of seeds").fill("3")
    button(page, "Start").click()
    expect(page.get_by_role("dialog")).to_contain_text("could not give a verdict")
    page.get_by_label("Seeds in a batch").fill("3")
    page.get_by_label("Budget of seeds").fill("15")
    button(page, "Start").click()
    expect(verdict(page)).to_contain_text("the lead does not show at step 2,048", timeout=300_000)
    button(page, "Compare them as they are").click()
    expect(verdict(page)).to_contain_text("“sound” is better than “broken”, decided after")
    expect(page.get_by_role("table", name="Pairs")).to_contain_text("sequential")

    page.get_by_role("link", name="Videos").click()
    for name in ("sound", "broken"):
        button(page.get_by_role("region", name=name, exact=True), "Watch it play").click()
    expect(page.locator("video")).to_have_count(2)


def test_agents_across_environments(page, train):
    environments = ("CartPole-v1", "FrozenLake-v1")
    ids = [train(f"{algo} {env}", algo=algo, env_id=env) for algo in ("ppo", "a2c") for env in environments]
    page.goto(f"/compare?experiments={','.join(ids)}")
    expect(verdict(page)).to_contain_text("Over 2 environments")
    expect(page.get_by_role("table", name="Aggregates").get_by_role("rowheader")).to_have_text(["ppo", "a2c"])
    profiles = chart(page, "Performance profiles")
    assert len(wait_until(lambda: drawn(profiles), "the profiles")) == 2

    button(page, "Save the performance profiles").click()
    points = download(page, page.get_by_role("menuitem", name="CSV")).read_text(encoding="utf-8-sig")
    assert len(points.splitlines()) == 1 + 2 * 201

    button(page, "Normalise").click()
    page.get_by_label("0 in CartPole-v1").fill("600")
    page.get_by_label("1 in CartPole-v1").fill("500")
    button(page, "Apply").click()
    expect(page.get_by_role("dialog")).to_contain_text("must be worse than the second")
    expect(verdict(page)).to_contain_text("Over 2 environments")
    page.get_by_label("0 in CartPole-v1").fill("0")
    button(page, "Apply").click()
    expect(page).to_have_url(re.compile("reference="))
    expect(page.get_by_text("In FrozenLake-v1, the worst run")).to_be_visible()
    check_accessibility(page)


def test_mixed_settings_get_a_verdict_once_they_are_split_or_waived(page, server, project):
    ids = [logged(server, project, "pooled", range(low, low + 5), lr=low) for low in (10, 20)]
    runs = [run["id"] for each in ids for run in server.get(f"/experiments/{each}")["runs"]]
    pooled = server.post("/runs/move", {"runs": runs, "name": "pooled"})["id"]
    page.goto(f"/compare?experiments={pooled},{logged(server, project, 'other', range(5))}")
    expect(verdict(page)).to_contain_text("No verdict: the runs of “pooled” differ by more than their seeds")
    button(page, "Compare them as they are").click()
    expect(verdict(page)).to_contain_text("“pooled” is better than “other”")
    button(page, "Split by settings").click()
    expect(verdict(page)).to_contain_text("“pooled lr=20” is the best")
