import re
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.helpers import button, check_accessibility
from tests.support.server import Server

PLUGIN = Path(__file__).parents[1] / "support" / "robust_ppo.py"


def test_a_plugins_algorithm_has_a_form(open_page, tmp_path):
    with Server(tmp_path / "data", slots=1, plugins=[PLUGIN]) as server:
        page = open_page(server)
        page.goto(server.link)
        page.get_by_role("link", name="New experiment").first.click()
        page.get_by_role("combobox", name="Environment").fill("cartpole")
        page.get_by_role("option", name=re.compile("^CartPole-v1")).click()
        page.get_by_role("checkbox", name="PPO with a Huber loss").check()
        expect(page.get_by_role("group", name="Algorithm")).to_contain_text(f"From the plugin {PLUGIN.name}")

        delta, weighting = (page.get_by_label(name, exact=True) for name in ("delta", "weighting"))
        expect(delta).to_have_value("1")
        expect(delta).to_have_accessible_description(re.compile("loss is linear"))
        weighting.fill("{scale: 0}")
        expect(weighting).to_have_accessible_description(re.compile("scale: Must be greater than 0"))
        check_accessibility(page)
        weighting.fill("{scale: 2}")
        delta.fill("lin_3")
        page.get_by_label("Steps", exact=True).fill("256")
        button(page, "Start training").click()

        expect(page.get_by_role("heading", name="robust-CartPole-v1")).to_be_visible()
        [experiment] = server.get("/experiments")["items"]
        values = experiment["spec"]["hyperparams"]
        assert (values["delta"], values["weighting"]) == ("lin_3.0", {"scale": 2, "reduction": "mean"})
        page.close()
