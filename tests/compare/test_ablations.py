"""Scores against the settings that differ: where each experiment is placed, and the documents."""

import csv
import io

import pytest
from scipy import stats

from tests.compare.lab import RETURN
from tests.compare.test_code import ALGO, pinned, plugin

PATH = "/ablations"


def ablate(lab, experiments, expect=200, **fields):
    return lab.post(PATH, experiments, expect=expect, **fields).json()


def placed(ablation):
    """The means, by environment, line and values."""
    axes = [(name, ablation[name]["labels"]) for name in "xy" if ablation[name]]
    return {
        (
            panel["environment"],
            ablation["lines"][point["line"]],
            *(labels[point[name]] for name, labels in axes),
        ): point["mean"]
        for panel in ablation["panels"]
        for point in panel["points"]
    }


def at(lab, score, algo="ppo", env_id="CartPole-v1", env_kwargs=None, **hyperparams):
    fields = {"algo": algo, "env_id": env_id, "env_kwargs": env_kwargs or {}, "hyperparams": hyperparams}
    return lab.trained(f"at {score}", [score - 1, score, score + 1], **fields)


def test_a_line_for_each_algorithm_and_a_panel_for_each_environment(lab):
    cells = [
        (env, algo, rate)
        for env in ("CartPole-v1", "Acrobot-v1")
        for algo in ("ppo", "a2c")
        for rate in (1e-2, 1e-4, 1e-3)
    ]
    keys = [at(lab, score, algo, env, learning_rate=rate) for score, (env, algo, rate) in enumerate(cells)]
    ablation = ablate(lab, keys)
    assert placed(ablation) == {
        (env, algo, str(rate)): score for score, (env, algo, rate) in enumerate(cells)
    }
    assert (ablation["settings"], ablation["warnings"]) == (["learning_rate"], [])
    assert (ablation["x"]["values"], ablation["x"]["scale"]) == ([1e-4, 1e-3, 1e-2], "log")
    assert ablation["x"]["places"] == pytest.approx([0, 0.5, 1])
    assert ablation["panels"][0]["points"][1]["ci"] == pytest.approx(stats.t.interval(0.95, 2, 1, 3**-0.5))

    def document(kind, name):
        return lab.post(f"{PATH}/{kind}", keys, params={"format": name})

    assert (
        "| CartPole-v1 | a2c | 4.00 [1.52, 6.48] | 5.00 [2.52, 7.48] | 3.00 [0.52, 5.48] |"
        in document("table", "markdown").text
    )
    assert r"Environment & Algorithm & 0.0001 & 0.001 & 0.01 \\" in document("table", "latex").text
    rows = list(csv.DictReader(io.StringIO(document("table", "csv").text)))
    assert [(row["environment"], row["algorithm"], float(row["learning_rate"])) for row in rows] == cells
    figure = document("figure", "svg").text
    assert all(
        text in figure for text in (">Acrobot-v1<", ">a2c<", "learning_rate (log scale)", "Mean of 3 seeds")
    )


def test_two_crossed_settings_make_a_heat_map_or_further_lines(lab):
    keys = [
        at(lab, 100 * gamma + steps, gamma=gamma, n_steps=steps)
        for gamma in (0.5, 0.9)
        for steps in (64, 128)
    ]
    both = ablate(lab, keys, x="hyperparams.gamma", y="n_steps")
    assert placed(both)["CartPole-v1", "ppo", "0.9", "64"] == 154
    assert ablate(lab, keys)["y"] is not None
    assert placed(ablate(lab, keys, x="gamma"))["CartPole-v1", "ppo, n_steps=128", "0.5"] == 178
    assert ">± 2<" in lab.post(f"{PATH}/figure", keys, params={"format": "svg"}).text
    assert "Did you mean 'gamma'" in ablate(lab, keys, expect=422, x="gama")["errors"][0]["message"]
    assert ablate(lab, keys[:3])["y"] is None  # one at a time, around a baseline


