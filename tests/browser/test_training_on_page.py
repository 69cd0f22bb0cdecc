from playwright.sync_api import expect

from tests.browser.helpers import button
from tests.support.holding import ENDLESS, stop_after


def test_the_form_names_where_a_paused_run_is_and_the_new_page_links_to_it(page, server, project):
    experiment = server.submit(
        **ENDLESS | {"eval_freq": 499, "n_eval_episodes": 1}, project=project, name="source"
    )
    source = stop_after(server, experiment["runs"][0]["id"], 1000)
    page.goto(f"/runs/{source['id']}")
    page.get_by_role("link", name="Train on").click()
    start = page.get_by_role("region", name="Where to start")
    choice = start.get_by_label("Checkpoint")
    expect(choice.locator("option:checked")).to_have_text(f"Where the run is, step {source['step']:,}")
    expect(start.get_by_role("checkbox")).to_be_checked()
    choice.select_option("best")
    expect(choice.locator("option:checked")).to_contain_text("Best evaluation")
    choice.select_option("")
    page.get_by_label("Steps", exact=True).fill("100")
    button(page, "Start training").click()

    expect(page.get_by_text(f"Trained on from step {source['step']:,} of")).to_be_visible()
    expect(page.get_by_text(f"Budget: 100 steps after step {source['step']:,}")).to_be_visible()
    page.get_by_role("link", name="source, seed 0").click()
    expect(page).to_have_url(f"/runs/{source['id']}")
