import csv

from playwright.sync_api import expect

from tests.browser.helpers import button, check_accessibility, download, log_experiment

HOSTILE = "<img src=x onerror=alert(1)> & <b>co</b>"


def names(page):
    return page.get_by_role("rowheader").get_by_role("link")


def test_search_filter_sort_and_columns_live_in_the_address(page, server, project):
    for name, rate in (("beta", 0.1), ("alpha", 0.2), (HOSTILE, 0.3)):
        [run] = log_experiment(server, project, name, [[1, 2, 3]], config={"rate": rate, "gamma": 0.99})
        if name != "alpha":
            server.post(f"/runs/{run['id']}/finish")
    page.goto("/")
    page.get_by_role("link", name=project).click()
    expect(names(page)).to_have_text([HOSTILE, "alpha", "beta"])
    expect(page.get_by_role("img", name="Curve of").first.locator("path")).to_have_count(2)
    check_accessibility(page)

    button(page, "Name").click()
    button(page, "Name").click()
    button(page, "Status").first.click()
    page.get_by_label("finished").check()
    page.keyboard.press("Escape")
    button(page, "Columns").click()
    page.get_by_label("rate").check()
    page.reload()
    expect(names(page)).to_have_text(["beta", HOSTILE])
    expect(page.get_by_role("row", name="beta").get_by_role("cell", name="0.1")).to_be_visible()

    page.keyboard.press("/")
    page.keyboard.type("alpha")
    expect(page.get_by_text("No experiment matches")).to_be_visible()
    button(page, "Clear filters").first.click()
    expect(names(page)).to_have_count(3)


def test_a_selection_is_exported_cancelled_deleted_and_restored(page, server, project):
    page.goto(f"/?project={project}")
    expect(page.get_by_text("This project has no experiments")).to_be_visible()
    [run] = log_experiment(server, project, "older", [[5, 6]])
    log_experiment(server, project, "newer", [[7]])
    expect(names(page)).to_have_text(["newer", "older"])

    for key in "jjx":
        page.keyboard.press(key)
    expect(page.get_by_label("Select older")).to_be_checked()
    button(page, "Export").click()
    exported = download(page, page.get_by_role("link", name="Download"))
    rows = csv.DictReader(exported.read_text(encoding="utf-8-sig").splitlines())
    assert [(row["name"], float(row["value"])) for row in rows] == [("older", 5), ("older", 6)]
    page.keyboard.press("Escape")

    button(page, "Cancel runs").click()
    expect(page.get_by_role("row", name="older")).to_contain_text("cancelled")
    expect(page.get_by_role("row", name="newer")).to_contain_text("running")

    page.get_by_label("Select older").check()
    button(page, "Delete").click()
    expect(names(page)).to_have_text(["newer"])
    page.goto(f"/experiments/{run['experiment_id']}")
    page.get_by_role("link", name="Look in the trash").click()
    page.get_by_label("Select older").check()
    button(page, "Restore").click()
    page.get_by_role("link", name="All experiments").click()
    expect(page.get_by_role("link", name="older", exact=True)).to_be_visible()


def test_deleting_can_be_undone_until_the_trash_is_emptied(page, server, project):
    [run] = log_experiment(server, project, "doomed", [[1]])
    page.goto(f"/?project={project}")
    page.get_by_label("Select all").check()
    button(page, "Delete").click()
    button(page, "Undo").click()
    names(page).click()

    button(page, "More actions").click()
    page.get_by_role("menuitem", name="Delete").click()
    page.get_by_role("link", name="Trash", exact=True).click()
    button(page, "Empty the trash").click()
    button(page, "Delete for good").click()
    expect(page.get_by_text("The trash is empty")).to_be_visible()
    assert server.api.post(f"/experiments/{run['experiment_id']}/restore").status_code == 404


def test_a_long_list_has_pages_and_an_emptied_one_is_left(page, server, project):
    for number in range(51):
        server.post("/runs", {"experiment": f"number {number:02}", "project": project})
    page.goto(f"/?project={project}&sort=name")
    expect(names(page)).to_have_count(50)
    button(page, "Next page").click()
    expect(names(page)).to_have_text(["number 50"])
    expect(page.get_by_role("navigation", name="Pages of the list")).to_contain_text("51–51 of 51")

    page.get_by_label("Select all").check()
    button(page, "Delete").click()
    expect(names(page)).to_have_count(50)


def test_a_failed_request_is_explained_and_can_be_tried_again(page, server, project):
    log_experiment(server, project, "patient", [[1]])
    page.route("**/api/v1/events", lambda route: route.abort())
    page.route("**/api/v1/experiments?*", lambda route: route.abort())
    page.goto(f"/?project={project}")
    expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached.")
    page.unroute("**/api/v1/experiments?*")
    button(page, "Try again").click()
    expect(names(page)).to_have_text(["patient"])


def test_ticks_that_the_filter_hides_are_taken_only_when_asked(page, server, project):
    for name in ("kept", "doomed", "also doomed"):
        server.post("/runs", {"experiment": name, "project": project})
    page.goto(f"/?project={project}")
    page.get_by_label("Select all").check()
    page.get_by_role("searchbox").fill("doomed")
    bar = page.get_by_role("region", name="Selection")
    bar.get_by_label("Include 1 out of sight").check()
    expect(bar).to_contain_text("3 selected")
    bar.get_by_label("Include 1 out of sight").uncheck()
    button(page, "Delete").click()
    expect(page.get_by_text("Moved 2 experiments")).to_be_visible()
    assert [each["name"] for each in server.get("/experiments", project=project)["items"]] == ["kept"]
    expect(button(bar, "Delete")).to_be_disabled()