def test_what_else_differs_parts_the_points_or_is_named(lab):
    low, high = at(lab, 1, gamma=0.5), at(lab, 2, gamma=0.9, ent_coef=0.1)
    assert "so does ent_coef" in ablate(lab, [low, high], x="gamma")["warnings"][0]
    harder = [
        at(lab, 3, "a2c", env_kwargs={"sutton_barto_reward": True}, gamma=gamma) for gamma in (0.5, 0.9)
    ]
    again = at(lab, 4, gamma=0.5)
    assert placed(ablate(lab, [low, high, again, *harder], x="gamma")) == {
        ("CartPole-v1 (sutton_barto_reward=not set)", "ppo", "0.5"): 1,
        ("CartPole-v1 (sutton_barto_reward=not set)", "ppo", "0.9"): 2,
        ("CartPole-v1 (sutton_barto_reward=not set)", "ppo, repeat 2", "0.5"): 4,
        ("CartPole-v1 (sutton_barto_reward=true)", "a2c", "0.5"): 3,
        ("CartPole-v1 (sutton_barto_reward=true)", "a2c", "0.9"): 3,
    }
    assert ablate(lab, [low, harder[0]])["x"] is None
    lab.post(f"{PATH}/figure", [low, harder[0]], expect=422)


@pytest.mark.parametrize(("registers", "parted"), [({}, "panels"), ({"registers": (ALGO,)}, "lines")])
def test_no_line_joins_two_versions_of_the_code(lab, registers, parted):
    keys = [
        pinned(lab, "pinned", [1, 2], plugin(price, **registers), hyperparams={"gamma": gamma})
        for price, gamma in ((1, 0.5), (1, 0.7), (2, 0.9))
    ]
    ablation = ablate(lab, keys)
    assert len(ablation[parted]) == 2
    assert "different code" in ablation["warnings"][0]
    joined = ablate(lab, keys, ignore_code=True, metric="fill")
    assert placed(joined) == {("CartPole-v1", "ppo", gamma): -1.5 for gamma in ("0.5", "0.7", "0.9")}


def test_lost_seeds_are_marked_in_every_form(lab):
    scores = {0.5: [1, 2, "failed"], 0.7: ["queued"] * 3, 0.9: [1e308, -1e308, float("nan")]}
    keys = [lab.trained(str(gamma), own, hyperparams={"gamma": gamma}) for gamma, own in scores.items()]
    ablation = ablate(lab, keys)
    points = ablation["panels"][0]["points"]
    assert [(each["n"], each["seeds"], each["failed"]) for each in points] == [
        (2, 3, 1),
        (0, 3, 0),
        (2, 3, 1),
    ]
    assert ablation["warnings"] == [
        "3 runs have not finished yet.",
        "The means leave out 2 seeds that failed, stopped or gave no finite score, which may flatter "
        "“0.5” and “0.9”.",
    ]
    assert "(2 of 3 seeds)" in lab.post(f"{PATH}/table", keys).text
    assert (
        "Hollow: some seeds have no score." in lab.post(f"{PATH}/figure", keys, params={"format": "svg"}).text
    )


def test_logs_from_elsewhere_are_placed_by_their_configs(lab):
    keys = [
        lab.imported(
            "log", [{RETURN: [score]}], config={"lr": rate, "run_name": f"run {score}", "seed": score}
        )
        for score, rate in enumerate(["=big", "small"])
    ]
    ablation = ablate(lab, [*keys, lab.imported("bare", [{RETURN: [1]}])])
    assert placed(ablation) == {
        ("Unknown environment", "all", "=big"): 0,
        ("Unknown environment", "all", "small"): 1,
    }
    assert ablation["warnings"] == ["No settings are on record for “bare”, which cannot be placed."]
    assert ",'=big," in lab.post(f"{PATH}/table", keys, params={"format": "csv"}).text
