from playwright.sync_api import expect

from tests.browser.helpers import button, check_accessibility


def test_behind_a_drained_worker_each_job_says_why_it_waits_and_an_import_can_be_cancelled(
    page, server, project, tmp_path
):
    [worker] = server.get("/workers")["items"]
    run = f"/runs/{server.train(project=project)['runs'][0]['id']}"
    reason = "No worker is ready to take a job."
    page.goto("/workers")
    try:
        button(page, "Drain").click()
        page.get_by_role("menuitem", name="Let running jobs finish").click()
        expect(page.get_by_role("table", name="Machines")).to_contain_text("draining")
        waiting = server.submit(project=project, name="in line", n_timesteps=2048)
        server.post(f"{run}/evaluations", {"episodes": 1})
        server.post(f"{run}/rollouts", {"steps": 2})
        job = page.get_by_role("table", name="Queue").get_by_role("row", name="in line")
        expect(job).to_contain_text("queued")
        expect(page.get_by_role("region", name="Storage")).to_contain_text("in the database")
        check_accessibility(page)

        (tmp_path / "unwanted.csv").write_text("step,value\n1,2\n")
        page.get_by_role("link", name="Imports").click()
        page.locator("input[type=file][multiple]").set_input_files(tmp_path / "unwanted.csv")
        report = page.get_by_role("group").filter(has_text="unwanted.csv")
        expect(report).to_contain_text(reason)
        button(report, "Cancel").click()
        expect(report).to_contain_text("cancelled")

        for path in (f"/experiments/{waiting['id']}", f"{run}?tab=models", f"{run}?tab=videos"):
            page.goto(path)
            expect(page.get_by_text(reason).first).to_be_visible()

        page.goto("/workers")
        expect(job).to_be_visible()
        button(page, "Resume").click()
        expect(job).to_be_hidden()
    finally:
        server.post(f"/workers/{worker['id']}/resume")
