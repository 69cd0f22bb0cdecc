"""A verdict is given on like scores of independent runs, or not at all."""

import math

import numpy as np
import pytest

from rldeck.points import make_points
from rldeck.store import series
from rldeck.store.tables import Experiment
from tests.compare.lab import RETURN

HIGH, LOW = [500, 480, 490, 470, 460], [200, 260, 310, 150, 280]
EVALUATION = "eval/mean_reward"


def logs(scores, tag=RETURN):
    return [{tag: [score]} for score in scores]


def outcome(comparison):
    (pair,) = comparison["pairs"]
    return pair["verdict"], pair["reason"]


def documents(lab, ids):
    tables = (lab.post("/comparisons/table", ids, params={"format": each}) for each in ("markdown", "latex"))
    return [each.text for each in (*tables, lab.post("/comparisons/report", ids))]


def test_an_evaluation_gives_way_to_the_return_that_both_have_logged(lab):
    here = lab.trained("here", HIGH, logs=logs(score + 10 for score in LOW))
    ids = [here, lab.imported("logged", logs(LOW))]
    comparison = lab.compare(*ids)
    assert (outcome(comparison), comparison["pairs"][0]["difference"]) == (("undecided", "inconclusive"), 10)
    assert comparison["pairs"] == lab.compare(*ids, tag=RETURN)["pairs"]
    assert comparison["common_tag"] == RETURN
    assert "Closing evaluations are set aside" in comparison["scoring"]
    assert all("inconclusive" in text for text in documents(lab, ids))


@pytest.mark.parametrize(("tag", "difference"), [("charts/episodic_return", 10), (EVALUATION, 20)])
def test_returns_of_one_kind_are_set_against_each_other(lab, tag, difference):
    here = lab.trained("here", HIGH, logs=[{RETURN: [score + 10], EVALUATION: [score + 20]} for score in LOW])
    (pair,) = lab.compare(here, lab.imported("logged", logs(LOW, tag), return_tag=tag))["pairs"]
    assert (pair["verdict"], pair["difference"]) == ("undecided", difference)


@pytest.mark.parametrize("tag", [EVALUATION, "reward"])
def test_scores_that_cannot_be_made_alike_give_no_verdict(lab, tag):
    other = lab.imported("other", logs(LOW, tag), return_tag=tag)
    for first in (lab.trained("here", HIGH, logs=logs(HIGH)), lab.imported("logged", logs(HIGH))):
        comparison = lab.compare(first, other)
        assert outcome(comparison) == ("undecided", "different_scores")
        assert (comparison["pairs"][0]["difference"], comparison["pairs"][0]["test"]) == (None, None)
        assert comparison["summary"].startswith("No verdict")
    assert all("different scores" in text for text in documents(lab, [first, other]))
    assert outcome(lab.compare(first, other, own_tags=True)) == ("a", "decided")


def test_a_stranger_does_not_cost_the_others_their_verdict(lab):
    a, b = (lab.trained(name, scores, logs=logs([1] * 5)) for name, scores in [("a", HIGH), ("b", LOW)])
    comparison = lab.compare(a, b, lab.imported("c", logs(LOW, "reward"), return_tag="reward"))
    assert [pair["reason"] for pair in comparison["pairs"]] == ["decided", *["different_scores"] * 2]
    assert "no common ranking" in comparison["summary"]


@pytest.mark.parametrize(("logged", "scores"), [(LOW, LOW), ([], HIGH[:4])])
def test_the_runs_of_one_experiment_are_scored_alike(lab, logged, scores):
    mixed = lab.trained("mixed", [*HIGH[:4], "finished"], logs=logs(logged))
    group = lab.compare(mixed, lab.trained("other", HIGH, logs=logs(LOW)))["groups"][0]
    assert [seed["score"] for seed in group["scores"]] == scores


def test_agents_across_environments_are_scored_alike_or_not_ranked(lab):
    environments = ("CartPole-v1", "Acrobot-v1")
    ours = [lab.trained(f"ours {each}", HIGH, logs=logs(LOW), env_id=each) for each in environments]

    def against(tag):
        theirs = (lab.imported(f"theirs {e}", logs(LOW, tag), env_id=e, return_tag=tag) for e in environments)
        return lab.compare(*ours, *theirs)

    (pair,) = against(RETURN)["across"]["pairs"]
    assert (pair["verdict"], pair["probability_of_improvement"]["value"]) == ("undecided", pytest.approx(0.5))
    unlike = against("reward")
    assert (unlike["across"], {pair["verdict"] for pair in unlike["pairs"]}) == (None, {"undecided"})


