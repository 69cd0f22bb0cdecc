"""The loop of editing an environment, on a server whose plugin the tests edit."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.commands import run_command
from tests.support.server import Server

SOURCE = (Path(__file__).parents[1] / "support/plugins/shop.py").read_text()
SHOP = {
    "env_id": "Shop-v0",
    "n_timesteps": 64,
    "hyperparams": {"n_steps": 64, "learning_rate": 0.01},
    "eval_freq": 0,
    "save_freq": 0,
}


def pay(plugin, reward):
    plugin.write_text(SOURCE.replace("action * (1 - self.stock_cost)", reward))


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    pay(path := tmp_path_factory.mktemp("plugin") / "shop.py", "action")
    return path


@pytest.fixture(scope="module")
def edited(plugin, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("edited") / "data", plugins=[plugin]) as running:
        yield running


def test_an_edit_is_run_shown_and_compared_under_one_code(open_page, edited, plugin):
    pay(plugin, "100 * action")
    old = edited.train(**SHOP, name="stock", seeds=4)["id"]
    pay(plugin, "1 - action")
    page = open_page(edited)
    page.goto(edited.link)
    page.get_by_role("link", name="stock", exact=True).click()
    page.get_by_role("button", name="Run again with the current code").click()
    expect(page.get_by_role("heading", name="stock-again")).to_be_visible()
    new = page.url.rpartition("/")[2]
    page.get_by_role("link", name="Code", exact=True).click()
    changes = page.get_by_role("figure", name="Changes to shop.py")
    expect(changes.get_by_role("deletion")).to_contain_text("100 * action")
    expect(page.get_by_role("region", name="Source")).to_contain_text("1 - action, self.day")
    assert edited.wait(f"/experiments/{new}")["score"]["mean"] == 4

    page.goto(f"/experiments/{old}?tab=code")
    page.get_by_role("button", name="Evaluate under the current code").click()
    row = page.get_by_role("row").filter(has_text="It is no part of the run’s score")
    expect(row.get_by_role("cell").first).to_contain_text("00 to 0")
    assert edited.get(f"/experiments/{old}")["score"]["mean"] == 400

    page.goto(f"/compare?experiments={old},{new}")
    verdict = page.get_by_role("region", name="Verdict")
    expect(verdict).to_contain_text("No verdict: the code of Shop-v0 differs (shop.py)")
    expect(changes.get_by_role("insertion")).to_contain_text("1 - action")
    page.get_by_role("button", name="Evaluate both under one code").click()
    expect(verdict).to_contain_text("“stock-again” is better than “stock”, by 4")


def test_the_command_does_the_same_and_brings_the_arguments_along(edited, plugin):
    def rldeck(*arguments):
        outcome = run_command(*arguments, f"--data-dir={edited.data_dir}")
        assert outcome.status == 0, outcome.err
        return outcome

    pay(plugin, "action * (1 - self.stock_cost)")
    edited.train(**SHOP, name="mild", env_kwargs={"stock_cost": 0.5}, info_metrics="none")
    pay(plugin, "action * (3 - self.stock_cost)")
    assert "Return: 10.00" in rldeck("evaluate", "mild", "--current-code").out
    assert "Score: 10.00" in rldeck("rerun", "mild", "--name", "rich").out
    assert (
        "+        return np.ones(1, np.float32), action * (3"
        in rldeck("code", "rich", "--against", "mild").out
    )
    assert rldeck("code", "mild", "--file", "shop.py").out == SOURCE
    assert "Changed since: shop.py" in rldeck("code", "mild").out
    assert "rldeck compare mild rich --under rich" in rldeck("compare", "mild", "rich").err

    plugin.write_text(plugin.read_text().replace("if self.day == 2:", "if not action:"))
    summed = {"fill_rate": "last", "audits": "sum"}  # which only a day without stock now gives
    [start] = edited.train(**SHOP, name="free", info_metrics=summed)["runs"]
    assert "audits: 0" in rldeck("evaluate", "free").out
    later = edited.train(**SHOP, name="later", seeds=[7], trained_agent={"run": start["id"]})
    again = json.loads(rldeck("rerun", "later", "--json").out)
    for field in ("spec", "trained_from"):
        assert again[field] == later[field]
    assert (again["name"], again["runs"][0]["seed"]) == ("later-again", 7)
    pay(plugin, "0")
    for metric, mean in (((), 12), (("--metric", "fill_rate"), 1), (("--metric", "audits"), 0)):
        comparison = json.loads(rldeck("compare", "mild", "free", "--under", "free", *metric, "--json").out)
        assert [group["mean"] for group in comparison["groups"]] == [mean, mean]
