import json

from playwright.sync_api import expect

from tests.browser.helpers import button, check_accessibility, download, drawn
from tests.support.api import QUICK_SPEC, TINY
from tests.support.waiting import wait_until


def test_a_grid_is_one_row_whose_page_plots_it_and_gives_its_file_back(page, server, project):
    base = QUICK_SPEC | TINY | {"project": project, "name": "<b>costs</b>", "env_id": "Shop-v0"}
    file = json.dumps(
        {"base": base, "grid": {"env_kwargs.stock_cost": [0, 2], "hyperparams.gamma": [0.5, 0.9]}}
    )
    grid = server.api.post("/experiments/grid", content=file).json()["grid"]
    cells = server.wait(f"/grids/{grid['id']}")["cells"]

    page.goto(f"/?project={project}")
    expect(page.get_by_role("rowheader")).to_have_text(["<b>costs</b>4 experiments"])
    assert len(download(page, button(page, "Results as CSV")).read_text().splitlines()) == 5
    page.get_by_role("link", name="<b>costs</b>").click()
    card = page.get_by_role("region", name="by env_kwargs.stock_cost")
    expect(card.get_by_role("table", name="ppo").get_by_role("link")).to_have_count(4)
    check_accessibility(page)
    assert download(page, button(page, "Download")).read_text() == file

    card.get_by_label("Second setting").select_option("As lines")
    lines = wait_until(lambda: drawn(card), "the lines")
    assert [line["y"] for line in lines] == [
        [cell["score"]["mean"] for cell in cells[at::2]] for at in (0, 1)
    ]
    card.get_by_label("Score").select_option("Final day")
    wait_until(lambda: [line["y"] for line in drawn(card)] == [[4, 4], [4, 4]], "the metric")
    button(card, "Save").click()
    table = download(page, page.get_by_role("menuitem", name="Table as CSV")).read_text()
    assert '"ppo, gamma=0.9",2,4.0' in table

    page.get_by_role("link", name="Compare").last.click()
    expect(page.get_by_role("region", name="Final evaluation return, by")).to_be_visible()
