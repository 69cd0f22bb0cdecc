import re
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.helpers import button, check_accessibility, download
from tests.support.server import Server

PLUGIN = Path(__file__).parents[1] / "scripts" / "plugin" / "doers.py"


def test_a_command_is_started_from_the_form_and_shows_its_output_and_files(open_page, tmp_path):
    with Server(tmp_path / "data", slots=1, plugins=[PLUGIN]) as server:
        page = open_page(server)
        page.goto(server.link)
        page.get_by_role("link", name="New experiment").first.click()
        page.get_by_role("combobox", name="Environment").fill("cartpole")
        page.get_by_role("option", name=re.compile("^CartPole-v1")).click()
        page.get_by_role("checkbox", name=re.compile("^DOER")).check()
        word = page.get_by_label("word", exact=True)
        expect(word).to_have_value("plain")
        expect(page.get_by_label("eval_freq", exact=True)).to_have_count(0)
        word.fill("--help")
        expect(word).to_have_accessible_description(re.compile("read as a flag"))
        word.fill("other")
        page.get_by_label("task", exact=True).fill("linger")
        page.get_by_label("Seeds", exact=True).fill("1")
        button(page, "Start training").click()

        page.get_by_role("link", name="Seed 0").first.click()
        page.get_by_role("link", name="Output").click()
        expect(page.get_by_role("figure", name="the log")).to_contain_text("hello festina lente")
        expect(button(page, "Cancel")).to_be_visible()
        for absent in ("Pause", "Download model"):
            expect(button(page, absent)).to_have_count(0)
        page.get_by_role("link", name="Files").click()
        saved = download(page, page.get_by_role("link", name="Download progress.csv"))
        assert saved.read_text().startswith("global_step,charts/episodic_return")
        button(page, "Cancel").click()
        check_accessibility(page)
        page.close()
