import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, check_accessibility, download, drawn
from tests.support.api import TINY
from tests.support.waiting import wait_until


def test_a_check_is_asked_for_plotted_saved_and_deleted(page, server, project):
    shop = server.train(project=project, env_id="Shop-v0", env_kwargs={"stock_cost": 0}, seeds=2, **TINY)
    page.goto(f"/experiments/{shop['id']}?tab=robustness")
    button(page, "Check robustness").click()
    page.get_by_label("Argument of the environment").fill("stock_costs")
    page.get_by_label("Values").fill("0.5, 0")
    page.get_by_label("Actions", exact=True).select_option("sampled")
    button(page, "Evaluate").click()
    expect(page.get_by_role("dialog")).to_contain_text("Did you mean 'stock_cost'?")
    page.get_by_label("Argument of the environment").fill("stock_cost")
    button(page, "Evaluate").click()

    card = page.get_by_role("region", name="by stock_cost")
    expect(card.get_by_role("link")).to_have_count(4)
    (check,) = server.get(f"/experiments/{shop['id']}/robustness")["items"]
    free = check["points"][0]["score"]["mean"]
    assert free > 0

    def shows(means):
        return [trace["y"] for trace in drawn(card)][-1:] == [pytest.approx(means)]

    wait_until(lambda: shows([free, free / 2]), "the returns")
    expect(card).to_contain_text("Trained with 0")
    card.get_by_label("Score", exact=True).select_option("fill_rate")
    wait_until(lambda: shows([free / 4, free / 4]), "the metric")
    check_accessibility(page)

    button(card, "Save").click()
    assert "fill_rate" in download(page, page.get_by_role("menuitem", name="Figure as SVG")).read_text()
    button(card, "Delete the check").click()
    button(page, "Delete").click()
    expect(page.get_by_text("How does it cope")).to_be_visible()
