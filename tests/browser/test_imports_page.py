import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, chart, check_accessibility, main_line
from tests.logs.files import EVENTS, LATER_EVENTS, ramp
from tests.support.waiting import wait_until


@pytest.fixture
def logs(tmp_path):
    """Two agents with two seeds each, as a real writer leaves them."""
    tensorboardx = pytest.importorskip("tensorboardX")
    for agent, offset in (("walker", 0), ("runner", 10)):
        for seed in (0, 1):
            with tensorboardx.SummaryWriter(str(tmp_path / "logs" / agent / str(seed))) as writer:
                for step in (1, 2):
                    writer.add_scalar("charts/episodic_return", offset + step + 2 * seed, step)
    return tmp_path / "logs"


def drop(page, path):
    """As the operating system does it, so that a folder arrives as a folder."""
    devtools = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": kind, "x": 600, "y": 200, "data": data})


def test_a_dropped_folder_is_imported_once_and_regrouped(page, server, project, logs):
    page.goto("/imports")
    page.get_by_label("Project", exact=True).fill(project)
    page.get_by_label("Environment").fill("Acrobot-v1")
    drop(page, logs)
    runs = page.get_by_role("table", name="Imported runs")
    expect(runs.first.get_by_role("cell", name="created")).to_have_count(4)
    expect(page.get_by_label("Environment")).to_have_value("")
    expect(page.get_by_role("note").first).to_contain_text("as seeds of 'walker'")
    check_accessibility(page)

    with page.expect_file_chooser() as chooser:
        button(page, "Choose a folder").click()
    chooser.value.set_files(logs)
    expect(runs.first.get_by_role("cell", name="unchanged")).to_have_count(4)

    for agent in ("walker", "runner"):
        runs.first.get_by_label(f"{agent}/1").check()
    button(page, "Regroup the selected runs").first.click()
    page.get_by_label("Its name").fill("second seeds")
    button(page, "Move").click()
    expect(page.get_by_role("heading", name="second seeds")).to_be_visible()
    page.get_by_role("link", name="Curves", exact=True).click()
    wait_until(lambda: main_line(chart(page, "Return")) == {1: 8, 2: 9}, "the mean of the moved runs")
    page.get_by_role("link", name="Runs", exact=True).click()
    best = page.get_by_role("row").filter(has_text="runner/1")
    expect(best.get_by_role("cell", name="14", exact=True)).to_be_visible()
    best.get_by_role("link").click()
    expect(page.get_by_role("main")).to_contain_text("14From the last tenth of the return")
    assert sorted(len(each["runs"]) for each in server.get("/experiments", project=project)["items"]) == [
        1,
        1,
        2,
    ]


def test_a_run_is_split_where_another_training_was_taken_for_a_resume(page, server, project):
    files = {EVENTS: ramp([1, 2, 3, 4], "reward"), LATER_EVENTS: ramp([3, 5], "reward", 100)}
    parts = [("files", (f"run/{name}", content)) for name, content in files.items()]
    started = server.api.post("/imports", files=parts, data={"project": project}).json()
    (run,) = server.wait(f"/imports/{started['id']}")["runs"]
    page.goto(f"/runs/{run['id']}")
    expect(page.get_by_role("note")).to_contain_text("at step 3. It replaced 2 points")
    check_accessibility(page)
    button(page, "Split here").click()
    expect(page.get_by_role("heading", name="run (2), seed 0")).to_be_visible()
    wait_until(lambda: main_line(chart(page, "Return")) == {3: 103, 5: 105}, "the later training")
    page.go_back()
    wait_until(lambda: main_line(chart(page, "Return")) == {1: 1, 2: 2, 3: 3, 4: 4}, "the earlier one")
    expect(button(page, "Split here")).to_have_count(0)


def test_an_upload_with_nothing_usable_says_what_was_looked_for(page, tmp_path):
    (tmp_path / "<b>notes.txt").write_text("no logs here")
    page.goto("/imports")
    with page.expect_file_chooser() as chooser:
        button(page, "Choose files").click()
    chooser.value.set_files(tmp_path / "<b>notes.txt")
    report = page.get_by_role("group").filter(has_text="<b>notes.txt")
    expect(report.get_by_role("alert")).to_contain_text("event files")
