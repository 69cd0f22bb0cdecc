import math

import numpy as np
import pytest
from scipy import stats

from rldeck.points import make_points
from rldeck.store import series
from rldeck.store.tables import Run
from tests.compare.lab import RETURN

HIGH, LOW = [500, 480, 490, 470, 460], [200, 260, 310, 150, 280]


def kinds(comparison):
    return [warning["kind"] for warning in comparison["warnings"]]


def test_a_clear_difference(lab):
    a, b = lab.trained("slow", LOW), lab.trained("fast", HIGH, hyperparams={"gamma": 0.9}, video=False)
    comparison = lab.compare(a, b)
    group, (pair,) = comparison["groups"][1], comparison["pairs"]
    assert (group["experiment_id"], group["n"], group["mean"], group["iqm"]) == (b, 5, 480, 480)
    assert group["ci"] == pytest.approx(stats.ttest_1samp(HIGH, 0).confidence_interval())
    assert (pair["a"], pair["b"], pair["difference"], pair["verdict"]) == (a, b, -240, "b")
    assert pair["ci"] == pytest.approx(stats.ttest_ind(LOW, HIGH, equal_var=False).confidence_interval())
    assert (pair["p_value"], pair["probability_of_improvement"]) == (pytest.approx(2 / 252), 0)
    assert comparison["summary"] == (
        "“fast” is better than “slow”, by 240 on average (95% interval 161 to 319, p = 0.008)."
    )
    assert comparison["scoring"] == "A run's score is its closing evaluation."
    assert comparison["differences"] == [{"key": "gamma", "values": {a: 0.99, b: 0.9}}]
    assert comparison["warnings"] == []
    assert lab.compare(a, b, level=0.005)["pairs"][0]["verdict"] == "undecided"
    assert lab.compare(a, b, higher_is_better=False)["pairs"][0]["verdict"] == "a"


def test_holms_correction_and_the_leader(lab):
    ids = [lab.trained(name, scores) for name, scores in [("a", HIGH), ("b", LOW), ("c", [*HIGH[:4], 400])]]
    comparison = lab.compare(*ids)
    assert [pair["p_value"] for pair in comparison["pairs"][::2]] == pytest.approx([6 / 252, 6 / 252])
    assert comparison["pairs"][0]["p_uncorrected"] == pytest.approx(2 / 252)
    assert [pair["verdict"] for pair in comparison["pairs"]] == ["a", "undecided", "b"]
    assert comparison["summary"] == "“a” is better than “b”, but is not shown to be better than “c”."


@pytest.mark.parametrize(
    ("a", "b", "reason", "needed", "words"),
    [
        (HIGH[:3], LOW[:3], "too_few_seeds", 4, "leads “b” by 233, but 3 seeds each are too few"),
        ([500], [9], "too_few_seeds", 5, "1 seed each is too few for a verdict; start with 5 each"),
        ([500], list(range(60)), "too_few_seeds", 5, "1 and 60 seeds are too few"),
        ([500] * 5, [500] * 4, "tie", None, "are tied: all 9 runs scored 500."),
        ([2, 3, 4, 5, 6], [1, 2, 3, 4, 5], "inconclusive", 41, "chance (5 seeds each, p = 0.44); about 41"),
        ([1, 2, 3, 4, 5.01], [1, 2, 3, 4, 5], "inconclusive", None, "would not show with 1,000 seeds"),
        ([1, 2, 3, 4], [4, 3, 2, 1], "inconclusive", None, "have the same mean, over 4 seeds each."),
        (HIGH, ["running", "queued"], "no_scores", None, "No verdict yet: “b” has no scored run."),
    ],
)
def test_no_verdict_says_why(lab, a, b, reason, needed, words):
    (pair,) = lab.compare(lab.trained("a", a), lab.trained("b", b))["pairs"]
    assert (pair["verdict"], pair["reason"], pair["seeds_needed"]) == ("undecided", reason, needed)
    assert words in pair["sentence"]


def test_runs_with_no_finite_score_are_left_out_and_named(lab):
    mixed = lab.trained("mixed", [*HIGH, math.nan, math.inf, "failed", "cancelled", "running"])
    comparison = lab.compare(mixed, lab.trained("other", LOW))
    group = comparison["groups"][0]
    assert (group["n"], group["seeds"], group["mean"]) == (5, 6, 480)
    unfinished, left_out = (warning["message"] for warning in comparison["warnings"])
    assert "1 unfinished run" in unfinished
    assert "1 failed, 1 cancelled and 2 with no finite score" in left_out


