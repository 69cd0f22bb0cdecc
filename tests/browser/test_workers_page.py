from playwright.sync_api import expect

from tests.browser.helpers import button, check_accessibility


def test_a_drained_worker_leaves_the_queue_waiting(page, server, project):
    [worker] = server.get("/workers")["items"]
    page.goto("/workers")
    try:
        button(page, "Drain").click()
        page.get_by_role("menuitem", name="Let running jobs finish").click()
        expect(page.get_by_role("table", name="Machines")).to_contain_text("draining")
        server.submit(project=project, name="in line", n_timesteps=2048)
        job = page.get_by_role("table", name="Queue").get_by_role("row", name="in line")
        expect(job).to_contain_text("queued")
        expect(page.get_by_role("region", name="Storage")).to_contain_text("in the database")
        check_accessibility(page)
        button(page, "Resume").click()
        expect(job).to_be_hidden()
    finally:
        server.post(f"/workers/{worker['id']}/resume")
