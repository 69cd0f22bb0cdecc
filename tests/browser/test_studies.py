import re

from playwright.sync_api import expect

from tests.browser.helpers import button, chart, check_accessibility, download, drawn
from tests.support.studies import start_study
from tests.support.waiting import wait_until


def test_a_study_is_followed_live_to_its_winner_which_becomes_a_preset(page, server, project):
    space = {
        "learning_rate": {"low": 1e-5, "high": 1e-2, "log": True},
        "gamma": {"low": 0.9, "high": 0.999, "scale": "log_complement"},
        "policy_kwargs.net_arch": [[8], [32, 32]],
    }
    fields = {
        "n_trials": 8,
        "n_finalists": 1,
        "n_confirmation_seeds": 2,
        "pruner": "none",
        "sampler": "random",
    }
    path = start_study(server, {"project": project}, name="<b>Rates</b>", space=space, **fields)
    page.goto("/studies")
    page.get_by_role("link", name="<b>Rates</b>").click()
    study = server.wait(path)

    expect(page.get_by_role("note")).to_contain_text(f"Trial {study['best']['number']} ")
    expect(page.get_by_role("table", name="Confirmation")).to_contain_text("Untuned spec")
    values = [trial["value"] for trial in study["trials"]]
    wait_until(lambda: values in [trace["y"] for trace in drawn(chart(page, "History"))], "the history")
    expect(chart(page, "Parallel coordinates").locator("polyline:not(.chosen)")).to_have_count(8)
    expect(chart(page, "Importances").get_by_role("listitem")).to_have_count(3)
    expect(chart(page, "Slices").locator(".js-plotly-plot")).to_have_count(3)
    button(page, "Mark trial 3").click()
    marked = study["trials"][3]["curve"]
    wait_until(lambda: drawn(chart(page, "Intermediate curves"))[-1]["y"][:-1] == marked, "the marked curve")
    assert len(download(page, page.get_by_role("link", name="CSV")).read_text().splitlines()) == 9
    check_accessibility(page)

    button(page, "Save as a preset").click()
    page.get_by_label("Name").fill("from-the-page")
    button(page, "Save").click()
    expect(page.get_by_text("preset: from-the-page")).to_be_visible()
    assert server.api.delete("/presets/ppo/from-the-page").status_code == 204


def test_a_study_is_started_steered_and_deleted_from_the_page(page, server, project):
    page.goto("/studies")
    button(page, "New study").click()
    page.get_by_label("Project", exact=True).fill(project)
    page.get_by_label("Steps per trial").fill("1e8")
    page.get_by_label("Search space").fill("gama: [0.9, 0.99]")
    button(page, "Start the search").click()
    expect(page.get_by_role("alert")).to_contain_text("Did you mean 'gamma'?")
    page.get_by_label("Search space").fill("")
    button(page, "Start the search").click()
    button(page, "Pause").click()
    expect(button(page, "Resume")).to_be_visible()
    path = f"/studies/{page.url.rpartition('/')[2]}"
    assert server.get(path)["project"] == project

    button(page, "Extend").click()
    page.get_by_label("More trials").fill("5000")
    button(page, "Add trials").click()
    expect(page.get_by_role("alert")).to_contain_text("More trials: Must be at most 2,000")
    page.get_by_label("More trials").fill("20")
    page.locator("dialog form").evaluate("form => { form.requestSubmit(); form.requestSubmit(); }")
    expect(page.get_by_text("0 of 60")).to_be_visible()

    button(page, "Cancel").click()
    button(page, "Cancel the study").click()
    button(page, "Retry").click()
    expect(button(page, "Pause")).to_be_enabled()
    button(page, "Cancel").dispatch_event("click", {"detail": 2})  # the end of a double click on Retry
    assert page.get_by_role("dialog").count() == 0
    assert (server.get(path)["status"], server.get(path)["n_trials"]) == ("running", 60)
    button(page, "Delete").click()
    button(page, "Delete for good").click()
    expect(page).to_have_url(re.compile("/studies$"))
    assert server.api.get(path).status_code == 404