def test_scores_near_the_largest_float_get_an_answer(lab):
    a, b = lab.trained("a", [1e308, 1.5e308, -1e308, 1e308]), lab.trained("b", [-1.7e308] * 3 + [1e-320])
    assert 0 < lab.compare(a, b)["pairs"][0]["p_value"] <= 1
    assert "Comparison of a and b" in lab.post("/comparisons/report", [a, b]).text


def test_other_runs_score_the_last_tenth_of_their_return(lab):
    rising = np.arange(1.0, 101)
    gapped = np.where(rising == 100, np.nan, rising)
    logged = lab.imported(
        "logged", [{"reward": rising}, {"reward": gapped}, {"reward": [7]}], return_tag="reward"
    )
    comparison = lab.compare(logged, lab.trained("here", HIGH))
    assert [seed["score"] for seed in comparison["groups"][0]["scores"]] == [95.5, 95, 7]
    assert "last tenth of its reward in “logged”; its closing evaluation in “here”" in comparison["scoring"]
    assert kinds(comparison) == ["different_scores", "unequal_budgets", "unequal_budgets"]
    assert (comparison["common_tag"], comparison["without_settings"]) == (None, [logged])


def test_a_series_that_grows_is_scored_again(lab):
    a, b = (lab.imported(name, [{RETURN: [1, 2]}]) for name in "ab")
    (before,) = lab.compare(a, b)["groups"][0]["scores"]
    with lab.database.write() as session:
        run = session.get_one(Run, before["run_id"])
        series.append(session, run, {RETURN: make_points([300], [1.5], 0.0)})
    assert (before["score"], lab.compare(a, b)["groups"][0]["mean"]) == (2, 1.5)


def test_a_tag_goes_before_the_closing_evaluation(lab):
    a, b = (
        lab.trained(name, [500, 500], logs=[{"cost": [9, cost]}] * 2) for name, cost in [("a", 1), ("b", 3)]
    )
    assert [group["mean"] for group in lab.compare(a, b, tag="cost")["groups"]] == [1, 3]
    assert lab.compare(a, b, tag="cots", expect=422)["errors"][0]["field"] == "tag"


def test_logs_that_were_never_finished_count_with_a_warning(lab):
    a, b = (lab.imported(name, [{RETURN: [1, 2]}] * 2, status="running") for name in "ab")
    comparison = lab.compare(a, b)
    assert comparison["groups"][0]["n"] == 2
    assert kinds(comparison) == ["unfinished_runs"] * 2


def test_steps_to_the_threshold_count_a_miss_as_slowest(lab):
    logs = [{RETURN: values} for values in ([0, 475, 0], [0, math.inf, 0, 500], [0, 100])]
    here = lab.trained("here", [500] * 3, logs=logs, threshold=475)
    elsewhere = lab.imported("elsewhere", logs[1:], env_id="CartPole-v1")
    first, second = (group["steps_to_threshold"] for group in lab.compare(here, elsewhere)["groups"])
    assert first == {
        "threshold": 475,
        "curve": "training return",
        "reached": 2,
        "median": 400,
        "steps": [200, 400, None],
    }
    assert (second["reached"], second["median"]) == (1, None)
    assert lab.compare(here, elsewhere, threshold=50)["groups"][0]["steps_to_threshold"]["median"] == 200


def test_a_threshold_is_found_deep_in_a_long_series(lab):
    a, b = (lab.imported(name, [{RETURN: np.arange(1.0, 20_001)}]) for name in "ab")
    assert lab.compare(a, b, threshold=15_000)["groups"][0]["steps_to_threshold"]["steps"] == [1_500_000]


def test_one_lucky_episode_does_not_reach_the_threshold(lab):
    tag = "charts/episodic_return"
    episodes = lab.imported("episodes", [{tag: [500] + [0] * 199 + [500] * 100}], return_tag=tag)
    group = lab.compare(episodes, lab.trained("other", HIGH), threshold=475)["groups"][0]
    assert group["steps_to_threshold"]["steps"] == [100 * 295]


@pytest.mark.parametrize(
    ("other", "kind", "words"),
    [
        ({"n_timesteps": 99_000}, "unequal_budgets", "100,000 steps for “a” and 99,000 steps for “b”"),
        ({"env_id": "Acrobot-v1"}, "different_environments", "CartPole-v1 and Acrobot-v1"),
        ({"env_kwargs": {"sutton_barto_reward": True}}, "different_environments", "sutton_barto_reward=true"),
    ],
)
def test_an_unfair_comparison_is_warned_of(lab, other, kind, words):
    (warning,) = lab.compare(lab.trained("a", HIGH), lab.trained("b", LOW, **other))["warnings"]
    assert warning["kind"] == kind
    assert words in warning["message"]