@pytest.mark.parametrize("other", [{"env_id": "Acrobot-v1"}, {"env_kwargs": {"sutton_barto_reward": True}}])
def test_different_environments_give_no_verdict(lab, other):
    comparison = lab.compare(lab.trained("a", HIGH), lab.trained("b", LOW, **other))
    assert outcome(comparison) == ("undecided", "different_environments")


def test_a_training_return_is_of_the_training_environment(lab):
    changed = {"env_kwargs": {"sutton_barto_reward": True}, "eval_env_kwargs": {}}
    ids = lab.trained("a", HIGH, logs=logs(HIGH)), lab.trained("b", LOW, logs=logs(LOW), **changed)
    assert outcome(lab.compare(*ids)) == ("a", "decided")
    assert outcome(lab.compare(*ids, tag=RETURN)) == ("undecided", "different_environments")


def test_logs_that_have_not_come_as_far_give_no_verdict(lab):
    whole = lab.imported("whole", [{RETURN: [low, high]} for low, high in zip(LOW, HIGH, strict=True)])
    begun = lab.imported("begun", logs(LOW), status="running")
    assert outcome(lab.compare(whole, begun)) == ("undecided", "unfinished")
    assert outcome(lab.compare(lab.imported("short", logs(HIGH)), begun)) == ("a", "decided")


def test_a_lead_that_rests_on_leaving_out_failures_is_no_verdict(lab):
    shaky, steady = lab.trained("shaky", [*HIGH, *["failed"] * 3, math.nan]), lab.trained("steady", LOW)
    comparison = lab.compare(shaky, steady)
    assert outcome(comparison) == ("undecided", "failed_runs")
    assert "4 runs of “shaky”" in comparison["summary"]
    assert outcome(lab.compare(lab.trained("sound", [*HIGH * 2, "failed"]), steady)) == ("a", "decided")
    assert outcome(lab.compare(lab.trained("a", HIGH), lab.trained("b", [*LOW, "failed"]))) == (
        "a",
        "decided",
    )


def test_failures_count_across_environments(lab):
    cells = [("shaky", [*HIGH, *["failed"] * 5]), ("steady", LOW)]
    ids = [lab.trained(f"{n} {e}", own, env_id=e) for n, own in cells for e in ("CartPole-v1", "Acrobot-v1")]
    assert lab.compare(*ids)["across"]["pairs"][0]["verdict"] == "undecided"


@pytest.mark.parametrize(
    "run_of",
    [
        lambda seed: {"seed": seed},
        lambda seed: {"config": {"seed": seed}},
        lambda seed: {"source": f"again/ppo_seed_{seed}"},
    ],
    ids=["logged twice", "renumbered", "moved"],
)
def test_a_repeated_seed_is_one_sample(lab, run_of):
    repeated = lab.imported("repeated", logs(HIGH), runs=[run_of(seed) for seed in (7, 8, 7, 8, 7)])
    comparison = lab.compare(repeated, lab.imported("other", logs(LOW)))
    group = comparison["groups"][0]
    assert ([seed["score"] for seed in group["scores"]], group["seeds"]) == (HIGH[:2], 2)
    assert comparison["pairs"][0]["p_value"] >= 1 / 21
    (warning,) = comparison["warnings"]
    assert "more than one run of seeds 7 and 8" in warning["message"]


def test_a_scripts_own_seeds_go_before_a_default_in_its_config(lab):
    script = lab.imported("script", logs(HIGH), runs=[{"config": {"seed": 42}}] * 5)
    assert lab.compare(script, lab.imported("other", logs(LOW)))["groups"][0]["n"] == 5


def test_a_seed_that_crashed_and_was_run_again_is_no_failure(lab):
    again = lab.imported("again", logs([0, *HIGH]), runs=[{"seed": seed} for seed in (0, *range(5))])
    with lab.database.write() as session:
        session.get_one(Experiment, again).runs[0].status = "failed"
    group = lab.compare(again, lab.imported("other", logs(LOW)))["groups"][0]
    assert (group["n"], group["failed"], group["mean"]) == (5, 0, 480)


