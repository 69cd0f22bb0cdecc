import json
import re
import shlex

from playwright.sync_api import expect

from rldeck.spec import Catalogue
from rldeck.spec.environments import missing_families
from tests.browser.helpers import button, check_accessibility

QUICK = "n_timesteps: 64\neval_freq: 0\nn_final_episodes: 0\nvideo: false\n"


def field(page, name):
    return page.get_by_label(name, exact=True)


def algorithms(page):
    """Which of three are offered: one for any actions, one for discrete ones and one for continuous ones."""
    return page.get_by_role("group", name="Algorithm").get_by_text(re.compile("^(PPO|DQN|SAC)$"))


def test_arguments_that_may_change_the_actions_bring_back_every_algorithm(page):
    page.goto("/new")
    page.get_by_role("combobox", name="Environment").fill("FaultyCartPole")
    page.keyboard.press("Enter")
    expect(algorithms(page)).to_have_text(["PPO", "DQN"])
    page.get_by_text("Environment, evaluation").click()
    field(page, "env_kwargs").fill("{delay: 0}")
    page.get_by_role("checkbox", name="SAC").check()
    expect(page.get_by_role("group", name="Algorithm")).to_contain_text("sac needs Box actions")


def test_an_experiment_is_composed_started_and_cloned(page, server, project):
    page.goto(f"/new?project={project}")
    page.get_by_role("combobox", name="Environment").fill("pendulum-v1 classic")
    page.keyboard.press("Enter")
    expect(algorithms(page)).to_have_text(["PPO", "SAC"])
    button(page, "Remove Pendulum-v1").click()
    page.get_by_role("combobox", name="Environment").fill("cartpole")
    page.get_by_role("option", name=re.compile("^CartPole-v1")).click()
    expect(algorithms(page)).to_have_text(["PPO", "DQN"])

    page.get_by_role("checkbox", name="PPO Proximal").check()
    tuned = server.post("/experiments/validate", {"algo": "ppo", "env_id": "CartPole-v1"})["spec"]
    expect(field(page, "gamma")).to_have_value(str(tuned["hyperparams"]["gamma"]))
    expect(field(page, "gamma")).to_have_accessible_description(re.compile("discount"))

    field(page, "gamma").fill("1.5")
    expect(field(page, "gamma")).to_have_accessible_description(re.compile("at most 1"))
    check_accessibility(page)
    button(page, "Start training").click()
    expect(button(page, "Start training")).to_be_enabled()
    assert server.get("/experiments", project=project)["total"] == 0

    button(page, "Reset gamma").click()
    expect(field(page, "gamma")).to_have_value(str(tuned["hyperparams"]["gamma"]))
    field(page, "n_epochs").fill("2")
    field(page, "Steps").fill("256")
    field(page, "Seeds").fill("[7]")
    field(page, "Name").fill("it's mine")
    button(page, "Copy as curl").click()
    command = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    assert command[1] == f"{server.url}/api/v1/experiments"

    button(page, "Start training").click()
    expect(page.get_by_role("heading", name="it's mine")).to_be_visible()
    [experiment] = server.get("/experiments", project=project)["items"]
    server.post(f"/experiments/{experiment['id']}/cancel")
    assert experiment["spec"]["hyperparams"] == tuned["hyperparams"] | {"n_epochs": 2}
    assert [run["seed"] for run in experiment["runs"]] == [7]
    assert server.post("/experiments/validate", json.loads(command[-1]))["spec"] == experiment["spec"]

    button(page, "More actions").click()
    page.get_by_role("menuitem", name="Clone").click()
    expect(field(page, "n_epochs")).to_have_value("2")
    expect(page.get_by_role("button", name=re.compile("^Reset "))).to_have_count(1)
    response = server.api.post(
        "/experiments/validate",
        content=field(page, "YAML").input_value(),
        headers={"Content-Type": "application/yaml"},
    )
    assert response.json()["spec"] == experiment["spec"]
    expect(field(page, "Name")).to_have_value("it's mine copy")
    field(page, "n_epochs").fill("3")
    with page.expect_response("**/api/v1/experiments") as started:
        button(page, "Start training").click()
    server.post(f"/experiments/{started.value.json()['id']}/cancel")
    assert started.value.json()["name"] == "it's mine n_epochs=3"