def test_a_shared_name_is_told_apart(lab):
    a, b = lab.trained("same", HIGH), lab.trained("same", LOW)
    assert lab.compare(a, b)["summary"].startswith(f"“same ({a[:6]})” is better than “same ({b[:6]})”")


def test_bad_requests_name_their_cause(lab):
    a, b = lab.trained("a", HIGH), lab.trained("b", LOW)
    assert "nothing" in lab.compare(a, "nothing", expect=404)["detail"]
    assert "twice" in lab.compare(a, a, expect=422)["detail"]
    for ids, fields, field in [
        ([a], {}, "experiments"),
        ([a, b], {"level": 0}, "level"),
        ([a, b], {"agents": {a: "x", b: "y"}}, "agents"),
        ([a, b], {"references": {"Pong": [0, 1]}}, "references.Pong"),
        ([lab.imported("many", []) for _ in range(33)], {}, "experiments"),
    ]:
        assert lab.compare(*ids, expect=422, **fields)["errors"][0]["field"] == field


@pytest.fixture(scope="module")
def suite(lab):
    scores = {
        ("ppo", "CartPole-v1"): [300, 400, 500],
        ("a2c", "CartPole-v1"): [100, 200, 250],
        ("ppo", "Acrobot-v1"): [-100, -150, -200],
        ("a2c", "Acrobot-v1"): [-300, -400, -500],
    }
    return [lab.trained(f"{algo}-{env}", own, algo=algo, env_id=env) for (algo, env), own in scores.items()]


def test_agents_across_environments(lab, suite):
    comparison = lab.compare(*suite)
    across = comparison["across"]
    assert [(pair["a"], pair["b"]) for pair in comparison["pairs"]] == [tuple(suite[:2]), tuple(suite[2:])]
    assert [(each["zero"], each["one"]) for each in across["environments"]] == [(100, 500), (-500, -100)]
    ppo = across["agents"][0]
    normalised = [0.5, 0.75, 1, 1, 0.875, 0.75]
    assert (ppo["name"], ppo["experiments"]) == ("ppo", suite[::2])
    assert ppo["iqm"]["value"] == pytest.approx(stats.trim_mean(normalised, 0.25))
    assert ppo["optimality_gap"]["value"] == pytest.approx(1 - np.mean(normalised))
    assert ppo["profile"]["share"] == pytest.approx(
        [np.mean(np.array(normalised) > t) for t in across["thresholds"]]
    )
    # Neither environment could decide with three seeds; together they do.
    assert across["pairs"][0]["p_value"] == pytest.approx(2 / 400, abs=0.002)
    assert comparison["summary"].startswith("Over 2 environments, “ppo” is better than “a2c”")
    assert kinds(comparison) == ["few_runs"]
    assert lab.compare(*suite) == comparison


def test_agents_and_references_can_be_given(lab, suite):
    references = {"CartPole-v1": [0, 500], "Acrobot-v1": [-500, 0]}
    agents = dict(zip(suite, ["ours", "theirs"] * 2, strict=True))
    ours = lab.compare(*suite, agents=agents, references=references)["across"]["agents"][0]
    assert (ours["name"], ours["mean"]["value"]) == ("ours", pytest.approx((0.8 + 0.7) / 2))
    assert "worse" in lab.compare(*suite, references={"CartPole-v1": [500, 0]}, expect=422)["detail"]


def test_an_environment_that_an_agent_lacks_is_left_out_of_the_aggregates(lab, suite):
    comparison = lab.compare(*suite, lab.trained("ppo-MountainCar-v0", [-110] * 5, env_id="MountainCar-v0"))
    assert len(comparison["across"]["environments"]) == 2
    assert "leave out “ppo-MountainCar-v0”" in comparison["warnings"][0]["message"]


def test_lone_and_tied_runs_across_environments_claim_no_certainty(lab):
    cells = [(algo, env) for algo in ("ppo", "a2c") for env in ("CartPole-v1", "Acrobot-v1")]
    ids = [lab.trained(f"try {n}", [500], algo=algo, env_id=env) for n, (algo, env) in enumerate(cells)]
    across = lab.compare(*ids)["across"]
    assert across["agents"][1]["iqm"] == {"value": 1, "ci": None}
    assert (across["pairs"][0]["verdict"], across["pairs"][0]["p_value"]) == ("undecided", 1)