def test_a_smaller_gap_is_never_advised_fewer_seeds(lab):
    base = lab.trained("base", [100, 400])
    pairs = [
        lab.compare(lab.trained("ahead", [100 + gap, 400 + gap]), base)["pairs"][0] for gap in (2, 118, 2000)
    ]
    assert [pair["seeds_needed"] for pair in pairs] == [None, 52, 4]
    assert all("too few for a verdict, which takes at least 4 each" in pair["sentence"] for pair in pairs)
    assert "would not show with 1,000 seeds" in pairs[0]["sentence"]


@pytest.mark.parametrize("window", [100, 20])
def test_single_episodes_do_not_beat_the_running_mean_of_the_same_episodes(lab, window):
    lengths = np.linspace(20, 200, 200).astype(int)  # as on CartPole, where an episode's length is its return
    ends = lengths.cumsum()
    logged = [lengths[ends <= step][-window:].mean() for step in range(100, ends[-1], 100)]
    ours = lab.trained("ours", [500], logs=[{RETURN: logged}], hyperparams={"stats_window_size": window})
    theirs = lab.imported("theirs", [{}], return_tag="charts/episodic_return")
    with lab.database.write() as session:
        (run,) = session.get_one(Experiment, theirs).runs
        series.append(session, run, {"charts/episodic_return": make_points(ends, lengths.astype(float), 0.0)})

    comparison = lab.compare(ours, theirs)

    assert comparison["pairs"][0]["difference"] == pytest.approx(0, abs=0.5)
    assert f"“theirs” are first made a running mean over {window}," in comparison["scoring"]


def logged(lab, experiment, tag, window, *, every=None):
    """The same agent's log in each run: at every so many steps, or else at the end of each episode."""
    lengths = np.geomspace(20, 400, 300).astype(int)
    ends = lengths.cumsum()
    steps = np.arange(every, ends[-1], every) if every else ends
    means = np.array([lengths[ends <= step][-window:].mean() for step in steps])
    with lab.database.write() as session:
        for run in session.get_one(Experiment, experiment).runs:
            points = make_points(steps, means + run.seed / 10, 0.0)
            series.append(session, run, {tag: points, "rollout/ep_len_mean": points})
    return experiment


@pytest.mark.parametrize("tag", ["episode_return", "train/Episode Reward"])
def test_single_episodes_are_known_by_any_name_that_counts_as_a_training_return(lab, tag):
    ours = logged(lab, lab.trained("ours", [500]), RETURN, 100, every=100)
    theirs = logged(lab, lab.imported("theirs", [{}], return_tag=tag), tag, 1)
    assert lab.compare(ours, theirs)["pairs"][0]["difference"] == pytest.approx(0, abs=1)


@pytest.mark.parametrize(
    ("tag", "window", "every"),
    [(RETURN, 100, None), ("AverageEpRet", 4, 1000), (RETURN, 10, 100)],
    ids=["a monitor's file", "each epoch's mean", "a shorter window"],
)
def test_an_agent_does_not_beat_itself_by_how_it_was_logged(lab, tag, window, every):
    ours = logged(lab, lab.trained("ours", [500] * 5), RETURN, 100, every=100)
    if window == 10:
        same = lab.trained("same", [500] * 5, hyperparams={"stats_window_size": window})
    else:
        same = lab.imported("same", [{}] * 5, return_tag=tag)
    logged(lab, same, tag, window, every=every)
    asked = {"tag": tag} if tag == RETURN else {}

    assert lab.compare(ours, same, **asked, as_they_are=True)["pairs"][0]["reason"] == "decided"
    assert lab.compare(ours, same, **asked)["pairs"][0]["reason"] == "unequal_lag"


def test_a_lead_that_is_more_than_the_lag_stands(lab):
    ours = logged(lab, lab.trained("ours", [500] * 5), RETURN, 100, every=100)
    logs = [{"AverageEpRet": [450 + seed] * 380} for seed in range(5)]
    better = lab.imported("better", logs, return_tag="AverageEpRet")
    assert lab.compare(ours, better)["pairs"][0]["verdict"] == "b"
