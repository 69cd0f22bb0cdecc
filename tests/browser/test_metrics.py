from playwright.sync_api import expect

SHOP = {
    "env_id": "Shop-v0",
    "n_timesteps": 64,
    "hyperparams": {"n_steps": 64, "learning_rate": 0.01},
    "save_freq": 0,
}


def test_a_metric_is_shown_and_compares_two_rewards(page, server, project):
    free, dear = (
        server.train(**SHOP, name=name, project=project, env_kwargs={"stock_cost": cost})["id"]
        for name, cost in (("free", 0), ("dear", 5))
    )
    page.goto(f"/experiments/{free}")
    expect(page.get_by_role("region", name="Metrics")).to_contain_text("fill_rate1")

    page.goto(f"/compare?experiments={free},{dear}")
    verdict = page.get_by_role("region", name="Verdict")
    expect(verdict).to_contain_text("No verdict")
    page.get_by_role("combobox", name="Score").select_option(label="Final fill_rate")
    expect(verdict).to_contain_text("“free” leads “dear” by 1")
    page.get_by_role("combobox", name="Direction").select_option(label="Lower is better")
    expect(verdict).to_contain_text("“dear” leads “free” by 1")