def test_the_form_keeps_what_was_typed(page):
    page.goto("/new")
    field(page, "YAML").fill("algo: ppo\nenv_id: CartPole-v1\nhyperparams: {n_epochs: 3}")
    field(page, "YAML").blur()
    other = page.get_by_role("checkbox", name=re.compile("^A2C"))
    other.check()
    expect(page.get_by_text("Set aside until")).to_contain_text("n_epochs: 3")
    expect(field(page, "YAML")).not_to_have_value(re.compile("n_epochs"))
    page.reload()
    other.uncheck()
    page.get_by_role("link", name="Workers").click()
    page.go_back()
    expect(field(page, "n_epochs")).to_have_value("3")
    field(page, "YAML").fill("algo: [")
    page.reload()
    expect(field(page, "YAML")).to_have_value("algo: [")
    expect(field(page, "YAML")).to_have_attribute("aria-invalid", "true")
    button(page, "Start over").click()
    expect(field(page, "YAML")).not_to_have_value("algo: [")
    expect(page.get_by_text("Nothing to run yet")).to_be_visible()


def test_several_values_make_a_grid_in_one_request(page, server, project):
    page.goto("/new")
    field(page, "YAML").fill("algo: [")
    expect(field(page, "YAML")).to_have_attribute("aria-invalid", "true")
    field(page, "YAML").fill(f"algo: a2c\nenv_id: CartPole-v1\nproject: {project}\n{QUICK}")
    typed = field(page, "YAML").input_value()
    field(page, "YAML").blur()
    expect(field(page, "YAML")).to_have_value(typed)  # or the buttons below would move under a click
    page.get_by_role("checkbox", name="PPO Proximal").check()
    expect(field(page, "YAML")).to_have_value(re.compile("ppo"))
    field(page, "gamma").fill("0.9, 1.5")
    expect(field(page, "gamma")).to_have_accessible_description(re.compile("at most 1.*gamma=1.5"))
    field(page, "gamma").fill("0.9, 0.95")
    with page.expect_request("**/experiments/grid"):
        button(page, "Start 4 experiments").click()
    expect(page.get_by_role("table", name="The grid's experiments").get_by_role("rowheader")).to_have_count(4)
    expect(page.get_by_role("figure", name="the grid's file")).to_contain_text("gamma: [0.9, 0.95]")
    experiments = server.get("/experiments", project=project)["items"]
    assert {(each["algo"], each["spec"]["hyperparams"]["gamma"]) for each in experiments} == {
        (algo, gamma) for algo in ("a2c", "ppo") for gamma in (0.9, 0.95)
    }


def test_an_environment_that_is_not_installed_says_how_to_add_it(page, server):
    installed = [env for env in server.get("/environments")["items"] if env["family"] != "box2d"]
    missing = missing_families(Catalogue(environments={env["id"]: env for env in installed}))
    answer = {"items": installed, "missing": [each.model_dump() for each in missing]}
    page.route("**/environments", lambda route: route.fulfill(json=answer))
    page.goto("/new")
    page.get_by_role("combobox", name="Environment").fill("lunar")
    expect(page.get_by_text("LunarLander-v3 is not installed.")).to_contain_text("./scripts/setup box2d")


def test_an_rl_zoo_entry_fills_in_the_form(page):
    page.goto("/new")
    button(page, "From RL Zoo").click()
    entry = "Acrobot-v1:\n  n_timesteps: !!float 2e5\n  policy: MlpPolicy\n  learning_rate: lin_7e-4\n"
    field(page, "RL Zoo YAML").fill(entry)
    field(page, "Its algorithm").fill("a2c")
    button(page, "Fill in the form").click()
    expect(button(page, "Remove Acrobot-v1")).to_be_visible()
    expect(field(page, "Steps")).to_have_value("200000")
    expect(field(page, "learning_rate")).to_have_value(re.compile("^lin_"))


def test_the_fast_preset_is_offered_where_there_is_one_and_its_lack_is_told(page):
    page.goto("/new")
    field(page, "YAML").fill("algo: ppo\nenv_id: CartPole-v1")
    field(page, "YAML").blur()
    field(page, "Preset").select_option("fast")
    expect(field(page, "n_envs")).to_have_value("32")
    field(page, "YAML").fill("algo: dqn\nenv_id: CartPole-v1\npreset: fast")
    field(page, "YAML").blur()
    expect(field(page, "Preset")).to_have_accessible_description(re.compile("no fast preset, so “tuned”"))
