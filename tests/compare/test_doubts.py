"""A lead that comes from a larger budget, or from which runs were stopped, is no verdict."""

import numpy as np
import pytest

from tests.compare.lab import RETURN
from tests.compare.test_fair_verdicts import EVALUATION, documents, outcome
from tests.compare.test_sequential_tests import advanced, start

OFFSETS = [0, 3, 1, 4, 2]


def curves(points, slope=10, tag=RETURN, offsets=OFFSETS):
    """The lab logs a point every 100 steps."""
    return [{tag: slope * np.arange(1, points + 1) + offset} for offset in offsets]


def trained(lab, name, points, slope=10, tag=RETURN, **submission):
    logs = [curve | more for curve, more in zip(curves(points), curves(points, slope, tag), strict=True)]
    finals = [slope * points + offset for offset in OFFSETS]
    return lab.trained(name, finals, logs=logs, n_timesteps=100 * points, **submission)


def test_one_curve_cut_at_two_steps_gives_no_verdict(lab):
    ids = lab.imported("long", curves(20)), lab.imported("short", curves(10))
    comparison = lab.compare(*ids)
    assert (outcome(comparison), comparison["pairs"][0]["p_value"]) == (("undecided", "unequal_budgets"), 1)
    assert "does not show at step 1,000, which both reached (102 against 102)" in comparison["summary"]
    assert all("unequal budgets" in text and "is better" not in text for text in documents(lab, ids))
    assert outcome(lab.compare(*ids, as_they_are=True)) == ("a", "decided")
    assert outcome(lab.compare(*ids, higher_is_better=False)) == ("b", "decided")


@pytest.mark.parametrize("tag", [RETURN, EVALUATION])
def test_the_longer_training_wins_if_it_also_leads_at_the_common_step(lab, tag):
    short = trained(lab, "short", 10, tag=tag, algo="a2c")
    assert outcome(lab.compare(trained(lab, "fast", 20, 11, tag), short)) == ("a", "decided")
    assert outcome(lab.compare(short, trained(lab, "slow", 20, 9, tag))) == ("undecided", "unequal_budgets")


def test_a_budget_that_is_all_that_differs_is_the_question(lab):
    assert outcome(lab.compare(trained(lab, "long", 20), trained(lab, "short", 10))) == ("a", "decided")
    logs = [
        lab.imported(f"run {n}", curves(n), config={"total_timesteps": n, "lr": 1, "exp_name": f"run {n}"})
        for n in (20, 10)
    ]
    assert outcome(lab.compare(*logs)) == ("a", "decided")


def test_logs_that_broke_off_do_not_make_a_loser(lab):
    whole = lab.imported("whole", curves(20, offsets=OFFSETS * 2))
    broken = lab.imported("broken", curves(20, offsets=[*OFFSETS, 2]) + curves(2))
    assert outcome(lab.compare(whole, broken, as_they_are=True)) == ("a", "decided")
    assert outcome(lab.compare(whole, broken)) == ("undecided", "unequal_budgets")
    assert outcome(lab.compare(lab.imported("better", curves(20, 11, offsets=OFFSETS * 2)), broken))[0] == "a"


def test_budgets_count_across_environments(lab):
    def verdict(slope):
        cells = [("long", curves(20, slope)), ("short", curves(10))]
        ids = [lab.imported(f"{name} {e}", logs, env_id=e) for name, logs in cells for e in ("A-v0", "B-v0")]
        return lab.compare(*ids)["across"]["pairs"][0]["verdict"]

    assert (verdict(10), verdict(11)) == ("undecided", "a")


def test_a_sequential_test_and_the_comparison_share_their_doubt(lab):
    ids = trained(lab, "long", 20), trained(lab, "short", 10, algo="a2c")
    (tested,), comparison = advanced(lab, start(lab, *ids))["pairs"], lab.compare(*ids)
    assert (tested["verdict"], outcome(comparison)) == ("undecided", ("undecided", "unequal_budgets"))
    assert tested["sentence"] == comparison["summary"]


def picked(lab, kept, stopped, status):
    logs = [{RETURN: [score, score]} for score in kept] + [{RETURN: [score]} for score in stopped]
    return lab.trained("picked", [*kept, *[status] * len(stopped)], logs=logs)


@pytest.mark.parametrize("status", ["cancelled", "paused"])
@pytest.mark.parametrize("sign", [1, -1], ids=["its worst", "its best"])
def test_stopping_runs_for_their_looks_gives_no_verdict(lab, status, sign):
    scores = [sign * score for score in range(20)]
    whole = lab.trained("whole", scores)
    comparison = lab.compare(picked(lab, scores[14:], scores[:14], status), whole)
    assert outcome(comparison) == ("undecided", "stopped_runs")
    assert "14 runs of “picked”" in comparison["summary"]
    assert lab.compare(picked(lab, scores[14:], [], status), whole)["pairs"][0]["reason"] == "decided"


def test_stopped_runs_that_were_like_the_rest_cost_no_verdict(lab):
    other = lab.trained("other", range(5))
    assert outcome(lab.compare(picked(lab, [10, 12, 14, 16], [11, 13, 15], "cancelled"), other))[0] == "a"
    assert outcome(lab.compare(lab.trained("queued", [10, 12, 14, 16, *["cancelled"] * 9]), other))[0] == "a"
