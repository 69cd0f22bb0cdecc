from playwright.sync_api import expect

from tests.browser.helpers import button


def test_each_format_shows_the_score_of_the_actions_that_it_plays(page, server):
    hyperparams = {"n_steps": 64, "env_wrapper": "time_feature"}
    fields = {"n_timesteps": 64, "n_final_episodes": 4, "deterministic_eval": False}
    trained = server.train(project="browser models", hyperparams=hyperparams, **fields)
    page.goto(f"/experiments/{trained['id']}")
    button(page, "Download model").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("It plays sampled actions, which scored")
    button(dialog, "ONNX").click()
    expect(dialog).to_contain_text("It plays deterministic actions, which scored")
    expect(dialog).to_contain_text("over 4 episodes.")
