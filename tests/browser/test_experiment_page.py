from playwright.sync_api import expect

from tests.browser.helpers import button, chart, check_accessibility, log_experiment, log_points, main_line
from tests.support.waiting import wait_until


def tab(page, name):
    return page.get_by_role("navigation", name="Views of").get_by_role("link", name=name)


def test_a_crash_shows_its_traceback_its_log_and_its_points(page, server, project):
    faults = {"raise_at": 1500, "say": "<i>hello"}
    experiment = server.submit(project=project, env_id="FaultyCartPole-v0", env_kwargs=faults)
    page.goto(f"/experiments/{experiment['id']}")
    failure = page.get_by_role("alert")
    expect(failure).to_contain_text("Seed 0 failed")
    expect(failure.get_by_role("figure")).to_contain_text("RuntimeError: The pole <b>snapped</b>")
    wait_until(lambda: main_line(chart(page, "Return")), "the points from before the crash")
    check_accessibility(page)

    page.get_by_role("link", name="Seed 0").click()
    tab(page, "Log").click()
    expect(page.get_by_role("figure", name="the log")).to_contain_text("<i>hello")
    button(page, "Retry").click()
    wait_until(lambda: server.get(f"/runs/{experiment['runs'][0]['id']}")["attempt"] == 2, "a second attempt")

    tab(page, "Spec").click()
    expect(page.get_by_role("region", name="Resolved spec")).to_contain_text("env_kwargs.raise_at1500")
    expect(page.get_by_role("region", name="Versions")).to_contain_text("gymnasium")


def test_runs_are_paused_resumed_added_and_cancelled(page, server, project):
    slow = {"env_id": "FaultyCartPole-v0", "env_kwargs": {"delay": 0.01}, "n_timesteps": 1_000_000}
    experiment = server.submit(project=project, **slow)
    try:
        page.goto(f"/experiments/{experiment['id']}?tab=runs")
        first = page.get_by_role("row", name="Seed 0")
        expect(first).to_contain_text("running")
        button(page, "Pause").click()
        expect(first).to_contain_text("paused")
        button(page, "Resume seed 0").click()
        expect(first).to_contain_text("running")

        button(page, "Add seeds").click()
        page.get_by_label("How many").fill("1")
        page.keyboard.press("Enter")
        button(page, "Cancel seed 1").click()
        expect(page.get_by_role("row", name="Seed 1")).to_contain_text("cancelled")
        expect(first).to_contain_text("running")
        check_accessibility(page)
    finally:
        server.post(f"/experiments/{experiment['id']}/cancel")


def test_name_labels_notes_and_return_tag_are_edited(page, server, project):
    [run] = log_experiment(server, project, "plain", [[3, 4]], tag="my/score")
    page.goto(f"/experiments/{run['experiment_id']}")
    button(page, "Edit name, labels and notes").click()
    page.get_by_label("Name", exact=True).fill("<u>renamed</u>")
    page.get_by_label("Labels", exact=True).fill("a, <b>")
    page.get_by_label("Notes", exact=True).fill("<script>x</script>")
    page.get_by_label("Return tag").select_option("my/score")
    button(page, "Save").click()

    expect(page.get_by_role("heading", level=1)).to_have_text("<u>renamed</u>")
    expect(page.get_by_text("<script>x</script>")).to_be_visible()
    wait_until(lambda: main_line(chart(page, "Return")) == {0: 3, 100: 4}, "the chosen tag as the return")
    assert server.get(f"/experiments/{run['experiment_id']}")["labels"] == ["a", "<b>"]


def test_an_exploding_kl_is_warned_of_and_leads_to_its_chart(page, server, project):
    [run] = log_experiment(server, project, "unstable", [[10] * 40])
    log_points(server, run, "train/approx_kl", range(0, 4000, 100), [0.01] * 20 + [5.0] * 20)
    page.goto(f"/experiments/{run['experiment_id']}")
    page.get_by_role("note").get_by_role("link", name="See the chart").click()
    expect(page.get_by_role("heading", level=3)).to_have_text(["train/approx_kl"])


def test_a_failed_seed_is_removed_and_put_back(page, server, project):
    good, bad = log_experiment(server, project, "one failed", [[1, 2], [0, 0]])
    server.post(f"/runs/{good['id']}/finish")
    server.post(f"/runs/{bad['id']}/finish", {"status": "failed", "error": "It diverged."})
    page.goto(f"/experiments/{good['experiment_id']}?tab=runs")
    button(page.get_by_role("alert"), "Remove").click()
    button(page.get_by_role("dialog"), "Remove").click()
    seeds = page.get_by_role("table", name="Runs").get_by_role("rowheader")
    expect(seeds).to_have_text(["Seed 0"])
    expect(page.get_by_role("note")).to_contain_text("seed 1 (failed). Comparisons still allow for it.")
    button(page, "Put back").click()
    expect(seeds).to_have_text(["Seed 0", "Seed 1"])
