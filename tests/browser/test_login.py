from playwright.sync_api import expect

from tests.browser.helpers import button, chart, check_accessibility, log_experiment, main_line
from tests.support.lab import Lab
from tests.support.waiting import wait_until


def test_a_page_asks_for_the_token_and_then_opens(open_page, server):
    page = open_page(server)
    page.goto("/workers#token=stale")
    page.get_by_label("Token or link").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("That is not this server’s token.")).to_be_visible()
    check_accessibility(page)

    page.get_by_label("Token or link").fill(server.link)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Machines")).to_be_visible()
    assert page.url == f"{server.url}/workers"

    button(page, "Help and login").click()
    page.get_by_role("menuitem", name="Log out").click()
    expect(page.get_by_label("Token or link")).to_be_visible()
    assert page.request.get("/api/v1/experiments").status == 401


def test_a_colleague_gets_a_token_and_loses_it(page, open_page, server):
    page.goto("/tokens")
    button(page, "New token").click()
    page.get_by_label("Name").fill("visitor")
    page.get_by_label("Read-only").check()
    button(page, "Create").click()
    link = page.get_by_role("figure", name="the link").inner_text().strip()
    page.keyboard.press("Escape")
    check_accessibility(page)

    visitor = open_page(server)
    visitor.goto(link)
    expect(visitor.get_by_text("read-only")).to_be_visible()

    button(page.get_by_role("row", name="visitor"), "Revoke").click()
    button(page.get_by_role("dialog"), "Revoke").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    visitor.reload()
    expect(visitor.get_by_label("Token or link")).to_be_visible()


def test_the_api_reference_opens_offline_after_logging_in(open_page, server):
    page = open_page(server)
    page.goto("/docs")
    page.get_by_label("Token or link").fill(server.token)
    page.keyboard.press("Enter")
    expect(page.locator(".opblock").first).to_be_visible()
    route = page.locator("[data-path='/api/v1/experiments/validate']")
    # So long a list is drawn only where it is in view.
    wait_until(lambda: route.count() or page.mouse.wheel(0, 400), "a route further down")


def test_the_chosen_theme_is_kept(page):
    page.goto("/nowhere")
    expect(page.get_by_text("There is no such page")).to_be_visible()
    button(page, "Theme").click()
    page.get_by_role("menuitem", name="Dark").click()
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_the_dashboard_works_under_a_path_prefix(open_page, tmp_path):
    settings = {"RLDECK_PATH_PREFIX": "/lab/rl", "RLDECK_DATABASE_URL": f"sqlite:///{tmp_path}/rldeck.db"}
    with Lab(tmp_path, settings) as server:
        server.connect(f"{server.url}/lab/rl", server.token)
        page = open_page(server)  # which fails the test on any request outside the prefix
        page.goto(f"{server.url}/#token={server.token}")
        [run] = log_experiment(server, "default", "behind a proxy", [[1, 2]])
        page.get_by_role("link", name="behind a proxy").click()
        page.reload()
        assert page.url == f"{server.url}/experiments/{run['experiment_id']}"
        wait_until(lambda: main_line(chart(page, "Return")) == {0: 1, 100: 2}, "the curve")
